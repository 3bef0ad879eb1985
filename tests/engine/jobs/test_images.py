"""`run` on PNG, JPEG and WebP."""

import json
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageOps, PngImagePlugin
from support import clips
from support.burning import landscape

import unburn
from unburn.cli import main

TEXT = "Hello there, world"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ABOVE = slice(0, 160)
TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def captioned(text=TEXT, baseline=198, size=(385, 217)):
    image = Image.fromarray(np.rint(landscape((400, 900))[: size[1], : size[0]] * 0.55).astype(np.uint8))
    style = {"anchor": "ms", "font_size": 18, "stroke_width": 2, "stroke_fill": "black"}
    ImageDraw.Draw(image).text((size[0] / 2, baseline), text, "white", **style)
    return image


def upright(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB")).astype(int)


def assert_cleaned(result, tolerance=0):
    before, after = upright(result.input), upright(result.video)
    assert [cue.text for cue in result.cues] == [TEXT]
    assert before.max() > 220
    assert after.max() < 180
    assert np.abs(before - after)[ABOVE].mean() <= tolerance


@pytest.mark.parametrize(("name", "tolerance"), [("a.png", 0), ("a.JPG", 0.2), ("a.webp", 1), ("exact.webp", 0)])
def test_an_image_keeps_its_format_profile_and_alpha(tmp_path, engine, name, tolerance):
    image = captioned()
    if name != "a.JPG":
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    image.save(tmp_path / name, icc_profile=PROFILE, lossless=name == "exact.webp", exact=True, quality=90)
    result = unburn.run(tmp_path / name, engine=engine)
    assert_cleaned(result, tolerance)
    assert (result.video.name, result.frames, result.warnings) == (name.replace(".", ".clean."), 1, [])
    assert TEXT in result.subtitles[0].read_text()
    with Image.open(result.input) as before, Image.open(result.video) as after:
        assert (after.format, after.mode, after.info["icc_profile"]) == (before.format, before.mode, PROFILE)
        assert after.convert("RGBA").getchannel("A") == before.convert("RGBA").getchannel("A")


@pytest.mark.parametrize(("orientation", "name"), [*((n, "a.png") for n in TO_STORED), (6, "a.jpg"), (8, "a.webp")])
def test_a_turned_image_is_read_upright_and_stored_as_it_was(tmp_path, engine, orientation, name):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "A maker"
    stored = captioned().transpose(TO_STORED[orientation])
    stored.save(tmp_path / name, exif=exif, quality=95)
    result = unburn.run(tmp_path / name, engine=engine)
    assert_cleaned(result, tolerance=name != "a.png")
    with Image.open(result.video) as after:
        assert (after.size, dict(after.getexif())) == (stored.size, dict(exif))


@pytest.mark.parametrize(
    ("mode", "name", "becomes", "warning"),
    [
        ("L", "a.png", "L", ""),
        ("L", "a.jpg", "L", ""),
        ("LA", "a.png", "LA", ""),
        ("P", "a.png", "RGB", ""),
        ("CMYK", "a.jpg", "RGB", "its CMYK colours are now sRGB"),
    ],
)
def test_other_colour_modes(tmp_path, engine, mode, name, becomes, warning):
    captioned().convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    result = unburn.run(tmp_path / name, engine=engine)
    assert_cleaned(result, tolerance=name == "a.jpg")
    with Image.open(result.video) as after:
        assert (after.mode, "".join(result.warnings)) == (becomes, warning)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_loss_of_16_bits_is_reported(tmp_path, engine, mode):
    cv2.imwrite(str(tmp_path / "a.png"), np.asarray(captioned().convert(mode)).astype(np.uint16) * 257)
    result = unburn.run(tmp_path / "a.png", engine=engine)
    assert result.warnings == ["its 16 bits a sample are now 8"]
    assert 100 < upright(result.video).max() < 180


def test_damaged_exif_costs_only_itself(tmp_path, engine):
    entries = struct.pack("<HHII HHI4s", 0x0112, 3, 1, 6, 0x011A, 2, 4, b"abc")  # A resolution, as text.
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    captioned().transpose(TO_STORED[6]).save(tmp_path / "a.png", exif=exif)
    result = unburn.run(tmp_path / "a.png", engine=engine)
    assert "EXIF data is damaged" in result.warnings[0]
    assert upright(result.video).shape == (217, 385, 3)
    assert [cue.text for cue in result.cues] == [TEXT]


def test_png_keeps_its_gamma_and_text(tmp_path, engine):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (45455).to_bytes(4, "big"))
    chunks.add_text("Title", "A still")
    captioned().save(tmp_path / "a.png", pnginfo=chunks)
    with Image.open(unburn.run(tmp_path / "a.png", engine=engine).video) as after:
        assert (after.info["gamma"], after.info["Title"]) == (0.45455, "A still")


