"""What live streams have to say, on its way to the user."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unburn.errors import UnburnError
from unburn.live.stats import log


class _Messages(logging.Handler):
    def __init__(self, tell: Callable[[int, str], None]) -> None:
        super().__init__()
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(record.levelno, record.getMessage())


@contextmanager
def passing_messages(tell: Callable[[int, str], None]) -> Iterator[None]:
    """`tell` gets the level and the text of each."""
    handler, level, propagate = _Messages(tell), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_without_values
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


def about(name: str | None, news: object) -> str:
    unforeseen = isinstance(news, Exception) and not isinstance(news, UnburnError)
    return (f"{name}: " if name else "") + (f"failed with {type(news).__name__}: {news}" if unforeseen else str(news))


def _show_without_values(message: Warning | str, *_: object, **__: object) -> None:
    """PyAV lists the options that FFmpeg had no use for, and one of them may hold a password."""
    text, _brace, options = str(message).partition("{")
    log.warning("%s%s", text, ", ".join(re.findall(r"(?:^|, )'(\w+)': ", options)))
