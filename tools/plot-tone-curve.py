#!/usr/bin/env python3
"""Draws what cudareformat makes of a PQ ramp.

GST_PLUGIN_PATH=build/gst tools/plot-tone-curve.py >docs/pictures/tone-curve.svg
"""

import array
import subprocess

from plotting import BLUE, GREEN, GREY, ORANGE, Plot

LIGHTS = [10 ** (step / 20) for step in range(81)]  # cd/m²
CURVES = {
    "tone-mapping=clip": GREY,
    "source-peak=1000": BLUE,
    "source-peak=4000": GREEN,
    "source-peak=10000": ORANGE,
}


def pq_code(light: float) -> int:
    y = (light / 10000) ** (2610 / 16384)
    return int(round(65535 * ((107 + 2413 * y) / (128 + 2392 * y)) ** (2523 / 32)))


def sdr_percentages(setting: str) -> list[float]:
    pipeline = f"""fdsrc ! rawvideoparse format=gray16-le width=1 height={len(LIGHTS)}
        colorimetry=1:6:14:7 ! cudareformat {setting} ! video/x-raw,colorimetry=1:3:5:1 ! fdsink"""
    # Rows are padded to four bytes.
    ramp = array.array("I", map(pq_code, LIGHTS)).tobytes()
    result = subprocess.check_output(["gst-launch-1.0", "-q", *pipeline.split()], input=ramp)
    return [code / 655.35 for code in array.array("H", result)[::2]]


def main() -> None:
    plot = Plot(
        (1, 10, 100, 203, 1000, 4000, 10000),
        range(0, 101, 20),
        "%",
        "The SDR signal for a PQ grey, by its light in cd/m²",
    )
    for row, (setting, colour) in enumerate(CURVES.items()):
        points = list(zip(LIGHTS, sdr_percentages(setting), strict=True))
        plot.curve(setting, points, colour, named_at=100 - 5 * row)
    plot.finish()


if __name__ == "__main__":
    main()
