#!/usr/bin/env python3
"""Finds people and cars with DETR, and hides them, follows them, or only lists them.

Needs PyGObject, and from PyPI: torch, transformers and timm.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import gi
import numpy as np
import torch
from transformers import AutoModelForObjectDetection

import files

gi.require_version("GstVideo", "1.0")
from gi.repository import Gst, GstVideo  # noqa: E402 - the version has to be chosen first

SIDE = 640
MOST_LOOK_AHEAD = 120
# Each frame as it is, and letterboxed into three planes as the model wants it.
BRANCHES = f"""
    tee name=t ! queue ! appsink name=frames sync=false max-buffers=2
    t. ! queue ! cudareformat
    ! video/x-raw,format=RGBP,width={SIDE},height={SIDE},pixel-aspect-ratio=1/1
    ! appsink name=planes sync=false max-buffers=2
"""
# Those of ImageNet, on which the model was trained.
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


class Box(NamedTuple):
    label: str
    confidence: float
    x: int
    y: int
    width: int
    height: int


class Detector:
    def __init__(self, model: str, labels: list[str], least_confidence: float) -> None:
        self.model = AutoModelForObjectDetection.from_pretrained(model).requires_grad_(False)
        self.labels, self.least_confidence = labels, least_confidence
        if unknown := set(labels) - set(self.model.config.id2label.values()):
            raise RuntimeError(f"the model knows no {', '.join(sorted(unknown))}")

    def find(self, planes: Gst.Buffer, frame: Gst.Caps) -> Iterator[Box]:
        pixels = np.frombuffer(planes.extract_dup(0, 3 * SIDE * SIDE), np.uint8)
        image = (torch.tensor(pixels).view(3, SIDE, SIDE) / 255 - MEAN) / DEVIATION
        result = self.model(image[None])

        # The model's square has the frame's middle, and its longer side.
        info = GstVideo.VideoInfo.new_from_caps(frame)
        aspect = info.par_n / info.par_d
        down = max(info.width * aspect, info.height)
        across = down / aspect
        confidences, classes = result.logits[0].softmax(-1)[:, :-1].max(-1)
        for confidence, kind, (x, y, width, height) in zip(
            confidences.tolist(), classes.tolist(), result.pred_boxes[0].tolist(), strict=True
        ):
            label = self.model.config.id2label[kind]
            if label in self.labels and confidence >= self.least_confidence:
                left = max(info.width / 2 + (x - width / 2 - 0.5) * across, 0)
                top = max(info.height / 2 + (y - height / 2 - 0.5) * down, 0)
                size = round(width * across), round(height * down)
                yield Box(label, confidence, int(left), int(top), *size)


def detections(
    path: Path, detector: Detector, every: int
) -> Iterator[tuple[Gst.Sample, list[Box]]]:
    with files.reading(path, BRANCHES) as reader:
        both = zip(files.samples(reader, "frames"), files.samples(reader, "planes"), strict=True)
        for number, (frame, planes) in enumerate(both):
            looks = number % every == 0
            yield frame, list(detector.find(planes.get_buffer(), frame.get_caps())) if looks else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["redact", "reframe", "list"])
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path, nargs="?")
    parser.add_argument(
        "--model", default="facebook/detr-resnet-50", help="on the hub, or a folder"
    )
    parser.add_argument("--labels", default="person,car,truck,bus")
    parser.add_argument("--confidence", type=float, default=0.7)
    parser.add_argument(
        "--every", type=int, default=3, choices=range(1, 31), metavar="N", help="frames"
    )
    parser.add_argument("--style", default="gaussian", choices=["gaussian", "pixelate", "fill"])
    parser.add_argument(
        "--allow-unhidden", action="store_true", help="write the output even if nothing is found"
    )
    options = parser.parse_args()
    if (options.job == "list") != (options.output is None):
        parser.error("redact and reframe need an output, and list takes none")
    labels = [label.strip().lower() for label in options.labels.split(",")]
    found = detections(
        options.input, Detector(options.model, labels, options.confidence), options.every
    )

    if options.job == "list":
        for number, (_, boxes) in enumerate(found):
            for box in boxes:
                print(number, box.label, f"{box.confidence:.2f}", *box[2:])
        return

    # Long enough to bridge two looks that miss.
    gap = 3 * options.every
    ahead = min(2 * gap, MOST_LOOK_AHEAD)
    hide = f"cudaredact style={options.style} look-ahead={ahead} hold={gap}"
    elements = hide if options.job == "redact" else "cudareframe look-ahead=30"
    with files.writing(options.output, options.input, elements) as writer:
        may_end = options.job != "redact" or options.allow_unhidden
        for frame, boxes in found:
            may_end |= any(box.width > 0 and box.height > 0 for box in boxes)
            buffer = frame.get_buffer().copy_deep()  # only a buffer of our own takes metadata
            for box in boxes:
                GstVideo.buffer_add_video_region_of_interest_meta(buffer, box.label, *box[2:])
            files.push(writer, frame, buffer)
        if not may_end:
            raise RuntimeError("nothing was found to hide; if that is right, add --allow-unhidden")


if __name__ == "__main__":
    files.run(main)
