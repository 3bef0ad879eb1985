"""Jobs on disk: a folder each, with `job.json`, the cues, the plan and the media. No path comes from a client."""

from __future__ import annotations

import json
import logging
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from unburn.errors import UsageError
from unburn.kernels.cache import write_whole

from .cues import Cues
from .privacy import make_private
from .schema import Job, Role

VERSION: Literal[1] = 1
_log = logging.getLogger(__name__)


class _Record(BaseModel):
    version: Literal[1]
    job: Job


class Store:
    def __init__(self, folder: Path, token: str) -> None:
        self._jobs, self._scratch = folder.absolute() / "jobs", folder.absolute() / ".scratch"
        self.authorization = folder / "authorization"
        self._lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
        try:
            make_private(self._jobs)
            self._lock.acquire()
            shutil.rmtree(self._scratch, ignore_errors=True)
            make_private(self._scratch)
            self._write_authorization(token)
        except Timeout as error:
            raise UsageError(f"{folder}: another server keeps its jobs here; name another with --data") from error
        except OSError as error:
            raise UsageError(f"{folder}: cannot hold the jobs: {error.strerror}; name another with --data") from error

    def _write_authorization(self, token: str) -> None:
        """For `curl -H @FILE`: other users can read a command line."""
        path = self._scratch / self.authorization.name
        path.touch(0o600, exist_ok=False)
        path.write_text(f"Authorization: Bearer {token}\n")
        path.replace(self.authorization)

    def close(self) -> None:
        with suppress(OSError):
            self.authorization.unlink()
        self._lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, from which a rename reaches any job's. Its name is fit for a job's id."""
        folder = self._scratch / secrets.token_hex(12)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def load(self) -> Iterator[Job]:
        """A job that cannot be read is reported, and left as it is."""
        for path in self._jobs.glob("*/job.json"):
            try:
                record = json.loads(path.read_bytes())
                if record["version"] == VERSION:
                    yield _Record.model_validate(record).job.model_copy(update={"id": path.parent.name})
                else:
                    _log.warning("%s: skipped: its format is version %s, not %s", path, record["version"], VERSION)
            except (OSError, ValueError, KeyError, TypeError):
                _log.warning("%s: skipped: it is damaged or cannot be read", path)

    def add(self, job: Job, scratch: Path) -> None:
        """`scratch` holds the job's input."""
        _write(job, scratch)
        scratch.rename(self._jobs / job.id)

    def save(self, job: Job) -> None:
        _write(job, self.folder(job))

    def folder(self, job: Job) -> Path:
        return self._jobs / job.id

    def work(self, job: Job) -> Path:
        """Where its task writes. This outlasts the server, so that the next goes on from what is there."""
        return self.folder(job) / "work"

    def keep(self, job: Job, paths: Iterable[Path]) -> None:
        """Moves files and folders into the job's, in place of any of their names."""
        for path in paths:
            if path.is_dir():
                shutil.rmtree(self.folder(job) / path.name, ignore_errors=True)
            path.replace(self.folder(job) / path.name)

    def delete(self, job: Job) -> None:
        with self.scratch() as folder:
            if self.folder(job).exists():
                self.folder(job).rename(folder / job.id)

    def file(self, job: Job, role: Role) -> Path:
        return self.folder(job) / (role + job.files[role].extension)

    def cues(self, job: Job) -> Cues | None:
        try:
            return Cues.model_validate_json((self.folder(job) / "cues.json").read_bytes())
        except FileNotFoundError:
            return None

    def save_cues(self, job: Job, cues: Cues) -> None:
        write_whole(self.folder(job) / "cues.json", cues.model_dump_json().encode())


def _write(job: Job, folder: Path) -> None:
    write_whole(folder / "job.json", _Record(version=VERSION, job=job).model_dump_json(indent=2).encode())
