"""One input file: its bytes and lines whatever the compression and encoding, and its errors."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import FORMATS, ReadOptions
from spacy_taskoov.errors import TaskoovError

_CHUNK = 2**20
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_DETECTED_BYTES = 64 * 2**20  # chardet's own 200,000 can end before the first accent.
_MOST_NULS = 0.05  # A share of the characters. Text that was taken from a PDF file has a few.

DAMAGE = "\uffff"  # A noncharacter.
codecs.register_error("taskoov_damage", lambda error: (DAMAGE, cast(UnicodeDecodeError, error).end))


@dataclass(eq=False)
class Source:
    """A file together with the options it is read under and the findings it adds to.

    name: what messages call it. By default that is its path.
    is_one_of_many: it shares a folder with other data, and so is a document itself.
    siblings: the files that are read with it.
    archive: the outermost zip archive that it was unpacked from.
    on_fault: if set, it gets the faults of single records and reading goes on. Undecodable bytes
        then stand in the records as DAMAGE.
    """

    path: Path
    options: ReadOptions
    findings: Findings
    name: str = ""
    is_one_of_many: bool = False
    siblings: Sequence[Path] = ()
    archive: "Source | None" = None
    on_fault: Callable[[TaskoovError], None] | None = None

    def __post_init__(self) -> None:
        self.name = self.name or str(self.path)
        self._unpacked = self._unpacked_inside = 0

    def place(self, line: int | None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    def error(self, line: int | None, message: str) -> TaskoovError:
        return TaskoovError(f"{self.place(line)}: {message}")

    def reject(self, error: TaskoovError) -> None:
        """Raise a fault, unless the caller is to leave the record out and go on."""
        if self.on_fault is None:
            raise error from None
        self.on_fault(error)

    def note(self, kind: str, line: int | None, detail: str = "") -> None:
        self.findings.note(kind, self.place(line), detail)

    def skip_title(self, line: int, text: str) -> None:
        self.note("Title lines skipped", line, quote(text))

    def leave_unlabelled(self, what: str, line: int | None) -> None:
        """Report text that has no entities or was never labelled. A score depends on which."""
        if self.options.is_scored and self.options.blanks is None:
            raise self.error(
                line,
                f"has {what}, so a wrong entity there would not count against the score. If "
                "that text has no entities, pass --blanks outside. If nobody labelled it, pass "
                "--blanks missing.",
            )
        self.note(f"Text left unlabelled, where a file has {what} (see --blanks)", line)

    def unknown_format(self, reason: str) -> TaskoovError:
        return self.error(
            None,
            f"is not in a format of labelled text that taskoov reads: {reason}. The formats are "
            f"{', '.join(name for name in FORMATS if name != 'text')}. For any other, build spaCy "
            "Docs in Python and pass them to spacy_taskoov.train.",
        )

    def report_choice(self, chosen: str, others: Iterable[str], what: str = "columns") -> None:
        """Say where the labels are read from, and where else they could have been."""
        self.findings.detect(what, chosen)
        if self.options.column is None and (listed := ", ".join(others)):
            kind = "Files with other labels, passed over (see --column)"
            self.note(kind, None, f"{listed} (read: {chosen})")

    def check_unpacked(self, size: int) -> None:
        """`size` is what the file has unpacked to so far. An archive's files share its limit."""
        outer = self.archive or self
        outer._unpacked_inside += max(0, size - self._unpacked)
        self._unpacked = max(size, self._unpacked)
        limit = limits.unpacked_limit(outer.path.stat().st_size)
        if outer._unpacked_inside > limit:
            raise outer.error(
                None,
                f"unpacks to more than {limit:,} bytes, the limit for a compressed file of its "
                "size. Unpack it yourself, or split it.",
            )

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as file:
            if file.peek(2)[:2] != b"\x1f\x8b":
                yield file
                return
            try:
                with gzip.GzipFile(fileobj=file) as unpacked:
                    yield cast(IO[bytes], unpacked)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise self.error(
                    None, f"the gzip data is cut short or damaged ({error})."
                ) from None

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with self.open_bytes() as file:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                if isinstance(file, gzip.GzipFile):
                    self.check_unpacked(size)
                yield chunk

    @cached_property
    def start(self) -> bytes:
        """The first bytes, by which binary formats are recognized."""
        with self.open_bytes() as file:
            return file.read(4096)

    @cached_property
    def encoding(self) -> str:
        encoding = self.options.encoding or self._detect_encoding()
        self.findings.detect("encoding", encoding)
        return encoding

    def _detect_encoding(self) -> str:
        from chardet import UniversalDetector

        detector = UniversalDetector(max_bytes=_DETECTED_BYTES, compat_names=False)
        for chunk in self.chunks():
            detector.feed(chunk)
            if detector.done:
                break
        encoding = detector.close()["encoding"]
        if encoding is None or encoding == "ascii":
            return "utf-8"  # Which also reads accents past the bytes that chardet saw.
        if not encoding.startswith("utf"):
            texts = codecs.iterdecode(self.chunks(), encoding, "replace")
            words = (word for text in texts for word in text.split() if not word.isascii())
            kind = "Files that are not Unicode, whose encoding was guessed (see --encoding)"
            self.note(kind, None, f"{encoding}, which gives {quote(' '.join(islice(words, 5)))}")
        return encoding

    def pieces(self, *, keep_line_ends: bool = False) -> Iterator[str]:
        """The text in pieces of bounded size, with no byte-order mark."""
        errors = "taskoov_damage" if self.on_fault else "strict"
        characters = codecs.getincrementaldecoder(self.encoding)(errors)
        decoder = io.IncrementalNewlineDecoder(characters, translate=not keep_line_ends)
        line, first = 1, True
        for chunk in chain(self.chunks(), [b""]):
            try:
                piece = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                raise self._undecodable(line, error) from None
            if piece.count("\0") > 2 + _MOST_NULS * len(piece):
                line += piece.count("\n", 0, piece.index("\0"))
                raise self.error(line, "holds many NUL characters, so this is not a text file.")
            if piece:
                yield piece.removeprefix("\ufeff") if first else piece
                line, first = line + piece.count("\n"), False

    def lines(self, *, keep_line_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Each line with its number. Only CR, LF and CRLF end a line.

        With `keep_line_ends` they add up to the file's text, but for its byte-order mark.
        """
        number, rest = 1, ""
        for piece in self.pieces(keep_line_ends=keep_line_ends):
            if keep_line_ends:
                lines = _LINE.findall(rest + piece)
                if piece[-1:] in "\r\n":
                    lines.append("")
            else:  # Joining files with `cat` leaves their byte-order marks at the starts of lines.
                lines = (rest + piece).replace("\n\ufeff", "\n").split("\n")
            if len(lines[0]) > limits.LINE_CHARACTERS:
                raise self.error(
                    number,
                    f"is longer than the limit of {limits.LINE_CHARACTERS:,} characters a line: "
                    f"{quote(lines[0])}",
                )
            rest = lines.pop()
            yield from enumerate(lines, number)
            number += len(lines)
        if rest := rest.rstrip("\x1a"):
            yield number, rest

    @cached_property
    def head(self) -> list[str]:
        """The first lines, from which the format and separator are decided."""
        text = next(self.pieces(), "")
        lines = text[: limits.SAMPLE_CHARACTERS].split("\n")
        if len(text) > limits.SAMPLE_CHARACTERS and len(lines) > 1:
            lines.pop()
        return lines[: limits.SAMPLE_LINES]

    def _undecodable(self, line: int, error: UnicodeError) -> TaskoovError:
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(self.encoding, "replace")
            line += len(_LINE_BREAK.findall(before))
        return self.error(
            line, f"is not valid {self.encoding}. Mend the line, or name another with --encoding."
        )
