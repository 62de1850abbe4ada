"""Line plots and bar charts, as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[float, float]

BLUE, GREEN, ORANGE, GREY = "#1f5fbf", "#1a8a4a", "#c26a00", "#666"
LEFT, RIGHT, TOP, BOTTOM = 56, 536, 16, 396


def share(value: float, ticks: Sequence[float]) -> float:
    """An axis is logarithmic unless it starts at 0."""
    if ticks[0] == 0:
        return value / ticks[-1]
    return math.log(value / ticks[0], ticks[-1] / ticks[0])


def number(figure: float) -> str:
    return f"{figure:.1f}" if figure < 100 else f"{figure:,.0f}"


def text_at(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#333") -> None:
    print(text_at(x, y, text, anchor, colour))


class Plot:
    def __init__(self, xs: Sequence[float], ys: Sequence[float], unit: str, caption: str) -> None:
        self.xs, self.ys = xs, ys
        print('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 440"')
        print('font-family="sans-serif" font-size="12" stroke-width="1.5">')
        print('<rect width="680" height="440" fill="white"/>')
        for x in xs:
            self.line([(x, ys[0]), (x, ys[-1])], "#eee")
            label(self.place(x, ys[0])[0], BOTTOM + 12, str(x))
        for y in ys:
            self.line([(xs[0], y), (xs[-1], y)], "#eee")
            label(LEFT - 6, self.place(xs[0], y)[1], f"{y} {unit}", "end")
        label((LEFT + RIGHT) / 2, BOTTOM + 30, caption)

    def place(self, x: float, y: float) -> Point:
        across, up = share(x, self.xs), share(y, self.ys)
        return round(LEFT + across * (RIGHT - LEFT), 1), round(BOTTOM - up * (BOTTOM - TOP), 1)

    def line(self, points: list[Point], colour: str, dashes: str = "none") -> None:
        path = " ".join("{},{}".format(*self.place(*point)) for point in points)
        style = f'fill="none" stroke="{colour}" stroke-dasharray="{dashes}"'
        print(f'<polyline points="{path}" {style}/>')

    def curve(self, name: str, points: list[Point], colour: str, named_at: float = 0) -> None:
        """The name goes to the right: beside the last point, unless a height is given."""
        self.line(points, colour)
        x, y = self.place(points[-1][0], named_at or points[-1][1])
        label(x + 6, y, name, "start", colour)

    def finish(self) -> None:
        print("</svg>")


class Bar(NamedTuple):
    name: str
    value: float
    colour: str


def bar_chart(groups: dict[str, list[Bar]], ticks: Sequence[float], caption: str) -> str:
    """Horizontal bars. One that runs past the last tick is cut there, and ends in an arrow."""
    left, length, pitch, gap = 200, 440, 14, 12
    bottom = TOP + sum(pitch * len(bars) + gap for bars in groups.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {bottom + 44}"',
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text_at(390, bottom + 30, caption),
    ]
    for tick in ticks:
        x = round(left + length * share(tick, ticks), 1)
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#eee"/>')
        parts.append(text_at(x, bottom + 10, str(tick)))
    y = TOP
    for title, bars in groups.items():
        parts.append(text_at(left - 8, y + pitch * len(bars) / 2, title, "end"))
        for name, value, colour in bars:
            end = round(left + length * min(share(value, ticks), 1), 1)
            tip = 10 if value > ticks[-1] else 0
            outline = f"M{left} {y}H{end}l{tip} 6l-{tip} 6H{left}z"
            parts.append(f'<path d="{outline}" fill="{colour}"/>')
            parts.append(text_at(end + tip + 4, y + 6, f"{number(value)} {name}", "start", colour))
            y += pitch
        y += gap
    return "\n".join([*parts, "</svg>\n"])
