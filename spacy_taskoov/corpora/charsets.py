"""Which encoding a file is in. Anything but Unicode and Windows-1252 has to be named."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# What other code pages look like when read as Windows-1252: a word of accented letters alone,
# or a symbol or rare letter in the middle of a word.
_FOREIGN = re.compile(r"[À-ÿ]{4}|[a-z][ƒ†‡ˆ‰‹›˜ŠŒŽŸ¡-¦¨¬¯±¸¹³»¼-¿‚„][a-z]|\ufffd")
_ACCENTED = re.compile(r"[^\x00-\x7f]+")


class UnknownEncoding(Exception):
    """The bytes are in no encoding that can be assumed. The argument is the likeliest one."""


def detect_encoding(chunks: Iterable[bytes]) -> str:
    """Read as far as it takes: the first byte that is not UTF-8 may be the file's last."""
    rest = iter(chunks)
    first = next(rest, b"")
    for mark, encoding in _MARKS:
        if first.startswith(mark):
            return encoding
    even, odd = first[0::2].count(0), first[1::2].count(0)
    if abs(even - odd) > len(first) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    sample = _first_not_utf8(chain([first], rest))
    if sample is None:
        return "utf-8"
    text = sample.decode("cp1252", "replace")
    if len(_FOREIGN.findall(text)) * 10 <= len(_ACCENTED.findall(text)):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    raise UnknownEncoding(best.encoding if best else "cp1250")


def _first_not_utf8(chunks: Iterator[bytes]) -> bytes | None:
    """None also for UTF-8 with some damage, which is then reported with its line."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    good = 0
    for chunk in chunks:
        text = decoder.decode(chunk)
        bad = text.count("\ufffd") - chunk.count("\ufffd".encode())
        if not text.isascii():
            good += len(text) - len(text.encode("ascii", "ignore")) - bad
        if bad > 0:
            return chunk if bad > good else None
    return None
