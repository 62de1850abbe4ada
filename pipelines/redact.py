#!/usr/bin/python3
"""Embeds cudablur through PyGObject: hides a zone that moves across a clip or a picture.

Usage: GST_PLUGIN_PATH=build/gst pipelines/redact.py IN OUT.mkv
"""

import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402 - the version has to be chosen first

PIPELINE = """
    filesrc name=source ! decodebin ! videoconvert ! videoflip video-direction=auto ! videoconvert
    ! cudablur name=blur area=regions style=pixelate
    ! videoconvert ! video/x-raw,format=RGB ! jpegenc ! matroskamux ! filesink name=sink
"""
PIXELS_A_SECOND = 120


def move_zone(pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    """Stands in for a tracker. What is set here applies to the frame that is about to go in."""
    caps = pad.get_current_caps().get_structure(0)
    width, height = caps.get_value("width"), caps.get_value("height")
    time = info.get_buffer().pts
    left = 0 if time == Gst.CLOCK_TIME_NONE else time * PIXELS_A_SECOND // Gst.SECOND % width
    pad.get_parent().set_property("zones", f"{left},{height // 2},{width // 2 + 1},{height}")
    return Gst.PadProbeReturn.OK


def redact(source: Path, output: Path) -> str:
    """Returns the back end that did the work."""
    if output.exists() and source.exists() and output.samefile(source):
        raise RuntimeError(f"{output} is both the input and the output")
    pipeline = Gst.parse_launch(PIPELINE)
    pipeline.get_by_name("source").set_property("location", str(source))
    pipeline.get_by_name("sink").set_property("location", str(output))
    blur = pipeline.get_by_name("blur")
    blur.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, move_zone)

    pipeline.set_state(Gst.State.PLAYING)
    try:
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        # Short waits, so that Python gets to see a Ctrl-C.
        while not (message := pipeline.get_bus().timed_pop_filtered(Gst.SECOND // 5, ends)):
            pass
        if message.type == Gst.MessageType.ERROR:
            raise RuntimeError(f"{message.src.get_name()}: {message.parse_error()[0].message}")
        return str(blur.get_property("active-backend").value_nick)
    finally:
        pipeline.set_state(Gst.State.NULL)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Gst.init(None)
    # pngdec garbles 16-bit pictures, so let gdkpixbufdec go first where that is installed.
    if pixbuf := Gst.ElementFactory.find("gdkpixbufdec"):
        pixbuf.set_rank(Gst.Rank.PRIMARY + 1)
    try:
        print("Back end:", redact(Path(sys.argv[1]), Path(sys.argv[2])))
    except (GLib.Error, RuntimeError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
