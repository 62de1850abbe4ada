"""Every sound track comes out whole and in sync, and text only on request."""

import os
from pathlib import Path

import numpy as np
import pytest

from media import (
    NOISE,
    SOUND_RATE,
    X264,
    apply,
    assert_comes_out_whole,
    assert_same_sound,
    clip,
    edit,
    ffmpeg,
    frame_facts,
    probe,
    run,
    samples,
    streams,
)

MPEG2 = "-c:v mpeg2video -q:v 2"


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize(
    "name, pictures, sound",
    [
        ("in.ts", X264, "-c:a dca -strict -2 -ac 2"),
        ("in.m2ts", X264, "-c:a aac"),
        ("in.avi", "-c:v mjpeg -q:v 2", "-c:a adpcm_ima_wav -ac 1"),
        ("in.ts", X264, "-c:a aac -mpegts_flags latm"),
        ("in.avi", "-c:v mpeg4 -bf 2 -q:v 2", "-c:a ac3"),
        ("in.vob", MPEG2, "-c:a ac3"),
        ("in.m2ts", X264, "-c:a ac3"),
        ("in.mov", X264, "-c:a pcm_s16le -ac 4"),
        ("in.mkv", X264, "-c:a pcm_s24le -ac 8"),
        ("in.mkv", X264, "-c:a pcm_alaw -ar 8000"),
        ("in.mkv", X264, "-c:a libvorbis -ac 6"),
    ],
)
def test_sound_in_any_container(name, pictures, sound, output):
    assert_comes_out_whole(clip(name, pictures, seconds=2, sound=sound), output)
    assert streams(output, "audio")[0]["channels"] == streams(name, "audio")[0]["channels"]


@pytest.mark.parametrize(
    "video_seconds, sound_seconds, delay", [(10, 1.5, 0), (1, 12, 0), (3, 1, 1.5)]
)
@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
def test_sound_that_is_shorter_longer_or_later(video_seconds, sound_seconds, delay, codec):
    noise = f"-itsoffset {delay} -f lavfi -i {NOISE.format(seconds=sound_seconds)}"
    name = "in.mp4" if codec == "aac" else "in.mkv"
    assert_comes_out_whole(clip(name, f"{X264} -c:a {codec}", video_seconds, 10, more=noise))


def test_iso_pcm():
    clip("in.mov", sound="-c:a pcm_s16be -ac 2")
    ffmpeg("-i in.mov -c copy -f mov -brand isom in.mp4")
    edit(
        "in.mp4",
        lambda data: data.__setitem__(
            slice(data.rindex(b"twos"), data.rindex(b"twos") + 4), b"ipcm"
        ),
    )
    said = apply("in.mp4 out.mp4")
    if streams("in.mp4", "audio")[0].get("codec_name", "").startswith("pcm"):
        assert_same_sound("out.mp4", "in.mp4")
    else:
        assert "track 1 of in.mp4 (an unknown codec) is left out" in said


