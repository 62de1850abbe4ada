"""Outputs, encoders and fragments: what is written, and what is left alone."""

import os
import signal
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from media import (
    apply,
    assert_alike,
    assert_same_video,
    bytes_pending,
    clip,
    edit,
    ffmpeg,
    frames,
    start,
    video,
    wait_until,
)

SLOW = "'identity sleep-time=40000'"


@pytest.mark.parametrize(
    "fragment, fault",
    [
        ("cudaredact labels=face", "has hidden nothing"),
        ("cudaredact zones=9,9,9,9@60-", "has hidden nothing"),
        ("cudaredact zones=9,9,9,9 ! cudaredact name=second", "second has hidden nothing"),
        ('cudaredact zones="9,9,9,9;500,0,9,9"', "has a zone that is off the frame"),
        ('cudaredact zones=9,9,9,9 polygons="500,0 600,0 600,90"', "off the frame"),
    ],
)
@pytest.mark.parametrize("output", ["old.mp4", "old.png"])
def test_a_redaction_that_misses_writes_nothing(fragment, fault, output):
    clip("in.mp4", seconds=0.2)
    Path(output).write_text("precious")
    assert fault in apply(f"in.mp4 {output} '{fragment}'", 1)
    assert Path(output).read_text() == "precious"
    apply(f"--allow-unhidden in.mp4 {output} '{fragment}'")
    assert frames(output).shape[1:3] == (96, 128)


def test_a_redaction_of_one_frame_is_enough():
    assert apply(f"{clip('in.mp4')} out.mp4 'cudaredact zones=9,9,9,9@0.97-'") == ""


@pytest.mark.parametrize("after", ["queue", "cudareframe look-ahead=20"])
@pytest.mark.parametrize("beside", ["", "out.mp4 ''"])
def test_a_picture_is_judged_by_its_own_frame(after, beside):
    outputs = f"out.png 'cudaredact zones=0,0,50,50@0.1- ! {after}' {beside}"
    assert "has hidden nothing" in apply(f"{clip('in.mp4')} {outputs}", 1)
    apply(f"in.mp4 {outputs.replace('@0.1-', '@-0.1')}")


@pytest.mark.parametrize(
    "fragment, count", [("identity eos-after=11", 10), ("imagefreeze num-buffers=10", 10)]
)
def test_an_output_that_ends_early_leaves_the_others_whole(fragment, count):
    assert apply(f"{clip('in.mp4', seconds=3)} short.mp4 '{fragment}' whole.mp4 ''") == ""
    assert [len(frames(name)) for name in ("short.mp4", "whole.mp4")] == [count, 75]


def test_a_higher_rate_fills_the_clip_to_its_end():
    apply(f"{clip('in.mp4', seconds=2, rate=5)} out.mp4 'videorate ! video/x-raw,framerate=25/1'")
    assert len(frames("out.mp4")) == 50


@pytest.mark.parametrize("fragment", ["", "cudavideomixer"])
def test_a_file_that_is_longer_than_it_says_loses_nothing(fragment):
    def understate(data):
        struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, 1000)

    edit(clip("in.mkv", seconds=3), understate)
    apply(f"-q 100 in.mkv out.mp4 '{fragment}'")
    assert_same_video("out.mp4", "in.mkv")


def test_a_picture_of_video_that_starts_late_is_its_first_frame():
    ffmpeg(f"-f lavfi -i sine=d=2 -itsoffset 1 -i {clip('clip.mkv')} -c:v copy in.mkv")
    apply("in.mkv out.png cudavideomixer")
    assert_alike(frames("out.png"), frames("clip.mkv")[:1])


def test_mistakes_in_a_command_are_named():
    clip("in.mp4", seconds=0.2)
    assert "have one name" in apply(
        "--each 'cudablur name=h' -i in.mp4 in.mp4 o.mp4 cudavideomixer", 2
    )
    assert "must give raw video" in apply("--source 'videotestsrc ! jpegenc' o.mp4", 2)
    assert "and not MP4" in apply("--format MP4 in.mp4 o", 2)


