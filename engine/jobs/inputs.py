"""The files that a user's folders stand for."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

from unburn.errors import UsageError
from unburn.media.containers import CONTAINERS
from unburn.media.stills import is_image

PathLike = str | os.PathLike[str]
_READ_ONLY_EXTENSIONS = ".3gp .asf .divx .f4v .m2v .mpeg .mpg .ogv .rm .rmvb .vob .wmv .y4m"
VIDEO_EXTENSIONS = frozenset({*CONTAINERS, *_READ_ONLY_EXTENSIONS.split()})


def is_batch(inputs: Sequence[PathLike]) -> bool:
    return len(inputs) > 1 or os.path.isdir(inputs[0])  # noqa: PTH112 - never raises


def identity(path: Path) -> object:
    """Equal for two names of one file, be it through links or letter case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def batch_inputs(inputs: Sequence[PathLike], recursive: bool, outputs: Collection[Path]) -> dict[Path, Path]:
    """Each file, with the subfolder that it lies in. The folders `outputs` are not gone into."""
    found: dict[object, tuple[Path, Path]] = {}
    for given in map(Path, inputs):
        if not is_batch([given]):
            files = [(given, Path())]
        else:
            folders = [given, *(_subfolders(given, {identity(given), *map(identity, outputs)}) if recursive else ())]
            files = [(path, folder.relative_to(given)) for folder in folders for path in media_in(folder)]
        for path, subfolder in files:
            if not _is_output(path):
                found.setdefault(identity(path), (path, subfolder))
    if not found:
        deeper = "; --recursive takes in subfolders" * (not recursive and bool(passed_over(inputs, outputs)))
        names = ", ".join(map(str, inputs))
        raise UsageError(f"{names}: no videos found, nor images, other than earlier outputs{deeper}")
    return dict(found.values())


def passed_over(inputs: Sequence[PathLike], outputs: Collection[Path]) -> list[Path]:
    """The folders directly in `inputs` in which a recursive run would find more."""
    folders = [path for path in map(Path, inputs) if is_batch([path])]
    seen, found = set(map(identity, (*folders, *outputs))), []
    for child in (child for folder in folders for child in _children(folder, seen)):
        try:
            within = chain([child], _subfolders(child, seen))
            found += [child] * any(not _is_output(path) for folder in within for path in media_in(folder))
        except UsageError:  # What cannot be read would not have been cleaned either.
            continue
    return found


def media_in(folder: Path) -> list[Path]:
    media = [path for path in visible_in(folder) if path.suffix.lower() in VIDEO_EXTENSIONS or is_image(path)]
    return [path for path in media if not is_batch([path])]


def visible_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise UsageError(f"{folder}: cannot be read: {error.strerror}") from error


def _is_output(path: Path) -> bool:
    return path.stem.endswith((".clean", ".clean.matte", *[".preview"] * is_image(path)))


def _children(folder: Path, seen: set[object]) -> Iterator[Path]:
    """Links are followed, but to each folder only once."""
    for path in visible_in(folder):
        if is_batch([path]) and path.suffix != ".unread" and os.access(path, os.R_OK) and identity(path) not in seen:
            seen.add(identity(path))
            yield path


def _subfolders(folder: Path, seen: set[object]) -> Iterator[Path]:
    for child in _children(folder, seen):
        yield child
        yield from _subfolders(child, seen)
