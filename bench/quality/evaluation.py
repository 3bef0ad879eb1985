"""`unburn.evaluate`: a result against the truth, whichever kind of file they are."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import cast

from unburn.cues.cue import Cue
from unburn.cues.reading import read_cues
from unburn.errors import UsageError
from unburn.jobs.inputs import PathLike
from unburn.media.stills import is_image
from unburn.text.found import Kind
from unburn.urls import refuse_urls

from .detection_scores import DetectionScores, Rules, score_detections
from .text_scores import TextScores, score_text
from .video_scores import VideoScores, score_video
from .viper_files import TextObject, read_viper

MOST_CHARACTERS = 1_000_000
_SUBTITLES, _VIPER = "subtitles", "ViPER XML"
_KINDS = {
    **dict.fromkeys((".srt", ".vtt", ".ass", ".ssa", ".json", ".txt"), _SUBTITLES),
    **dict.fromkeys((".xml", ".xgtf", ".gtf", ".rdf", ".xrdf"), _VIPER),
}


def evaluate(
    result: PathLike,
    truth: PathLike,
    *,
    burned: PathLike | None = None,
    encoding: str | None = None,
    tolerance: float | None = None,
    kind: str | None = None,
    readability: int | None = None,
) -> TextScores | VideoScores | DetectionScores:
    """Score two subtitle files, two videos, two images or two ViPER XML files; their extensions tell which.

    The options are those of `unburn eval`. Raises `UsageError` for a file or an option that cannot be used.
    """
    refuse_urls(result, truth, burned)
    result, truth, burned = Path(result), Path(truth), None if burned is None else Path(burned)
    form = _form_of(truth)
    for path in filter(None, (result, burned)):
        if _form_of(path) != form:
            raise UsageError(f"{path}: is named like {_form_of(path)}, but {truth} like {form}; give files of one kind")
    if burned and form in (_SUBTITLES, _VIPER):
        raise UsageError(f"--burned is for videos and images, not for {form}")
    if encoding and form != _SUBTITLES:
        raise UsageError(f"--encoding is for subtitles, not for {form}")
    if form == _VIPER:
        return score_detections(_paired_sources(result, truth), _rules(tolerance, kind, readability))
    if (tolerance, kind, readability) != (None, None, None):
        raise UsageError(f"--tolerance, --kind and --readability are for ViPER XML, not for {form}")
    if form == _SUBTITLES:
        return score_text(_cues(truth, encoding), _cues(result))
    return score_video(result, truth, burned)


def _form_of(path: Path) -> str:
    return "an image" if is_image(path) else _KINDS.get(path.suffix.lower(), "a video")


def _cues(path: Path, encoding: str | None = None) -> list[Cue]:
    cues = read_cues(path, encoding)
    if sum(len(cue.text) for cue in cues) > MOST_CHARACTERS:
        raise UsageError(f"{path}: holds over {MOST_CHARACTERS:,} characters; score it in parts")
    return cues


def _rules(tolerance: float | None, kind: str | None, readability: int | None) -> Rules:
    tolerance = Rules.tolerance if tolerance is None else tolerance
    if not 0 <= tolerance <= 1:
        raise UsageError(
            f"The tolerance is {tolerance:g}; give a dice distance from 0, for exact, to 1, for any overlap"
        )
    if kind not in (None, "overlay", "scene"):
        raise UsageError(f"Unknown kind of text {kind!r}: choose overlay or scene")
    return Rules(tolerance, cast("Kind | None", kind), Rules.readability if readability is None else readability)


def _paired_sources(result: Path, truth: Path) -> Iterator[tuple[list[TextObject], list[TextObject]]]:
    """By their whole names where those agree, and else by the last part. Two lone ones need not agree at all."""
    found, true = read_viper(result), read_viper(truth)
    if len(found) == len(true) == 1:
        yield next(iter(true.values())), next(iter(found.values()))
        return
    namesakes: dict[str, list[str]] = {}
    for name in found.keys() - true.keys():
        namesakes.setdefault(_last_part(name), []).append(name)
    paired = False
    for name, objects in true.items():
        candidates = [name] if name in found else namesakes.pop(_last_part(name), [])
        if len(candidates) > 1:
            raise UsageError(f"{result}: has several source files called {_last_part(name)}; name them as {truth} does")
        paired |= bool(candidates)
        yield objects, found[candidates[0]] if candidates else []
    if found and not paired:
        raise UsageError(f"{result}: none of its source files, such as {next(iter(found))}, is among those of {truth}")


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]