def test_the_outputs_extension_picks_the_format(tmp_path, engine):
    image = captioned()
    image.putalpha(0)
    image.save(tmp_path / "a.png")
    result = unburn.run(tmp_path / "a.png", tmp_path / "b.jpg", engine=engine)
    assert "no transparency" in result.warnings[0]
    assert result.video.read_bytes().startswith(b"\xff\xd8")
    assert upright(result.video).min() > 250


@pytest.mark.parametrize(("text", "baseline"), [("Not yet.", 198), (TEXT, 40)])
def test_short_and_high_captions_are_erased(tmp_path, engine, text, baseline):
    captioned(text, baseline).save(tmp_path / "a.png")
    assert upright(unburn.run(tmp_path / "a.png", engine=engine).video).max() < 180


@pytest.mark.parametrize("size", [(2, 2), (17, 3), (3, 900), (385, 217)])
def test_an_image_without_text_comes_out_the_same(tmp_path, engine, size):
    captioned("", size=size).save(tmp_path / "a.png")
    result = unburn.run(tmp_path / "a.png", engine=engine)
    assert result.cues == ()
    np.testing.assert_array_equal(upright(result.video), upright(result.input))


def test_an_image_that_is_only_read_is_not_rendered(tmp_path, engine, efforts):
    captioned().save(tmp_path / "a.png")
    result = unburn.run(tmp_path / "a.png", write_video=False, engine=engine)
    assert ([cue.text for cue in result.cues], result.video, efforts) == ([TEXT], None, [])


def test_a_folder_of_images_beside_a_video_of_the_same_name(tmp_path, capsys):
    for name in ("a.jpg", "b.png", "b.preview.png"):
        captioned().save(tmp_path / name)
    clips.make_subtitled(tmp_path / "a.mp4", [], [0, 40])
    (tmp_path / "broken.webp").write_bytes(b"RIFF")
    assert main(["run", str(tmp_path), "-o", str(tmp_path / "out"), "--json", "--device", "cpu"]) == 1
    statuses = [json.loads(line)["status"] for line in capsys.readouterr().out.splitlines()]
    assert statuses == ["done", "done", "done", "failed"]
    made = ["a.clean.jpg", "a.clean.jpg.srt", "a.clean.mp4", "a.clean.srt", "b.clean.png", "b.clean.srt"]
    assert clips.names(tmp_path / "out") == made


def cut_off(path):
    captioned().save(path)
    path.write_bytes(path.read_bytes()[:3000])


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (cut_off, {}, "damaged"),
        (lambda path: None, {}, "No such file"),
        (lambda path: Image.new("1", (9000, 2)).save(path), {}, "8192"),
        (lambda path: captioned().save(path, save_all=True, append_images=[captioned("")]), {}, "animation"),
        (lambda path: captioned().save(path), {"keep": ["400,0,9,9"]}, "a.png: .* none of the 385x217 picture"),
        (lambda path: captioned().save(path), {"output": "b.mp4"}, r"use \.png"),
        (lambda path: captioned().save(path), {"output": "b.jpg", "lossless": True}, "never lossless"),
        (lambda path: captioned().save(path), {"output": "a.png", "overwrite": True}, "is an input"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, monkeypatch, engine, make, options, message):
    monkeypatch.chdir(tmp_path)
    make(tmp_path / "a.png")
    with pytest.raises(unburn.UsageError, match=message):
        unburn.run("a.png", engine=engine, **options)
    assert set(clips.names(tmp_path)) <= {"a.png"}


def test_on_a_gpu(gpu, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    captioned().transpose(TO_STORED[6]).save(tmp_path / "a.png", exif=exif)
    assert_cleaned(unburn.run(tmp_path / "a.png", engine=unburn.Engine("cuda")))


@pytest.mark.parametrize("baseline", [30, 110, 198])
def test_a_preview_shows_what_a_run_does(tmp_path, baseline):
    captioned(baseline=baseline).save(tmp_path / "a.png")
    for command in ("run", "preview"):
        assert main([command, str(tmp_path / "a.png"), "--device", "cpu"]) == 0
    sheet = upright(tmp_path / "a.preview.png")
    assert max(upright(tmp_path / "a.clean.png").max(), sheet[26:, 2 * sheet.shape[1] // 3 :].max()) < 180
