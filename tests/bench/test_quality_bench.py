"""`unburn bench quality` scores what it says it does."""

import json
import math
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from unburn import Box, Cue, Line, UsageError
from unburn.bench.quality.picture_scores import PictureScorer, ssim_map
from unburn.bench.quality.text_scores import score_text
from unburn.cli.app import app
from unburn.kernels.picture import Picture

BOX = Box(10, 10, 110, 30)


@pytest.fixture
def bench():
    for module in ("fontTools", "PIL"):
        pytest.importorskip(module)
    pytest.importorskip("av", "19.1")
    arguments = ["bench", "quality", "--device", "cpu"]
    return lambda *more: CliRunner().invoke(app, [*arguments, *map(str, more)], catch_exceptions=False).stdout


def flat(level):
    return Picture(np.full((64, 64), level, np.uint8), *(np.full((32, 32), 128, np.uint8) for _ in "uv"))


def cue(start, end, text, box=BOX):
    return Cue(start, end, tuple(Line(line, box, 1, (255, 255, 255)) for line in text.split("\n")), (320, 180))


def test_picture_scores_of_known_errors():
    clean, scorer, mask = flat(100), PictureScorer(), np.zeros((64, 64), bool)
    scorer.add(clean, clean, clean, mask)
    mask[:8, :8] = True
    for error in (2, -4):
        result = flat(100)
        result.y[mask], result.u[:4, :4], result.y[-1, -1] = 100 + error, 130, 120
        scorer.add(result, clean, clean, mask)
    scores, frame_error = scorer.scores(), (64 * 10 + 400) / 4096
    assert scores.hole_psnr == pytest.approx(10 * math.log10(255**2 / 10))
    assert scores.chroma_psnr == pytest.approx(10 * math.log10(255**2 / 2))
    assert scores.frame_psnr == pytest.approx(10 * math.log10(255**2 / frame_error))
    assert scores.nrmse == pytest.approx(math.sqrt(frame_error) / 100)
    assert scores.flicker == (2 + 6) / 2
    assert scores.stray == pytest.approx(2 / 3 / (4096 - 32 * 32))


def test_ssim_follows_its_definition():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 11, 11), np.uint8)
    weights = np.outer(*[cv2.getGaussianKernel(11, 1.5)] * 2).ravel()
    x, y = weights @ first.ravel(), weights @ second.ravel()
    spread = np.cov(first.ravel(), second.ravel(), aweights=weights, ddof=0)
    light, contrast = 2.55**2, 7.65**2
    wanted = (2 * x * y + light) * (2 * spread[0, 1] + contrast) / (x * x + y * y + light) / (spread.trace() + contrast)
    assert ssim_map(first, second).item() == pytest.approx(wanted, abs=1e-4)
    assert ssim_map(first, first).item() == pytest.approx(1)


def test_text_scores_of_known_errors():
    truth = [cue(0, 1, "one two,\nthree"), cue(2, 3, "你好吗"), cue(4, 5, "gone")]
    found = [cue(0, 1.5, "one two thre", BOX._replace(right=60)), cue(2, 3, "你们吗"), cue(4, 5, "")]
    scores = score_text(truth, found)
    assert (scores.errors, scores.characters, scores.words_right) == (8, 23, 4 / 7)
    assert (scores.cues, scores.true_cues, scores.wrong_breaks) == (2, 3, 1)
    assert scores.timing_p95 == pytest.approx(0.425)
    assert scores.box_iou == (0.5 + 0.5 + 1 + 1) / 4
    nothing = score_text(truth, [])
    assert (nothing.cer, nothing.words_right, nothing.timing_p95, nothing.box_iou) == (1, 0, None, 0)


def test_the_generated_clip_is_burned_cleaned_and_scored(bench, tmp_path):
    figures = json.loads(bench("--size", "480x270", "--seconds", 0.8, "--json", "--sheet", tmp_path / "sheet.png"))
    (clip,) = figures["clips"]
    assert (clip["frames"], clip["text"]["cues"], clip["text"]["timing_p95"]) == (24, 1, 0)
    assert clip["text"]["cer"] < 0.1 < 0.7 < clip["text"]["box_iou"]
    assert clip["unburn"]["hole_psnr"] > clip["telea"]["hole_psnr"] > 25
    assert figures["overall"]["unburn"] == clip["unburn"]
    burned, *_, truth = np.hsplit(cv2.imread(str(tmp_path / "sheet.png"))[30:], 4)
    assert burned.min(2).max() > 200 > truth.min(2).max()


def test_a_clip_of_odd_size_takes_the_users_text(bench, tmp_path):
    with av.open(str(tmp_path / "in.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 10, width=321, height=241, pix_fmt="yuv444p")
        for _ in range(8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((241, 321, 3), 90, np.uint8), "rgb24")))
        container.mux(stream.encode())
    (tmp_path / "text.txt").write_text("Two lines of text\nin a single cue\n\nNever shown\n")
    rows = [row.split() for row in bench(tmp_path / "in.mkv", "--text", tmp_path / "text.txt").splitlines()]
    assert rows[0][-2:] == ["8", "frames"]
    assert ["True", "cues", "1"] in rows
    assert ["Cues", "found", "1"] in rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.mp4"], "missing.mp4"),
        (["--text", "korean.txt"], "cannot draw '녕안'"),
        (["--text", "empty.txt"], "holds no text"),
        (["--font", "empty.txt"], "not a usable font"),
        (["--sheet", "kept.png"], "--overwrite"),
    ],
)
def test_unusable_input_is_named(bench, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, content in (("korean.txt", "안녕"), ("empty.txt", "\n"), ("kept.png", "mine")):
        Path(name).write_text(content, "utf-8")
    with pytest.raises(UsageError, match=message):
        bench(*arguments)
