"""A plot as inline SVG, coloured by the page's style sheet."""

from html import escape

import numpy as np

from textkin.evaluation.plots import Plot, Points

_LEFT, _TOP, _WIDTH, _HEIGHT = 50, 10, 256, 236
_RIGHT, _BOTTOM = _LEFT + _WIDTH, _TOP + _HEIGHT
_FEW_DOTS = 40


def draw(plot: Plot, classes: dict[str, str]) -> str:
    """`classes` gives the CSS class of each system."""
    parts = _axes(plot)
    if plot.diagonal:
        parts.append(f'<path class="diagonal" d="M{_LEFT},{_BOTTOM}L{_RIGHT},{_TOP}"/>')
    for name, points in plot.dots.items():
        placed = _placed(plot, points)
        kind = "dots" if len(placed) <= _FEW_DOTS else "cloud"
        marks = "".join(f'<circle cx="{x}" cy="{y}" r="{3 if kind == "dots" else 1.8}"/>' for x, y in placed)
        parts.append(f'<g class="{kind} {classes[name]}">{marks}</g>')
    # The model comes first, and is drawn last to lie on top.
    for name, points in reversed(plot.lines.items()):
        path = " ".join(f"{x},{y}" for x, y in _placed(plot, points))
        parts.append(f'<polyline class="{classes[name]}" points="{path}"/>')
    box = f"0 0 {_RIGHT + 14} {_BOTTOM + 44}"
    return f'<svg viewBox="{box}" role="img" aria-label="{escape(plot.title)}">{"".join(parts)}</svg>'


def _placed(plot: Plot, points: Points) -> list[list[float]]:
    x = np.interp(points[0], plot.x_range, (_LEFT, _RIGHT))
    y = np.interp(points[1], plot.y_range, (_BOTTOM, _TOP))
    return np.column_stack([x, y]).round(1).tolist()


def _axes(plot: Plot) -> list[str]:
    parts = []
    for x, tick in _ticks(plot.x_range, (_LEFT, _RIGHT)):
        parts.append(
            f'<path d="M{x:.1f},{_TOP}V{_BOTTOM}"/><text x="{x:.1f}" y="{_BOTTOM + 17}">{tick}</text>'
        )
    for y, tick in _ticks(plot.y_range, (_BOTTOM, _TOP)):
        parts.append(f'<path d="M{_LEFT},{y:.1f}H{_RIGHT}"/>')
        parts.append(f'<text class="end" x="{_LEFT - 7}" y="{y + 4:.1f}">{tick}</text>')
    return [
        *parts,
        f'<text x="{_LEFT + _WIDTH / 2}" y="{_BOTTOM + 37}">{plot.x_name}</text>',
        f'<text transform="translate(12,{_TOP + _HEIGHT / 2}) rotate(-90)">{plot.y_name}</text>',
    ]


def _ticks(values: tuple[float, float], pixels: tuple[int, int]) -> list[tuple[float, str]]:
    """The place and text of up to seven round values."""
    low, high = values
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 6))
    step = steps[steps >= (high - low) / 6][0]
    ticks = np.arange(np.ceil(low / step), high / step + 1e-9) * step + 0.0
    return [(float(np.interp(tick, values, pixels)), f"{tick:g}") for tick in ticks]
