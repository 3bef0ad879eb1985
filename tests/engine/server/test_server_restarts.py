"""What a server finds that an earlier one has left."""

import json
import shutil

import pytest
from support import clips
from support.live import until
from support.server import forbid_analysis, hold_jobs, server

import unburn
from unburn.pipeline.renderer import Renderer

FRAMES = 130


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    return clips.make(path, f"{clips.X264} -g 5", size="64x48", seconds=FRAMES, rate=1)


def begun(api, job):
    until(lambda: (api("GET", job).json["progress"] or 0) > 0.8)
    return job


def test_a_job_goes_on_after_its_server_was_stopped_or_killed(engine, long, tmp_path, monkeypatch):
    whole = unburn.run(long, tmp_path / "whole.mp4", engine=engine)
    go_on = hold_jobs(monkeypatch, beyond=0.8)
    with server(engine, tmp_path / "stopped") as api:
        job = begun(api, api.submit(long))
        shutil.copytree(tmp_path / "stopped", tmp_path / "killed")  # As a kill would leave it.
    go_on.set()
    forbid_analysis(monkeypatch)
    pushed, push = [], Renderer.push
    monkeypatch.setattr(Renderer, "push", lambda *arguments: pushed.append(1) or push(*arguments))
    for data in (tmp_path / "stopped", tmp_path / "killed"):
        pushed.clear()
        with server(engine, data) as api:
            assert api.finished(job)["summary"]["frames"] == FRAMES and 0 < len(pushed) < FRAMES / 2
            (result := tmp_path / "result.mp4").write_bytes(api("GET", f"{job}/files/clean").content)
        assert clips.packets(result, "video") == clips.packets(whole.video, "video")
        assert not (data / job[1:] / "work").exists()


def test_cancelling_or_deleting_a_job_removes_its_parts(engine, long, tmp_path, monkeypatch):
    hold_jobs(monkeypatch, beyond=0.8)
    with server(engine, tmp_path) as api:
        job = begun(api, api.submit(long))
        assert [*tmp_path.rglob("*.zip")]
        api("POST", f"{job}/cancel")
        assert clips.names(tmp_path / job[1:]) == ["input.mp4", "job.json"]
        api("POST", f"{job}/clean")
        api("DELETE", begun(api, job))
        assert not [*tmp_path.glob("*/*")]


def test_a_job_that_keeps_bringing_the_server_down_waits_to_be_asked(engine, tiny, tmp_path):
    with server(engine, tmp_path) as api:
        job = api.submit(tiny, start=False)
    record = json.loads((path := tmp_path / job[1:] / "job.json").read_text())
    path.write_text(json.dumps(record | {"job": record["job"] | {"state": "running", "crashes": 2}}))
    with server(engine, tmp_path) as api:
        assert "ended abruptly 3 times" in api("GET", job).json["error"]
        api("POST", f"{job}/clean")
        assert api.finished(job)["crashes"] == 0


def test_jobs_survive_a_restart(engine, tiny, tmp_path, monkeypatch, caplog):
    with server(engine, tmp_path) as api:
        done = api.finished(job := api.submit(tiny))
        video = api("GET", f"{job}/files/clean").content
        cues = api("PUT", f"{job}/cues", [{"start": 0, "end": 1, "text": "字幕"}]).json
        crashed, newer, torn = (tmp_path / api.submit(tiny, start=False)[1:] / "job.json" for _ in range(3))
        go_on = hold_jobs(monkeypatch)
        interrupted = api.submit(tiny)
        until(lambda: api("GET", interrupted).json["progress"])
        with pytest.raises(unburn.UsageError, match="another server"), server(engine, tmp_path):
            pass
    crashed.write_text(crashed.read_text().replace('"uploaded"', '"running"'))
    newer.write_text('{"version": 2}')
    torn.write_text('{"version": 1, "jo')
    go_on.set()
    with server(engine, tmp_path) as api:
        assert (api("GET", job).json, api("GET", f"{job}/cues").json) == (done | {"cue_edits": 1}, cues)
        assert api("GET", f"{job}/files/clean").content == video
        api.finished(interrupted)
        assert api.finished(f"/jobs/{crashed.parent.name}")["crashes"] == 1
        assert [listed["state"] for listed in api("GET", "/jobs").json] == ["done", "done", "done"]
    assert "version 2" in caplog.text and "damaged" in caplog.text and newer.exists() and torn.exists()


def test_a_job_stored_without_the_newer_fields_opens_whole(engine, tiny, tmp_path):
    with server(engine, tmp_path) as api:
        api.finished(job := api.submit(tiny))
        cues = api("PUT", f"{job}/cues", [{"start": 0, "end": 1, "text": "Hallo"}]).json
        now = api("GET", job).json
    folder = tmp_path / job[1:]
    shutil.rmtree(folder / "unread")
    for name in ("plan", "overlays", "obeyed"):
        (folder / f"{name}.json").unlink()
    newer = {"effort", "remove", "keep", "plan", "crashes", "lettering", "cleaned_with", "fidelity", "doubts"}
    for path in folder.glob("*.json"):
        older = json.loads(path.read_text(), object_hook=lambda old: {key: old[key] for key in old.keys() - newer})
        path.write_text(json.dumps(older))
    with server(engine, tmp_path) as api:
        assert api("GET", job).json == now | {"plan": None, "summary": now["summary"] | {"fidelity": None}}
        assert (api("GET", f"{job}/cues").json, api("GET", f"{job}/doubts").json) == (cues, [])
        api("POST", f"{job}/replace")
        assert "replaced" in api.finished(job)["files"]
