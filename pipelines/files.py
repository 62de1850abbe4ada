"""The two ends of the Python examples: frames from a file, and a file from frames."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402 - the version has to be chosen first

BUILD = Path(os.environ.get("CUDAFX_BUILD") or Path(__file__).parent.parent / "build")
SHORT_WAIT = Gst.SECOND // 5  # so that Python gets to see a Ctrl-C


def check(pipeline: Gst.Pipeline, wait: int = 0) -> bool:
    """Prints its warnings, raises its error, and returns whether it has come to its end."""
    kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
    while message := pipeline.get_bus().timed_pop_filtered(wait, kinds):
        if message.type == Gst.MessageType.EOS:
            return True
        if message.type == Gst.MessageType.ERROR:
            raise RuntimeError(f"{message.src.get_name()}: {message.parse_error()[0].message}")
        print("warning:", message.parse_warning()[0].message, file=sys.stderr)
    return False


@contextmanager
def reading(path: Path, rest: str) -> Iterator[Gst.Pipeline]:
    """Plays the file's upright frames into `rest`."""
    pipeline = Gst.parse_launch(
        "filesrc name=source ! decodebin ! videoconvert ! cudareformat video-direction=auto ! "
        + rest
    )
    pipeline.get_by_name("source").set_property("location", str(path))
    pipeline.set_state(Gst.State.PLAYING)
    try:
        yield pipeline
    finally:
        pipeline.set_state(Gst.State.NULL)


def samples(pipeline: Gst.Pipeline, name: str) -> Iterator[Gst.Sample]:
    """All that come to the appsink of that name."""
    sink = pipeline.get_by_name(name)
    while True:
        sample = sink.emit("try-pull-sample", SHORT_WAIT)
        check(pipeline)
        if sample:
            yield sample
        elif sink.get_property("eos"):
            return


@contextmanager
def writing(path: Path, sound: Path, elements: str) -> Iterator[Gst.Pipeline]:
    """Takes what its appsrc "in" is given through `elements`, and on to cudafx-apply."""
    program = shutil.which("cudafx-apply", path=BUILD / "apply") or "cudafx-apply"
    command = [program, "--source", "--format=mkv", f"--sound={sound}", "--", "fdsrc ! gdpdepay"]
    # It must give up if this process dies, or it would keep half a clip as a recording.
    command = ["setpriv", "--pdeathsig", "QUIT", *command]
    # In a session of its own, since it would take a Ctrl-C for the end of a recording.
    encoder = subprocess.Popen([*command, path], stdin=subprocess.PIPE, start_new_session=True)
    assert encoder.stdin is not None
    pipeline = Gst.parse_launch(
        f"appsrc name=in format=time handle-segment-change=true ! {elements}"
        " ! gdppay ! fdsink name=out sync=false"
    )
    pipeline.get_by_name("out").set_property("fd", encoder.stdin.fileno())
    pipeline.set_state(Gst.State.PLAYING)
    try:
        yield pipeline
        pipeline.get_by_name("in").emit("end-of-stream")
        while not check(pipeline, SHORT_WAIT):
            pass
    except BaseException:
        encoder.send_signal(signal.SIGQUIT)
        encoder.wait()
        raise
    finally:
        pipeline.set_state(Gst.State.NULL)
    encoder.stdin.close()
    if encoder.wait() != 0:
        raise RuntimeError(f"{path} was not written")


def push(pipeline: Gst.Pipeline, sample: Gst.Sample, buffer: Gst.Buffer | None = None) -> None:
    """Passes a sample on to writing(), with its buffer or another in its place."""
    buffer = buffer or sample.get_buffer()
    source = pipeline.get_by_name("in")
    # At the segment's end appsrc would end the stream itself, before writing() waits for that.
    segment = sample.get_segment().copy()
    segment.stop = Gst.CLOCK_TIME_NONE
    source.emit("push-sample", Gst.Sample.new(buffer, sample.get_caps(), segment))
    check(pipeline)
    while source.get_property("current-level-buffers") > 2:
        check(pipeline, 2 * Gst.MSECOND)


def run(main: Callable[[], None]) -> None:
    """Turns failures into messages."""
    Gst.init(None)
    # NVIDIA's decoders may load its EGL, which crashes if an idle thread ends during the exit.
    GLib.ThreadPool.set_max_unused_threads(-1)
    GLib.ThreadPool.set_max_idle_time(0)
    # pngdec garbles 16-bit pictures, and only jpegparse reads which way up a photograph is.
    for better in filter(None, map(Gst.ElementFactory.find, ("gdkpixbufdec", "jpegparse"))):
        better.set_rank(Gst.Rank.PRIMARY + 1)
    # libav's readers can hang at the end of a file.
    for feature in Gst.Registry.get().get_feature_list_by_plugin("libav"):
        if feature.get_name().startswith("avdemux_"):
            feature.set_rank(Gst.Rank.NONE)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        main()
    except (GLib.Error, OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
