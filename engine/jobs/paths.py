"""Which inputs a run has and where their outputs go, settled before any work starts."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from unburn.cues.formats import FORMATS
from unburn.cues.languages import LANGUAGES
from unburn.errors import UsageError
from unburn.media.containers import CONTAINERS
from unburn.media.stills import IMAGE_FORMATS, is_image

from .options import RunOptions

PathLike = str | os.PathLike[str]
_READ_ONLY_EXTENSIONS = ".3gp .asf .divx .f4v .m2v .mpeg .mpg .mxf .ogv .rm .rmvb .vob .wmv .y4m"
_UNREAD_PICTURES = "[0-9]*-[0-9][0-9]-[0-9][0-9].[0-9][0-9][0-9]_[0-9]*.png"
VIDEO_EXTENSIONS = frozenset({*CONTAINERS, *_READ_ONLY_EXTENSIONS.split()})


@dataclass(frozen=True)
class JobFiles:
    input: Path
    video: Path | None
    """Where the clean video goes, or the clean image."""
    subtitles: Path | None
    split_languages: bool = False

    def subtitles_in(self, language: str) -> Path:
        assert self.subtitles
        return self.subtitles.with_suffix(f".{language}{self.subtitles.suffix}") if language else self.subtitles

    @property
    def possible_subtitles(self) -> list[Path]:
        languages = ("", *LANGUAGES) if self.split_languages else ("",)
        return [self.subtitles_in(language) for language in languages] if self.subtitles else []

    @property
    def unread_folder(self) -> Path | None:
        """For the pictures of lines that could not be read."""
        return self.subtitles and self.subtitles.with_suffix(".unread")

    def unread_picture(self, milliseconds: int, number: int) -> Path:
        """Named after its cue's start, and its `number` among those that start then."""
        assert self.unread_folder
        minutes, rest = divmod(milliseconds, 60_000)
        return self.unread_folder / f"{minutes // 60:02}-{minutes % 60:02}-{rest / 1000:06.3f}_{number}.png"

    @property
    def earlier_pictures(self) -> list[Path]:
        folder = self.unread_folder
        return sorted(folder.glob(_UNREAD_PICTURES)) if folder and os.path.isdir(folder) else []  # noqa: PTH112

    @property
    def possible_outputs(self) -> list[Path]:
        return self.possible_subtitles + ([self.video] if self.video else []) + self.earlier_pictures

    @property
    def is_finished(self) -> bool:
        has_subtitles = not self.subtitles or any(map(os.path.isfile, self.possible_subtitles))
        return has_subtitles and (not self.video or os.path.isfile(self.video))  # noqa: PTH113 - never raises


def is_batch(inputs: Sequence[PathLike]) -> bool:
    return len(inputs) > 1 or os.path.isdir(inputs[0])  # noqa: PTH112 - never raises


