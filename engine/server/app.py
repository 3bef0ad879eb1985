"""The API, the page and the guard, as one ASGI application."""

from __future__ import annotations

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from unburn.errors import UnburnError

from .guard import Credentials, Guard
from .jobs import Jobs
from .routes import api
from .routes.service import Service

_PAGE = Path(__file__).with_name("page")


def create_app(jobs: Jobs, token: str, most_upload_bytes: int) -> ASGIApp:
    app = FastAPI(
        title="unburn",
        summary="Turn a video with burned-in subtitles into a clean video and a subtitle file.",
        version=version("unburn"),
        docs_url=None,  # Both viewers load their scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the description only.
    )
    credentials = Credentials(token)
    app.state.service = Service(jobs, credentials, most_upload_bytes)
    app.include_router(api)
    app.add_api_route("/", lambda: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which no module may be.
    mimetypes.add_type("image/jpeg", ".jfif")
    app.mount("/page", StaticFiles(directory=_PAGE))
    for kind in (UnburnError, RequestValidationError, ValidationError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _problem)
    return Guard(app, credentials, most_upload_bytes)


async def _problem(_: Request, error: Exception) -> JSONResponse:
    status, detail = 422, str(error)
    if isinstance(error, RequestValidationError | ValidationError):
        detail = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
    elif isinstance(error, OSError):
        status, detail = 507, f"the server cannot use its disk: {error.strerror}"
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
