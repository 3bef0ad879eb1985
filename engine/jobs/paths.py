"""Where the outputs of a run go, settled before any work starts."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from unburn.cues.formats import FORMATS
from unburn.cues.languages import LANGUAGES
from unburn.errors import UsageError
from unburn.media.containers import CONTAINERS, default_extension
from unburn.media.stills import IMAGE_FORMATS, is_image

from .inputs import PathLike, batch_inputs, identity, is_batch, passed_over
from .matte import MATTE_ENCODINGS
from .options import RunOptions

Shows = Literal["video", "matte"]
_UNREAD_PICTURES = "[0-9]*-[0-9][0-9]-[0-9][0-9].[0-9][0-9][0-9]_[0-9]*.png"


@dataclass(frozen=True)
class JobFiles:
    input: Path
    video: Path | None
    """Where the clean video goes, or the clean image."""
    subtitles: Path | None
    split_languages: bool = False
    matte: Path | None = None
    subfolder: Path = Path()
    """That the input lies in, within the folder that was named."""

    @property
    def main_output(self) -> Path:
        output = self.video or self.subtitles
        assert output
        return output

    @property
    def videos(self) -> dict[Shows, Path]:
        wanted: dict[Shows, Path | None] = {"video": self.video, "matte": self.matte}
        return {shows: path for shows, path in wanted.items() if path}

    def absolute(self) -> JobFiles:
        video, subtitles, matte = (path and path.absolute() for path in (self.video, self.subtitles, self.matte))
        return replace(self, input=self.input.absolute(), video=video, subtitles=subtitles, matte=matte)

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
        return [*self.possible_subtitles, *self.videos.values(), *self.earlier_pictures]

    @property
    def has_outputs(self) -> bool:
        has_subtitles = not self.subtitles or any(map(os.path.isfile, self.possible_subtitles))
        return has_subtitles and all(map(os.path.isfile, self.videos.values()))


def list_jobs(
    inputs: Sequence[PathLike],
    output: PathLike | None,
    subtitles: PathLike | None,
    options: RunOptions,
    matte: PathLike | None = None,
    recursive: bool = False,
    warn: Callable[[str], None] = lambda text: None,
) -> list[JobFiles]:
    """Makes the output folders, if any were named."""
    batch, named_folders = is_batch(inputs), [Path(name) for name in (output, subtitles) if name is not None]
    paths = batch_inputs(inputs, recursive, named_folders) if batch else {Path(inputs[0]): Path()}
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

    if matte is not None and not options.stream.clean:
        raise UsageError(f"{matte}: --no-video changes no pixel, so there is no matte; leave out one or the other")

    homes = {path: folder / subfolder if folder else path.parent for path, subfolder in paths.items()}
    text_homes = {path: subtitle_folder / paths[path] for path in paths} if subtitle_folder else homes
    jobs, namesakes = [], Counter((text_homes[path], path.stem) for path in paths)
    for path, subfolder in paths.items():
        container = (
            path.suffix if is_image(path) else default_extension(path.suffix, options.encoding, options.subtitle_track)
        )
        named = output is not None and not folder
        video = Path(output or "") if named else homes[path] / f"{path.stem}.clean{container}"
        # A video's thumbnail often has its name, and must not take its subtitle file.
        shares_name = is_image(path) and namesakes[text_homes[path], path.stem] > 1
        name = video.name if shares_name else video.stem
        text = subtitle_file or (text_homes[path] if subtitle_folder else video.parent) / (name + extension)
        outputs = video if options.stream.clean else None, text if options.stream.read else None
        grey = None if matte is None else _matte_file(matte, path, video.with_name(name))
        jobs.append(JobFiles(path, *outputs, options.split_languages, grey, subfolder))
    _check_collisions(jobs)
    if options.saved and identity(options.saved.path) in map(identity, jobs[0].possible_outputs):
        raise UsageError(f"{options.saved.path}: is the plan, which is never written to; name another output")
    for needed in {*(homes.values() if folder else ()), *(text_homes.values() if subtitle_folder else ())}:
        try:
            needed.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{needed}: the folder cannot be made: {error.strerror}") from error
    if batch and not recursive and (others := passed_over(inputs, named_folders)):
        more = f" and {len(others) - 1} more" * (len(others) > 1)
        warn(f"passed over the subfolder {others[0]}{more}; --recursive takes in subfolders")
    return jobs


def _matte_file(name: PathLike, source: Path, stem: Path) -> Path:
    """`name` may be just a format; `stem` is the clean video's path without its extension."""
    if (bare := "." + str(name).lower().removeprefix(".")) in (*MATTE_ENCODINGS, ".png"):
        name = f"{stem}.matte{'.png' if is_image(source) else bare}"
    _check_extension(Path(name), [".png"] if is_image(source) else MATTE_ENCODINGS, "matte")
    return Path(name)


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


def _check_collisions(jobs: Sequence[JobFiles]) -> None:
    inputs = {identity(job.input) for job in jobs}
    writers: dict[object, JobFiles] = {}
    for job in jobs:
        if job.matte and job.video and identity(job.matte) == identity(job.video):
            raise UsageError(f"{job.matte}: is named for both the video and its matte; give each a name of its own")
        for path in job.possible_outputs:
            if (key := identity(path)) in inputs:
                raise UsageError(f"{path}: is an input, and inputs are never written to; name another output")
            if (other := writers.setdefault(key, job)) is not job:
                raise UsageError(
                    f"{path}: would be written for both {other.input} and {job.input}; "
                    "run them with different -o folders"
                )
