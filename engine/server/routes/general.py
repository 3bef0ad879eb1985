"""Calls that are about no job."""

from importlib.metadata import version

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from unburn.media.stills import Still
from unburn.text.files import read_text
from unburn.text.formats import as_dict

from ..guard import Credentials
from ..schema import About, ImageText
from ..uploads import RAW_BODY, received
from .service import Server, problems

api = APIRouter()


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


@api.post("/text", openapi_extra=RAW_BODY, responses=problems(415, 429))
async def text(server: Server, request: Request) -> ImageText:
    """Find and read all text in a PNG, JPEG or WebP image."""
    async with received(request, server.jobs.store, "the image") as path, server.turn():
        found = await run_in_threadpool(lambda: read_text(Still(path).rgb, engine=server.jobs.engine))
    return ImageText.model_validate(as_dict(found))