@pytest.mark.parametrize(
    "codec, output",
    [
        ("ac3", "out.mp4"),
        ("ac3", "out.mkv"),
        ("dca", "out.mp4"),
        ("aac", "out.mp4"),
        ("aac", "out.mkv"),
    ],
)
def test_stereo_that_turns_into_surround(codec, output):
    parts = [
        clip(f"{count}.ts", seconds=2, sound=f"-c:a {codec} -strict -2 -ac {count}")
        for count in (2, 6)
    ]
    Path("in.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    apply(f"in.ts {output}")
    sound = samples(output)
    assert abs(len(sound) / SOUND_RATE - 4) < 0.1
    assert min(np.std(part) for part in np.array_split(sound, 8)) > 0.02


@pytest.mark.parametrize(
    "layout, count, place, expected",
    [("quad", 4, 2, 3), ("2.1", 3, 2, 3), ("5.1(side)", 6, 5, 5), ("6.1", 7, 5, 6)],
)
def test_each_channel_keeps_its_place(layout, count, place, expected):
    """The channels are the back left, the LFE, the side right and the side left."""
    sound = np.zeros((48000, count), np.float32)
    sound[:, place] = 0.3 * np.sin(np.arange(48000) / 120)
    sound.tofile("tone.raw")
    tone = f"-f f32le -ar 48000 -channel_layout '{layout}' -i tone.raw"
    apply(f"{clip('in.mov', X264 + ' -c:a pcm_s16le', more=tone)} out.mp4")
    result = np.frombuffer(ffmpeg("-i out.mp4 -map 0:a -f f32le -"), np.float32)
    energies = np.sum(result.reshape(-1, streams("out.mp4", "audio")[0]["channels"]) ** 2, axis=0)
    assert energies[expected] > 0.99 * energies.sum() > 0.9 * np.sum(sound**2)


def test_one_scan_finds_which_adts_tracks_change_their_channels():
    for name, channels in (("a.ts", 1), ("b.ts", 2)):
        clip(name, sound=f"-map 0 -map 1 -map 1 -c:a aac -ac:a:1 {channels} -ar:a 32000")
    Path("in.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    log = apply("in.ts out.mp4 '' out.mkv ''", env={**os.environ, "GST_DEBUG": "cudafx-apply:4"})
    assert log.count("scanning in.ts") == 1
    for output in ("out.mp4", "out.mkv"):
        # A track that is copied keeps its sample rate, and one that is encoded again does not.
        assert [each["sample_rate"] for each in streams(output, "audio")] == ["32000", "48000"]


def test_only_the_sound_of_the_videos_programme_is_kept():
    clip("small.ts", size=(64, 48), sound="-c:a mp2 -af volume=0")
    clip("large.ts", sound="-c:a mp2")
    ffmpeg(
        "-i small.ts -i large.ts -map 0 -map 1 -c copy -program st=0:st=1 -program st=2:st=3 in.ts"
    )
    assert "which is 128x96" in apply("in.ts out.mkv")
    assert len(streams("out.mkv", "audio")) == 1
    assert_same_sound("out.mkv", "large.ts")


def test_a_gap_in_the_sound_shifts_nothing():
    clip("in.mkv", seconds=3, sound="-c:a pcm_s16le -af \"aselect='not(between(t,1,1.5))'\"")
    apply("in.mkv out.mp4")
    sound = samples("out.mp4")
    assert abs(len(sound) / SOUND_RATE - 3) < 0.03
    assert np.abs(sound[int(1.1 * SOUND_RATE) : int(1.4 * SOUND_RATE)]).max() < 0.001
    assert np.std(sound[int(1.6 * SOUND_RATE) : int(1.7 * SOUND_RATE)]) > 0.02


def test_a_track_that_cannot_be_decoded_costs_only_itself():
    clip("in.mov", sound="-map 0 -map 1 -map 1 -c:a:0 aac -c:a:1 pcm_alaw")
    edit(
        "in.mov",
        lambda data: data.__setitem__(
            slice(data.rindex(b"alaw"), data.rindex(b"alaw") + 4), b"zzzz"
        ),
    )
    assert "warning: track 2 of in.mov (an unknown codec) is left out" in apply("in.mov out.mp4")
    assert len(streams("out.mp4", "audio")) == 1
    assert_same_sound("out.mp4", "in.mov")


@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.mkv"])
def test_tracks_keep_their_language_and_flag_and_no_other_tag(output):
    tags = "-metadata title=Secret -metadata location=+48.85+002.29/ -metadata:s title=Secret"
    tracks = "-map 0 -map 1 -map 1 -c:a:0 aac -c:a:1 libvorbis"
    tracks += " -disposition:a:0 0 -disposition:a:1 default"
    clip(
        "in.mkv", sound=f"{tracks} {tags} -metadata:s:a:0 language=fra -metadata:s:a:1 language=jpn"
    )
    assert_comes_out_whole("in.mkv", output)
    found = [
        (each["tags"]["language"], each["disposition"]["default"])
        for each in streams(output, "audio")
    ]
    assert found == [("fra", 0), ("jpn", 1)]
    assert b"Secret" not in Path(output).read_bytes() and b"48.85" not in Path(output).read_bytes()


@pytest.mark.parametrize(
    "codec, output",
    [("aac", "out.mkv"), ("libmp3lame", "out.mp4"), ("libopus", "out.mp4"), ("flac", "out.mkv")],
)
def test_sound_is_copied_where_the_container_takes_it(codec, output):
    clip("in.mkv", sound=f"-c:a {codec}")
    apply(f"in.mkv {output} 'cudareframe look-ahead=20'")
    assert ffmpeg(f"-i {output} -map 0:a -c copy -f data -") == ffmpeg(
        "-i in.mkv -map 0:a -c copy -f data -"
    )
    assert_same_sound(output, "in.mkv")


def test_sound_from_another_file_or_none():
    clip("in.mp4", seconds=2, sound="-c:a aac -af volume=0")
    ffmpeg(f"-f lavfi -i {NOISE.format(seconds=3)} voice.wav")
    apply("--sound voice.wav in.mp4 a.mp4 '' b.mkv cudadownsample")
    for output in ("a.mp4", "b.mkv"):
        assert_same_sound(output, "voice.wav", video_of="in.mp4")
    assert apply("--no-sound in.mp4 out.mp4") == ""
    assert streams("out.mp4", "audio") == []
    assert "out.mp4 has no sound" in apply("--sound out.mp4 in.mp4 a.mp4")


@pytest.mark.parametrize("name, codec", [("in.mkv", "srt"), ("in.mp4", "mov_text")])
@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_subtitles_and_chapters_are_kept_only_on_request(name, codec, output):
    Path("text.srt").write_text("1\n00:00:00,400 --> 00:00:01,200\nZoë speaks\n\n")
    Path("chapters.txt").write_text(
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=1500\ntitle=Zoë arrives\n"
    )
    clip(
        name,
        f"{X264} -c:s {codec} -metadata:s:s language=nld",
        2,
        more="-i text.srt -i chapters.txt",
    )
    said = apply(f"{name} {output}")
    assert "note: subtitles are left out" in said and "note: chapters are left out" in said
    assert "Zoë".encode() not in Path(output).read_bytes()

    assert apply(f"--keep-text {name} {output}") == ""
    text = ffmpeg(f"-i {output} -f srt -").decode()
    assert "00:00:00,400 --> 00:00:01,200" in text and "Zoë speaks" in text
    assert streams(output, "subtitle")[0]["tags"]["language"] == "nld"
    assert [chapter["tags"]["title"] for chapter in probe(output)["chapters"]] == ["Zoë arrives"]


def test_closed_captions_are_kept_only_on_request():
    # One SEI message of ATSC A/53, with one pair of letters, before each frame.
    message = b"\xb5\x00\x31GA94\x03\x41\xff\xfcHi\xff"
    sei = b"\0\0\0\1\x06\x04" + bytes([len(message)]) + message + b"\x80"
    clip("plain.h264", X264 + " -bf 0 -x264-params aud=1", seconds=0.2)
    units = Path("plain.h264").read_bytes().split(b"\0\0\0\1\x09")[1:]
    Path("in.h264").write_bytes(
        b"".join(b"\0\0\0\1\x09" + unit[:1] + sei + unit[1:] for unit in units)
    )
    assert "closed captions are left out" in apply("in.h264 out.mp4")
    assert b"GA94" not in Path("out.mp4").read_bytes()
    assert apply("--keep-text in.h264 out.mp4 cudadownsample") == ""
    assert ["A53" in str(frame) for frame in frame_facts("out.mp4")] == [True] * 5


def test_a_source_brings_neither_sound_nor_tags():
    clip("in.mkv", "-c:v mjpeg -metadata title=Secret", sound="-c:a libvorbis")
    said = run(
        ["cudafx-apply", "--source", "filesrc location=in.mkv ! decodebin", "out.mkv"]
    ).stderr
    assert b"note: only the video of a source is recorded" in said
    assert b"Secret" not in Path("out.mkv").read_bytes()
    assert len(frame_facts("out.mkv")) == 25
