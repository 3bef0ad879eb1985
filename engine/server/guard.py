"""Who may talk to the server, how much they may send, and what a browser may do with the answers."""

from __future__ import annotations

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_OTHER_BYTES = 8_000_000
_UPLOADS = re.compile(r"/api/(jobs|jobs/[^/]+/plan|text)")
# Browsers send a cookie to every port of its host, and another user may listen on one. So the page calls the API
# under a random path, to which alone its cookie goes.
_PAGES_PREFIX = re.compile(r"^/via/[0-9a-f]{32}(?=/api/)")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Credentials:
    """Scripts send the token. The page trades it for a cookie, as a <video> sends no header of ours."""

    def __init__(self, token: str) -> None:
        self.token = token
        self.session = secrets.token_urlsafe(32)

    @staticmethod
    def cookie_name(request: Request) -> str:
        return f"unburn-{request.scope['server'][1]}"

    def admit(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return secrets.compare_digest(given.strip().encode(), self.token.encode())
        return secrets.compare_digest(
            request.cookies.get(self.cookie_name(request), "").encode(), self.session.encode()
        )


class Guard:
    """ASGI middleware. It refuses a request before any of its body is read."""

    def __init__(self, app: ASGIApp, credentials: Credentials, most_upload_bytes: int) -> None:
        self._app, self._credentials, self._most_upload_bytes = app, credentials, most_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope = {**scope, "path": _PAGES_PREFIX.sub("", scope["path"])}
        is_upload = _UPLOADS.fullmatch(scope["path"])
        limit, received = self._most_upload_bytes if is_upload else MOST_OTHER_BYTES, 0
        too_large = HTTPException(413, f"the limit for {'an upload' if is_upload else 'this'} is {limit / 1e6:g} MB")

        async def receive_counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, app = Request(scope), self._app
        declared = int(request.headers.get("content-length", 0))
        if refusal := self._refusal(request) or (too_large if declared > limit else None):
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive_counted, send_with_headers)

    def _refusal(self, request: Request) -> HTTPException | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none") or (
            "origin" in headers and headers["origin"].partition("://")[2] != host
        )
        followed_link = (request.method, path, headers.get("sec-fetch-dest")) == ("GET", "/", "document")
        if foreign and not followed_link:
            return HTTPException(403, "requests from other sites are refused")
        is_public = path in ("/", "/openapi.json") or path.startswith("/page/")
        if not is_public and not self._credentials.admit(request):
            detail = (
                "the token is missing or wrong; send the header in the server's --data folder: curl -H @authorization"
            )
            return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return None
