"""The server as a whole: its socket, its folder and its threads."""

from __future__ import annotations

import ipaddress
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn

from unburn.api.engine import Engine
from unburn.errors import UsageError

from .app import create_app
from .jobs import Jobs
from .store import Store

_TOKEN = re.compile(r"[!-~]{16,}")


class Access(NamedTuple):
    url: str
    token: str
    authorization: Path
    """A file that holds the token as a header."""


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in list(self.server_state.connections):  # A paused video holds its download open for ever.
            connection.transport.abort()
        await super().shutdown(sockets)


@contextmanager
def serving(
    load_engine: Callable[[], Engine],
    folder: Path,
    host: str,
    port: int,
    *,
    token: str | None,
    most_waiting: int,
    most_upload_bytes: int,
    font: Path | None = None,
) -> Iterator[Access]:
    """Serves on other threads until the block is left. Port 0 takes a free one."""
    host = host.strip("[]")
    if token is None and not _is_loopback(host):
        raise UsageError(f"--host {host}: other machines could reach this, so it needs a token; set UNBURN_TOKEN")
    if token is None:  # New each time: while the server is down, anyone can take its port and be sent the old one.
        token = secrets.token_hex(24)
    if not _TOKEN.fullmatch(token):
        raise UsageError("the token must be at least 16 ASCII characters, with no spaces")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        store = stack.enter_context(closing(Store(folder, token)))
        jobs = Jobs(store, load_engine(), most_waiting, font)
        app = create_app(jobs, token, most_upload_bytes)
        server = _Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],), name="unburn-http", daemon=True)
        thread.start()
        try:
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            yield Access(url, token, store.authorization)
        finally:
            server.should_exit = True
            jobs.close()
            thread.join()


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen: {error.strerror}; choose another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer waits 40 ms for an ACK.
    return listener
