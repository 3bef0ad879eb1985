"""The user has the last word: `scan`, `run --plan`, areas with times, and what the summary tells."""

import base64
import json
import shlex
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import clips
from support.burning import burn, lumas, panning

import unburn
from unburn.cli import main

RATE = 6
SPEECH = [(1, 7, "Where are the keys?"), (8, 14, "<b> Tom & Jerry </b> know."), (16, 22, "On the table.")]
LOGO = 0, 24, r"{\an9\b1}CHANNEL 5"
TOP, BOTTOM = slice(0, 100), slice(200, None)
NAME = "<img src=x onerror=go()> \"é' &amp;"
VERSION_1 = Path(__file__).with_name("version_1")


def frames_of(*cues):
    return [frame for first, last, _ in cues for frame in range(first, last)]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    burned = burn(tmp_path_factory.mktemp("plans"), panning(24), [*SPEECH, LOGO], RATE)
    return replace(burned, path=burned.path.rename(burned.path.with_stem(NAME)))


@pytest.fixture(scope="module")
def scan(clip, engine):
    return unburn.scan(clip.path, engine=engine)


@pytest.fixture
def record(scan):
    return json.loads(scan.plan.read_bytes())


@pytest.fixture
def saved(tmp_path):
    def save(record):
        (tmp_path / "edited.json").write_text(json.dumps(record))
        return tmp_path / "edited.json"

    return save


@pytest.fixture
def command(engine, monkeypatch, capsys):
    """Gives the status, the JSON summary and the messages."""
    monkeypatch.setattr("unburn.api.engine.Engine", lambda *_: engine)

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        output, messages = capsys.readouterr()
        return status, json.loads(output or "{}"), messages

    return run


def overlay(record, cue):
    return next(entry for entry in record["overlays"] if entry["lines"][0]["text"] == cue[2].split("}")[-1])


class Sheet(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    @property
    def pictures(self):
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        jpegs = (base64.b64decode(source.removeprefix("data:image/jpeg;base64,"), validate=True) for source in sources)
        return [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) for jpeg in jpegs]


def test_a_scan_lists_each_overlay_with_its_times_verdict_and_reason(clip, scan, record):
    assert (scan.plan.name, scan.sheet.name) == (f"{NAME}.plan.json", f"{NAME}.plan.html")
    assert (record["version"], record["video"]["name"]) == (1, clip.path.name)
    listed = [
        (round(entry["start"] * RATE), round(entry["end"] * RATE), entry["lines"][0]["text"], entry["verdict"])
        for entry in record["overlays"]
    ]
    assert listed == [(0, 24, "CHANNEL 5", "keep"), *((*cue, "erase") for cue in SPEECH)]
    assert [entry["kind"] for entry in record["overlays"]] == ["logo"] + ["subtitle"] * 3
    assert all(entry["reason"] for entry in record["overlays"])


def test_the_sheet_shows_a_frame_of_each_overlay_and_keeps_text_as_text(clip, scan):
    sheet = Sheet(scan.sheet)
    assert {f"Plan for {clip.path.name}", scan.plan.name, *(text for _, _, text in SPEECH)} <= set(sheet.texts)
    assert not any("onerror" in attributes or tag in ("script", "link") for tag, attributes in sheet.tags)
    frames = [cv2.resize(luma, (400, 225), interpolation=cv2.INTER_AREA) for luma in lumas(clip.path)]
    for picture, (first, last, _) in zip(sheet.pictures, [LOGO, *SPEECH], strict=True):
        likeness = [np.corrcoef(picture.ravel(), frame.ravel())[0, 1] for frame in frames]
        assert first <= np.argmax(likeness) < last


def test_a_scan_replaces_no_plan_unasked(clip, scan, command):
    before = scan.plan.read_bytes()
    status, _, messages = command("scan", clip.path)
    assert (status, scan.plan.read_bytes()) == (2, before)
    assert "--overwrite" in messages


def test_an_unedited_plan_gives_what_a_plain_run_gives(clip, scan, engine):
    plain, planned = clip.clean(engine), clip.clean(engine, plan=scan.plan)
    assert planned.cues == plain.cues == SPEECH
    assert np.array_equal(planned.luma, plain.luma)
    assert planned.result.warnings == plain.result.warnings == []


