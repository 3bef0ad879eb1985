"""Which file of a `--replace` folder goes with which input."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from unburn.errors import UsageError

from .inputs import identity, is_batch, visible_in
from .paths import JobFiles

_EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa", ".json")


class Translations:
    """`ep01.mkv` takes `ep01.srt`, or else the one file named like `ep01.de.srt`; from the subfolder that mirrors its
    own, if there is one."""

    def __init__(self, given: Path, jobs: Sequence[JobFiles]) -> None:
        self._given, self._is_folder = given, is_batch([given])
        if not self._is_folder and len(jobs) > 1:
            raise UsageError(f"{given}: is timed to one input; for several, give --replace a folder of such files")
        self._homes: dict[str, set[Path]] = defaultdict(set)
        for job in jobs:
            self._homes[_plain(job.input.stem)].add(job.subfolder)
        names: dict[Path, set[str]] = defaultdict(set)
        for job in jobs if self._is_folder else ():
            names[self._folder(job)].add(_plain(job.input.stem))
        self._files: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for folder, known in names.items():
            for path in visible_in(folder) if is_batch([folder]) else ():
                if path.suffix.lower() in _EXTENSIONS and not path.name.endswith(".plan.json"):
                    self._files[folder, _owner(_plain(path.stem), known)].append(path)

    def of(self, job: JobFiles) -> Path:
        outputs = set(map(identity, job.possible_outputs))
        path = self._paired(job, outputs) if self._is_folder else self._given
        if identity(path) in outputs:  # Editing NAME.clean.srt and passing it back is the obvious way to use --replace.
            raise UsageError(
                f"{path}: would be replaced by the subtitles that are read; add --no-subtitles, or -s FILE"
            )
        return path

    def _paired(self, job: JobFiles, outputs: set[object]) -> Path:
        folder, name = self._folder(job), _plain(job.input.stem)
        if not (found := self._files.get((folder, name))):
            raise UsageError(f"{job.input}: {folder} has no translation for it; name that {job.input.stem}.srt")
        others = [path for path in found if identity(path) not in outputs] or found
        best = [path for path in others if _plain(path.stem) == name] or others
        if len(best) > 1:
            listed = ", ".join(path.name for path in best)
            raise UsageError(f"{job.input}: {folder} has several translations for it ({listed}); keep one there")
        return best[0]

    def _folder(self, job: JobFiles) -> Path:
        """Two seasons may each have an `ep01`, and those must not share a translation."""
        mirrored = self._given / job.subfolder
        return mirrored if is_batch([mirrored]) or len(self._homes[_plain(job.input.stem)]) > 1 else self._given


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _owner(name: str, known: set[str]) -> str:
    """The longest name among `known` that it starts with: `ep01.5.de` is not a translation of `ep01`."""
    while name and name not in known:
        name, _, tag = name.rpartition(".")
        name *= not tag.isdigit()
    return name
