"""A job's cues."""

from typing import Annotated

from fastapi import Body, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from unburn.cues.formats import FORMATS
from unburn.cues.reading import read_styled
from unburn.errors import UsageError

from ..cues import Cues, is_styled
from ..doubts import picture_in
from ..schema import MOST_CUES, CueChanges, Doubt, Job, SubtitleFormat, TimedText
from ..uploads import RAW_BODY, received
from .service import Server, Service, TheJob, download, job_router, problems, saved_as

one_job = job_router()


def _cues(server: Service, job: Job) -> Cues:
    if (cues := server.jobs.store.cues(job)) is None:
        raise HTTPException(404, "the job has no cues yet")
    return cues


@one_job.get("/cues")
def get_cues(server: Server, job: TheJob) -> list[TimedText]:
    """The cues as they were read, or last put."""
    return _cues(server, job).texts()


@one_job.put("/cues", responses=problems(409))
def put_cues(
    server: Server, job: TheJob, cues: Annotated[list[TimedText], Body(max_length=MOST_CUES)]
) -> list[TimedText]:
    """Replace all cues."""
    return server.jobs.edit_cues(job.id, cues)


@one_job.patch("/cues", responses=problems(409))
def change_cues(server: Server, job: TheJob, changes: CueChanges) -> list[TimedText]:
    """Remove and add some cues, and leave the rest as others may have changed them. Gives all cues."""
    return server.jobs.change_cues(job.id, changes)


@one_job.get("/doubts")
def get_doubts(server: Server, job: TheJob) -> list[Doubt]:
    """The cues that were not read, or not surely, as they were found; the least sure first."""
    return _cues(server, job).doubts


@one_job.get("/unread/{number}", response_class=FileResponse, responses={200: download("image/png")})
def get_unread(server: Server, job: TheJob, number: Annotated[int, Path(ge=1, le=10**9)]) -> FileResponse:
    """A picture of text that could not be read."""
    if not (path := picture_in(server.jobs.store.folder(job), number)).is_file():
        raise HTTPException(404, "the job has no such picture")
    return FileResponse(path)


@one_job.get("/subtitles", response_class=Response, responses={200: download("text/plain")})
def get_subtitles(server: Server, job: TheJob, format: SubtitleFormat = "srt") -> Response:
    """The cues as a subtitle file."""
    content = FORMATS[f".{format}"](_cues(server, job).placed(job.media))
    return Response(content, headers=saved_as(job, f".clean.{format}"), media_type="text/plain")


@one_job.put("/subtitles", openapi_extra=RAW_BODY, responses=problems(409, 415))
async def put_subtitles(
    server: Server,
    job: TheJob,
    request: Request,
    encoding: Annotated[str | None, Query(max_length=40, description="Default: told from the content.")] = None,
) -> list[TimedText]:
    """Replace all cues with those of an SRT, WebVTT, ASS or JSON file."""
    async with received(request, server.jobs.store, "the subtitle file") as path:
        # The answer shows how the text was read, so a guess needs no warning in the log.
        read = await run_in_threadpool(read_styled, path, encoding, lambda _: None)
    cues = [cue for cue in read if cue.end > cue.start]
    if not 0 < len(cues) <= MOST_CUES:  # A failed export must not wipe out someone's edits.
        raise UsageError(f"the subtitle file has {len(cues)} cues that show; it must have from 1 to {MOST_CUES}")
    texts = [TimedText(start=cue.start, end=cue.end, text=cue.text) for cue in cues]
    return await run_in_threadpool(server.jobs.edit_cues, job.id, texts, list(filter(is_styled, cues)))