def test_progress_counts_frames_in_the_last_pass_alone(engine, tmp_path):
    both, only = [], []
    unburn.run(VERSION_1 / "talk.mp4", tmp_path / "a.mp4", engine=engine, progress=both.append)
    unburn.run(VERSION_1 / "talk.mp4", None, tmp_path / "b.srt", write_video=False, engine=engine, progress=only.append)
    assert [now.frames for now in both] == [0] * 8 + [now.frames for now in only] == [0] * 8 + list(range(1, 9))
    fractions = [now.fraction for now in both]
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_edited_verdicts_times_and_text_are_obeyed(clip, record, saved, engine):
    overlay(record, SPEECH[0])["verdict"] = "keep"
    overlay(record, SPEECH[1]).update(start=10 / RATE, end=15 / RATE)
    overlay(record, SPEECH[2])["lines"][0]["text"] = "On the shelf."
    overlay(record, LOGO).update(verdict="erase", end=2)
    outcome = clip.clean(engine, plan=saved(record))
    assert outcome.cues == [(10, 15, SPEECH[1][2]), (16, 22, "On the shelf.")]
    assert outcome.changed_frames(BOTTOM) == frames_of(*outcome.cues)
    assert outcome.changed_frames(TOP) == list(range(2 * RATE))
    assert outcome.errors(TOP)[: 2 * RATE].max() < 35
    assert outcome.errors(BOTTOM)[8:].max() < 10, "the frames that were left are not filled from"


def test_a_scan_of_a_part_serves_that_part_alone(clip, command, tmp_path):
    part, plan = ("--start", 1.3, "--end", "0:02.5"), tmp_path / "part.json"
    status, summary, messages = command("scan", clip.path, "-o", plan, *part)
    assert (status, summary["erased"], summary["kept"]) == (0, {"subtitle": 1}, {"logo": 1})
    assert "to erase: 1 subtitle; to keep: 1 logo" in messages
    assert len(Sheet(Path(summary["sheet"])).pictures) == 2
    run = "run", clip.path, "-o", tmp_path / "out.mkv", "--plan", plan
    status, _, messages = command(*run)
    assert status == 2 and "covers only a part" in messages and "--start 1.3 --end 2.5" in messages
    status, summary, _ = command(*run, *part)
    assert (status, summary["frames"], summary["cues"]) == (0, 7, 1)


def test_an_image_is_scanned_and_its_plan_obeyed(clip, engine, tmp_path):
    clips.ffmpeg("-ss", 0.5, "-i", f"file:{clip.path}", "-frames:v", 1, path := tmp_path / "still.png")
    scan = unburn.scan(path, engine=engine)
    assert len(Sheet(scan.sheet).pictures) == len(scan.overlays) == 2
    assert [cue.text for cue in unburn.run(path, plan=scan.plan, engine=engine).cues] == [SPEECH[0][2]]
    scan.plan.write_text(scan.plan.read_text().replace('"erase"', '"keep"'))
    result = unburn.run(path, plan=scan.plan, overwrite=True, engine=engine)
    assert not result.cues and np.array_equal(cv2.imread(str(result.video)), cv2.imread(str(path)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"fingerprint": "', '"fingerprint": "0', "was made for another video"),
        ('"version": 1', '"version": 2', "is of version 2"),
        ('"verdict": "keep",', '"verdict": "keep"', "is not valid JSON"),
        ('"verdict": "keep"', '"verdict": "spare"', "in overlay 1, the verdict is 'spare'; write one of erase, keep"),
        ('"kind": "subtitle",', "", "overlay 2 lacks 'kind'"),
        ('"start": 0.0,\n      "end"', '"start": 9,\n      "end"', "is not after the start"),
        ('"png": "iVBOR', '"png": "AAAAA', "a mask is not a PNG"),
    ],
)
def test_a_wrong_plan_is_refused_in_one_line(clip, scan, command, tmp_path, old, new, message):
    (plan := tmp_path / "wrong.json").write_text(scan.plan.read_text("utf-8").replace(old, new), "utf-8")
    status, _, messages = command("run", clip.path, "-o", tmp_path / "out.mkv", "--plan", plan)
    assert (status, messages.count("\n"), clips.names(tmp_path)) == (2, 1, ["wrong.json"])
    assert str(plan) in messages and message in messages


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_version_1_plan_opens_however_an_editor_saved_it(engine, tmp_path, encoding, newline):
    video, plan = shutil.copy(VERSION_1 / "talk.mp4", tmp_path), tmp_path / "plan.json"
    plan.write_text((VERSION_1 / "talk.plan.json").read_text("utf-8"), encoding, newline=newline)
    result = unburn.run(video, plan=plan, engine=engine)
    assert [(cue.start, cue.end, cue.text) for cue in result.cues] == [(0.25, 1, "One more word"), (1, 1.75, "And on")]
    assert lumas(result.video).max() < 180 < lumas(video).max()


