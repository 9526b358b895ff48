"""Draws times as bars, in an SVG whose colours hold on a light page and on a dark one."""

from collections.abc import Iterator, Mapping
from html import escape

Panels = Mapping[str, Mapping[str, float]]
"""By title, the seconds of each engine."""

OURS = "calve"
INK, ACCENT = "#768390", "#2f81f7"
COLUMNS, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 2, 420, 122, 220, 19


def seconds_text(seconds: float) -> str:
    return f"{seconds:.{1 if seconds >= 10 else 2 if seconds >= 1 else 3}f} s"


def _panel(title: str, times: Mapping[str, float], left: int, top: int) -> Iterator[str]:
    yield f'<text x="{left}" y="{top + LINE}" font-weight="bold">{escape(title)}</text>'
    start = left + LABEL_WIDTH
    for line, (name, seconds) in enumerate(sorted(times.items(), key=lambda bar: bar[1]), 2):
        y = top + line * LINE
        width = max(1, round(BAR_WIDTH * seconds / max(times.values())))
        yield f'<g fill="{ACCENT}" font-weight="bold">' if name == OURS else "<g>"
        yield f'<text x="{start - 8}" y="{y}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{start}" y="{y - 11}" width="{width}" height="13"/>'
        yield f'<text x="{start + width + 6}" y="{y}">{seconds_text(seconds)}</text></g>'


def draw(panels: Panels) -> str:
    """Each panel has a linear scale of its own, from zero."""
    shapes: list[str] = []
    top = bottom = 0
    for number, (title, times) in enumerate(panels.items()):
        if number % COLUMNS == 0:
            top = bottom
        shapes += _panel(title, times, number % COLUMNS * PANEL_WIDTH, top)
        bottom = max(bottom, top + (len(times) + 2) * LINE)
    width = min(COLUMNS, len(panels)) * PANEL_WIDTH
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom}" '
        f'viewBox="0 0 {width} {bottom}" fill="{INK}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, *shapes, "</svg>\n"])
