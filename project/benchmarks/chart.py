"""The learning curve: an SVG whose colours read on light and dark pages alike."""

import math

from benchmarks.figures import Figures, score
from benchmarks.jobs import CURVE, PICTURED

# Each line's system, the ending of its variants, and its colour.
_LINES = {
    "spaCy": ("spacy", "", "#e5534b"),
    "CRFsuite": ("crfsuite", "", "#d9822b"),
    "default": ("default", "", "#2f81f7"),
    "default --text": ("default", "-text", "#2da44e"),
    "distilled": ("distilled", "-text", "#a371f7"),
}
_INK = "#768390"
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 330, 70, 480, 40, 280
_LOW, _HIGH = 20, 80  # The F1 at the bottom and the top.


def chart(figures: Figures) -> str:
    parts = [_text(0, 16, f"Test F1 on {PICTURED}, with no dev file", size=14)]
    for level in range(_LOW, _HIGH + 1, 10):
        y = _y(level)
        parts.append(f'<path d="M{_LEFT - 20} {y:.1f}H{_RIGHT}" stroke="{_INK}" opacity=".25"/>')
        parts.append(_text(_LEFT - 28, y + 4, str(level), "end"))
    parts += [_text(_x(size), _BOTTOM + 20, f"{size:,}", "middle") for size in CURVE.values()]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, "Labelled tokens", "middle"))
    for place, (title, (system, ending, colour)) in enumerate(reversed(_LINES.items())):
        rows = {size: figures.rows(PICTURED, system, key + ending) for key, size in CURVE.items()}
        scores = {size: score(own, "test", "all") for size, own in rows.items()}
        points = [(_x(size), _y(f1)) for size, f1 in scores.items() if f1 is not None]
        if points:
            line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}"/>')
            key = _RIGHT + 30, _TOP + 22 * place
            parts += [_dot(x, y, colour) for x, y in (*points, key)]
            parts.append(_text(key[0] + 12, key[1] + 4, title))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="sans-serif" fill="{_INK}" '
        'stroke-width="2" role="img">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _x(tokens: int) -> float:
    least, most = min(CURVE.values()), max(CURVE.values())
    return _LEFT + (_RIGHT - _LEFT) * math.log(tokens / least) / math.log(most / least)


def _y(f1: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * (f1 - _LOW) / (_HIGH - _LOW)


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 13) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" text-anchor="{anchor}">{text}</text>'
