"""`unburn eval` on files whose scores can be worked out by hand."""

import json
import math
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np
import pytest

import unburn
from unburn import UsageError
from unburn.cli import main

CONFIG = """<config><descriptor name="Face" type="OBJECT"><attribute name="Where" type="bbox"/></descriptor>
<descriptor name="TEXT" type="OBJECT"><attribute name="Place" type="x#obox" dynamic="true"/>
<attribute name="CONTENT" type="x#svalue"><default><data:svalue value="NULL"/></default></attribute>
<attribute name="TYPE" type="x#dvalue"><default><data:dvalue value="0"/></default></attribute></descriptor></config>"""


def srt(path, *cues):
    def clock(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    path.write_text("".join(f"1\n{clock(start)} --> {clock(end)}\n{text}\n\n" for start, end, text in cues), "utf-8")
    return path


def video(path, lumas):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25, width=lumas[0].shape[1], height=lumas[0].shape[0])
        for luma in lumas:
            planes = np.vstack([luma, np.full((len(luma) // 2, luma.shape[1]), 128)]).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


def thing(x, y, width, height, frames="1:10", rotation=0, name="TEXT", **values):
    place = f'x="{x}" y="{y}" width="{width}" height="{height}" rotation="{rotation}"'
    box = f'<data:obox {place} framespan="1:{10**11}"/>'
    others = "".join(f'<attribute name="{key}"><data:svalue value="{v}"/></attribute>' for key, v in values.items())
    return (
        f'<object name="{name}" id="7" framespan="{frames}"><attribute name="Place">{box}</attribute>{others}</object>'
    )


def viper(path, sources, namespace="http://lamp.cfar.umd.edu/viper#"):
    sources = sources if isinstance(sources, dict) else {path.name: sources}
    data = "".join(f'<sourcefile filename="{name}">{"".join(things)}</sourcefile>' for name, things in sources.items())
    path.write_text(f'<viper xmlns="{namespace}" xmlns:data="d">{CONFIG}<data>{data}</data></viper>', "utf-8")
    return path


@pytest.fixture
def score(tmp_path):
    return lambda found, true, **options: unburn.evaluate(
        viper(tmp_path / "found.xml", found, "http://lamp.cfar.umd.edu/viper"),
        viper(tmp_path / "true.xgtf", true),
        **options,
    )


def test_subtitles_of_different_formats(tmp_path, capsys):
    truth = srt(tmp_path / "truth.srt", (1, 2, "<i>one</i> two"), (3, 5, "three four"), (8, 9, "five"))
    result = tmp_path / "result.vtt"
    result.write_text("WEBVTT\n\n00:01.100 --> 00:02.100\none too\n\n00:03.100 --> 00:05.100\nthree\nfour\n")
    assert main(["eval", str(result), str(truth), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    expected = {"cer": 6 / 23, "wer": 2 / 5, "cue_precision": 1, "cue_recall": 2 / 3, "offset": 0.1, "wrong_breaks": 1}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["box_iou"] is None
    assert main(["eval", str(result), str(truth)]) == 0
    assert ["Word", "error", "rate", "40.00%"] in map(str.split, capsys.readouterr().out.splitlines())


def test_a_cue_matches_only_once(tmp_path):
    truth = srt(tmp_path / "truth.srt", (0, 2, "word"))
    scores = unburn.evaluate(srt(tmp_path / "twice.srt", (0, 2, "word"), (0, 2, "word"), (1.9, 6, "more")), truth)
    assert (scores.cue_precision, scores.cue_recall, scores.timing_p95) == (1 / 3, 1, 0)
    nothing = unburn.evaluate(srt(tmp_path / "empty.srt"), truth)
    assert (nothing.cer, nothing.wer, nothing.cue_precision, nothing.cue_recall) == (1, 1, None, 0)


def test_videos_with_known_errors(tmp_path):
    clean, hole = np.full((48, 64), 100), np.zeros((48, 64), int)
    hole[32:40, 16:48] = 1
    truth, burned = video(tmp_path / "t.mkv", [clean] * 3), video(tmp_path / "b.mkv", [clean + 100 * hole] * 3)
    result = video(tmp_path / "r.mkv", [clean + error * hole for error in (4, -4, 4)])
    scores = unburn.evaluate(result, truth, burned=burned)
    assert (scores.frames, scores.hole_flicker, scores.stray) == (3, 8, 0)
    assert scores.hole_psnr == pytest.approx(20 * math.log10(255 / 4))
    assert scores.psnr == pytest.approx(scores.hole_psnr + 10 * math.log10(12))
    assert (scores.nrmse, scores.flicker) == pytest.approx((0.04 / 12**0.5, 8 / 12))
    assert 0.9 < scores.ssim < unburn.evaluate(truth, truth).ssim == pytest.approx(1)
    with pytest.raises(UsageError, match=r"short\.mkv: ends after 2 frames"):
        unburn.evaluate(video(tmp_path / "short.mkv", [clean] * 2), truth)
    with pytest.raises(UsageError, match=r"is 64x48, but .* is 32x48"):
        unburn.evaluate(video(tmp_path / "narrow.mkv", [clean[:, :32]] * 3), truth)


def test_images(tmp_path):
    for name, level in (("a.png", 100), ("b.png", 110)):
        cv2.imwrite(str(tmp_path / name), np.full((21, 33), level, np.uint8))
    scores = unburn.evaluate(tmp_path / "b.png", tmp_path / "a.png")
    assert (scores.psnr, scores.nrmse, scores.flicker) == (
        pytest.approx(20 * math.log10(25.5)),
        pytest.approx(0.1),
        None,
    )


def test_objects_match_within_the_dice_tolerance(score):
    true = [thing(0, 0, 100, 10, CONTENT="word"), thing(0, 50, 100, 10), thing(0, 0, 9, 9, name="Face")]
    found = [thing(25, 0, 100, 10, CONTENT="ward"), thing(0, 80, 50, 10)]
    scores = score(found, true)
    assert (scores.precision, scores.recall, scores.dice, scores.contents_cer) == (0.5, 0.5, 0.75, 0.25)
    assert (scores.matched_pixels, scores.missed_pixels, scores.false_pixels) == (7500, 12500, 7500)
    assert (score(found, true, tolerance=0.25).recall, score(found, true, tolerance=0.24).recall) == (0.5, 0)
    assert score(found, true, tolerance=1).precision == 0.5


def test_splits_and_merges_are_allowed_but_repeats_are_not(score):
    line = [thing(0, 0, 90, 10, CONTENT="a b c")]
    words = [thing(30 * index, 0, 28, 10, CONTENT=word) for index, word in enumerate("abc")]
    split, merged = score(words, line), score(line, words)
    assert (split.precision, split.recall, split.splits, split.merges, split.contents_cer) == (1, 1, 1, 0, 0)
    assert (merged.precision, merged.recall, merged.splits, merged.merges) == (1, 1, 0, 1)
    in_time = score([thing(0, 0, 90, 10, frames, CONTENT="a b c") for frames in ("1:3", "4:6", "7:10")], line)
    assert (in_time.precision, in_time.dice, in_time.contents_cer) == (1, 1, 0)
    assert (score(line * 2, line).precision, score([thing(0, 0, 900, 100)], words).recall) == (0.5, 0)


def test_text_that_is_filtered_out_is_neither_missed_nor_false(score):
    true = [
        thing(0, 0, 50, 10),
        thing(0, 20, 50, 10, TYPE="SCENE"),
        thing(0, 40, 50, 10, READABILITY=1),
        thing(0, 60, 50, 10, DCR="true"),
    ]
    found = [thing(0, y, 50, 10, TYPE="") for y in (0, 40, 60)]
    for options, expected in (
        ({}, (1, 0.5, 2, 1)),
        ({"kind": "overlay"}, (1, 1, 3, 1)),
        ({"kind": "scene"}, (None, 0, 3, None)),
        ({"readability": 1}, (1, 2 / 3, 1, 1)),
    ):
        scores = score(found, true, **options)
        assert (scores.precision, scores.recall, scores.ignored, scores.pixel_precision) == expected


def test_frame_spans_with_gaps_and_of_any_length(score):
    scores = score([thing(0, 0, 10, 10, "1:1000000000")], [thing(0, 0, 10, 10, "1:34 43:105")])
    assert (scores.matched_pixels, scores.false_pixels) == (9700, 100 * (10**9 - 97))


def test_an_obox_turns_anticlockwise_about_its_corner(score):
    assert score([thing(80, 10, 20, 60)], [thing(100, 10, 60, 20, rotation=-90)], tolerance=0).recall == 1
    assert score([thing(100, 30, -60, -20)], [thing(40, 10, 60, 20)], tolerance=0).recall == 1


@pytest.mark.parametrize("seed", range(10))
def test_swapping_result_and_truth_swaps_precision_and_recall_of_pixels(score, seed):
    random = Random(seed)

    def boxes():
        return [
            thing(*(random.randint(5, 60) for _ in range(4)), f"{random.randint(1, 5)}:9", random.randrange(360))
            for _ in range(6)
        ]

    first, second = boxes(), boxes()
    one, other, same = score(first, second), score(second, first), score(first, first, tolerance=0)
    assert (one.pixel_precision, one.pixel_recall) == (other.pixel_recall, other.pixel_precision)
    assert (same.precision, same.recall, same.pixel_precision, same.pixel_recall, same.splits) == (1, 1, 1, 1, 0)


def test_source_files_are_paired_by_name(score):
    one, other = [thing(0, 0, 50, 10)], [thing(0, 50, 50, 10)]
    true = {"file:/C:/My%20clips/a%20b.mpg": one, "c.mpg": other, "d.mpg": one}
    scores = score({"x/c.mpg": other, "a b.mpg": one}, true)
    assert (scores.precision, scores.recall) == (1, 2 / 3)
    with pytest.raises(UsageError, match="none of its source files"):
        score({"e.mpg": one}, true)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: '<!DOCTYPE viper [<!ENTITY a "b">]>' + xml, "entities and external references"),
        (lambda xml: '<!DOCTYPE viper SYSTEM "true.xml">' + xml, "entities and external references"),
        (lambda xml: xml[:-9], "not well-formed XML.*line"),
        (lambda xml: "<html/>", "root element is <html>"),
        (lambda xml: xml.replace('"1:10"', '"10:1"'), "TEXT object 7: the framespan '10:1'"),
        (lambda xml: xml.replace('width="50"', 'width="nan"'), "its width is 'nan'"),
        (lambda xml: xml.replace('width="50"', 'width="99999999"'), "within 32768"),
        (lambda xml: xml.replace("box", "point"), "describes no text objects"),
    ],
)
def test_bad_xml_is_refused(tmp_path, change, message):
    truth, bad = viper(tmp_path / "true.xml", [thing(0, 0, 50, 10)]), tmp_path / "bad.xml"
    bad.write_text(change(truth.read_text()))
    with pytest.raises(UsageError, match=f"bad.xml: .*{message}"):
        unburn.evaluate(bad, truth)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.srt b.mp4", "files of one kind"),
        ("a.srt gone.srt", "gone.srt: cannot be read"),
        ("a.srt a.srt --kind scene", "are for ViPER XML"),
        ("a.srt a.srt --burned a.srt", "is for videos"),
        ("a.xml a.xml --tolerance 2", "dice distance"),
    ],
)
def test_wrong_usage(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    srt(Path("a.srt"), (0, 1, "word"))
    assert main(["eval", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
