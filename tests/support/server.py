"""A server on loopback, and a client that holds every exchange against the server's own description."""

import http.client
import json
import re
import threading
from contextlib import closing, contextmanager
from fnmatch import fnmatch
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from . import clips
from .live import CUES, PATIENCE

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")
jsonschema = pytest.importorskip("jsonschema")

TOKEN = "a-token-for-the-tests"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class Client:
    description = None

    def __init__(self, url, token):
        self.url, self.link, self._headers = url, f"{url}/#token={token}", {"Authorization": f"Bearer {token}"}
        Client.description = self.description or self.send("GET", "/openapi.json").json

    def send(self, method, target, body=None, headers=None):
        """A header whose value is `None` is left out."""
        headers = {name: value for name, value in (self._headers | (headers or {})).items() if value is not None}
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def __call__(self, method, path, body=None, *, headers=None, expect=None, **query):
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **(headers or {})}
        answer = self.send(method, f"/api{path}?{urlencode(query, doseq=True)}", body, headers)
        assert answer.status == expect if expect else answer.status < 300, answer.content
        self.check(method, f"/api{path}", answer)
        return answer

    def check(self, method, path, answer):
        (operation,) = (
            operations[method.lower()]
            for template, operations in self.description["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
        )
        described = operation["responses"][str(answer.status)].get("content", {})
        kind = answer.headers.get_content_type()
        assert any(fnmatch(kind, pattern) for pattern in described) or not (answer.content or described)
        if kind == "application/json" and answer.content:
            jsonschema.validate(answer.json, described[kind]["schema"] | {"components": self.description["components"]})

    def submit(self, path, **query):
        """Gives the job's path."""
        return f"/jobs/{self('POST', '/jobs', path.read_bytes(), **{'name': path.name, **query}).json['id']}"

    def finished(self, job):
        found = self("GET", job, wait=PATIENCE - 5).json
        assert found["state"] == "done", found
        return found


@contextmanager
def server(engine, folder, token=None, queue=4, most_bytes=1_000_000, port=0):
    from unburn.server.listening import serving

    with serving(
        lambda: engine, folder, "127.0.0.1", port, token=token, most_waiting=queue, most_upload_bytes=most_bytes
    ) as access:
        yield Client(access.url, access.token)


def hold_jobs(monkeypatch, beyond=0):
    """Jobs stay at their first frame `beyond` that fraction, and can be cancelled there, until the event is set."""
    from unburn.server import tasks

    go_on, run = threading.Event(), tasks.run

    def held_run(*arguments, progress, **options):
        def held(now):
            progress(now)
            while now.fraction > beyond and not go_on.wait(0.02):
                progress(now)

        return run(*arguments, progress=held, **options)

    monkeypatch.setattr(tasks, "run", held_run)
    return go_on


@contextmanager
def full_disk(room):
    """No file of this process can grow beyond `room` bytes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def put_plan(api, job, video, overlays):
    """Each overlay has its start, its end, its text and any other fields."""
    from unburn.media.source import fingerprint

    size = {side: api("GET", job).json["media"][side] for side in ("width", "height")}
    box = {"x": size["width"] // 4, "y": size["height"] - 32, "width": size["width"] // 2, "height": 16}
    plan = {"version": 1, "video": {"name": video.name, "fingerprint": fingerprint(video), **size}, "shots": []}
    plan["overlays"] = [
        {"verdict": "erase", "kind": "subtitle", "start": start, "end": end, "picture": size, **fields}
        | {"lines": [{"text": text, "box": box, "confidence": fields.get("confidence", 1)}]}
        for start, end, text, fields in overlays
    ]
    api("PUT", f"{job}/plan", plan)


def forbid_analysis(monkeypatch):
    from unburn.pipeline.analyse.analyser import Analyser

    monkeypatch.setattr(Analyser, "take", lambda *_: 1 / 0)


def film(path):
    """Three seconds, with `CUES`."""
    return clips.make_subtitled(path, CUES, range(0, 3000, 100))


def picture(path, video):
    """A frame of a `film`, with its first cue."""
    clips.ffmpeg("-ss", "0.8", "-i", video, "-frames:v", "1", path)
    return path
