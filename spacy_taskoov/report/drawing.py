"""A mistake in its context, drawn by displaCy: once with gold labels and once with the model's."""

import re
from bisect import bisect_left
from collections import defaultdict
from typing import Any, NamedTuple

from markupsafe import Markup, escape
from spacy.displacy import EntityRenderer
from spacy.tokens import Doc, Span

from spacy_taskoov.report.mistakes import Mistake
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.scoring import Match

_CONTEXT = 10  # Tokens on each side.
_LONGEST = 40  # Tokens of the mistake itself.
_CHARACTERS = 60  # Of a word or label.

# displaCy has no way to mark a word, but passes these through. `clip` keeps them out of the text.
_OPEN, _CLOSE = "\x01", "\x02"
_CONTROLS = re.compile("[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]")
_TEMPLATE = '<mark class="entity {role}">{text} <span>{label}</span></mark>'


class Drawing(NamedTuple):
    gold: Markup
    predicted: Markup
    text: str  # Of the tokens shown.
    focus: Span  # As much of the mistake as is shown.


def clip(text: str) -> str:
    """A word or label, short enough to show and with no characters that hide or reorder text."""
    short = text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"
    return _CONTROLS.sub("\ufffd", " ".join(short.split()))


class Painter:
    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._renderer = EntityRenderer({"template": _TEMPLATE})
        writing = outcome.golds[0].vocab.writing_system
        self._settings = {"direction": writing.get("direction", "ltr")}
        self._matches = defaultdict(list)
        for match in sorted(outcome.matches, key=lambda match: match[:3]):
            self._matches[match.example].append(match)

    def draw(self, mistake: Mistake) -> Drawing:
        doc = self._outcome.golds[mistake.example]
        focus = doc[mistake.start : min(mistake.stop, mistake.start + _LONGEST)]
        window = doc[max(0, focus.start - _CONTEXT) : focus.end + _CONTEXT]
        text, starts, ends = self._lay_out(doc, window)
        matches, lines = self._matches[mistake.example], []
        # Entities nearby are drawn faintly, lest they look missed. Every word has a tag.
        drawn = window if self._outcome.task.labels_spans else focus
        first = bisect_left(matches, drawn.start, key=lambda match: match.start)
        last = bisect_left(matches, drawn.end, key=lambda match: match.start)

        def entity(match: Match, side: str) -> dict[str, Any]:
            start = starts[match.start - window.start]
            end = ends[min(match.stop, window.end) - window.start - 1]
            role = side if mistake.start <= match.start < mistake.stop else "nearby"
            label = self._caption(match, side, role)
            role = "gold" if role == side and match.gold == match.predicted else role
            return {"start": start, "end": end, "label": label, "params": {"role": role}}

        for side in ("gold", "predicted"):
            rows = _rows([m for m in matches[first:last] if getattr(m, side)], mistake)
            ents = [[entity(match, side) for match in row] for row in rows]
            parsed = [{"text": text, "ents": row, "settings": self._settings} for row in ents]
            html = self._renderer.render(parsed)
            lines.append(Markup(html.strip().replace(_OPEN, "<u>").replace(_CLOSE, "</u>")))
        return Drawing(lines[0], lines[1], text.replace(_OPEN, "").replace(_CLOSE, ""), focus)

    def _lay_out(self, doc: Doc, window: Span) -> tuple[str, list[int], list[int]]:
        """The text with rare words marked, and where each token starts and ends in it."""
        lexicon, starts, ends = self._outcome.lexicon, [], []
        text = "… " if window.start else ""
        for token in window:
            word = clip(token.text)
            starts.append(len(text))
            is_rare = word and lexicon is not None and lexicon.is_oov(token.text)
            text += _OPEN + word + _CLOSE if is_rare else word
            ends.append(len(text))
            text += token.whitespace_ if word else " "
        return text.rstrip() + (" …" if window.end < len(doc) else ""), starts, ends

    def _caption(self, match: Match, side: str, role: str) -> str:
        """displaCy escapes the text, but not the labels."""
        label = str(escape(clip(getattr(match, side))))
        confidence = self._outcome.confidences.get(match)
        if role == "predicted" and confidence is not None:
            return f"{label} <i>{confidence:.0%}</i>"
        return label


def _rows(matches: list[Match], mistake: Mistake) -> list[list[Match]]:
    """displaCy cannot draw overlaps, so the text is repeated until all of the mistake is shown.

    Other matches are drawn where the first row has room.
    """
    rows: list[list[Match]] = [[]]
    for match in sorted(matches, key=lambda match: match not in mistake.matches):
        is_own = match in mistake.matches
        for row in rows if is_own else rows[:1]:
            if all(match.stop <= other.start or other.stop <= match.start for other in row):
                row.append(match)
                break
        else:
            if is_own:
                rows.append([match])
    return [sorted(row, key=lambda match: match.start) for row in rows]
