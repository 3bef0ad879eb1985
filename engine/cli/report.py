"""What the user is told: words and progress on standard error, JSON on standard output."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unburn.cues.formats import written
from unburn.jobs.progress import Progress
from unburn.jobs.result import Result
from unburn.jobs.scanning import Scan
from unburn.media.spans import listed
from unburn.pipeline.plan.overlays import Overlay, Tally

from . import complain

_MOST_DOUBTS_TOLD = 5


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Report:
    def __init__(self, quiet: bool, as_json: bool) -> None:
        self._quiet, self._as_json = quiet, as_json
        self._warned: dict[Path | None, list[str]] = defaultdict(list)

    def say(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr)

    def warn(self, text: str, path: Path | None = None) -> None:
        """At once, while there is time to stop, and again in the JSON summary of that input, or of all."""
        complain(text)
        self._warned[path].append(text)

    def done(self, result: Result) -> None:
        for warning in result.warnings:
            complain(f"{result.input}: {warning}")
        cues = len(written(result.cues))
        pace = f"{counted(result.frames, 'frame')} in {result.seconds:.1f} s ({result.fps:.0f} fps)"
        parts = [pace if result.frames else "from the plan"]
        if result.subtitles:
            spared = any(overlay.kind == "subtitle" for overlay in result.overlays)
            step = "read" if result.cues else "erased" if spared else "found"
            empty = f"no subtitles {step}, so the subtitle file is empty"
            parts.append(counted(cues, "cue") if cues else empty)
        outputs = ", ".join(str(path) for path in (result.video, result.matte, *result.subtitles) if path)
        self.say(f"{result.input}: {', '.join(parts)} -> {outputs}")
        if result.settings:
            self.say(f"  coded as {result.settings.summary}")
        self._tell_verdicts(result.overlays, *(("erased", "kept") if result.video else ("found", "left out")))
        if result.to_check:
            self.say(f"  {result.to_check}")
        self._emit(
            result.input,
            "done",
            video=result.video and str(result.video),
            matte=result.matte and str(result.matte),
            subtitles=[str(path) for path in result.subtitles],
            frames=result.frames,
            cues=cues,
            seconds=round(result.seconds, 3),
            fps=round(result.fps, 2),
            device=result.device,
            decoder=result.decoder,
            encoder=result.encoder,
            codec=result.codec,
            quality=result.quality,
            fidelity=result.fidelity,
            unread=[[round(time, 3) for time in span] for span in result.unread],
            unsure=[[round(cue.start, 3), round(cue.end, 3)] for cue in result.unsure],
            damage=[[round(time, 3) for time in span] for span in result.damage],
            residue=[[round(time, 3) for time in span] for span in result.residue],
            warnings=[*self._warned[None], *self._warned[result.input], *result.warnings],
            **_verdicts(result.overlays),
        )

    def scanned(self, scan: Scan) -> None:
        found = counted(len(scan.overlays), "overlay")
        self.say(f"{scan.input}: {found} in {scan.seconds:.1f} s -> {scan.plan}, {scan.sheet}")
        self._tell_verdicts(scan.overlays, "to erase:", "to keep:")
        files = {"plan": str(scan.plan), "sheet": str(scan.sheet)}
        self._emit(scan.input, "done", **files, seconds=round(scan.seconds, 3), **_verdicts(scan.overlays))

    def skipped(self, path: Path) -> None:
        self.say(f"{path}: skipped, as it is finished (--overwrite does it again)")
        self._emit(path, "skipped")

    def failed(self, path: Path, message: str) -> None:
        complain(message)
        self._emit(path, "failed", error=message)

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[Progress], None] | None]:
        if self._quiet or not sys.stderr.isatty():
            yield None
            return
        from rich import progress as bars
        from rich.console import Console
        from rich.table import Column

        columns = (
            bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=36)),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[frames]} frames"),
            bars.TimeRemainingColumn(),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
            task = bar.add_task(title, total=None, frames=0)
            yield lambda now: bar.update(task, total=now.fraction and 1, completed=now.fraction, frames=now.frames)

    def _tell_verdicts(self, overlays: Sequence[Overlay], erased: str, kept: str) -> None:
        if overlays:
            self.say(f"  {Tally.of(overlays).told(erased, kept)}")
        doubtful = [overlay for overlay in overlays if overlay.doubtful]
        for overlay in doubtful[:_MOST_DOUBTS_TOLD]:
            words = " ".join(overlay.text.split())
            name = f"the {overlay.kind}{f' {words!r}' * bool(words)} at {listed([overlay.span])}"
            verb = erased if overlay.verdict == "erase" else kept
            self.say(f"  doubtful, {verb} {name}; to change that: {_remedy(overlay)}")
        if rest := doubtful[_MOST_DOUBTS_TOLD:]:
            self.say(f"  and {len(rest)} more doubtful; `unburn scan` shows them all")

    def _emit(self, path: Path, status: str, **fields: object) -> None:
        if self._as_json:
            print(json.dumps({"input": str(path), "status": status, **fields}), flush=True)


def _remedy(overlay: Overlay) -> str:
    return f"--{'keep' if overlay.verdict == 'erase' else 'erase'} {overlay.area}"


def _verdicts(overlays: Sequence[Overlay]) -> dict[str, object]:
    doubtful = [
        {
            "start": round(overlay.span.start, 3),
            "end": round(overlay.span.end, 3),
            "kind": overlay.kind,
            "verdict": overlay.verdict,
            "text": overlay.text,
            "reason": overlay.reason,
            "option": _remedy(overlay),
        }
        for overlay in overlays
        if overlay.doubtful
    ]
    return {**Tally.of(overlays)._asdict(), "doubtful": doubtful}
