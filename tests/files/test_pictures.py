"""Pictures come out upright and in sRGB, as Pillow reads them."""

import io
import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from media import (
    X264,
    apply,
    assert_alike,
    assert_colour,
    clip,
    ffmpeg,
    frames,
    picture,
    run,
    times,
)

# The primaries in the D50 connection space, and the transfer function as ICC's parametric curves.
DISPLAY_P3 = (
    (0.5151, 0.2412, -0.0011, 0.2920, 0.6922, 0.0419, 0.1571, 0.0666, 0.7841),
    (3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
)
ADOBE_RGB = (0.6097, 0.3111, 0.0195, 0.2053, 0.6257, 0.0609, 0.1492, 0.0632, 0.7446), (0, 2.1992)


def icc_profile(primaries, curve):
    def fixed(*numbers):
        return b"".join(struct.pack(">i", round(number * 65536)) for number in numbers)

    white = fixed(0.9642, 1, 0.8249)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white}
    for index, channel in enumerate((b"r", b"g", b"b")):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(*primaries[3 * index : 3 * index + 3])
        tags[channel + b"TRC"] = b"para\0\0\0\0" + struct.pack(">H2x", curve[0]) + fixed(*curve[1:])
    table, data = struct.pack(">I", len(tags)), b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(data), len(content))
        data += content
    header = struct.pack(
        ">I4xI12s12x4s28x12s48x", 128 + len(table + data), 4 << 24, b"mntrRGB XYZ ", b"acsp", white
    )
    return header + table + data


def read(name, mode="RGB"):
    return np.array(Image.open(name).convert(mode))


def through(name, output="out.png"):
    assert apply(f"-q 100 {name} {output}") == ""
    return read(output)


@pytest.mark.parametrize(
    "extension, orientation",
    [("jpg", n) for n in range(1, 9)]
    + [(kind, n) for kind in ("png", "webp", "tiff") for n in (6, 7)],
)
def test_exif_orientation(extension, orientation):
    image = Image.fromarray(picture())
    exif = image.getexif()
    exif[0x0112] = orientation
    image.save(
        f"in.{extension}",
        exif=exif,
        **({} if extension == "tiff" else {"quality": 100, "lossless": True, "subsampling": 0}),
    )
    expected = np.array(ImageOps.exif_transpose(image))
    assert_alike(through(f"in.{extension}"), expected, 1)
    assert not Image.open("out.png").getexif()
    described = run(f"cudafx-apply --describe in.{extension}").stdout.decode()
    assert described == f"{expected.shape[1]} {expected.shape[0]} picture\n"


@pytest.mark.parametrize("name", ["in.jpg", "photograph"])
def test_a_second_picture_behind_a_jpeg_is_not_read(name):
    gain_map = Image.new("RGB", (32, 24))
    Image.fromarray(picture()).save(
        name, "MPO", save_all=True, append_images=[gain_map], quality=98
    )
    assert_alike(through(name), read(name), 1)
    assert run(f"cudafx-apply --describe {name}").stdout == b"128 96 picture\n"


@pytest.mark.parametrize(
    "space, stored, srgb",
    [(DISPLAY_P3, (97, 178, 85), (60, 180, 70)), (ADOBE_RGB, (113, 179, 81), (64, 180, 72))],
)
@pytest.mark.parametrize("name, mode", [("in.jpg", "RGB"), ("in.png", "RGBA")])
def test_a_profile_is_converted_to_srgb(space, stored, srgb, name, mode):
    Image.new(mode, (32, 32), (*stored, 99)[: len(mode)]).save(
        name, icc_profile=icc_profile(*space), quality=100
    )
    assert_colour(through(name)[9, 9], srgb)
    assert read("out.png", "RGBA")[9, 9, 3] == (99 if mode == "RGBA" else 255)
    assert "icc_profile" not in Image.open("out.png").info


def test_a_profile_that_cannot_be_read_draws_a_warning():
    Image.fromarray(picture()).save("in.jpg", icc_profile=b"nonsense" * 30, quality=98)
    assert apply("in.jpg out.png").startswith("warning: in.jpg")
    assert_alike(read("out.png"), read("in.jpg"), 1)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_kind_of_png_is_exact(mode):
    Image.fromarray(np.dstack([picture(0, 127, 95), picture(1, 127, 95)[..., 0]])).convert(
        mode
    ).save("in.png")
    through("in.png")
    assert np.array_equal(read("out.png", "RGBA"), read("in.png", "RGBA"))


@pytest.mark.parametrize(
    "name, options",
    [
        ("in.png", "-pix_fmt rgba64be"),
        ("in.tiff", "-pix_fmt rgb48le"),
        ("in.bmp", ""),
        ("in.tga", ""),
        ("in.gif", ""),
    ],
)
def test_deep_and_older_formats(name, options):
    clip(name, options + " -frames 1", seconds=0.04)
    assert_alike(through(name), frames(name)[0], 1)
    assert run(f"cudafx-apply --describe {name}").stdout == b"128 96 picture\n"


@pytest.mark.parametrize("extension", ["heic", "avif", "jxl"])
def test_newer_formats(extension):
    Image.fromarray(picture()).save("in.png")
    run(f"vips copy in.png in.{extension}[Q=95]")
    assert_alike(through(f"in.{extension}"), picture())


def test_an_avif_that_only_names_its_gamut():
    Image.new("RGB", (64, 64), (97, 178, 85)).save("in.png")
    run("avifenc --cicp 12/13/6 --min 0 --max 0 in.png in.avif")
    assert_colour(through("in.avif")[9, 9], [60, 180, 70], 8)


