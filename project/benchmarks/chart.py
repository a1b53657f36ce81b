"""The picture against the peers: an SVG whose colours read on light and dark pages alike."""

from benchmarks.figures import NAMES, Figures, score
from benchmarks.jobs import CORPORA

_COLOURS = {"spacy": "#8b949e", "crfsuite": "#d9822b", "default": "#2f81f7"}
_INK = "#768390"
_WIDTH, _LEFT, _TOP, _BAR, _GAP, _SCALE = 640, 110, 56, 12, 12, 4.9


def chart(figures: Figures) -> str:
    """Bars of the test OOV score, from zero, for each corpus that has `default` and a peer."""
    parts, y = (
        [_text(0, 16, "Score on rare and unseen words (F1 or accuracy, test sets)", 14)],
        _TOP,
    )
    for place, (system, colour) in enumerate(_COLOURS.items()):
        x = _LEFT + 110 * place
        parts += [_bar(x, 30, _BAR, colour), _text(x + 18, 40, NAMES.get(system, "spacy-taskoov"))]
    for corpus in CORPORA:
        found = {system: score(figures.rows(corpus, system), "test") for system in _COLOURS}
        scores = {system: value for system, value in found.items() if value is not None}
        if "default" not in scores or len(scores) < 2:
            continue
        parts.append(_text(0, y + _BAR * len(scores) / 2 + 4, corpus))
        for system, value in scores.items():
            parts.append(_bar(_LEFT, y, value * _SCALE, _COLOURS[system]))
            parts.append(_text(_LEFT + value * _SCALE + 4, y + 9.5, f"{value:.1f}", 11))
            y += _BAR
        y += _GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" '
        f'viewBox="0 0 {_WIDTH} {y}" font-family="sans-serif" fill="{_INK}" role="img">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{_BAR - 1}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, size: int = 13) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}">{text}</text>'
