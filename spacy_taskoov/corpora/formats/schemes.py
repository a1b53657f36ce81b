"""From a file's entity tags to entities, whatever the scheme and spelling.

One decoder serves IO, IOB1, IOB2, IOE, BIOES and BILUO, since a sequence that is legal in several
of them means the same in each. The scheme only decides which sequences count as repairs, so it is
named once the whole file has been seen.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.records import Entity, add_unknown

BLANK_TAGS = frozenset({"", "_", "-", "?", "*"})
OUTSIDE_NAMES = ("other", "none", "out", "outside", "null", "nil", "oth")
UNTYPED = "ENTITY"

_PREFIXED = re.compile(r"(?P<role>[BIELSUM])(?:[-_](?P<label>\S.*))?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>\S.*)[-_](?P<role>[BIELSUM])", re.IGNORECASE)
_CHUNK_TAG = re.compile(r"[BIES](?:-(?:NP|VP|PP|ADJP|ADVP|SBAR|PRT|NC|VC|PC))?")
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}

_FREE_B = "B where IOB1 would have I"
_OPENED_INSIDE = "Entities with no opening tag, read as starting at their first token"
_UNCLOSED = "Entities with no closing tag, read as ending at their last token"
_CLOSED = "Closing tags in a file that otherwise has none, read as ending their entity"

# A role (B, I, E, S, O or ? for unknown), a label, and the note that reading it so calls for.
_Parsed = tuple[str, str, str | None]


def is_entity_tag(tag: str) -> bool:
    """Whether it is spelt as only entity tags are."""
    if len(tag) == 1:
        return tag in "OoBI"
    return bool(_match(tag))


def entity_evidence(column: Iterable[str]) -> tuple[bool, int, int]:
    """Ranks columns: entity tags above chunk tags and bare B and I, and then the fuller first."""
    tags = [tag for tag in column if tag not in BLANK_TAGS and tag != "O"]
    chunks = sum(bool(_CHUNK_TAG.fullmatch(tag)) for tag in tags)
    return 2 * chunks < len(tags) or not tags, sum(len(tag) > 1 for tag in tags), len(tags)


class EntityDecoder:
    """Decodes the sentences of one file. `sample` holds some of its tags, to show their style."""

    def __init__(self, source: Source, sample: Iterable[str]) -> None:
        self.source = source
        self._parsed: dict[str, _Parsed] = {}
        self._letters: set[str] = set()
        self._events: Counter[str] = Counter()
        self._possible_repairs = Findings()
        self._outside = {"O", "o", "0", source.options.outside}
        self._bare_tags: Counter[str] = Counter()  # Counted until a token is outside.
        self._has_outside = False
        self._first_blank: int | None = None  # Its line.
        tags = set(sample)
        if tags.isdisjoint(self._outside):
            self._outside.add("*")  # CoNLL-U Plus has it for a word that no annotation covers.
        tags -= BLANK_TAGS | self._outside
        self._bare = sum(map(is_entity_tag, tags)) * 2 < len(tags) if tags else None
        matches = [match for tag in sorted(tags) if not tag.islower() and (match := _match(tag))]
        self._spellings = {m["label"].lower(): m["label"] for m in matches if m["label"]}

    def decode(self, tags: Sequence[str], lines: Sequence[int]) -> list[Entity]:
        if not self._has_outside:
            self._has_outside = not self._outside.isdisjoint(tags)
            self._bare_tags.update(tag for tag in tags if tag not in BLANK_TAGS)
        entities: list[Entity] = []
        start, current = 0, ""  # The open entity's label, or "" when there is none.
        for i, tag in enumerate(tags):
            if tag == "O" and not current:
                continue
            role, label, note = self._parsed.get(tag) or self._parse(tag, lines[i])
            if note:
                self.source.note(note, lines[i], quote(tag))
            if current and not (role in "IE" and label == current):
                entities.append(Entity(start, i, current))
                self._event(_UNCLOSED, tags[i - 1], lines[i - 1])
                current = ""
            if role == "?":
                add_unknown(entities, i)
            elif role != "O":
                if not current:
                    self._opening(role, tag, lines[i], _touches(entities, i, label))
                    start, current = i, label
                if role in "ES":
                    entities.append(Entity(start, i + 1, label))
                    self._event(_CLOSED, tag, lines[i])
                    current = ""
        if current:
            entities.append(Entity(start, len(tags), current))
            self._event(_UNCLOSED, tags[-1], lines[-1])
        return entities

    def finish(self) -> None:
        """Name the scheme, and report what broke its rules."""
        self._check_outside()
        if self._first_blank and not self._has_outside and self.source.options.blanks != "outside":
            self.source.leave_unlabelled("blank tags and no O", self._first_blank)
        events, repairs = self._events, []
        if not events:
            return
        if not self._letters & set("BSU"):
            scheme = "IOE" if events[_CLOSED] else "IO"
        elif events[_CLOSED] >= events[_UNCLOSED]:
            scheme = "BILUO" if self._letters & set("LU") else "BIOES"
            repairs = [_OPENED_INSIDE, _UNCLOSED]
        elif events[_OPENED_INSIDE] > events[_FREE_B]:
            scheme, repairs = "IOB1", [_CLOSED]
        else:
            scheme, repairs = "IOB2", [_OPENED_INSIDE, _CLOSED]
        self.source.findings.detect("tag scheme", scheme)
        for kind in repairs:
            self.source.findings.adopt(self._possible_repairs, kind)

    def _check_outside(self) -> None:
        """With no O in a file of bare labels, one of them is likely to stand for it."""
        counts = self._bare_tags
        if self._has_outside or not self._bare or len(counts) < 2:
            return
        if self.source.options.blanks == "outside" or self.source.options.outside is not None:
            return
        named = [tag for tag in counts if tag.lower() in OUTSIDE_NAMES]
        tag = named[0] if named else counts.most_common(1)[0][0]
        # A field of an address may cover half the tokens, but O covers nearly all of prose.
        least = 0.5 if len(tag) <= 2 else 0.75
        if named or (counts.total() >= 10 and counts[tag] > least * counts.total()):
            raise self.source.error(
                None,
                f"no token is tagged O, and {quote(tag)} covers {counts[tag] / counts.total():.0%} "
                f"of them. If it means 'no entity', pass --outside {tag}. If it is a type of "
                "entity, pass --outside O.",
            )

    def _opening(self, role: str, tag: str, line: int, touches_same_label: bool) -> None:
        if role in "IE":
            self._event(_OPENED_INSIDE, tag, line)
        elif not touches_same_label:
            self._events[_FREE_B] += 1

    def _event(self, kind: str, tag: str, line: int) -> None:
        self._events[kind] += 1
        self._possible_repairs.note(kind, self.source.place(line), quote(tag))

    def _parse(self, tag: str, line: int) -> _Parsed:
        parsed: _Parsed
        if tag in self._outside:
            named = tag in ("O", self.source.options.outside)
            parsed = ("O", "", None if named else "Tags read as the letter O")
        elif tag in BLANK_TAGS:
            self._first_blank = self._first_blank or line
            parsed = ("O" if self.source.options.blanks == "outside" else "?", "", None)
        elif tag.isdecimal():
            raise self.source.error(
                line, f"the tag {quote(tag)} is a number. Give the tags' names with --labels."
            )
        else:
            parsed = self._parse_entity_tag(tag, line)
        self._parsed[tag] = parsed
        return parsed

    def _parse_entity_tag(self, tag: str, line: int) -> _Parsed:
        match = _match(tag)
        if self._bare is None:
            self._bare = not match
        if self._bare and not (match and tag[:2] in ("B-", "I-")):
            return "I", tag, None
        if not match:
            raise self.source.error(
                line,
                f"{quote(tag)} is not an entity tag like the file's others. Expected O, or a "
                "position and a label such as B-PER. Mend it, or if it means 'no entity', "
                f"pass --outside {tag[:40]}.",
            )
        letter, label, note = match["role"].upper(), match["label"], None
        self._letters.add(letter)
        if not label:
            label, note = UNTYPED, f"Tags with no label, read as {UNTYPED}"
        elif tag.islower():
            label = self._spellings.get(label, label.upper())
            note = "Lower-case tags, read as capitals"
        return _ROLES[letter], label, note


def _match(tag: str) -> re.Match[str] | None:
    return _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)


def _touches(entities: list[Entity], position: int, label: str) -> bool:
    return bool(entities) and entities[-1].end == position and entities[-1].label == label
