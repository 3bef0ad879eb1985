"""Burned-in lines in each script and style come out as they were written."""

import json

import cv2
import numpy as np
import pysubs2
import pytest
from support.burning import burn, needs_font, panning
from typer.testing import CliRunner

from unburn.cli.app import app
from unburn.cues.formats import FORMATS
from unburn.cues.reading import read_cues
from unburn.kernels.picture import Box, Picture
from unburn.pipeline.read.reader import LineReader


@pytest.mark.parametrize(
    ("font", "size", "text"),
    [
        ("Noto Naskh Arabic", 40, "لا تقلق، كل شيء على ما يرام"),
        ("Noto Sans Arabic", 44, "چرا حقیقت را به من نگفتی؟"),
        ("DejaVu Sans", 26, "ניפגש מחר ליד התחנה"),
        ("Noto Sans Thai", 36, "ทำไมไม่บอกความจริงกับฉัน"),
        ("Noto Sans Devanagari", 34, "चिंता मत करो, सब ठीक है"),
        ("DejaVu Sans", 22, "Ευχαριστώ πολύ για τη βοήθειά σου!"),
        ("DejaVu Sans", 22, "♫ Far from home... ♫"),
    ],
)
def test_a_line_is_read_in_logical_order(tmp_path, engine, font, size, text):
    needs_font(font)
    outcome = burn(tmp_path, panning(14), [(2, 12, rf"{{\fn{font}\fs{size}\fe-1}}{text}")]).clean(engine)
    assert outcome.cues == [(2, 12, text)]


def test_red_ink_with_no_outline_is_read(tmp_path, engine):
    text = "The road climbs for ten miles"
    outcome = burn(tmp_path, panning(14), [(2, 12, r"{\c&H0000FF&\bord0\fs30}" + text)]).clean(engine)
    assert outcome.cues == [(2, 12, text)]


def test_ruby_is_erased_but_is_no_part_of_the_cue(tmp_path, engine):
    needs_font("Noto Sans CJK JP")
    parts = [(44, 240, 236, "危険だから逃げろ"), (22, 149, 212, "きけん"), (22, 286, 212, "に")]
    events = [(2, 18, rf"{{\fnNoto Sans CJK JP\an5\fs{size}\pos({x},{y})}}{text}") for size, x, y, text in parts]
    outcome = burn(tmp_path, panning(20), events).clean(engine)
    assert outcome.cues == [(2, 18, "危険だから逃げろ")]
    assert outcome.errors().max() < 12


def test_italics_are_tagged_in_each_format_that_can(tmp_path, engine):
    clip = burn(tmp_path, panning(14), [(2, 12, r"{\i1}A voice on the radio{\i0}\NWHAT A WAVY AVENUE")])
    cues = clip.clean(engine).result.cues
    assert [line.italic for line in cues[0].lines] == [True, False]
    for suffix, write in FORMATS.items():
        (tmp_path / f"cues{suffix}").write_text(write(cues), "utf-8")
    for suffix in (".srt", ".vtt"):
        assert "\n<i>A voice on the radio</i>\nWHAT A WAVY AVENUE\n" in (tmp_path / f"cues{suffix}").read_text("utf-8")
    assert r"{\i1}A voice on the radio{\i0}" in pysubs2.load(str(tmp_path / "cues.ass"))[0].text
    assert "<" not in (tmp_path / "cues.txt").read_text("utf-8")
    assert [line.italic for line in read_cues(tmp_path / "cues.json")[0].lines] == [True, False]


def test_the_summary_lists_the_cues_to_check_and_lang_names_the_file(tmp_path):
    clip = burn(tmp_path, panning(26), [(2, 12, "Hvor er du?"), (14, 24, "Her er jeg")])
    runner, plan = CliRunner(), tmp_path / "plan.json"
    assert runner.invoke(app, ["scan", str(clip.path), "-o", str(plan), "--lang", "no"]).exit_code == 0
    record = json.loads(plan.read_text("utf-8"))
    for overlay, confidence in zip(record["overlays"], (0.99, 0.3), strict=True):
        overlay["lines"][0]["confidence"] = confidence
    plan.write_text(json.dumps(record))
    options = ["--plan", str(plan), "--no-video", "--lang", "no", "--split-languages", "--json"]
    result = runner.invoke(app, ["run", str(clip.path), *options])
    summary = json.loads(result.stdout)
    assert summary["unsure"] == [[0.56, 0.96]]
    assert "1 cue to check" in result.stderr
    assert [path.rsplit(".", 2)[1] for path in summary["subtitles"]] == ["no"]


@pytest.mark.parametrize("ink", [(128, 90, 220), (128, 200, 110), (134, 128, 128)])
def test_ink_as_light_as_its_ground_is_read_from_the_clean_line(engine, ink):
    cover = cv2.putText(np.zeros((48, 320), np.uint8), "The road climbs", (20, 34), 0, 1, 255, 2, cv2.LINE_AA) / 255
    y, u, v = ((128 + (level - 128) * cover).round().astype(np.uint8) for level in ink)
    picture = Picture(y, *(cv2.resize(plane, (160, 24), interpolation=cv2.INTER_AREA) for plane in (u, v)))
    reader, line = LineReader(engine.backend, engine.backend.kernels), Box(18, 8, 290, 42)
    reader.add_to_crop(picture, line, crop := reader.new_crop(line), 0)
    assert reader.read_clean(crop).text == "The road climbs"


def test_two_columns_are_read_from_the_right(tmp_path, engine):
    needs_font("Noto Sans CJK JP")
    columns = {420: "駅の前で待って", 380: "電車が来るから"}
    events = [
        (2, 18, rf"{{\fnNoto Sans CJK JP\an5\fs40\pos({x},{30 + 28 * place})}}{character}")
        for x, text in columns.items()
        for place, character in enumerate(text)
    ]
    outcome = burn(tmp_path, panning(20), events).clean(engine)
    assert outcome.cues == [(2, 18, "\n".join(columns.values()))]
    assert outcome.errors().max() < 12


def test_short_rows_are_not_taken_for_columns(tmp_path, engine):
    needs_font("Noto Sans CJK JP")
    outcome = burn(tmp_path, panning(16), [(2, 14, r"{\fnNoto Sans CJK JP\fs40}はい\N本当\Nそうだ")]).clean(engine)
    assert outcome.cues == [(2, 14, "はい\n本当\nそうだ")]
