"""A request's body as a file, and a first look at what it holds."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePath

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from unburn.jobs.inputs import VIDEO_EXTENSIONS
from unburn.jobs.thumbnails import shown_size
from unburn.media.source import Source
from unburn.media.stills import IMAGE_FORMATS, Still, is_image

from .schema import Media
from .store import Store
from .tasks import explained

RAW_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file itself, not a form.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def shown_name(name: str) -> str:
    """Without a folder, or characters that would move text about."""
    last = name.replace("\\", "/").rpartition("/")[2]
    return "".join(letter if letter.isprintable() else " " for letter in last).strip() or "upload"


@asynccontextmanager
async def received(request: Request, store: Store, name: str) -> AsyncIterator[Path]:
    """The body, in a scratch folder of its own. Of `name`, only an extension that we know reaches the disk."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, not a form: curl -X POST -T FILE")
    extension = PurePath(name).suffix.lower()
    with store.scratch() as folder:
        path = folder / ("input" + (extension if extension in {*VIDEO_EXTENSIONS, *IMAGE_FORMATS} else ""))
        with path.open("wb") as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
        with explained(name, path):
            yield path


def inspect(path: Path) -> Media:
    if is_image(path):
        height, width = Still(path).rgb.shape[:2]
        return Media(kind="image", width=width, height=height, duration=None)
    with Source(path) as source:
        width, height = shown_size(source.video)
        codecs = (audio.codec_context.codec for audio in source.container.streams.audio if audio.codec_context)
        sound = next((codec.canonical_name for codec in codecs), None)
        return Media(kind="video", width=width, height=height, duration=source.duration, sound=sound)
