"""What all routes share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request

from ..guard import Credentials
from ..jobs import Jobs, busy
from ..schema import Job, Problem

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


def problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem, "description": _PROBLEMS[code]} for code in codes}


def download(*media_types: str) -> dict[str, Any]:
    return {"description": "The file.", "content": {name: {"schema": {"type": "string"}} for name in media_types}}


def job_router() -> APIRouter:
    return APIRouter(prefix="/jobs/{job_id}", responses=problems(404))


def saved_as(job: Job, ending: str) -> dict[str, str]:
    """The header for a download that is named after the job."""
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(PurePath(job.name).stem + ending, safe='')}"}
