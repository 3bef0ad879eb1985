"""A job's plan through the API, and the cleaning that obeys it."""

import json

import cv2
import numpy as np
import pytest
from support import clips
from support.live import CUES, SUBTITLE_ROWS, until
from support.server import forbid_analysis, hold_jobs, put_plan, server

import unburn

TEXTS = [text for _, _, text in CUES]


@pytest.fixture(scope="module")
def api(engine, tmp_path_factory):
    with server(engine, tmp_path_factory.mktemp("data")) as client:
        yield client


def frames(api, job, role, folder):
    (path := folder / f"{role}.mp4").write_bytes(api("GET", f"{job}/files/{role}").content)
    return clips.frames(path)


def has_text(frames):
    """At the time of each of `CUES`."""
    return [frames[first + 5][1][0][SUBTITLE_ROWS].max() > 200 for first, _, _ in CUES]


def texts(api, job):
    return [cue["text"] for cue in api("GET", f"{job}/cues").json]


def obey(api, job, **options):
    api("POST", f"{job}/clean", {"plan": True, **options})
    return api.finished(job)


def test_a_cleaning_leaves_a_plan_that_is_edited_and_obeyed(api, subtitled, engine, tmp_path, monkeypatch):
    job = api.submit(subtitled, region="0,50%,100%,50%")
    assert api.finished(job)["plan"]["obeyed"]
    forbid_analysis(monkeypatch)
    first, second = api("GET", f"{job}/overlays").json
    assert [first["text"], second["text"]] == TEXTS
    shown = cv2.imdecode(np.frombuffer(api("GET", f"{job}/frame", time=first["clearest"]).content, np.uint8), 0)
    x, y, width, height = (
        round(share * side / 100) for share, side in zip(first["place"].values(), (384, 216) * 2, strict=True)
    )
    assert (shown[y : y + height, x : x + width] > 200).sum() == (shown > 200).sum() > 100

    api("PATCH", f"{job}/overlays", [{"id": 2, "verdict": "keep"}])
    options = api("GET", job).json["options"] | {"lossless": True, "plan": True}
    assert obey(api, job, **options)["plan"]["obeyed"] and texts(api, job) == TEXTS[:1]
    cleaned = frames(api, job, "clean", tmp_path)
    assert has_text(cleaned) == [False, True]
    (plan := tmp_path / "plan.json").write_bytes(api("GET", f"{job}/plan").content)
    plain = unburn.run(subtitled, tmp_path / "plain.mp4", plan=plan, lossless=True, engine=engine)
    assert clips.same_pictures(cleaned, clips.frames(plain.video))

    api("PATCH", f"{job}/overlays", [{"id": 1, "verdict": "keep"}, {"id": 2, "verdict": "erase"}])
    api("PUT", f"{job}/cues", [{"start": 0, "end": 0.1, "text": "New"}])
    api("POST", f"{job}/replace")
    assert not api.finished(job)["plan"]["obeyed"]
    assert has_text(frames(api, job, "replaced", tmp_path)) == [False, True]


def test_a_scan_gives_the_plan_of_the_command_and_takes_it_back(api, subtitled, tiny, engine, tmp_path):
    job = api.submit(subtitled, start=False)
    api("GET", f"{job}/plan", expect=404)
    api("POST", f"{job}/clean", {"plan": True}, expect=409)
    api("POST", f"{job}/scan", {"keep": ["0,0,100%,100%@0-1.4"]})
    assert list(api.finished(job)["files"]) == ["input"]
    made = unburn.scan(subtitled, tmp_path / "a.json", keep=["0,0,100%,100%@0-1.4"], engine=engine).plan
    assert api("GET", f"{job}/plan").content == made.read_bytes()

    plan, state = json.loads(made.read_bytes()), api("GET", job).json["plan"]
    plan["overlays"][1] |= {"kind": "title", "reason": "x" * 500_000}
    api("PUT", f"{job}/plan", json.dumps(plan).encode("utf-8-sig"))
    assert [overlay["kind"] for overlay in api("GET", f"{job}/overlays").json] == ["subtitle", "title"]
    api("PATCH", f"{job}/overlays", [{"id": 2, "verdict": "keep"}], made=state["made"], expect=409)
    api("PATCH", f"{job}/overlays", [{"id": 2, "verdict": "keep"}, {"id": 3}], expect=422)
    for bad, cause in ((b"{", "not valid JSON"), (plan | {"end": 1}, "covers only a part of film.mp4")):
        assert cause in api("PUT", f"{job}/plan", bad, expect=422).json["detail"]
    assert api("GET", f"{job}/overlays").json[1]["verdict"] == "erase"
    detail = api("PUT", f"{api.submit(tiny, start=False)}/plan", plan, expect=422).json["detail"]
    assert detail.startswith("the plan: was made for another video") and "/" not in detail


def test_obeying_a_plan_keeps_the_edits_to_the_cues(api, tiny):
    job = api.submit(tiny, start=False)
    put_plan(api, job, tiny, [(0.04 * n, 0.04 * n + 0.04, text, {}) for n, text in enumerate("abcde")])
    api("PATCH", f"{job}/overlays", [{"id": 3, "kind": "title"}])
    obey(api, job)
    a, b, _, e = api("GET", f"{job}/cues").json
    api("PATCH", f"{job}/cues", {"remove": [a, b, e], "add": [a | {"text": "A"}, b | {"text": "B"}]})
    api("PATCH", f"{job}/overlays", [{"id": 3, "kind": "subtitle"}, *({"id": n, "verdict": "keep"} for n in (2, 4))])
    obey(api, job, container="ts")
    assert texts(api, job) == ["A", "B", "c"]


def test_a_translation_that_came_before_the_cleaning_stays_alone(api, tiny):
    put_plan(api, job := api.submit(tiny, start=False), tiny, [(0, 0.2, "Hello", {})])
    api("PUT", f"{job}/cues", [{"start": 0, "end": 0.2, "text": "Hallo"}])
    obey(api, job)
    assert texts(api, job) == ["Hallo"]


def test_the_plan_is_closed_while_it_is_in_use(api, tiny, monkeypatch):
    put_plan(api, job := api.submit(tiny, start=False), tiny, [(0, 0.2, "Hello", {})])
    plan = api("GET", f"{job}/plan").content
    hold_jobs(monkeypatch)
    for task in ("clean", "scan"):
        api("POST", f"{job}/{task}")
        until(lambda: api("GET", job).json["progress"])
        api("PATCH", f"{job}/overlays", [{"id": 1, "verdict": "keep"}], expect=409)
        api("PUT", f"{job}/plan", plan, expect=409)
        api("POST", f"{job}/cancel")
    assert api("GET", f"{job}/plan").content == plan


def test_unread_lines_keep_their_pictures(api, subtitled):
    job = api.submit(subtitled, start=False)
    put_plan(api, job, subtitled, [(0, 0.2, None, {}), (0.2, 0.4, "a", {"confidence": 0.2}), (0.5, 1, None, {})])
    obey(api, job, video=False)
    doubts = api("GET", f"{job}/doubts").json
    assert [(doubt["start"], doubt["pictures"]) for doubt in doubts] == [(0, [1]), (0.5, [2]), (0.2, [])]
    pictures = (np.frombuffer(api("GET", f"{job}/unread/{n}").content, np.uint8) for n in (1, 2))
    assert [cv2.imdecode(picture, 0).max() > 200 for picture in pictures] == [False, True]
    api("PATCH", f"{job}/overlays", [{"id": n, "verdict": "keep"} for n in (1, 3)])
    obey(api, job, video=False)
    api("GET", f"{job}/unread/1", expect=404)