def test_stray_bytes_in_a_jpeg_only_draw_a_warning():
    Image.fromarray(picture()).save("clean.jpg")
    Path("in.jpg").write_bytes(Path("clean.jpg").read_bytes().replace(b"\xff\xda", b"junk\xff\xda"))
    said = apply("in.jpg out.png")
    assert (
        said.startswith("warning: in.jpg") and "extraneous bytes" in said and said.count("\n") == 1
    )
    assert_alike(read("out.png"), read("clean.jpg"), 1)


def test_a_jpeg_in_411():
    Image.fromarray(picture()).save("in.ppm")
    run("cjpeg -quality 98 -sample 4x1 -outfile in.jpg in.ppm")
    assert_alike(through("in.jpg"), read("in.jpg"), 1)


def test_a_jpeg_in_cmyk():
    inks = np.array([[(0, 0, 0, 0), (255, 0, 0, 0), (0, 0, 255, 0), (0, 0, 0, 255)]], np.uint8)
    Image.fromarray(inks, "CMYK").resize((128, 32), Image.NEAREST).save("in.jpg", quality=98)
    # Without a profile the inks are those of offset printing, and not Pillow's ideal ones.
    for pixel, expected in zip(
        through("in.jpg")[16, 16::32],
        [(255, 255, 255), (0, 165, 230), (255, 240, 0), (30, 30, 30)],
        strict=True,
    ):
        assert_colour(pixel, expected, 30)


@pytest.mark.parametrize("name", ["in.webp", "in.gif"])
def test_an_animation_keeps_its_frames_and_their_delays(name):
    first, *rest = (Image.fromarray(picture(number)) for number in range(4))
    first.save(name, save_all=True, append_images=rest, duration=[40, 200, 70, 500], lossless=True)
    assert apply(f"-q 100 {name} out.mp4") == ""
    assert_alike(frames("out.mp4"), np.array([picture(number) for number in range(4)]))
    assert np.allclose(times("out.mp4"), [0, 0.04, 0.24, 0.31])


def test_further_pages_draw_a_warning():
    Image.fromarray(picture()).save(
        "in.tiff", save_all=True, append_images=[Image.new("RGB", (9, 9))]
    )
    assert "holds 2 pictures" in apply("in.tiff out.png")
    assert np.array_equal(read("out.png"), picture())


@pytest.mark.parametrize("output, ground", [("out.jpg", 255), ("out.mp4", 0)])
def test_what_is_transparent_shows_white_in_a_picture_and_black_in_video(output, ground):
    alpha = np.repeat(np.array([0, 128, 255, 255], np.uint8), 32) * np.ones((96, 1), np.uint8)
    Image.fromarray(np.dstack([picture(), alpha])).save("in.png")
    apply(f"-q 100 in.png {output}")
    weight = alpha[..., None] / 255
    assert_alike(frames(output)[0], picture() * weight + ground * (1 - weight))


def test_a_name_is_not_searched_for_options_or_numbers():
    for name, kind in (("a[shrink=2]", "JPEG"), ("b%d.bmp", "BMP"), ("concat:c.bmp", "BMP")):
        Image.fromarray(picture()).save(name, kind)
        apply(f"{name} out[Q=1].png")
        assert_alike(read("out[Q=1].png"), read(name), 1)


def claim_size(kind, side):
    file = io.BytesIO()
    Image.fromarray(picture()).save(file, kind)
    data = bytearray(file.getvalue())
    if kind == "PNG":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif kind == "BMP":
        struct.pack_into("<II", data, 18, side, side)
    elif kind == "TIFF":
        for tag in (256, 257, 278):
            place = data.index(struct.pack("<HHI", tag, 4, 1))
            struct.pack_into("<I", data, place + 8, side)
    return data


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
def test_a_header_past_the_limit_is_refused_before_anything_is_decoded(kind):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    Path("in").write_bytes(claim_size(kind, 60000))
    said = apply("in out.png", 1, preexec_fn=cap_memory)
    assert "60000x60000, and the limit is 16384" in said or (
        kind == "BMP" and "not one frame" in said
    )


@pytest.mark.parametrize("kind", ["png", "jpg", "webp", "tiff"])
def test_a_truncated_picture_is_never_passed_in_silence(kind):
    ffmpeg("-f lavfi -i mandelbrot=s=320x240 -frames 1 whole.png")
    Image.open("whole.png").save(f"in.{kind}")
    data = Path(f"in.{kind}").read_bytes()
    Path(f"in.{kind}").write_bytes(data[: len(data) // 2])
    said = apply(f"in.{kind} out.png", None)
    assert f"in.{kind}" in said and ("warning" if Path("out.png").exists() else "error") in said


def test_a_picture_of_anamorphic_video_names_the_size_for_zones():
    clip("in.mp4", X264 + " -vf setsar=64/45", seconds=0.08, size=(720, 576))
    assert "zone-size=1024x576" in apply("in.mp4 out.png")
    assert Image.open("out.png").size == (1024, 576)
    assert "zone-size=1024x576" in apply("in.mp4 out.mp4 'cudaredact zones=600,9,99,99'")
    for zones in ("zones=10%,12.5%,20%,5%@0-1.5", "zones=600,9,99,99 zone-size=1024x576"):
        assert apply(f"in.mp4 out.mp4 'cudaredact {zones}'") == ""
