"""Jobs, their tasks and their files."""

import asyncio
import mimetypes
from datetime import datetime, timezone
from pathlib import PurePath
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from unburn.errors import UsageError
from unburn.pipeline.letter.restyle import Restyle

from ..cues import Cues
from ..jobs import plan_of
from ..previews import frame_at, preview_frames
from ..schema import File, Job, Lettering, Options, PreviewFrame, Role, Seconds, Selection, Submission
from ..tasks import check_options, explained
from ..uploads import RAW_BODY, inspect, received, shown_name
from .service import Server, TheJob, download, job_router, problems

api = APIRouter()
one_job = job_router()


@api.post("/jobs", status_code=201, openapi_extra=RAW_BODY, responses=problems(415, 429))
async def submit(server: Server, request: Request, submission: Annotated[Submission, Query()]) -> Job:
    """Upload a video or an image, and queue its cleaning."""
    name, options = shown_name(submission.name), Options(**submission.model_dump(exclude={"name", "start"}))
    check_options(options)
    if options.plan:
        raise UsageError("a new job has no plan to obey; upload with start=false, put the plan, and then clean")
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
    deadline = monotonic() + wait
    while job.is_active and monotonic() < deadline and not server.jobs.closing:
        await asyncio.sleep(0.05)
        job = server.jobs.get(job.id)
    return job


@one_job.delete("", status_code=204)
def delete_job(server: Server, job: TheJob) -> None:
    """Stop a job, and remove it with all its files."""
    server.jobs.delete(job.id)


@one_job.get("/preview", responses=problems(429))
async def preview(server: Server, job: TheJob, selection: Annotated[Selection, Query()]) -> list[PreviewFrame]:
    """What would be erased, in up to five frames."""
    path = server.jobs.store.file(job, "input")
    async with server.turn():
        with explained(job.name, path):
            return await run_in_threadpool(preview_frames, path, job.media, selection, server.jobs.engine)


@one_job.get("/frame", response_class=Response, responses={200: download("image/jpeg")})
async def frame(server: Server, job: TheJob, time: Annotated[Seconds, Query()] = 0) -> Response:
    """The input's frame at a time in seconds, with 1280 pixels a side at most."""
    path = server.jobs.store.file(job, "input")
    async with server.inspecting:
        with explained(job.name, path):
            picture = await run_in_threadpool(frame_at, path, job.media, time, server.jobs.engine)
    return Response(picture, media_type="image/jpeg")


@one_job.post("/clean", status_code=202, responses=problems(409, 429))
def clean(server: Server, job: TheJob, options: Options | None = None) -> Job:
    """Queue the cleaning of an uploaded file, or clean it again. Success replaces earlier results, and without `plan`
    also the plan and edited cues."""
    if (options or job.options).plan:
        plan_of(job, 409)
    check_options(options or job.options)
    return server.jobs.start(job.id, "clean", options=options)


@one_job.post("/scan", status_code=202, responses=problems(409, 429))
def scan(server: Server, job: TheJob, options: Options | None = None) -> Job:
    """Queue an analysis that only makes a plan, in place of any earlier one. Results and cues stay."""
    check_options(options := (options or job.options).model_copy(update={"plan": False}))
    return server.jobs.start(job.id, "scan", options=options)


@one_job.post("/replace", status_code=202, responses=problems(409, 429))
def replace(server: Server, job: TheJob, lettering: Lettering | None = None) -> Job:
    """Queue the making of the file `replaced`: the input, with the job's cues in place of its own subtitles."""
    if not any(cue.text.strip() for cue in (server.jobs.store.cues(job) or Cues()).texts()):
        raise HTTPException(409, "the job has no cue with text to burn in")
    Restyle.parse((lettering or job.lettering).style)
    return server.jobs.start(job.id, "replace", lettering=lettering)


@one_job.post("/playable", status_code=202, responses=problems(409, 429))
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
    responses={code: download("video/*", "image/*", "application/octet-stream") for code in (200, 206)},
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
