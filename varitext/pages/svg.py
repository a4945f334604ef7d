"""The parts that every chart is drawn from: axes, a legend, and marks whose text is escaped."""

import itertools
import math
import unicodedata
from collections.abc import Iterable, Sequence

from varitext.pages.markup import Markup, element

COLOURS = ("#2f6fb7", "#e08a1e", "#2f9a74", "#c6485b", "#8563b8", "#58b4d8", "#8a6a4f", "#8993a1")
INK, FAINT, GRID = "#1c2430", "#5a6675", "#e9ecf0"


class Axis:
    """Spans the values with round ticks, and maps a value to a position between `start` and `end`."""

    def __init__(self, values: Iterable[float], start: float, end: float, whole: bool = False) -> None:
        finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
        unit = 10 ** math.floor(math.log10(span / 6))
        step = max(next(unit * times for times in (1, 2, 5, 10, 20) if span / (unit * times) <= 6.001), int(whole))
        first = math.floor(low / step + 1e-6)
        self.ticks = [count * step for count in range(first, max(math.ceil(high / step - 1e-6), first + 1) + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (float(value) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 2)


def figure(title: str, width: int, height: int, *marks: Markup) -> Markup:
    return element(
        "svg",
        box(0, 0, width, height, "#fff"),
        *marks,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        role="img",
        aria_label=title or "chart",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def heading(title: str, names: Sequence[str], width: int) -> tuple[list[Markup], int]:
    """The title and the legend, and where the plot may begin below them."""
    marks = [text(title, 2, 16, "start", fill=INK, font_size=14, font_weight=600)]
    x, y = float(width), 20 if title else -2
    for name, colour in zip(names, itertools.cycle(COLOURS)):
        if name:
            room = 30 + _width(shortened(name, 260))
            x, y = (2, y + 18) if x + room > width else (x, y)
            marks += [box(x, y - 10, 11, 11, colour), text(shortened(name, 260), x + 16, y, "start")]
            x += room
    return marks, y + 18


def frame(x: Axis, y: Axis, x_label: str, y_label: str) -> list[Markup]:
    marks = [line(x.start, y(tick), x.end, y(tick), GRID) for tick in y.ticks]
    marks += [text(number(tick), x.start - 8, y(tick) + 4, "end") for tick in y.ticks]
    return [*marks, upright(y_label, (y.start + y.end) / 2), *x_ticks(x, y.start, x_label)]


def x_ticks(x: Axis, level: float, label: str) -> list[Markup]:
    marks = [line(x.start, level, x.end, level, FAINT), text(label, (x.start + x.end) / 2, level + 36)]
    marks += [line(x(tick), level, x(tick), level + 4, FAINT) for tick in x.ticks]
    return marks + [text(number(tick), x(tick), level + 18) for tick in x.ticks]


def text(words: str, x: float, y: float, anchor: str = "middle", fill: str = FAINT, **more: object) -> Markup:
    return element("text", words, x=x, y=y, text_anchor=anchor, fill=fill, **more)


def upright(words: str, y: float) -> Markup:
    return text(words, -y, 12, transform="rotate(-90)")


def line(x1: float, y1: float, x2: float, y2: float, colour: str, dashes: str | None = None) -> Markup:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_dasharray=dashes)


def box(x: float, y: float, width: float, height: float, colour: str, hint: str = "") -> Markup:
    tip = element("title", hint.strip()) if hint else None
    return element("rect", tip, x=x, y=y, width=max(width, 0.4), height=max(height, 0.4), fill=colour)


def listed(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)


def margin(labels: Sequence[object]) -> float:
    return 16 + max((_width(shortened(label)) for label in labels), default=0)


def _width(words: str) -> float:
    """A guess, since no font is at hand to measure."""
    return sum(12 if unicodedata.east_asian_width(c) in "WF" else 6.7 if c.islower() else 8.2 for c in words)


def shortened(label: object, most: int = 180) -> str:
    words = str(label)
    fitting = sum(width <= most for width in itertools.accumulate(map(_width, words[:most])))
    return words if fitting == len(words) else words[: fitting - 1] + "…"


def number(value: float) -> str:
    size, unit = next((pair for pair in ((1e9, "G"), (1e6, "M")) if abs(value) >= pair[0]), (1, ""))
    return f"{value / size:,.6g}{unit}"
