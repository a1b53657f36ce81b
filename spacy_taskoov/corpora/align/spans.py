"""From spans of characters to spans of tokens. No span that is dropped leaves its tokens as O."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Entity, Record, add_unknown
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.nesting import TOO_DEEP, assign_levels, crossing_ranges

_TRIMMED = "Spans with whitespace at an edge, trimmed"
_EMPTY = "Spans of nothing but whitespace, skipped"
CUT_THROUGH = {
    "skip": "Spans that cut through a token, left unlabelled (see --misaligned)",
    "expand": "Spans that cut through a token, expanded to whole tokens",
}
_CROSSING = "Spans that cross another, learned like nested ones"
OVERLAPPING = {
    "longest": "Spans that overlap a longer one, dropped (see --overlaps)",
    "skip": "Overlapping spans, left unlabelled",
}


def any_overlap(entities: Sequence[Entity]) -> bool:
    """Whether any of the entities, which are in the order of their starts, share a token."""
    return any(a.end > b.start for a, b in pairwise(entities))


class SpanAligner:
    """Aligns one record's entities with tokens that start at the given offsets of its text."""

    def __init__(
        self,
        record: Record,
        words: Sequence[str],
        starts: Sequence[int],
        options: ReadOptions,
        findings: Findings,
    ) -> None:
        self.record, self.options, self.findings = record, options, findings
        self.text = record.text or ""
        self.starts = starts
        self.ends = [start + len(word) for start, word in zip(starts, words, strict=True)]

    @classmethod
    def for_tokens(cls, record: Record, options: ReadOptions, findings: Findings) -> "SpanAligner":
        """For a record whose entities count tokens already, but may overlap."""
        words = record.words or []
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        spans = [Entity(starts[e.start], starts[e.end] - 1, e.label) for e in record.entities]
        record = replace(record, text=" ".join(words), entities=spans)
        return cls(record, words, starts[:-1], options, findings)

    def align(self) -> list[Entity]:
        """Entities and unknown stretches in tokens, in order. They overlap if the task allows."""
        known: dict[Entity, Entity] = {}  # In tokens, with the span in characters it came from.
        unknown: list[Entity] = []
        for span in self.record.entities:
            aligned = self._tokens(span) if span.label is None else self._align(span)
            if aligned.label is None:
                unknown.append(aligned)
            elif aligned in known:
                self._note("Repeated spans, read once", span)
            else:
                known[aligned] = span
        if not unknown and not any_overlap(ordered := sorted(known)):
            return ordered
        task = self.options.target
        may_overlap = task is not None and task.spans_key is not None
        if may_overlap and self.options.overlaps == "longest":
            kept = self._with_overlaps(known)
        else:
            kept = self._without_overlaps(known)
        unknown += known.keys() - kept
        # A span says nothing of whether others lie inside it.
        stretches = self._uncovered(unknown, set() if may_overlap else kept)
        return sorted([*sorted(kept), *stretches], key=lambda entity: entity.start)

    def _tokens(self, span: Entity) -> Entity:
        """Every token that the span touches."""
        first = bisect_right(self.ends, span.start)
        return Entity(first, max(first, bisect_left(self.starts, span.end)), span.label)

    def _align(self, span: Entity) -> Entity:
        start, end, _ = span.trimmed(self.text)
        if (start, end) != (span.start, span.end) or start == end:
            self._refuse_if("misaligned", span, "is empty or has whitespace at an edge")
            self._note(_TRIMMED if start < end else _EMPTY, span)
        if start == end:
            return Entity(0, 0, None)
        tokens = self._tokens(Entity(start, end, span.label))
        outer = self.starts[tokens.start], self.ends[tokens.end - 1]
        if outer == (start, end):
            return tokens
        whole = quote(self.text[outer[0] : min(outer[1], outer[0] + 100)])
        self._refuse_if("misaligned", span, f"cuts through the tokens {whole}")
        self._note(CUT_THROUGH[self.options.misaligned], span, f" in {whole}")
        return tokens if self.options.misaligned == "expand" else tokens._replace(label=None)

    def _with_overlaps(self, known: dict[Entity, Entity]) -> set[Entity]:
        ranges = [entity[:2] for entity in known]
        try:
            assign_levels(ranges)
        except TaskoovError:
            raise TaskoovError(f"{self.record.place}: too many spans overlap. {TOO_DEEP}") from None
        crossing = crossing_ranges(ranges)
        for entity, span in known.items():
            if entity[:2] in crossing:
                self._note(_CROSSING, span)
        return set(known)

    def _without_overlaps(self, known: dict[Entity, Entity]) -> set[Entity]:
        crowded = list(accumulate((n > 1 for n in self._depths(list(known))), initial=0))
        clashing = [entity for entity in known if crowded[entity.end] > crowded[entity.start]]
        kept = known.keys() - clashing
        taken = bytearray(len(self.starts))
        for entity in sorted(clashing, key=lambda e: (e.start - e.end, e.start)):
            self._refuse_if("overlaps", known[entity], "overlaps another")
            # Whatever was taken is at least as long, so it would cover one of the two ends.
            free = not (taken[entity.start] or taken[entity.end - 1])
            if free and self.options.overlaps == "longest":
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
                kept.add(entity)
            else:
                self._note(OVERLAPPING[self.options.overlaps], known[entity])
        return kept

    def _depths(self, entities: Sequence[Entity]) -> list[int]:
        """How many of the entities cover each token."""
        steps = [0] * (len(self.starts) + 1)
        for entity in entities:
            steps[entity.start] += 1
            steps[entity.end] -= 1
        return list(accumulate(steps[:-1]))

    def _uncovered(self, unknown: list[Entity], kept: set[Entity]) -> list[Entity]:
        if not unknown:
            return []
        stretches: list[Entity] = []
        depths = zip(self._depths(unknown), self._depths(list(kept)), strict=True)
        for i, (in_unknown, in_kept) in enumerate(depths):
            if in_unknown and not in_kept:
                add_unknown(stretches, i)
        return stretches

    def _describe(self, span: Entity) -> str:
        text = self.text[span.start : min(span.end, span.start + 100)]
        return f"{span.label} {span.start}-{span.end} {quote(text)}"

    def _note(self, kind: str, span: Entity, more: str = "") -> None:
        self.findings.note(kind, self.record.place, self._describe(span) + more)

    def _refuse_if(self, option: str, span: Entity, fault: str) -> None:
        if getattr(self.options, option) == "refuse":
            raise TaskoovError(
                f"{self.record.place}: the span {self._describe(span)} {fault}. Mend it, or "
                f"choose another setting of --{option}."
            )
