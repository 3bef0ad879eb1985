"""How much of the speech in labelled videos a plan erases, and how much of the other text it harms."""

from __future__ import annotations

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from unburn.kernels.picture import Box
from unburn.networks.interface import Backend
from unburn.networks.models import Models
from unburn.pipeline.decide.verdicts import Wishes, decide
from unburn.pipeline.erase.matte import reach_of
from unburn.pipeline.letter.fonts import font_files
from unburn.pipeline.masks import moved, widened
from unburn.pipeline.plan.overlays import Look, Plan
from unburn.pipeline.plan.timeline import Timeline
from unburn.training.corpus.labels import Label, load_labels
from unburn.training.corpus.videos import write_corpus
from unburn.training.data.pack import prepare_pack
from unburn.training.selector.examples import analysed

from .dialogue import DIALOGUE
from .scenes import panorama

_ERASED = 0.98
"""Of a subtitle's ink in a frame, for that frame to count."""
_HARMED = 0.03
"""Of another overlay's ink in any one frame, where no subtitle is near."""
_LANDSCAPES, _MOST_FONTS = 32, 12
_USUAL_FONTS = re.compile(r"(DejaVuSans|Liberation|NotoSans-|NotoSerif-|Arial|Verdana|Tahoma)", re.IGNORECASE)


@dataclass
class Score:
    overlays: int = 0
    frames: int = 0
    erased_frames: int = 0
    """Of subtitles."""
    harmed: int = 0
    """Of other overlays."""


@dataclass
class Scores:
    by_variety: dict[tuple[str, str], Score] = field(default_factory=lambda: defaultdict(Score))

    def add(self, plan: Plan, labels: Sequence[Label], rate: float) -> list[float]:
        """Gives each label's share of frames that went wrong."""
        timeline, wrong = Timeline(plan), []
        speech = [label for label in labels if label.kind == "subtitle"]
        for label in labels:
            score, is_speech = self.by_variety[label.kind, label.variety], label.kind == "subtitle"
            frames = range(label.first, label.end)
            shares = [
                share for frame in frames if (share := _covered(label, frame, timeline, rate, speech)) is not None
            ]
            faults = sum(share < _ERASED if is_speech else share > _HARMED for share in shares)
            score.overlays += 1
            score.frames += len(shares)
            score.erased_frames += (len(shares) - faults) * is_speech
            score.harmed += bool(faults) and not is_speech
            wrong.append(faults / max(1, len(shares)))
        return wrong

    def total(self, speech: bool) -> Score:
        scores = [
            vars(score).values() for (kind, _), score in self.by_variety.items() if (kind == "subtitle") == speech
        ]
        return Score(*map(sum, zip(*scores, strict=True)))

    def table(self) -> str:
        rows = [("Kind", "Variety", "Overlays", "Frames erased", "Harmed")]
        for speech in (True, False):
            named = [entry for entry in sorted(self.by_variety.items()) if (entry[0][0] == "subtitle") == speech]
            for names, score in (*named, (("All speech" if speech else "All other text", ""), self.total(speech))):
                recall, harm = score.erased_frames / max(1, score.frames), score.harmed / max(1, score.overlays)
                rows.append((*names, str(score.overlays), *((f"{recall:.1%}", "") if speech else ("", f"{harm:.1%}"))))
        return "\n".join("{:<15}{:<13}{:>9}{:>15}{:>8}".format(*row).rstrip() for row in rows)


def score(videos: Sequence[Path], backend: Backend) -> Scores:
    scores = Scores()
    for video in videos:
        example = analysed(video, backend)
        scores.add(decide(example.evidence, Wishes()), load_labels(video), example.rate)
    return scores


def generated_corpus(folder: Path, count: int, report: Callable[[str], None]) -> list[Path]:
    """From what any machine has."""
    footage, fonts, words = folder / "footage", folder / "fonts", folder / "words.json"
    footage.mkdir()
    fonts.mkdir()
    for seed in range(_LANDSCAPES):
        cv2.imwrite(str(footage / f"{seed}.png"), panorama(960, 540, seed)[..., ::-1])
    for path in [path for path in font_files() if _USUAL_FONTS.match(path.name)][:_MOST_FONTS]:
        shutil.copy(path, fonts)
    lines = {"en": DIALOGUE["English"], "fr": DIALOGUE["Latin, accented"], "ru": DIALOGUE["Cyrillic"]}
    words.write_text(json.dumps({"words": {code: re.findall(r"\w+", " ".join(said)) for code, said in lines.items()}}))
    pack = prepare_pack(folder / "pack", [footage], [fonts], words, Models.open().alphabet, lambda _: None)
    return write_corpus(pack, folder / "videos", count, True, report)


def _covered(label: Label, frame: int, timeline: Timeline, rate: float, speech: Sequence[Label]) -> float | None:
    """The share of the label's ink that lies in a hole; `None` if it shows none."""
    if not (found := label.ink(frame)):
        return None
    box, ink = found
    looks = [look for overlay, _, look in timeline.at(frame / rate) if overlay.verdict == "erase"]
    holes = [_hole(look, box) for look in looks if (look.mask.area & box).area]
    if not holes:
        return 0.0
    hole = np.logical_or.reduce(holes)
    for other in speech if label.kind != "subtitle" else ():
        if over := other.ink(frame):
            hole = hole & ~widened(moved(over[1], over[0], box), 4)
    return np.count_nonzero(hole & ink) / np.count_nonzero(ink)


@lru_cache(64)
def _hole(look: Look, box: Box) -> np.ndarray:
    around = box.grown(8, 8)
    return moved(widened(look.mask.over(around), reach_of(look)), around, box)
