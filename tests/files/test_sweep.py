"""Seeded mixtures of container, codecs, rate, size, orientation, range and cut.

CUDAFX_SEEDS=FIRST-LAST runs other seeds.
"""

import os
import random

import pytest

from media import assert_comes_out_whole, clip, ffmpeg, set_matrix

PICTURES = {
    "h264": "libx264 -preset veryfast -crf 12 -pix_fmt yuv420p",
    "h264-422": "libx264 -preset veryfast -crf 12 -pix_fmt yuv422p10le",
    "hevc": "libx265 -preset ultrafast -crf 12 -x265-params log-level=none -pix_fmt yuv420p10le",
    "vp9": "libvpx-vp9 -deadline realtime -crf 12 -b:v 0 -pix_fmt yuv420p",
    "mpeg2": "mpeg2video -q:v 2 -bf 2 -strict -1",
    "mpeg4": "mpeg4 -q:v 2 -bf 2",
    "mjpeg": "mjpeg -q:v 2 -pix_fmt yuvj422p",
    "prores": "prores_ks -pix_fmt yuv422p10le",
    "wmv": "wmv2 -q:v 2",
    "theora": "libtheora -q:v 9 -pix_fmt yuv420p",
}
CONTAINERS = {
    "mp4": ("h264 hevc vp9 mpeg4 h264-422", "aac libmp3lame ac3 eac3 alac libopus"),
    "mov": ("h264 hevc prores mjpeg", "aac alac pcm_s16le pcm_s24be pcm_mulaw"),
    "mkv": ("h264 hevc vp9 mpeg2 mjpeg", "aac flac libopus libvorbis ac3 mp2 pcm_f32le"),
    "webm": ("vp9", "libopus libvorbis"),
    "ts": ("h264 hevc mpeg2", "aac mp2 ac3 eac3"),
    "avi": ("mpeg4 mjpeg", "libmp3lame pcm_s16le ac3"),
    "flv": ("h264", "aac"),
    "mpg": ("mpeg2", "mp2 ac3"),
    "wmv": ("wmv", "wmav2"),
    "ogv": ("theora", "libvorbis"),
}
FIRST, LAST = map(int, os.environ.get("CUDAFX_SEEDS", "1-40").split("-"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_it_comes_out_whole(seed):
    dice = random.Random(seed)
    container = dice.choice([*CONTAINERS, "mp4", "mp4", "mov", "mkv"])
    codec, sound = (dice.choice(names.split()) for names in CONTAINERS[container])
    rate = dice.choice(["25", "30000/1001", "24000/1001", "60"] + ["15"] * (codec != "mpeg2"))
    filters = ["setsar=" + dice.choice(["1", "1", "4/3"])]
    options = f"-c:v {PICTURES[codec]} -g {dice.choice([5, 30])}"
    if codec in ("h264", "hevc", "vp9"):
        matrix, scope = dice.choice(["bt709", "smpte170m"]), dice.choice(["tv", "pc"])
        filters.append(f"scale=out_color_matrix={matrix}:out_range={scope}")
        options += f" -colorspace {matrix} -color_range {scope}"
    if container in ("mp4", "mkv", "webm") and dice.random() < 0.3:
        filters.append("select='not(eq(mod(n,7),3)+between(n,20,29))'")
        options += " -fps_mode passthrough"
    sample_rate = 48000 if sound == "libopus" else dice.choice([44100, 48000])
    channels = dice.choice([1, 2, 6] if sound in ("aac", "ac3", "eac3", "flac") else [1, 2])
    name = clip(
        f"whole.{container}",
        f'{options} -vf "{",".join(filters)}"',
        2,
        rate,
        dice.choice([(128, 96), (176, 100), (90, 160)]),
        f"-c:a {sound} -ar {sample_rate} -ac {channels}" if dice.random() < 0.9 else None,
    )
    if container in ("mp4", "mov", "mkv") and dice.random() < 0.5:
        ffmpeg(f"-ss {dice.uniform(0.1, 0.9):.2f} -i {name} -t 1 -c copy cut.{container}")
        name = f"cut.{container}"
    if container in ("mp4", "mov") and dice.random() < 0.5:
        set_matrix(name, *dice.choice([(0, 1, -1, 0), (0, -1, 1, 0), (-1, 0, 0, -1), (0, 1, 1, 0)]))
    assert_comes_out_whole(name, "out." + dice.choice(["mp4", "mov", "mkv"]))
