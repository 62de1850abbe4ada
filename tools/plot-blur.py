#!/usr/bin/env python3
"""Draws the cost of a blur against sigma.

cudafx-bench 'sigmas/*' | tools/plot-blur.py >docs/pictures/blur-cost.svg
"""

import math
import re
import sys
from collections import defaultdict

Point = tuple[float, float]

ROW = re.compile(r"sigmas/(.+), sigma (\S+) +(\S+) us = \S+ x floor (\S+)(?: \| NPP (\S+))?")
COLOURS = {"RGBA 3840x2160": "#1f5fbf", "NV12 3840x2160": "#1a8a4a", "NV12 1920x1080": "#c26a00"}
SIGMAS = (0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256)
TIMES = (3, 10, 30, 100, 300, 1000, 3000)
LEFT, RIGHT, TOP, BOTTOM = 56, 536, 16, 396


def place(sigma: float, time: float) -> Point:
    across = math.log(sigma / SIGMAS[0], SIGMAS[-1] / SIGMAS[0])
    up = math.log(time / TIMES[0], TIMES[-1] / TIMES[0])
    return round(LEFT + across * (RIGHT - LEFT), 1), round(BOTTOM - up * (BOTTOM - TOP), 1)


def line(points: list[Point], colour: str, dashes: str = "none") -> None:
    path = " ".join("{},{}".format(*place(*point)) for point in points)
    print(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}"/>')


def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#333") -> None:
    print(f'<text x="{x}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{colour}">{text}</text>')


def curve(name: str, points: list[Point], colour: str, dashes: str = "none") -> None:
    line(points, colour, dashes)
    x, y = place(*points[-1])
    label(x + 6, y, name, "start", colour)


def main() -> None:
    ours: dict[str, list[Point]] = defaultdict(list)
    floors: dict[str, float] = {}
    npp: list[Point] = []
    for name, sigma, time, floor, peer in ROW.findall(sys.stdin.read()):
        ours[name].append((float(sigma), float(time)))
        floors[name] = float(floor)
        if peer:
            npp.append((float(sigma), float(peer)))
    if not ours:
        sys.exit("plot-blur.py: the input has no rows of 'sigmas/*'")

    print('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 440"')
    print('font-family="sans-serif" font-size="12" stroke-width="1.5">')
    print('<rect width="660" height="440" fill="white"/>')
    for sigma in SIGMAS:
        line([(sigma, TIMES[0]), (sigma, TIMES[-1])], "#eee")
        label(place(sigma, 1)[0], BOTTOM + 12, str(sigma))
    for time in TIMES:
        line([(SIGMAS[0], time), (SIGMAS[-1], time)], "#eee")
        label(LEFT - 6, place(1, time)[1], f"{time} µs", "end")
    label((LEFT + RIGHT) / 2, BOTTOM + 30, "Sigma. The dashed lines are the floors.")
    for name, points in ours.items():
        curve(name, points, COLOURS[name])
        line([(SIGMAS[0], floors[name]), (SIGMAS[-1], floors[name])], COLOURS[name], "4")
    if npp:
        curve("NPP, RGBA 3840x2160", npp, "#666")
    print("</svg>")


if __name__ == "__main__":
    main()
