#!/usr/bin/env python3
"""Draws the cost of a blur against sigma.

cudafx-bench 'sigmas/*' | tools/plot-blur.py >docs/pictures/blur-cost.svg
"""

import sys
from collections import defaultdict

from bench_output import Run
from plotting import BLUE, GREEN, GREY, ORANGE, Plot, Point

COLOURS = {"RGBA 3840x2160": BLUE, "NV12 3840x2160": GREEN, "NV12 1920x1080": ORANGE}
SIGMAS = (0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256)
TIMES = (3, 10, 30, 100, 300, 1000, 3000)


def main() -> None:
    ours: dict[str, list[Point]] = defaultdict(list)
    floors: dict[str, float] = {}
    npp: list[Point] = []
    for row, figures in Run(sys.stdin.read()).rows.items():
        if not row.startswith("sigmas/"):
            continue
        name, sigma = row.removeprefix("sigmas/").split(", sigma ")
        ours[name].append((float(sigma), figures["ours"]))
        floors[name] = figures["floor"]
        if "NPP" in figures:
            npp.append((float(sigma), figures["NPP"]))
    if not ours:
        sys.exit("plot-blur.py: the input has no rows of 'sigmas/*'")

    plot = Plot(SIGMAS, TIMES, "µs", "Sigma. The dashed lines are the floors.")
    for name, points in ours.items():
        plot.curve(name, points, COLOURS[name])
        plot.line([(SIGMAS[0], floors[name]), (SIGMAS[-1], floors[name])], COLOURS[name], "4")
    if npp:
        plot.curve("NPP, RGBA 3840x2160", npp, GREY)
    plot.finish()


if __name__ == "__main__":
    main()
