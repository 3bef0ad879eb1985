"""Pictures of the lines that could not be read, so that erasing them loses nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_
from pathlib import Path

import cv2

from unburn.cues.cue import Cue
from unburn.cues.formats import milliseconds
from unburn.networks import open_backend
from unburn.pipeline.geometry import padded
from unburn.pipeline.plan.overlays import Overlay

from .paths import JobFiles
from .staging import Staging
from .thumbnails import clearest, pictures_at, to_bgr


def draft_unread(job: JobFiles, overlays: Sequence[Overlay], cues: Sequence[Cue], staging: Staging) -> dict[Path, Path]:
    """The `overlays` are in the input's time, and their `cues` in the output's."""
    if not job.subtitles:
        return {}
    wanted: dict[float, list[Cue]] = defaultdict(list)
    for overlay, cue in zip(overlays, cues, strict=True):
        if cue.is_unread:
            wanted[clearest(overlay)].append(cue)
    drafts: dict[Path, Path] = {}
    for time, picture, video, kernels in pictures_at(job.input, open_backend("cpu"), sorted(wanted)) if wanted else ():
        for cue in wanted[time]:
            box = reduce(or_, (padded(line.box, 0.8, 0.4) for line in cue.lines if not line.text))
            if not (box := box.aligned(4) & picture.box).area:
                continue
            names = (job.unread_picture(milliseconds(cue)[0], number) for number in range(1, len(drafts) + 2))
            path = next(name for name in names if name not in drafts)
            drafts[path] = staging.draft(job.subtitles)
            pixels = to_bgr(picture.crop(box), video, kernels, (box.width, box.height))
            drafts[path].write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
    return drafts
