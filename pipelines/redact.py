#!/usr/bin/python3
"""Embeds cudaredact through PyGObject: hides a zone that moves across a clip or a picture.

Usage: GST_PLUGIN_PATH=build/gst pipelines/redact.py IN OUT.mkv
"""

import sys
from pathlib import Path

import gi

import files

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402 - the version has to be chosen first

PIXELS_A_SECOND = 120


def move_zone(pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    """Stands in for a tracker. What is set here applies to the frame that is about to go in."""
    caps = pad.get_current_caps().get_structure(0)
    width, height = caps.get_value("width"), caps.get_value("height")
    # A timestamp is not the clip's time: with B-frames, an MP4's first is two frames after 0.
    segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
    time = segment.to_stream_time(Gst.Format.TIME, info.get_buffer().pts)
    left = 0 if time == Gst.CLOCK_TIME_NONE else time * PIXELS_A_SECOND // Gst.SECOND % width
    pad.get_parent().set_property("zones", f"{left},{height // 2},{width // 2 + 1},{height}")
    return Gst.PadProbeReturn.OK


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, output = Path(sys.argv[1]), Path(sys.argv[2])
    with files.reading(source, "appsink name=frames sync=false max-buffers=2") as reader:
        files.check(reader)
        with files.writing(output, source, "cudaredact name=hide style=pixelate") as writer:
            hide = writer.get_by_name("hide")
            hide.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, move_zone)
            for sample in files.samples(reader, "frames"):
                files.push(writer, sample)
            print("Back end:", hide.get_property("active-backend").value_nick)


if __name__ == "__main__":
    files.run(main)