def test_a_plan_alone_gives_the_subtitles_and_a_video_is_no_plan(command, tmp_path):
    run = "run", VERSION_1 / "talk.mp4", "--no-video", "-s", tmp_path / "talk.srt", "--plan"
    status, _, messages = command(*run, VERSION_1 / "talk.mp4")
    assert status == 2 and "is not text" in messages
    assert "from the plan, 2 cues" in command(*run, VERSION_1 / "talk.plan.json")[2]


def test_areas_to_keep_and_to_erase_hold_for_their_times(clip, engine):
    outcome = clip.clean(engine, keep=["0,70%,100%,30%@-1.25", "0,0,50%,100%@0:02.6-"], erase="320,8,150,40@1-2")
    assert outcome.cues[0] == SPEECH[1]
    assert outcome.changed_frames(BOTTOM, slice(0, 240)) == frames_of(SPEECH[1])
    assert outcome.changed_frames(TOP) == list(range(RATE, 2 * RATE))
    assert outcome.errors(TOP)[RATE : 2 * RATE].max() < 35, "the logo is not carried in from before or after"


def test_outside_a_regions_time_the_whole_picture_is_searched(clip, engine):
    outcome = clip.clean(engine, regions=["0,40%,100%,20%@-2.5"])
    assert outcome.cues == [SPEECH[2]]
    assert outcome.changed_frames() == frames_of(SPEECH[2])


def test_an_overlays_area_keeps_it_and_no_other(clip, scan, engine):
    outcome = clip.clean(engine, keep=[overlay.area for overlay in scan.overlays[1::2]])
    assert outcome.cues == [SPEECH[1]]
    assert outcome.changed_frames() == frames_of(SPEECH[1])


def test_a_kept_line_is_not_carried_into_the_holes_before_and_after_it(engine, tmp_path):
    speech = [(0, 4, "Where are the keys?"), (4, 8, "Look on the table."), (8, 12, "They are not there.")]
    outcome = burn(tmp_path, panning(12), speech, 4).clean(engine, keep="0,70%,100%,30%@1-2")
    assert outcome.cues == speech[::2]
    assert outcome.errors()[frames_of(*outcome.cues)].max() < 25


def test_the_summary_names_doubtful_overlays_with_options_that_change_them(clip, record, saved, command, tmp_path):
    overlay(record, LOGO)["doubtful"] = overlay(record, SPEECH[2])["doubtful"] = True
    run = "run", clip.path, "-o", tmp_path / "out.mkv", "--plan", saved(record), "--lossless", "--overwrite"
    _, summary, messages = command(*run)
    assert (summary["erased"], summary["kept"], summary["residue"]) == ({"subtitle": 3}, {"logo": 1}, [])
    assert "erased 3 subtitles; kept 1 logo" in messages
    doubts = summary["doubtful"]
    assert [(doubt["text"], doubt["verdict"]) for doubt in doubts] == [("CHANNEL 5", "keep"), (SPEECH[2][2], "erase")]
    assert all(doubt["option"] in messages for doubt in doubts)

    _, summary, _ = command(*run, *(word for doubt in doubts for word in shlex.split(doubt["option"])))
    assert (summary["erased"], summary["kept"]) == ({"subtitle": 2, "logo": 1}, {"subtitle": 1})
    assert (summary["cues"], summary["doubtful"]) == (2, [])
    luma, burned = lumas(summary["video"]), lumas(clip.path)
    assert np.flatnonzero((luma != burned)[:, BOTTOM].any((1, 2))).tolist() == frames_of(*SPEECH[:2])
    assert np.abs(luma - clip.truth)[:, TOP][clip.overlay[:, TOP]].mean() < 12


def test_text_that_a_mask_misses_gets_a_second_try(clip, record, saved, engine):
    for look in overlay(record, SPEECH[0])["lines"][0]["looks"]:
        look["mask"] = {**look["box"], "width": look["box"]["width"] // 3}
    outcome = clip.clean(engine, plan=saved(record))
    assert outcome.errors(BOTTOM).max() < 12
    assert outcome.result.residue == ()


def test_text_that_stays_after_the_second_try_is_reported_with_its_times(
    clip, record, saved, command, tmp_path, monkeypatch
):
    idle = SimpleNamespace(fill=lambda *_: None, expect=lambda *_: None)
    monkeypatch.setattr("unburn.pipeline.erase.eraser.open_inpainter", lambda *_: idle)
    overlay(record, SPEECH[0])["verdict"] = overlay(record, SPEECH[1])["verdict"] = "keep"
    status, summary, messages = command("run", clip.path, "-o", tmp_path / "out.mkv", "--plan", saved(record))
    assert (status, summary["residue"]) == (0, [[2.667, 3.667]])
    assert "text may be left at 0:02.7-0:03.7" in messages
