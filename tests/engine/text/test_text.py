"""`unburn text` on drawn pictures and videos. Readings need only be close, so that other weights pass too."""

import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz import fuzz

import unburn
from unburn import FoundText, TextLine, UsageError
from unburn.bench.scenes import panorama
from unburn.cli import main
from unburn.text.formats import as_dict, as_viper
from unburn.text.found import Stay
from unburn.text.geometry import OrientedBox
from unburn.text.layout import blocks_of

WHITE, NAVY = (250, 250, 250), (20, 30, 90)


def ground(width=320, height=192):
    return panorama(width, height, 0)


def written(rgb, text, x, y, size=24, angle=0, fill=NAVY, board=WHITE, outline=0):
    """`text` centred on (x, y), turned clockwise."""
    picture = Image.fromarray(rgb)
    layer = Image.new("RGBA", (2 * max(picture.size),) * 2)
    draw, middle, font = ImageDraw.Draw(layer), (layer.width // 2,) * 2, ImageFont.load_default(size)
    if board:
        draw.rectangle(
            tuple(np.add(draw.textbbox(middle, text, font, "mm"), np.array((-1, -1, 1, 1)) * size // 2)), board
        )
    draw.text(middle, text, fill, font, "mm", stroke_width=outline, stroke_fill="black")
    layer = layer.rotate(-angle, Image.Resampling.BICUBIC)
    picture.paste(layer, (x - middle[0], y - middle[1]), layer)
    return np.array(picture)


def line_saying(found, text):
    lines = [line for line in found.lines if fuzz.ratio(line.text.lower(), text.lower()) >= 75]
    assert len(lines) == 1, found.lines
    return lines[0]


def saved(path, rgb, **options):
    Image.fromarray(rgb).save(path, **options)
    return path


@pytest.mark.parametrize("angle", [0, 25, -50, 90, -90, 180])
def test_a_sign_is_read_at_any_angle(engine, angle):
    found = unburn.read_text(written(ground(256, 256), "railway station", 128, 128, angle=angle), engine=engine)
    line = line_saying(found, "railway station")
    length = ImageFont.load_default(24).getlength("railway station")
    assert line.box.iou(OrientedBox(128, 128, length, 27, angle)) > 0.6
    assert abs(line.box.turned(-angle).angle) < 6
    assert line.tone == "dark"
    assert line.kind == "scene" or angle in (0, 180)


def test_small_and_huge_text_and_outlined_text_on_a_light_ground(engine):
    rgb = written(np.full((360, 640, 3), 190, np.uint8), "market", 320, 100, size=150, board=None)
    rgb = written(written(rgb, "open on sunday", 120, 240, size=14), "we are here", 400, 300, 28, 0, WHITE, None, 2)
    found = unburn.read_text(rgb, engine=engine)
    lines = [line_saying(found, text) for text in ("market", "open on sunday", "we are here")]
    assert [line.tone for line in lines] == ["dark", "dark", "light"]
    assert found.lines == lines


def test_a_line_across_the_seam_of_a_large_picture_stays_whole(engine):
    rgb = np.full((96, 1100, 3), 240, np.uint8)
    rgb[:, 568:968] = written(rgb[:, :400].copy(), "the quick brown fox jumps", 200, 48)
    assert abs(line_saying(unburn.read_text(rgb, engine=engine), "the quick brown fox jumps").box.x - 768) < 8


@pytest.mark.parametrize("size", [(1, 1), (3, 301), (321, 193)])
def test_pictures_without_text(engine, size):
    assert unburn.read_text(cv2.resize(ground(), size), engine=engine).blocks == ()


def test_exif_rotation_and_transparency(engine, tmp_path):
    rgb, exif = written(ground(), "museum street", 160, 60), Image.Exif()
    exif[0x0112] = 6
    found = unburn.read_text(saved(tmp_path / "turned.jpg", np.rot90(rgb), exif=exif, quality=95), engine=engine)
    assert (found.width, found.height) == (320, 192)
    assert abs(line_saying(found, "museum street").box.y - 60) < 5
    black = np.zeros((96, 256, 3), np.uint8)
    alpha = written(black, "museum street", 128, 48, fill=WHITE, board=None)[..., 0]
    line_saying(
        unburn.read_text(saved(tmp_path / "logo.png", np.dstack([black, alpha])), engine=engine), "museum street"
    )


def filmed(path, frames):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", Fraction(25), {"crf": "14"}, width=320, height=192)
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A sign in a scene that pans by 3 pixels a frame, and two subtitles, one straight after the other."""
    path, scene = tmp_path_factory.mktemp("text") / "clip.mp4", written(ground(400), "harbour", 230, 50)
    frames = [scene[:, 3 * number : 3 * number + 320].copy() for number in range(21)]
    for number in range(2, 18):
        words = "where are you going" if number < 9 else "nobody will tell me"
        frames[number] = written(frames[number], words, 160, 165, 20, 0, WHITE, None, 2)
    return filmed(path, frames)


def test_a_sign_that_is_always_partly_hidden_is_read_whole(engine, tmp_path):
    scene = written(ground(480), "HARBOUR MARKET", 240, 60)
    frames = [scene[:, 50 + 2 * number : 370 + 2 * number].copy() for number in range(31)]
    for number, frame in enumerate(frames):
        cv2.line(frame, (110 + 3 * number, 0), (110 + 3 * number, 192), (150, 90, 60), 12)
    found = unburn.read_text(filmed(tmp_path / "a.mp4", frames), engine=engine)
    assert [(line.text, line.first, line.last) for line in found.lines] == [("HARBOUR MARKET", 0, 30)]


def test_tracks_follow_a_sign_and_give_subtitles_their_exact_frames(engine, clip):
    found = unburn.read_text(clip, engine=engine)
    lines = [line_saying(found, text) for text in ("harbour", "where are you going", "nobody will tell me")]
    expected = [(0, 20, "scene"), (2, 8, "overlay"), (9, 17, "overlay")]
    assert [(line.first, line.last, line.kind) for line in lines] == expected
    assert max(abs(lines[0].box_at(number).x - (230 - 3 * number)) for number in range(21)) < 6
    assert (len(lines[1].track), lines[1].span, found.frames) == (1, pytest.approx((0.08, 0.36)), 21)


def test_the_command_writes_viper_that_eval_reads_and_a_video_with_boxes(clip, tmp_path):
    output, drawn = tmp_path / "found.xgtf", tmp_path / "drawn.mp4"
    assert main(["text", str(clip), "-o", str(output), "--draw", str(drawn), "--device", "cpu"]) == 0
    assert 'framespan="3:9"' in output.read_text()
    assert unburn.evaluate(output, output, kind="overlay").true_objects == 2
    with av.open(str(drawn)) as video:
        frames = [frame.to_ndarray(format="rgb24")[140:].astype(int) for frame in video.decode(video=0)]
    green = [np.count_nonzero(rgb[..., 1] - np.maximum(rgb[..., 0], rgb[..., 2]) > 50) for rgb in frames]
    assert len(green) == 21
    assert min(green[2:18]) > 50 + max(green[:2] + green[18:])


def test_a_folder_goes_on_past_a_bad_file(tmp_path, capsys):
    saved(tmp_path / "a & b.png", written(ground(), "museum street", 160, 60))
    (tmp_path / "bad.png").write_text("no picture")
    arguments = ["text", str(tmp_path), "--device", "cpu", "--draw", str(tmp_path), "--overwrite"]
    assert main([*arguments, "-o", str(tmp_path / "all.json")]) == 1
    (entry,) = json.loads((tmp_path / "all.json").read_text("utf-8"))
    assert "bad.png: cannot be read" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a & b.png",
        "a & b.png.boxes.png",
        "all.json",
        "bad.png",
    ]
    assert main(arguments) == 1
    assert capsys.readouterr().out == f"==> {entry['input']} <==\n\n{entry['blocks'][0]['text']}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.mp4", "gone.mp4: cannot be read"),
        ("a.png -o a.srt", "use .json"),
        ("a.png -o kept.txt", "--overwrite"),
        ("a.png --draw a.png --overwrite", "is an input"),
        ("a.png --draw b.mp4", "can be drawn into"),
        ("a.png kept.txt --draw b.png", "names a folder"),
    ],
)
def test_wrong_usage_leaves_nothing_behind(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    saved("a.png", ground())
    Path("kept.txt").write_text("mine")
    assert main(["text", "--device", "cpu", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "kept.txt"]


def test_an_array_must_be_rgb(engine):
    with pytest.raises(UsageError, match="rows, columns, 3"):
        unburn.read_text(np.zeros((9, 9), np.uint8), engine=engine)


def placed(text, *box, frames=(0, 0)):
    box = OrientedBox(*box)
    return TextLine(text, box, 1.0, "scene", "dark", (Stay(*frames, box),))


@pytest.mark.parametrize("seed", range(4))
def test_blocks_come_in_reading_order(seed):
    lines = [
        placed("title", 200, 20, 380, 36),
        *(placed(f"left{row}", 90, 80 + 22 * row + 30 * (row > 1), 160, 18) for row in range(3)),
        *(placed(f"right{row}", 310, 80 + 22 * row, 160, 18) for row in range(2)),
        *(placed(f"column{index}", 200 - 24 * index, 300, 120, 20, 90) for index in range(2)),
        placed("later", 90, 80, 160, 18, frames=(5, 9)),
    ]
    blocks = blocks_of([lines[index] for index in np.random.default_rng(seed).permutation(len(lines))])
    expected = ["title", "left0\nleft1", "left2", "right0\nright1", "column0\ncolumn1", "later"]
    assert [block.text for block in blocks] == expected


@pytest.mark.parametrize("angle", [0, 30, -90, 180])
def test_text_and_boxes_survive_the_formats(tmp_path, angle):
    text = '<b a="1">&amp; ]]> 字'
    found = FoundText(Path("a b.png"), 200, 200, blocks_of([placed(text, 100, 100, 120, 30, angle)]))
    assert json.loads(json.dumps(as_dict(found)))["blocks"][0]["text"] == text
    (x, y), xml = found.lines[0].box.corners[0].round().astype(int), as_viper([found])
    assert f'x="{x}" y="{y}" width="120" height="30" rotation="{-angle % 360}"' in xml
    assert 'value="&lt;b a=&quot;1&quot;&gt;&amp;amp; ]]&gt; 字"' in xml
    (tmp_path / "a.xml").write_text(xml, "utf-8")
    assert unburn.evaluate(tmp_path / "a.xml", tmp_path / "a.xml").matched_pixels == pytest.approx(3600, abs=20)


def test_a_gpu_finds_what_the_cpu_does(engine, only_runner, caplog):
    only_runner("tensorrt")
    rgb = written(ground(160, 64), "museum", 80, 32, angle=10)
    wanted, given = (line_saying(unburn.read_text(rgb, engine=e), "museum") for e in (engine, unburn.Engine("cuda")))
    assert given.box.iou(wanted.box) > 0.9
    assert "runs on the CPU" not in caplog.text
