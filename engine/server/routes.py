"""The REST API. The functions' names and docstrings are its OpenAPI description."""

import asyncio
import mimetypes
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import PurePath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from unburn.cues.formats import FORMATS
from unburn.cues.reading import read_cues
from unburn.errors import UsageError
from unburn.media.stills import Still
from unburn.text.files import read_text
from unburn.text.formats import as_dict

from .cues import Cues
from .guard import Credentials
from .jobs import Jobs, busy
from .previews import preview_frames
from .schema import (
    MOST_CUES,
    About,
    CueChanges,
    File,
    ImageText,
    Job,
    Options,
    PreviewFrame,
    Problem,
    Role,
    Selection,
    Submission,
    SubtitleFormat,
    TimedText,
)
from .tasks import check_options, explained
from .uploads import RAW_BODY, inspect, received, shown_name

_MOST_CALLS = 8
_PROBLEMS = {
    401: "The token is missing or wrong.",
    403: "The request comes from another site.",
    404: "There is no such job or file.",
    409: "The job is not in a state for this.",
    413: "The body is over the limit.",
    415: "The body is a form.",
    422: "An option or the file cannot be used.",
    429: "The server is busy; see Retry-After.",
    507: "The server cannot write to its disk.",
}


@dataclass
class Service:
    jobs: Jobs
    credentials: Credentials
    most_upload_bytes: int
    inspecting: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    """A small upload can hold a picture that takes hundreds of megabytes."""
    _calls: int = 0
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """For work that is answered at once: it runs beside the queue, one call at a time, and few may wait."""
        if self._calls >= _MOST_CALLS:
            raise busy(f"{_MOST_CALLS} previews or readings are under way")
        self._calls += 1
        try:
            async with self._turn:
                yield
        finally:
            self._calls -= 1


async def _service(request: Request) -> Service:
    return request.app.state.service


Server = Annotated[Service, Depends(_service)]


async def _job(server: Server, job_id: str) -> Job:
    return server.jobs.get(job_id)


TheJob = Annotated[Job, Depends(_job)]


def _problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem, "description": _PROBLEMS[code]} for code in codes}


def _download(*media_types: str) -> dict[str, Any]:
    return {"description": "The file.", "content": {name: {"schema": {"type": "string"}} for name in media_types}}


api = APIRouter(prefix="/api", responses=_problems(401, 403, 413, 422, 507))
one_job = APIRouter(prefix="/jobs/{job_id}", responses=_problems(404))


@api.get("/about")
async def about(server: Server) -> About:
    """The version, the device and the limits."""
    return About(
        version=version("unburn"),
        device=server.jobs.engine.backend.reason,
        max_upload_bytes=server.most_upload_bytes,
        queue=server.jobs.most_waiting,
    )


@api.post("/session", status_code=204)
async def sign_in(server: Server, request: Request, response: Response) -> None:
    """Trade the token for a cookie, which lasts until the server stops."""
    name, secure = Credentials.cookie_name(request), request.url.scheme == "https"
    # With no path, the cookie is only for the one under which the API was called.
    response.set_cookie(name, server.credentials.session, path=None, httponly=True, samesite="strict", secure=secure)


@api.post("/jobs", status_code=201, openapi_extra=RAW_BODY, responses=_problems(415, 429))
async def submit(server: Server, request: Request, submission: Annotated[Submission, Query()]) -> Job:
    """Upload a video or an image, and queue its cleaning."""
    name, options = shown_name(submission.name), Options(**submission.model_dump(exclude={"name", "start"}))
    check_options(options)
    if submission.start:
        server.jobs.check_room()
    async with received(request, server.jobs.store, name) as path:
        async with server.inspecting:
            media = await run_in_threadpool(inspect, path)
        job = Job(
            id=path.parent.name,
            name=name,
            created=datetime.now(timezone.utc),
            media=media,
            files={"input": File.at(path)},
            options=options,
            state="queued" if submission.start else "uploaded",
        )
        await run_in_threadpool(server.jobs.add, job, path.parent)
    return job


@api.get("/jobs")
async def list_jobs(server: Server) -> list[Job]:
    """All jobs, the newest first."""
    return server.jobs.all()[::-1]


@one_job.get("")
async def get_job(
    server: Server,
    job: TheJob,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for its task to end.")] = 0,
) -> Job:
    """A job's state and progress."""
    deadline = time.monotonic() + wait
    while job.is_active and time.monotonic() < deadline and not server.jobs.closing:
        await asyncio.sleep(0.05)
        job = server.jobs.get(job.id)
    return job


@one_job.delete("", status_code=204)
def delete_job(server: Server, job: TheJob) -> None:
    """Stop a job, and remove it with all its files."""
    server.jobs.delete(job.id)


@one_job.get("/preview", responses=_problems(429))
async def preview(server: Server, job: TheJob, selection: Annotated[Selection, Query()]) -> list[PreviewFrame]:
    """What would be erased, in up to five frames."""
    path = server.jobs.store.file(job, "input")
    async with server.turn():
        with explained(job.name, path):
            return await run_in_threadpool(preview_frames, path, job.media, selection, server.jobs.engine)


