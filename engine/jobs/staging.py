"""Outputs that appear under their names only when all of them are whole."""

from __future__ import annotations

import os
import shutil
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from unburn.errors import UsageError
from unburn.media.source import digest


def refuse_existing(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise UsageError(f"{path}: already exists; pass --overwrite to replace it, or name another output")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: is not a regular file; name another output")


def hidden_beside(output: Path, pattern: str) -> Path:
    """The same for each run that writes `output`, and short however long that name is."""
    return output.with_name(pattern.format(digest(os.fsencode(output.name))[:12]))


class Staging:
    """Files in a hidden folder beside their destinations, which is removed on leaving.

    The folder is named after its first destination and locked, so that a second run cannot write the same output,
    and the next one clears away what a killed run has left."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._folders: dict[str, Path] = {}
        self._numbers, self._exit = count(), ExitStack()

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def draft(self, destination: Path) -> Path:
        """A new, empty file from which `destination` can be reached by a rename."""
        try:
            with suppress(FileNotFoundError):
                destination.lstat()  # Fails now, not at the end, on a name that is too long.
            if (parent := os.path.realpath(destination.parent)) not in self._folders:
                self._folders[parent] = self._claim(hidden_beside(destination, ".unburn-{}.part"))
            draft = self._folders[parent] / f"{next(self._numbers)}.part"
            draft.touch(exist_ok=False)
        except Timeout as error:
            raise UsageError(f"{destination}: another run is writing it; wait, or name another output") from error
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

    def _claim(self, folder: Path) -> Path:
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / "lock", timeout=0)
        lock.acquire()
        self._exit.callback(shutil.rmtree, folder, ignore_errors=True)
        self._exit.callback(lock.release)  # First, as NFS and Windows keep a file that is open.
        for left in folder.glob("*.part"):
            left.unlink()
        return folder