def test_sighup_under_nohup_changes_nothing():
    job = start(
        f"{clip('in.mp4', seconds=5)} out.mp4 {SLOW}",
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    wait_until(bytes_pending)
    job.send_signal(signal.SIGHUP)
    assert job.wait(60) == 0
    assert len(frames("out.mp4")) == 125


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_leaves_the_old_file_and_no_other(number):
    Path("old.mp4").write_text("precious")
    job = start(f"{clip('in.mp4', seconds=20)} old.mp4 {SLOW}")
    wait_until(bytes_pending)
    job.send_signal(number)
    assert job.wait(60) == 128 + number
    assert Path("old.mp4").read_text() == "precious"


def test_nobody_needs_to_read_its_messages():
    reader, writer = os.pipe()
    os.close(reader)
    assert (
        start(
            f"-v {clip('in.mp4', size=(127, 95), options='-c:v png')} out.mp4", stderr=writer
        ).wait(60)
        == 0
    )
    assert len(frames("out.mp4")) == 25


def test_an_output_keeps_its_link_and_its_mode():
    clip("in.mp4", seconds=0.2)
    Path("folder").mkdir()
    Path("folder/link.mp4").symlink_to("new.mp4")
    Path("link.mp4").symlink_to("folder/link.mp4")
    apply("in.mp4 link.mp4", umask=0o027)
    assert Path("link.mp4").is_symlink() and len(frames("folder/new.mp4")) == 5
    assert stat.S_IMODE(Path("link.mp4").stat().st_mode) == 0o640
    Path("link.mp4").chmod(0o660)
    apply("in.mp4 link.mp4", umask=0o027)
    assert stat.S_IMODE(Path("link.mp4").stat().st_mode) == 0o660
    Path("loop.mp4").symlink_to("loop.mp4")
    assert "symbolic links" in apply("in.mp4 loop.mp4", 1)


@pytest.mark.parametrize(
    "fragment", ["tee name=t ! fakesink queue", "decodebin ! tee ! fakesink queue name=queue-b"]
)
def test_a_part_that_is_linked_to_nothing_is_named(fragment):
    assert "nothing is linked to queue" in apply(f"{clip('in.mp4')} out.mp4 '{fragment}'", 2)


@pytest.mark.parametrize(
    "arguments",
    [
        "out.mp4 'valve name=shut drop=true'",
        "out.png --each 'valve name=shut drop=true'",
        "out.mp4 'tee name=t ! queue ! valve name=shut drop=true ! fakesink t. ! queue'",
    ],
)
def test_an_element_that_drops_the_end_of_the_stream_is_named(arguments):
    assert "shut has dropped the end of the stream" in apply(f"{clip('in.mp4')} {arguments}", 1)
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize("before", ["queue", "cudavideomixer", "cudareframe look-ahead=5"])
def test_a_fragment_that_is_slow_after_the_end_of_its_input_is_waited_for(before):
    """The frame takes longer than a job waits before it looks for a dropped end."""
    fragment = f"{before} ! identity sleep-time=12000000"
    assert apply(f"{clip('in.mp4', seconds=0.04)} out.mp4 '{fragment}'") == ""
    assert len(frames("out.mp4")) == 1


def test_a_fragment_may_have_a_sink_of_its_own():
    apply(f"{clip('in.mp4')} out.mp4 'tee name=t ! queue ! filesink location=raw t. ! queue'")
    assert Path("raw").stat().st_size == 25 * 128 * 96 * 3 // 2
    assert len(frames("out.mp4")) == 25


@pytest.mark.parametrize(
    "encoder, option, profile",
    [
        ("libx264", "", "High"),
        ("libopenh264", "", "High"),
        ("mjpeg", "", "Baseline"),
        ("libx265", "--hdr", "Main 10"),
    ],
)
def test_quality_works_for_every_encoder(encoder, option, profile):
    ffmpeg(f"-f lavfi -i color -frames 1 -c:v {encoder} -f null -")  # It skips without that one.
    ffmpeg("-f lavfi -i mandelbrot=s=320x240 -frames 10 -pix_fmt yuv420p -c:v ffv1 in.mkv")
    sizes = []
    for quality in (20, 60, 100):
        assert apply(f"-q {quality} {option} --encoder {encoder} in.mkv out.mp4") == ""
        sizes.append(Path("out.mp4").stat().st_size)
    assert sizes[0] * 1.5 < sizes[1] < sizes[2] / 1.5
    assert video("out.mp4")["profile"] == profile
    assert_same_video("out.mp4", "in.mkv")


@pytest.mark.parametrize("size", [(5120, 2880), (128, 72), (18, 2)])
def test_no_size_is_changed_for_an_encoder(size):
    apply(f"{clip('in.mp4', seconds=0.08, size=size)} out.mp4")
    assert (video("out.mp4")["width"], video("out.mp4")["height"]) == size


def test_an_encoder_that_was_asked_for_and_does_not_open_is_an_error():
    clip("in.mp4", seconds=0.2)
    assert "h264_nvenc" in apply("--encoder h264_nvenc in.mp4 out.mp4", 1)
    assert "one of h264_nvenc, libx264" in apply("--encoder x264enc in.mp4 out.mp4", 2)
    assert not Path("out.mp4").exists()


def test_memory_does_not_follow_the_length():
    """Anything that is kept for each frame or packet, but for an index entry, would show."""

    def peak_megabytes(loops):
        ffmpeg(f"-stream_loop {loops - 1} -i in.mkv -c copy long.mkv")
        job = subprocess.Popen(["cudafx-apply", "long.mkv", "out.mkv"])
        _, status, usage = os.wait4(job.pid, 0)
        assert status == 0
        return usage.ru_maxrss / 1024

    clip("in.mkv", seconds=60, size=(32, 32), sound="-c:a pcm_s16le -ac 2")
    assert peak_megabytes(10) < peak_megabytes(1) + 8
