"""Draws speed-ups as bars, in an SVG whose colours hold on a light page and on a dark one."""

import math
from collections.abc import Iterator, Mapping
from html import escape

Panels = Mapping[str, Mapping[str, float]]
"""By title, each job's speed-up."""

INK, GAIN, LOSS = "#768390", "#2f81f7", "#d1242f"
PANEL_WIDTH, LABEL_WIDTH, LINE = 440, 130, 19
# Where a bar starts, and how far a doubling takes it.
ORIGIN, DOUBLING = 190, 50


def _panel(title: str, ratios: Mapping[str, float], left: int) -> Iterator[str]:
    yield f'<text x="{left}" y="{LINE}" font-weight="bold">{escape(title)}</text>'
    for line, (name, ratio) in enumerate(ratios.items(), 2):
        y = line * LINE
        start, end = sorted((left + ORIGIN, left + ORIGIN + round(DOUBLING * math.log2(ratio))))
        colour = GAIN if ratio >= 1 else LOSS
        yield f'<text x="{left + LABEL_WIDTH}" y="{y}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{start}" y="{y - 11}" width="{end - start}" height="13" fill="{colour}"/>'
        yield f'<text x="{end + 6}" y="{y}">{ratio:.2f}x</text>'


def draw(panels: Panels) -> str:
    """The scale is logarithmic, so that a loss is as long as the same gain."""
    shapes = (
        shape
        for number, (title, ratios) in enumerate(panels.items())
        for shape in _panel(title, ratios, number * PANEL_WIDTH)
    )
    width, height = len(panels) * PANEL_WIDTH, (max(map(len, panels.values())) + 2) * LINE
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill="{INK}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, *shapes, "</svg>\n"])
