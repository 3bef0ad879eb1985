"""Telling fixtures from subtitles by a few frames from all over a video."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box

from .detect import Detector, is_centred, level_with
from .frame import Frame
from .likeness import Likeness
from .read.reader import LineReader
from .select import CROWD, TITLE_SIZE, Findings, is_other_sentence, is_plain_subtitle, stacked
from .track import Track

_LONGEST_CAPTIONED_CLIP_SECONDS = 180
_LONGEST_CUE_SECONDS = 10
_NOTICE = re.compile(r"copyright|\(c\)|©|rights reserved|版权|版權|www\.|https?:|\w\.(com|net|org|tv)\b|^@\w+$", re.I)


@dataclass(eq=False)
class _Candidate:
    track: Track
    extent: Box
    crop: Array
    since: float
    until: float
    crowded: bool
    returns: list[Likeness] = field(default_factory=list)
    """Its likeness in each later sample that shows it."""


def survey(
    frames: Iterable[Frame], duration: float, detector: Detector, reader: LineReader, kernels: Kernels, picture: Box
) -> Findings:
    candidates: list[_Candidate] = []
    samples = 0
    for frame in frames:
        if frame.picture.box != picture:
            continue
        samples += 1
        shown = []
        for candidate in candidates:
            likeness = candidate.track.likeness_in(frame.picture)
            if likeness.shape > 0.45 and likeness.changed < 0.4:
                candidate.returns.append(likeness)
                candidate.until = frame.time
                shown.append(candidate)
        sighting = detector.look_afresh(frame.picture, picture)
        for line in sighting.lines:
            # A far wider line may be a subtitle that runs up to a logo, and must prove by itself that it lasts.
            alike = (c for c in shown if level_with(c.extent, line) and line.width < 1.6 * c.track.box.width)
            if seen := next((c for c in alike if (c.extent & line).area), None):
                seen.extent |= line
                continue
            track = Track(line, 0, detector, kernels, picture)
            track.add_strokes(sighting, frame.picture)
            track.take_template(frame.picture)
            crop = reader.new_crop(line)
            reader.add_to_crop(frame.picture, line, crop, 0)
            candidates.append(_Candidate(track, line, crop, frame.time, frame.time, len(sighting.lines) >= CROWD))
    return _findings(candidates, samples, duration, picture, reader)


def _findings(
    candidates: list[_Candidate], samples: int, duration: float, picture: Box, reader: LineReader
) -> Findings:
    hopeful = [c for c in candidates if not c.crowded or is_plain_subtitle(c.track, picture)]
    if not duration:  # An image has no time to tell by, only place and look.
        plain = [c for c in hopeful if is_centred(c.track.box, picture) and c.track.ink.stands_out]
        return Findings([], [c.track.box for c in plain if not _NOTICE.search(reader.read(c.crop).text)])
    dialogue = [c for c in hopeful if any(_alternate(c, other, picture) for other in hopeful)]
    centred = [c.track.box.height for c in dialogue if is_centred(c.track.box, picture)]
    findings = Findings([], [c.track.box for c in dialogue], max(centred, default=math.inf))
    lasting = [c for c in candidates if len(c.returns) >= max(2, 0.6 * samples - 1) and c not in dialogue]
    for candidate in lasting:
        block = [c.track.box for c in lasting if stacked(c.track.box, candidate.track.box)]
        if (
            duration <= _LONGEST_CAPTIONED_CLIP_SECONDS
            and candidate in hopeful
            and _is_set_as_caption(block, findings, picture)
            and sum(likeness.kept > 0.8 for likeness in candidate.returns) >= 0.7 * len(candidate.returns)
            and not _NOTICE.search(reader.read(candidate.crop).text)
        ):
            if max(line.width / line.height for line in block) > 5 and candidate.track.ink.stands_out:
                findings.subtitles.append(candidate.track.box)
        elif candidate.until - candidate.since > min(_LONGEST_CUE_SECONDS, 0.6 * duration):
            findings.fixtures.append(candidate.extent)
    return findings


def _alternate(first: _Candidate, second: _Candidate, picture: Box) -> bool:
    apart = first.until < second.since or second.until < first.since
    return apart and is_other_sentence(first.track.box, second.track.box, picture)


def _is_set_as_caption(block: list[Box], findings: Findings, picture: Box) -> bool:
    """Ragged lines low in the picture are a news banner, and large ones a title."""
    centred = [is_centred(line, picture) for line in block]
    low = min(line.top for line in block) > 0.65 * picture.height
    return (all if low else any)(centred) and max(b.height for b in block) < TITLE_SIZE * findings.tallest_dialogue
