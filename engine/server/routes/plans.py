"""A job's plan."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from unburn.media.spans import Span
from unburn.pipeline.plan.file import read_plan

from ..jobs import plan_of
from ..plans import edited_plan, overlays_in, write_plan
from ..schema import ListedOverlay, Ruling
from ..tasks import explained
from ..uploads import RAW_BODY, received
from .service import Server, TheJob, job_router, problems, saved_as

_PLAN = {"description": "The plan.", "content": {"application/json": {"schema": {"type": "object"}}}}

one_job = job_router()


@one_job.get("/plan", response_class=Response, responses={200: _PLAN})
def get_plan(server: Server, job: TheJob) -> Response:
    """The plan with its edits, as `unburn scan` writes it and `unburn run --plan` takes it."""
    plan_of(job)
    content = edited_plan(server.jobs.store.folder(job))
    return Response(content, headers=saved_as(job, ".plan.json"), media_type="application/json")


@one_job.put("/plan", status_code=204, openapi_extra=RAW_BODY, responses=problems(409, 415))
async def put_plan(server: Server, job: TheJob, request: Request) -> None:
    """Replace the plan with one for the same file, from here or from `unburn scan`."""
    video = server.jobs.store.file(job, "input")

    def take(path: Path) -> None:
        saved = read_plan(path)
        with explained(job.name, video):
            saved.check(video, Span())
        server.jobs.put_plan(job.id, *write_plan(path.parent, saved.plan, saved.subject))

    async with received(request, server.jobs.store, "the plan") as path, server.inspecting:
        await run_in_threadpool(take, path)


@one_job.get("/overlays")
def get_overlays(server: Server, job: TheJob) -> list[ListedOverlay]:
    """The plan's overlays, in order of their start."""
    plan_of(job)
    return overlays_in(server.jobs.store.folder(job))


@one_job.patch("/overlays", responses=problems(409))
def change_overlays(
    server: Server,
    job: TheJob,
    rulings: list[Ruling],
    made: Annotated[datetime | None, Query(description="Change nothing unless this is the plan's `made`.")] = None,
) -> list[ListedOverlay]:
    """Set the verdict or the kind of some overlays, and leave the rest. Gives all overlays."""
    return server.jobs.change_overlays(job.id, rulings, made)
