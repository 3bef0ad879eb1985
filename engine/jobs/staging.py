"""Outputs that appear under their names only when all of them are whole."""

from __future__ import annotations

import os
import secrets
from contextlib import suppress
from pathlib import Path

from unburn.errors import UsageError


def refuse_existing(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise UsageError(f"{path}: already exists; pass --overwrite to replace it, or name another output")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: is not a regular file; name another output")


class Staging:
    """Hidden files beside their destinations. Whatever has not been published is removed on leaving."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._drafts: list[Path] = []

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *_: object) -> None:
        for draft in self._drafts:
            with suppress(OSError):
                draft.unlink()

    def draft(self, destination: Path) -> Path:
        """A new, empty file from which `destination` can be reached by a rename."""
        draft = destination.parent / f".unburn-{secrets.token_hex(6)}.part"
        self._drafts.append(draft)
        try:
            with suppress(FileNotFoundError):
                destination.lstat()  # Fails now, not at the end, on a name that is too long.
            draft.touch(exist_ok=False)
        except OSError as error:
            raise UsageError(f"{destination}: cannot be written: {error.strerror}; name another output") from error
        return draft

    def publish(self, drafts: dict[Path, Path]) -> None:
        """Give each destination its draft, in order."""
        for destination, draft in drafts.items():
            refuse_existing(destination, self._overwrite)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        for destination, draft in drafts.items():
            destination.parent.mkdir(exist_ok=True)
            draft.replace(destination)