@one_job.post("/clean", status_code=202, responses=_problems(409, 429))
def clean(server: Server, job: TheJob, options: Options | None = None) -> Job:
    """Queue the cleaning of an uploaded file, or clean it again. Success replaces earlier results, edited cues too."""
    check_options(options or job.options)
    return server.jobs.start(job.id, "clean", options)


@one_job.post("/replace", status_code=202, responses=_problems(409, 429))
def replace(server: Server, job: TheJob) -> Job:
    """Queue the making of the file `replaced`: the input, with the job's cues in place of its own subtitles."""
    if not any(cue.text.strip() for cue in (server.jobs.store.cues(job) or Cues()).texts()):
        raise HTTPException(409, "the job has no cue with text to burn in")
    return server.jobs.start(job.id, "replace")


@one_job.post("/playable", status_code=202, responses=_problems(409, 429))
def make_playable(server: Server, job: TheJob) -> Job:
    """Queue the making of small copies of the job's videos, which any browser plays."""
    if job.media.kind == "image":
        raise UsageError(f"{job.name}: is an image, which browsers show as it is")
    return server.jobs.start(job.id, "playable")


@one_job.post("/cancel")
def cancel(server: Server, job: TheJob) -> Job:
    """Stop the job's task, if it has one. Earlier results stay."""
    return server.jobs.cancel(job.id)


@one_job.get(
    "/files/{role}",
    response_class=FileResponse,
    responses={code: _download("video/*", "image/*", "application/octet-stream") for code in (200, 206)},
)
def get_file(server: Server, job: TheJob, role: Role) -> FileResponse:
    """One of the job's `files`, whole or by byte range."""
    if role not in job.files or not (path := server.jobs.store.file(job, role)).is_file():
        raise HTTPException(404, f"the job has no {role} file")
    guess = mimetypes.guess_type(path.name)[0] or ""
    response = FileResponse(
        path,
        media_type=guess if guess.startswith(("video/", "image/")) else "application/octet-stream",
        filename=job.name if role == "input" else f"{PurePath(job.name).stem}.{role}{path.suffix}",
    )
    response.chunk_size = 1 << 20
    return response


def _cues(server: Service, job: Job) -> Cues:
    if (cues := server.jobs.store.cues(job)) is None:
        raise HTTPException(404, "the job has no cues yet")
    return cues


@one_job.get("/cues")
def get_cues(server: Server, job: TheJob) -> list[TimedText]:
    """The cues as they were read, or last put."""
    return _cues(server, job).texts()


@one_job.put("/cues", responses=_problems(409))
def put_cues(
    server: Server, job: TheJob, cues: Annotated[list[TimedText], Body(max_length=MOST_CUES)]
) -> list[TimedText]:
    """Replace all cues."""
    return server.jobs.edit_cues(job.id, cues)


@one_job.patch("/cues", responses=_problems(409))
def change_cues(server: Server, job: TheJob, changes: CueChanges) -> list[TimedText]:
    """Remove and add some cues, and leave the rest as others may have changed them. Gives all cues."""
    return server.jobs.change_cues(job.id, changes)


@one_job.get("/subtitles", response_class=Response, responses={200: _download("text/plain")})
def get_subtitles(server: Server, job: TheJob, format: SubtitleFormat = "srt") -> Response:
    """The cues as a subtitle file."""
    name = quote(f"{PurePath(job.name).stem}.clean.{format}", safe="")
    return Response(
        FORMATS[f".{format}"](_cues(server, job).placed(job.media)),
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{name}"},
        media_type="text/plain",
    )


@one_job.put("/subtitles", openapi_extra=RAW_BODY, responses=_problems(409, 415))
async def put_subtitles(
    server: Server,
    job: TheJob,
    request: Request,
    encoding: Annotated[str | None, Query(max_length=40, description="Default: told from the content.")] = None,
) -> list[TimedText]:
    """Replace all cues with those of an SRT, WebVTT, ASS or JSON file."""
    async with received(request, server.jobs.store, "the subtitle file") as path:
        # The answer shows how the text was read, so a guess needs no warning in the log.
        read = await run_in_threadpool(read_cues, path, encoding, lambda _: None)
    cues = [cue for cue in read if cue.end > cue.start]
    if not 0 < len(cues) <= MOST_CUES:  # A failed export must not wipe out someone's edits.
        raise UsageError(f"the subtitle file has {len(cues)} cues that show; it must have from 1 to {MOST_CUES}")
    texts = [TimedText(start=cue.start, end=cue.end, text=cue.text) for cue in cues]
    return await run_in_threadpool(server.jobs.edit_cues, job.id, texts)


@api.post("/text", openapi_extra=RAW_BODY, responses=_problems(415, 429))
async def text(server: Server, request: Request) -> ImageText:
    """Find and read all text in a PNG, JPEG or WebP image."""
    async with received(request, server.jobs.store, "the image") as path, server.turn():
        found = await run_in_threadpool(lambda: read_text(Still(path).rgb, engine=server.jobs.engine))
    return ImageText.model_validate(as_dict(found))


api.include_router(one_job)
