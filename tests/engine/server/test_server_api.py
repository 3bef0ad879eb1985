"""The REST API, over real sockets. The client checks each answer against the OpenAPI description."""

import base64
import json
import random
import re
import signal
import subprocess
import sys
from urllib.parse import quote, urlencode

import av
import cv2
import numpy as np
import pytest
from support import clips, references
from support.live import CUES, SUBTITLE_ROWS, until
from support.server import TOKEN, Client, full_disk, hold_jobs, picture, put_plan, server

import unburn
from unburn.cli import main

TEXTS = [text for _, _, text in CUES]
RECORDS = {"job.json", "cues.json", "plan.json", "overlays.json", "obeyed.json", "unread"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def api(engine, data):
    with server(engine, data) as client:
        yield client


def fetched(api, job, role, path):
    path.write_bytes(api("GET", f"{job}/files/{role}").content)
    return path


def texts(cues):
    return [cue["text"] for cue in cues]


def decoded(url):
    return cv2.imdecode(np.frombuffer(base64.b64decode(url.split(",")[1]), np.uint8), cv2.IMREAD_UNCHANGED)


def test_the_description_is_valid_openapi(api):
    pytest.importorskip("openapi_spec_validator").validate(api.description)


def test_a_job_gives_what_a_plain_run_gives(api, subtitled, engine, tmp_path):
    job = api.submit(subtitled, lossless=True)
    plain = unburn.run(subtitled, tmp_path / "plain.mp4", lossless=True, engine=engine)
    assert api.finished(job)["summary"]["frames"] == plain.frames
    assert clips.same_pictures(clips.frames(fetched(api, job, "clean", tmp_path / "a.mp4")), clips.frames(plain.video))
    assert api("GET", f"{job}/subtitles").content == plain.subtitles[0].read_bytes()
    assert texts(api("GET", f"{job}/cues").json) == TEXTS
    part = api("GET", f"{job}/files/input", headers={"Range": "bytes=10-19"}, expect=206)
    assert part.content == subtitled.read_bytes()[10:20]


def test_edited_cues_are_downloaded_and_burned_in(api, subtitled, engine, tmp_path):
    api.finished(job := api.submit(subtitled))
    first, second = api("GET", f"{job}/cues").json
    api("PUT", f"{job}/cues", [second, first | {"text": "<i>One</i>\n\n--> two"}])
    assert "&lt;i&gt;One&lt;/i&gt;\n--&gt; two\n" in api("GET", f"{job}/subtitles", format="vtt").content.decode()
    assert api("GET", f"{job}/subtitles", format="ass").content.count(rb"\pos(") == 2

    translation = "1\r\n00:00:00,400 --> 00:00:01,400\r\nWohin gehen wir?\r\n".encode("utf-16")
    assert texts(api("PUT", f"{job}/subtitles", translation).json) == ["Wohin gehen wir?"]
    api("PUT", f"{job}/subtitles", b"", expect=422)
    api("POST", f"{job}/replace")
    api.finished(job)
    burned = unburn.run(fetched(api, job, "replaced", tmp_path / "a.mp4"), write_video=False, engine=engine)
    assert [cue.text for cue in burned.cues] == ["Wohin gehen wir?"]


def test_a_style_reaches_the_burn_and_is_kept_for_the_next(api, subtitled, tmp_path):
    api.finished(job := api.submit(picture(tmp_path / "a.png", subtitled)))
    assert "colour" in api("POST", f"{job}/replace", {"style": ["colour=no"]}, expect=422).json["detail"]
    for body, is_red in (({"style": ["colour=red"]}, True), (None, True), ({}, False)):
        api("POST", f"{job}/replace", body)
        api.finished(job)
        blue, _, red = cv2.split(cv2.imread(str(fetched(api, job, "replaced", tmp_path / "b.png"))).astype(int))
        assert ((red - blue > 120).sum() > 30) == is_red


def test_a_translations_styling_is_burned_in_and_survives_a_mended_typo(api, subtitled, tmp_path):
    api.finished(job := api.submit(picture(tmp_path / "a.png", subtitled)))
    srt = b'1\n00:00:00,000 --> 00:00:01,000\n{\\an8}Wohin <font color="red">gehn</font> wir\n'
    (cue,) = api("PUT", f"{job}/subtitles", srt).json
    assert cue["text"] == "Wohin gehn wir"
    api("PATCH", f"{job}/cues", {"remove": [cue], "add": [cue | {"text": "Wohin gehen wir?"}]})
    api("POST", f"{job}/replace")
    api.finished(job)
    blue, green, red = cv2.split(cv2.imread(str(fetched(api, job, "replaced", tmp_path / "b.png"))).astype(int))
    (red_rows, red_columns), white_columns = (red - blue > 120).nonzero(), (green > 220).nonzero()[1]
    assert len(red_rows) > 20 and red_rows.max() < len(red) / 3
    assert white_columns.min() < red_columns.min() < red_columns.max() < white_columns.max()


def test_a_change_to_some_cues_leaves_the_rest_and_can_be_repeated(api, tiny):
    job = api.submit(tiny, start=False)
    one, two = api("PUT", f"{job}/cues", [{"start": n, "end": n + 1, "text": "old"} for n in (0, 1)]).json
    for cue, text in ((two, "b"), (one, "a"), (one, "a")):
        stored = api("PATCH", f"{job}/cues", {"remove": [cue], "add": [cue | {"text": text}]}).json
    api("PATCH", f"{job}/cues", {"remove": stored, "add": [one | {"end": 0}]}, expect=422)
    assert texts(api("GET", f"{job}/cues").json) == texts(stored) == ["a", "b"]


def test_the_preview_follows_the_areas(api, subtitled):
    job = api.submit(subtitled, start=False)
    frame = api("GET", f"{job}/preview").json[0]
    erased = decoded(frame["mask"])[..., 3] > 0
    assert erased.sum() == erased[SUBTITLE_ROWS].sum() > 500
    assert decoded(frame["after"])[SUBTITLE_ROWS].max() < 200 < decoded(frame["before"])[SUBTITLE_ROWS].max()
    frame = api("GET", f"{job}/preview", region="0,0,100%,50%", erase="10,10,20,20").json[0]
    erased = decoded(frame["mask"])[..., 3] > 0
    assert erased[10:30, 10:30].all() and not erased[SUBTITLE_ROWS].any()
    api("POST", f"{job}/clean", {"region": ["0,0,100%,50%"], "video": False})
    assert list(api.finished(job)["files"]) == ["input"] and api("GET", f"{job}/cues").json == []


def test_an_image_is_previewed_cleaned_and_read(api, subtitled, tmp_path):
    job = api.submit(image := picture(tmp_path / "a.png", subtitled))
    assert api.finished(job)["media"] == {"kind": "image", "width": 384, "height": 216, "duration": None, "sound": None}
    assert cv2.imread(str(fetched(api, job, "clean", tmp_path / "b.png")))[SUBTITLE_ROWS].max() < 200
    (frame,) = api("GET", f"{job}/preview").json
    assert decoded(frame["mask"])[SUBTITLE_ROWS].any()
    assert texts(api("POST", "/text", image.read_bytes()).json["blocks"]) == TEXTS[:1]
    api("POST", "/text", subtitled.read_bytes(), expect=422)


@pytest.mark.parametrize(
    ("name", "options", "audio", "size"),
    [
        ("a.ts", "-c:v mpeg2video -aspect 16:9", "ac3 -ac 6", (172, 96)),
        ("a.mkv", "-c:v ffv1 -pix_fmt yuv444p10le", "flac", (128, 96)),
    ],
)
def test_a_playable_copy_keeps_shape_sound_and_clock(api, tmp_path, name, options, audio, size):
    job = api.submit(video := clips.make(tmp_path / name, options, audio=audio), start=False)
    api("POST", f"{job}/playable")
    api.finished(job)
    copy = fetched(api, job, "input-playable", tmp_path / "copy.mp4")
    shown, sound = clips.probe(copy)["streams"]
    assert (shown["codec_name"], shown["pix_fmt"], shown["width"], shown["height"]) == ("h264", "yuv420p", *size)
    assert (sound["codec_name"], sound["channels"]) == ("aac", 2) and abs(float(sound["start_time"])) < 0.05
    assert clips.times(copy) == pytest.approx(clips.player_times(video), abs=2e-3)


def test_a_playable_copy_stays_upright(api, tmp_path):
    job = api.submit(clips.make_subtitled(tmp_path / "a.mp4", [], [0, 40], quarter_turns=1), start=False)
    api("POST", f"{job}/playable")
    assert api.finished(job)["media"]["width"] == 384
    with av.open(str(fetched(api, job, "input-playable", tmp_path / "copy.mp4"))) as container:
        frame = next(container.decode(video=0))
    assert (frame.height, frame.rotation) == (384, 90)


def test_the_queue_is_bounded_and_jobs_can_be_stopped(engine, tiny, tmp_path, monkeypatch):
    go_on = hold_jobs(monkeypatch)
    with server(engine, tmp_path, queue=1) as api:
        running = api.submit(tiny)
        assert 0 < until(lambda: api("GET", running).json["progress"]) < 1
        waiting = api.submit(tiny)
        assert api("POST", "/jobs", tiny.read_bytes(), name="a.mp4", expect=429).headers["Retry-After"]
        api("POST", f"{running}/clean", expect=409)
        api("PUT", f"{running}/cues", [], expect=409)
        for job in (waiting, running):
            assert api("POST", f"{job}/cancel").json["state"] == "cancelled"
        api("GET", f"{running}/files/clean", expect=404)

        api("POST", f"{running}/clean")
        until(lambda: api("GET", running).json["progress"])
        api("DELETE", running)
        api("GET", running, expect=404)
        go_on.set()
        api("POST", f"{waiting}/clean")
        api.finished(waiting)
        api("DELETE", waiting)
        (tmp_path / "authorization").unlink()
        assert [path.name for path in tmp_path.rglob("*") if path.is_file()] in ([], [".lock"])


def test_a_full_disk_fails_the_job_and_spares_earlier_results(api, tiny, data):
    before = api.finished(job := api.submit(tiny))
    with full_disk(room=3000):
        api("POST", f"{job}/clean", {"lossless": True})
        failed = api("GET", job, wait=60).json
    assert failed["error"].startswith("tiny.mp4: the server cannot use its disk") and failed["files"] == before["files"]
    assert set(clips.names(data / job[1:])) == {"clean.mp4", "input.mp4", *RECORDS}


def test_a_master_is_made_on_request_and_stays_one(api, tiny, tmp_path):
    master = tmp_path / "a.mxf"
    for video, options in ((tiny, {"container": "mxf", "codec": "prores-lt"}), (master, {})):
        job = api.submit(video, **options)
        assert api.finished(job)["summary"]["codec"] == "prores-lt"
        found = clips.probe(fetched(api, job, "clean", master))
        assert (found["format"]["format_name"], found["streams"][0]["codec_name"]) == ("mxf", "prores")


def test_the_effort_reaches_the_job(api, tiny, efforts):
    job = api.submit(tiny, effort="best")
    assert api.finished(job)["options"]["effort"] == "best" and set(efforts) == {"best"}
    assert "effort" in api("POST", f"{job}/clean", {"effort": "most"}, expect=422).content.decode()


@pytest.mark.parametrize(
    ("options", "goes"),
    [
        ({"remove": ["subtitles,logos"], "keep": ["0,0,100%,20%"]}, True),
        ({"remove": ["logos"]}, False),
        ({"keep": ["0,50%,100%,50%"]}, False),
    ],
)
def test_remove_and_keep_reach_the_job_and_its_preview(api, subtitled, tmp_path, options, goes):
    job = api.submit(picture(tmp_path / "a.png", subtitled), **options)
    assert options.items() <= api.finished(job)["options"].items()
    assert texts(api("GET", f"{job}/cues").json) == TEXTS[:1] * goes
    assert (cv2.imread(str(fetched(api, job, "clean", tmp_path / "b.png")))[SUBTITLE_ROWS].max() < 200) == goes
    assert bool(api("GET", f"{job}/preview", **options).json[0]["mask"]) == goes


@pytest.mark.parametrize(("options", "cause"), [({"remove": ["cats"]}, "choose among"), ({"keep": ["a"]}, "rectangle")])
def test_a_bad_kind_or_area_to_keep_is_refused_at_once(api, tiny, options, cause):
    job = api.submit(tiny, start=False)
    assert cause in api("POST", "/jobs", name="a.mp4", **options, expect=422).json["detail"]
    assert cause in api("POST", f"{job}/clean", options, expect=422).json["detail"]
    assert cause in api("GET", f"{job}/preview", **options, expect=422).json["detail"]


def test_a_failure_names_the_upload_and_spares_earlier_results(api, tiny, data):
    api.finished(job := api.submit(tiny, name="mine.mp4"))
    api("POST", f"{job}/clean", {"container": "webm", "codec": "h264"})
    failed = api("GET", job, wait=60).json
    assert failed["error"].startswith("mine.mp4: WebM cannot hold h264") and "clean" in failed["files"]
    api("POST", f"{job}/clean", {"container": "mkv"})
    api.finished(job)
    assert set(clips.names(data / job[1:])) == {"clean.mkv", "input.mp4", *RECORDS}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "unburn.example"}, 200),
        ({"Host": "unburn.example", "Authorization": None}, 401),
        ({"Host": "localhost:1", "Origin": "http://localhost:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_other_sites_are_refused(api, headers, status):
    api("GET", "/jobs", headers=headers, expect=status)


@pytest.mark.parametrize("token", [None, TOKEN])
def test_a_token_guards_all_but_the_page(engine, tmp_path, token):
    with server(engine, tmp_path, token) as api:
        for path, operations in api.description["paths"].items():
            for method, operation in operations.items():
                assert operation["security"]
                for given in (None, "Bearer", "Bearer wrong", "Bearer é", TOKEN):
                    api(method.upper(), path.removeprefix("/api"), headers={"Authorization": given}, expect=401)
        assert api.send("GET", "/", headers={"Authorization": None}).status == 200
        assert api.send("GET", f"/via/{'0' * 32}/api/jobs", headers={"Authorization": None}).status == 401
        cookie = api("POST", "/session").headers["Set-Cookie"]
        assert "HttpOnly" in cookie and TOKEN not in cookie
        signed_in = {"Authorization": None, "Cookie": cookie.split(";")[0]}
        api("GET", "/jobs", headers=signed_in)
        api("GET", "/jobs", headers=signed_in | {"Origin": "http://unburn.example"}, expect=403)


def test_the_token_is_in_a_file_and_dies_with_the_server(engine, tmp_path):
    with server(engine, tmp_path) as api:
        header = dict([(tmp_path / "authorization").read_text().strip().split(": ")])
        api("GET", "/jobs", headers=header)
    assert not (tmp_path / "authorization").exists()
    with server(engine, tmp_path) as api:
        api("GET", "/jobs", headers=header, expect=401)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_store_is_closed_to_other_users_even_if_it_was_open(engine, tiny, tmp_path):
    def open_to_others():
        return {path.name for path in tmp_path.iterdir() if path.stat().st_mode & 0o077} - {".lock"}

    with server(engine, tmp_path) as api:
        job = api.submit(tiny, start=False)
        assert not open_to_others()
    (tmp_path / "authorization").touch()
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o755)
    with server(engine, tmp_path) as api:
        assert not open_to_others() and tmp_path.stat().st_mode & 0o777 == 0o755
        assert api("GET", f"{job}/files/input").content == tiny.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_disk_without_permissions_is_reported(engine, tmp_path, monkeypatch, caplog):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs").chmod(0o777)
    monkeypatch.setattr(type(tmp_path), "chmod", lambda *_: None)
    with server(engine, tmp_path):
        assert "jobs: cannot be closed to other users" in caplog.text


@pytest.mark.parametrize(("arguments", "cause"), [("--host 0.0.0.0", "needs a token"), ("--token short", "16")])
def test_the_command_refuses_to_be_open(arguments, cause, capsys, monkeypatch, tmp_path):
    monkeypatch.delenv("UNBURN_TOKEN", raising=False)
    assert main(["serve", "--data", str(tmp_path), *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_command_serves_on_loopback_until_it_is_stopped(tmp_path):
    command = [sys.executable, "-m", "unburn", "serve", "--port=0", "--max-upload=3", f"--data={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "Serving at" in line).split()[2].rstrip(",")
            assert url.startswith("http://127.0.0.1:")
            token = (tmp_path / "authorization").read_text().split()[-1]
            assert Client(url, token)("GET", "/about").json["max_upload_bytes"] == 3_000_000
        finally:
            process.send_signal(signal.SIGTERM)
        log = process.stderr.read()
        assert "Traceback" not in log and token not in log
    assert process.returncode == 128 + signal.SIGTERM


def test_refused_uploads_leave_nothing(engine, tiny, tmp_path):
    with server(engine, tmp_path, most_bytes=10_000) as api:
        declared = api("POST", "/jobs", name="a.mp4", headers={"Content-Length": "10001"}, expect=413)
        assert "0.01 MB" in declared.json["detail"]
        api("POST", "/jobs", iter([bytes(10_001)]), name="a.mp4", expect=413)
        api("POST", "/jobs", b"--", name="a.mp4", headers={"Content-Type": "multipart/form-data"}, expect=415)
        assert api("POST", "/jobs", b"", name="a.mp4", expect=422).json["detail"] == "a.mp4: the file is empty"
        assert "not a rectangle" in api("POST", "/jobs", name="a.mp4", erase=tiny.name, expect=422).json["detail"]
        assert not [*tmp_path.glob("*/*")]


def test_an_upload_reaches_no_other_file(api, tmp_path, data):
    for name, content in references.naming(tmp_path).items():
        for claimed in (name, "a.png"):
            detail = api("POST", "/jobs", content, name=claimed, expect=422).json["detail"]
            assert detail.startswith(claimed) and str(data) not in detail
        api("POST", "/text", content, expect=422)


def test_a_name_is_only_ever_text(api, tiny, data):
    job = api.submit(tiny, name='../..\\字 "%d";\r\n<b>.MP4')
    assert api.finished(job)["name"] == '字 "%d";  <b>.MP4'
    assert set(clips.names(data / job[1:])) == {"clean.mp4", "input.mp4", *RECORDS}
    for path, extension in (("files/clean", "mp4"), ("subtitles", "srt")):
        assert api("GET", f"{job}/{path}").headers.get_filename() == f'字 "%d";  <b>.clean.{extension}'


def test_any_request_gets_an_answer_that_is_described(engine, tiny, tmp_path):
    chance = random.Random(0)
    values = ["", "0", "-1", "1e999", "nan", "true", "srt", "clean", "1,2,3,4", "900,0,1,1", "é\0", "x" * 300]
    cue = {"start": 0, "end": 1, "text": "a"}
    bodies = [None, {}, [], {"quality": 99}, {"erase": ["a"]}, {"video": False, "subtitles": False}, [cue]]
    bodies += [{"plan": True}, [{"id": 1, "kind": "logo"}], [{"id": 0}]]
    bodies += [[cue | change] for change in ({"end": 0}, {"end": float("inf")}, {"text": "\ud800"}, {"text": ""})]
    with server(engine, tmp_path) as api:
        put_plan(api, job := api.submit(tiny, start=False), tiny, [(0, 0.2, None, {})])
        operations = [(path, *item) for path, items in api.description["paths"].items() for item in items.items()]
        for path, method, operation in [item for item in operations if item[1] != "delete"] * 12:
            names = [parameter["name"] for parameter in operation.get("parameters", []) if parameter["in"] == "query"]
            query = {name: chance.choice(values) for name in names if chance.random() < 0.5}
            path = path.replace("/jobs/{job_id}", job)
            path = re.sub("{role}|{number}", quote(chance.choice(values[1:])), path)
            body = json.dumps(chance.choice(bodies)) if "requestBody" in operation else None
            answer = api.send(method.upper(), f"{path}?{urlencode(query)}", body, {"Content-Type": "application/json"})
            api.check(method, path, answer)
