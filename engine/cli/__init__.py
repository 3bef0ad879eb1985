"""The command line."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from unburn.errors import UnburnError, UsageError

_CLEAN_UP_SECONDS = 3


class _Signalled(BaseException):
    """Not a KeyboardInterrupt, which typer would turn into a silent exit."""

    def __init__(self, number: int) -> None:
        self.number = number


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status."""
    try:
        with _stopping_on_signals():
            from .app import app, refuse_stray_urls, with_strengths

            refuse_stray_urls(given := sys.argv[1:] if arguments is None else arguments)
            app(with_strengths(given), prog_name="unburn")
    except SystemExit as request:
        return int(request.code or 0)
    except UnburnError as error:
        complain(error)
        return exit_status(error)
    except _Signalled as stop:
        complain(f"{'interrupted' if stop.number == signal.SIGINT else 'terminated'}; unfinished outputs were removed")
        return 128 + stop.number
    return 0


def complain(problem: object) -> None:
    print(f"unburn: {problem}", file=sys.stderr)


def exit_status(error: Exception) -> int:
    return 2 if isinstance(error, UsageError) else 1


def _stopping_on_signals() -> AbstractContextManager[None]:
    deaf_until = 0.0

    def stop(number: int, _: object) -> None:
        nonlocal deaf_until
        if time.monotonic() > deaf_until:  # An impatient second signal would cut the cleaning-up short.
            deaf_until = time.monotonic() + _CLEAN_UP_SECONDS
            raise _Signalled(number)

    return on_signals(stop)


@contextmanager
def on_signals(stop: Callable[[int, object], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
