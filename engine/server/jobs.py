"""The jobs' states, and the bounded queue through which one thread works."""

from __future__ import annotations

import logging
import shutil
import threading
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from starlette.exceptions import HTTPException

from unburn.api.engine import Engine
from unburn.cues.styled import StyledCue
from unburn.errors import UnburnError, UsageError

from .cues import Cues
from .plans import overlays_in, ruled, save_overlays
from .schema import (
    MOST_CUES,
    CueChanges,
    File,
    Job,
    Lettering,
    ListedOverlay,
    Options,
    PlanState,
    Ruling,
    Task,
    TimedText,
)
from .store import Store
from .tasks import TASKS, Outcome, Work, explained

_MOST_CRASHES = 3
_log = logging.getLogger(__name__)


class _JobStopped(BaseException):
    pass


def busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason}; try again later", {"Retry-After": "10"})


def plan_of(job: Job, status: int = 404) -> PlanState:
    if job.plan is None:
        raise HTTPException(status, "the job has no plan yet; scan or clean it, or put one")
    return job.plan


class Jobs:
    """Safe for any thread. A `Job` is never changed in place, so one that was handed out stays consistent."""

    def __init__(self, store: Store, engine: Engine, most_waiting: int, font: Path | None) -> None:
        self.store, self.engine, self.most_waiting = store, engine, most_waiting
        self._font = font
        self.closing = False
        self._changed = threading.Condition()
        self._jobs = {job.id: job for job in sorted(store.load(), key=lambda job: job.created)}
        self._to_stop: str | None = None
        for job in self.all():
            if job.state == "running":
                self._set(job.id, **_after_a_crash(job))
        begun_first = sorted(self.all(), key=lambda job: not store.work(job).exists())
        self._waiting = deque(job.id for job in begun_first if job.state == "queued")
        self._worker = threading.Thread(target=self._work, name="unburn-jobs", daemon=True)
        self._worker.start()

    def close(self) -> None:
        """The running job goes back into the queue, and the next server goes on with it."""
        with self._changed:
            self.closing = True
            self._changed.notify_all()
        self._worker.join()

    def all(self) -> list[Job]:
        return list(self._jobs.values())

    def get(self, job_id: str) -> Job:
        if job := self._jobs.get(job_id):
            return job
        raise HTTPException(404, "there is no such job")

    def check_room(self) -> None:
        if len(self._waiting) >= self.most_waiting:
            raise busy(f"the queue is full, at {self.most_waiting}")

    def add(self, job: Job, scratch: Path) -> None:
        with self._changed:
            if job.state == "queued":
                self.check_room()
            self.store.add(job, scratch)
            self._jobs[job.id] = job
            if job.state == "queued":
                self._waiting.append(job.id)
                self._changed.notify_all()

    def start(self, job_id: str, task: Task, **settings: Options | Lettering | None) -> Job:
        """`settings` are fields of the job; one that is `None` stays as it was."""
        with self._changed:
            job = self.get(job_id)
            if job.is_active:
                raise HTTPException(409, f"the job is {job.state}; wait for it, or cancel it")
            self.check_room()
            changes = {"task": task, "state": "queued", "error": None, "progress": None, "crashes": 0}
            given = {name: value for name, value in settings.items() if value}
            self.store.save(job := job.model_copy(update=changes | given))
            self._jobs[job_id] = job
            self._waiting.append(job_id)
            self._changed.notify_all()
            return job

    def cancel(self, job_id: str) -> Job:
        """Returns once the work has stopped."""
        with self._changed:
            while (job := self.get(job_id)).state == "running":
                self._to_stop = job_id
                self._changed.wait()
            if job.state == "queued" and not self.closing:
                self._waiting.remove(job_id)
                self._end(job_id, state="cancelled")
            return self.get(job_id)

    def delete(self, job_id: str) -> None:
        with self._changed:
            self.store.delete(self.cancel(job_id))
            del self._jobs[job_id]

    def edit_cues(self, job_id: str, texts: list[TimedText], styled: list[StyledCue] | None = None) -> list[TimedText]:
        with self._changed:
            job = self.get(job_id)
            if job.is_active and job.task == "clean":
                raise HTTPException(409, "the job is still reading its cues; wait for it, or cancel it")
            old = self.store.cues(job) or Cues()
            cues = old.model_copy(update={"edited": sorted(texts, key=lambda cue: cue.start)})
            cues.styled = old.styled if styled is None else styled
            if (cues.texts(), cues.styled) != (old.texts(), old.styled):
                self.store.save(self._set(job_id, cue_edits=job.cue_edits + 1))
            self.store.save_cues(job, cues)
            return cues.texts()

    def change_cues(self, job_id: str, changes: CueChanges) -> list[TimedText]:
        """Leaves what others have changed meanwhile, and can be repeated if its answer was lost."""
        with self._changed:
            now = (self.store.cues(self.get(job_id)) or Cues()).texts()
            kept, gone, new = (
                dict.fromkeys((cue.start, cue.end, cue.text) for cue in cues)
                for cues in (now, changes.remove, changes.add)
            )
            merged = {cue: None for cue in kept if cue not in gone} | new
            if len(merged) > MOST_CUES:
                raise UsageError(f"a job can have at most {MOST_CUES} cues")
            return self.edit_cues(job_id, [TimedText(start=start, end=end, text=text) for start, end, text in merged])

    def put_plan(self, job_id: str, state: PlanState, files: list[Path]) -> None:
        with self._changed:
            job = self._with_open_plan(job_id)
            self.store.save(job := job.model_copy(update={"plan": state.model_copy(update={"edits": 1})}))
            self.store.keep(job, files)
            self._jobs[job_id] = job

    def change_overlays(self, job_id: str, rulings: list[Ruling], made: datetime | None) -> list[ListedOverlay]:
        with self._changed:
            job = self._with_open_plan(job_id)
            state, folder = plan_of(job), self.store.folder(job)
            if made and made != state.made:
                raise HTTPException(409, "the job has another plan by now, so nothing was changed")
            if (new := ruled(old := overlays_in(folder), rulings)) != old:
                state = state.model_copy(update={"edits": state.edits + 1, "obeyed": False})
                self.store.save(self._set(job_id, plan=state))
                save_overlays(folder, new)
            return new

    def _with_open_plan(self, job_id: str) -> Job:
        if (job := self.get(job_id)).is_active and job.task in ("clean", "scan"):
            raise HTTPException(409, "the job is at work on its plan; wait for it, or cancel it")
        return job

    def _set(self, job_id: str, **changes: object) -> Job:
        with self._changed:
            job = self._jobs[job_id] = self._jobs[job_id].model_copy(update=changes)
            return job

    def _end(self, job_id: str, **changes: object) -> None:
        with self._changed:
            job = self._set(job_id, **{"progress": None, **changes})
            if not job.is_active:
                shutil.rmtree(self.store.work(job), ignore_errors=True)
            with suppress(OSError):  # On a full disk the outcome is still known for as long as this server runs.
                self.store.save(job)
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.closing)
                if self.closing:
                    return
                self._to_stop = None
                job = self._set(self._waiting.popleft(), state="running")
            self._end(job.id, **self._attempt(job))

    def _attempt(self, job: Job) -> dict[str, object]:
        def progress(fraction: float | None) -> None:
            if self.closing or self._to_stop == job.id:
                raise _JobStopped
            self._set(job.id, progress=fraction)

        try:
            self.store.save(job)
            (folder := self.store.work(job)).mkdir(exist_ok=True)
            with explained(job.name, self.store.file(job, "input"), folder):
                outcome = TASKS[job.task](Work(job, self.store, self.engine, self._font, folder, progress))
                self._publish(job, outcome)
        except _JobStopped:
            return {"state": "cancelled" if self._to_stop == job.id else "queued"}
        except UnburnError as error:
            return {"state": "failed", "error": str(error)}
        except Exception as error:  # Whatever one file brings about, the next gets its turn.
            _log.exception("job %s failed", job.id)
            cause = error.strerror if isinstance(error, OSError) else None
            return {"state": "failed", "error": f"{job.name}: failed with {cause or type(error).__name__}"}
        return {"state": "done", "progress": 1.0}

    def _publish(self, job: Job, outcome: Outcome) -> None:
        kept = {role: file for role, file in job.files.items() if role not in outcome.outdated}
        files = kept | {role: File.at(path) for role, path in outcome.files.items()}
        new = job.model_copy(update={"files": files})
        if outcome.cues is not None:
            self.store.save_cues(job, outcome.cues)
        for role, path in outcome.files.items():
            path.replace(self.store.file(new, role))
        self.store.keep(job, outcome.records)
        self._set(job.id, files=files, **outcome.changes)
        for path in {self.store.file(job, role) for role in job.files} - {self.store.file(new, role) for role in files}:
            path.unlink(missing_ok=True)


def _after_a_crash(job: Job) -> dict[str, object]:
    if (crashes := job.crashes + 1) < _MOST_CRASHES:
        return {"state": "queued", "crashes": crashes}
    # It may be what brings the server down.
    error = f"the server ended abruptly {crashes} times during this job; start it again to go on"
    return {"state": "failed", "crashes": crashes, "error": error}
