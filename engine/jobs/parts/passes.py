"""One file in parts: scan them all, decide once, render them all, and join them. What is finished is not done again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import av

from unburn.errors import UnburnError
from unburn.media.cuts import Part
from unburn.media.sampling import video_span
from unburn.media.source import Source
from unburn.media.splice import CodedVideo, splice
from unburn.pipeline.analyse.seams import joined_evidence
from unburn.pipeline.decide.verdicts import decide
from unburn.pipeline.plan.overlays import Plan

from ..account import Account, joined
from ..matte import matte_format
from ..options import RunOptions
from ..paths import JobFiles
from ..progress import ANALYSIS_SHARE, OnProgress, Progress
from ..receipts import request_key
from ..rendering import Targets, encoder_settings
from .crew import Crew
from .store import Content, Division, Finished
from .tasks import Misread, Request, Workbench, divide, render_part, scan_part


class Passes:
    def __init__(
        self,
        job: JobFiles,
        options: RunOptions,
        crew: Crew,
        progress: OnProgress,
        say: Callable[[str], None],
        source: Source,
    ) -> None:
        self._job, self._options, self._crew, self._source = job, options, crew, source
        self._progress, self._say = progress or (lambda _: None), say
        self._request = Request(job.absolute(), options, request_key(job, options))
        self._store, span = self._request.store, video_span(source, options.span)
        self._expected_frames = max(1.0, (span.end - span.start) * float(source.video.rate))
        self._share = 0 if options.saved else ANALYSIS_SHARE if job.video else 1
        """Of the work, for the scan."""

    def run(self, targets: Targets) -> tuple[Plan, Account]:
        division = self._store.division(self._request.key)
        if not (division and self._crew.has_kind(division.workers)):
            self._store.folder.mkdir(exist_ok=True)
            task = {str(self._job.input): partial(divide, self._request, self._crew.part_count)}
            (division,) = self._crew.run(task, None, lambda _: self._progress(Progress(0, 0.0)))
            self._store.begin(division)
        try:
            return self._through(division, targets)
        except Misread:
            self._say(f"{self._job.input}: does not decode in parts as it does whole; starting again as one part")
            self._store.begin(division := replace(division, parts=(Part(self._options.span.start),)))
            return self._through(division, targets)

    def _through(self, division: Division, targets: Targets) -> tuple[Plan, Account]:
        wishes, saved = self._options.stream.wishes, self._options.saved
        if saved:
            plan, account = saved.plan.sparing(wishes.keep), Account("cpu", size=saved.subject.size)
        else:
            scans = self._parts(division, ["scan"], partial(scan_part, self._request, division))["scan"]
            plan = decide(joined_evidence(scan.evidence for scan in scans if scan.evidence), wishes)
            account = joined([scan.account for scan in scans])
            del scans
        if targets:
            render = partial(render_part, self._request, division, plan, account.size)
            account = self._join(division, self._parts(division, list(targets), render), targets)
        self._progress(Progress(account.frames, 1.0))
        return plan, account

    def _parts(
        self, division: Division, contents: list[Content], work: Callable[[int, Workbench], None]
    ) -> dict[Content, list[Finished]]:
        total, is_scan = len(division.parts), contents == ["scan"]

        def finished(number: int) -> list[Finished]:
            found = [part for content in contents if (part := self._store.finished(division, number, content))]
            return found if len(found) == len(contents) else []

        parts = [finished(number) for number in range(total)]
        if earlier := [part[0].account.frames for part in parts if part]:
            verb = "scanned" if is_scan else "cleaned"
            self._say(f"{self._job.input}: {len(earlier)} of {total} parts were {verb} earlier")
        due = (number for number, part in enumerate(parts) if not part)
        tasks = {f"{self._job.input}, part {number + 1} of {total}": partial(work, number) for number in due}
        self._crew.run(tasks, division.workers, lambda frames: self._tell(sum(earlier) + frames, is_scan))
        if not all(parts := [part or finished(number) for number, part in enumerate(parts)]):
            raise UnburnError(f"{self._store.folder}: a finished part is gone or damaged, or is on another node")
        return {content: [part[index] for part in parts] for index, content in enumerate(contents)}

    def _tell(self, frames: int, is_scan: bool) -> None:
        done = min(1.0, frames / self._expected_frames) if self._expected_frames < math.inf else None
        start, end = (0, self._share) if is_scan else (self._share, 1)
        self._progress(Progress(frames * (end == 1), done and start + (end - start) * done))

    def _join(self, division: Division, rendered: dict[Content, list[Finished]], targets: Targets) -> Account:
        for parts in rendered.values():
            if len({(part.headers, part.account.encoder, part.account.size) for part in parts}) > 1:
                raise Misread(f"{self._job.input}: its parts were encoded in different ways")
        source, account = self._source, joined([part.account for part in rendered["video"]])

        def packets(content: Content) -> Iterator[av.Packet]:
            for number in range(len(division.parts)):
                self._tell(account.frames, is_scan=False)  # So that it can be stopped.
                yield from self._store.packets(division, number, content, source.video.time_base)

        for content, target in targets.items():
            video = source.video.resized(*account.size)
            if content == "matte":
                video, settings = matte_format(video, target.kind)
            else:
                settings = encoder_settings(source, video, target.kind, self._options)
            coded = CodedVideo(video, settings, rendered[content][0].headers)
            with target.open(source, coded, settings) as sink:
                splice(packets(content), source, self._options.span, sink)
            account.notes = [*sink.notes, *account.notes]
        return account