def list_jobs(
    inputs: Sequence[PathLike], output: PathLike | None, subtitles: PathLike | None, options: RunOptions
) -> list[JobFiles]:
    """Makes the output folders, if any were named."""
    batch = is_batch(inputs)
    paths = _batch_inputs(inputs) if batch else [Path(inputs[0])]
    if options.replacement and len(paths) > 1:
        raise UsageError(f"{options.replacement.path}: --replace times its cues to one input; run each on its own")
    if options.saved and len(paths) > 1:
        raise UsageError(f"{options.saved.path}: a plan is for one input; run each on its own")
    folder = _as_folder(output, batch)
    if output is not None and not folder:
        for path in paths:
            known, kind = (IMAGE_FORMATS.keys(), "picture") if is_image(path) else (CONTAINERS.keys(), "video")
            _check_extension(Path(output), known, kind)
        if not options.stream.clean:
            raise UsageError(f"{output}: --no-video writes no video; name the subtitle file with -s")
    if subtitles is not None and not options.stream.read:
        raise UsageError(f"{subtitles}: --no-subtitles writes no subtitles; leave out one or the other")
    extension, subtitle_folder, subtitle_file = ".srt", None, None
    if subtitles is not None and (bare := "." + str(subtitles).lower().removeprefix(".")) in FORMATS:
        extension = bare
    elif subtitles is not None and not (subtitle_folder := _as_folder(subtitles, batch)):
        subtitle_file = Path(subtitles)
        _check_extension(subtitle_file, FORMATS.keys(), "subtitle")

    jobs, namesakes = [], Counter((subtitle_folder or folder or path.parent, path.stem) for path in paths)
    for path in paths:
        container = path.suffix if path.suffix.lower() in CONTAINERS or is_image(path) else ".mkv"
        named = output is not None and not folder
        video = Path(output or "") if named else (folder or path.parent) / f"{path.stem}.clean{container}"
        # A video's thumbnail often has its name, and must not take its subtitle file.
        shares_name = is_image(path) and namesakes[subtitle_folder or video.parent, path.stem] > 1
        name = video.name if shares_name else video.stem
        text = subtitle_file or (subtitle_folder or video.parent) / (name + extension)
        wanted = options.stream
        jobs.append(
            JobFiles(path, video if wanted.clean else None, text if wanted.read else None, options.split_languages)
        )
    _check_collisions(jobs)
    if options.replacement:
        _check_spared(options.replacement.path, jobs[0])
    if options.saved and identity(options.saved.path) in map(identity, jobs[0].possible_outputs):
        raise UsageError(f"{options.saved.path}: is the plan, which is never written to; name another output")
    for needed in filter(None, (folder, subtitle_folder)):
        try:
            needed.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{needed}: the folder cannot be made: {error.strerror}") from error
    return jobs


def identity(path: Path) -> object:
    """Equal for two names of one file, be it through links or letter case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _batch_inputs(inputs: Sequence[PathLike]) -> list[Path]:
    found: dict[object, Path] = {}
    for given in map(Path, inputs):
        for path in media_in(given) if is_batch([given]) else [given]:
            if not path.stem.endswith((".clean", ".preview") if is_image(path) else ".clean"):
                found.setdefault(identity(path), path)
    if not found:
        raise UsageError(f"{', '.join(map(str, inputs))}: no videos found, nor images, other than earlier outputs")
    return list(found.values())


def media_in(folder: Path) -> list[Path]:
    try:
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        media = [path for path in visible if path.suffix.lower() in VIDEO_EXTENSIONS or is_image(path)]
        return [path for path in media if not path.is_dir()]
    except OSError as error:
        raise UsageError(f"{folder}: cannot be read: {error.strerror}") from error


def _as_folder(name: PathLike | None, batch: bool) -> Path | None:
    if name is None:
        return None
    path = Path(name)
    if str(name) == "-":
        raise UsageError("outputs are files and cannot go to standard output; name a file or a folder")
    if is_batch([path]) or str(name).endswith(("/", os.sep)) or not path.suffix:
        return path
    return path if batch and path.suffix.lower() not in {*CONTAINERS, *IMAGE_FORMATS, *FORMATS} else None


def _check_extension(path: Path, known: Collection[str], kind: str) -> None:
    if path.suffix.lower() not in known:
        raise UsageError(f"{path}: {path.suffix} is not a {kind} format that can be written; use {', '.join(known)}")


def _check_spared(cues: Path, job: JobFiles) -> None:
    """Editing NAME.clean.srt and passing it back is the obvious way to use --replace."""
    if identity(cues) in map(identity, job.possible_outputs):
        raise UsageError(f"{cues}: would be replaced by the subtitles that are read; add --no-subtitles, or -s FILE")


def _check_collisions(jobs: Sequence[JobFiles]) -> None:
    inputs = {identity(job.input) for job in jobs}
    writers: dict[object, JobFiles] = {}
    for job in jobs:
        for path in job.possible_outputs:
            if (key := identity(path)) in inputs:
                raise UsageError(f"{path}: is an input, and inputs are never written to; name another output")
            if (other := writers.setdefault(key, job)) is not job:
                raise UsageError(
                    f"{path}: would be written for both {other.input} and {job.input}; "
                    "run them with different -o folders"
                )
