#!/usr/bin/python3
"""Measures how much each redaction leaves to someone who matches it against known subjects.

Usage: GST_PLUGIN_PATH=build/gst tools/measure-redaction.py FACES

FACES has a folder for each person, with photographs cropped to the face. Needs python3-opencv.
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402 - the version has to be chosen first

Image = Any
Subjects = list[tuple[str, Image]]  # each with its name

SETTINGS = {
    "Nothing": {"sigma": "0", "strength": "0"},
    "`cudablur`'s defaults": {"sigma": "2", "strength": "0.08"},
    "`cudaredact`'s defaults": {},
    "`strength=0.5`": {"strength": "0.5"},
    "`strength=1`": {"strength": "1"},
    "`style=pixelate`": {"style": "pixelate"},
    "`style=pixelate strength=0.5`": {"style": "pixelate", "strength": "0.5"},
    "`style=fill`": {"style": "fill"},
}
DIGIT_HEIGHTS = (10, 20, 80)
FACE_HEIGHTS = (24, 48, 96)
NOISE = 2  # code values
JPEG_QUALITY = 85

random = np.random.default_rng(1)


def digits(height: int, copies: int) -> Subjects:
    """Dark on light, each up to a pixel off the middle of its box."""
    subjects = []
    for digit in "0123456789" * copies:
        large = np.full((256, 200), 230, np.uint8)
        x, y = random.uniform(-256 / height, 256 / height, 2)
        cv2.putText(large, digit, (int(x), 232 + int(y)), cv2.FONT_HERSHEY_DUPLEX, 10, 20, 16)
        subjects.append((digit, scaled(large, height)))
    return subjects


def faces(folder: Path, height: int, half: int) -> Subjects:
    return [
        (person.name, scaled(photograph, height))
        for person in sorted(folder.iterdir())
        for path in sorted(person.glob("*"))[half::2]
        if (photograph := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is not None
    ]


def scaled(image: Image, height: int) -> Image:
    return cv2.resize(image, (round(height * 0.8), height), interpolation=cv2.INTER_AREA)


def redacted(subjects: Subjects, settings: dict[str, str], as_published: bool) -> Image:
    """A row for each subject: its box with the usual margin, hidden in a grey frame."""
    height, width = subjects[0][1].shape
    side = 4 * height
    x, y = (side - width) // 2, (side - height) // 2
    left, top = x - round(width / 10), y - round(height / 10)
    right, bottom = 2 * x + width - left, 2 * y + height - top

    pipeline = Gst.parse_launch(
        f"appsrc name=in caps=video/x-raw,format=GRAY8,width={side},height={side},framerate=0/1"
        " ! cudaredact name=redact ! appsink name=out"
    )
    zone = f"{left},{top},{right - left},{bottom - top}"
    for name, value in {**settings, "zones": zone}.items():
        Gst.util_set_object_arg(pipeline.get_by_name("redact"), name, value)
    pipeline.set_state(Gst.State.PLAYING)

    rows = []
    for _, subject in subjects:
        frame = np.full((side, side), 128.0)
        frame[y : y + height, x : x + width] = subject
        frame += random.normal(0, NOISE * as_published, frame.shape)
        data = frame.round().clip(0, 255).astype(np.uint8).tobytes()
        pipeline.get_by_name("in").emit("push-buffer", Gst.Buffer.new_wrapped(data))
        buffer = pipeline.get_by_name("out").emit("pull-sample").get_buffer()
        out = np.frombuffer(buffer.extract_dup(0, side * side), np.uint8).reshape(side, side)
        if as_published:
            coded = cv2.imencode(".jpg", out, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            out = cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE)
        rows.append(out[top:bottom, left:right].ravel())
    pipeline.set_state(Gst.State.NULL)
    return np.array(rows, float)


def share_recognised(known: Subjects, unknown: Subjects, settings: dict[str, str]) -> float:
    templates = redacted(known, settings, as_published=False)
    published = redacted(unknown, settings, as_published=True)
    guesses = [known[((templates - row) ** 2).sum(axis=1).argmin()][0] for row in published]
    hits = sum(guess == name for guess, (name, _) in zip(guesses, unknown, strict=True))
    return int(hits) / len(unknown)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Gst.init(None)
    folder = Path(sys.argv[1])
    trials = {f"Digit, {h}": (digits(h, 20), digits(h, 20)) for h in DIGIT_HEIGHTS}
    trials |= {f"Face, {h}": (faces(folder, h, 0), faces(folder, h, 1)) for h in FACE_HEIGHTS}
    print("| Hidden by |", " | ".join(trials), "|")
    print("|---" * (len(trials) + 1) + "|")
    for name, settings in SETTINGS.items():
        shares = (share_recognised(*trial, settings) for trial in trials.values())
        print(f"| {name} |", " | ".join(f"{100 * share:.0f}" for share in shares), "|")


if __name__ == "__main__":
    main()
