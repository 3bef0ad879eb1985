"""What one stream is asked to do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from unburn.cues.languages import language_named
from unburn.errors import UsageError
from unburn.kernels.picture import Box

from .areas import Area, Region, area_to_erase
from .decide.verdicts import Wishes
from .erase.interface import EFFORTS, Effort
from .plan.overlays import KINDS, Kind

USUAL_STRENGTH = 0.5
Given = TypeVar("Given", bound=str | Path)


@dataclass(frozen=True)
class StreamOptions:
    clean: bool = True
    read: bool = True
    wishes: Wishes = field(default_factory=Wishes)
    erase: tuple[Area, ...] = ()
    delay: int | None = None
    """Frames of look-ahead; `None` takes what suits a file of this picture size."""
    prompt: bool = False
    """Give each cue as soon as it ends, not in order of the starts, and keep `Stream.showing` up to date."""
    effort: Effort = "standard"
    masks: bool = False
    """Note in `Renderer.last_changes` what was changed."""
    stabilize: float = 0.0
    """The strength."""

    def __post_init__(self) -> None:
        if not 0 <= self.stabilize <= 1:
            raise UsageError(f"--stabilize takes a strength from 0 to 1, not {self.stabilize:g}")
        if self.stabilize and not self.clean:
            raise UsageError("--stabilize has no picture to steady when only the subtitles are wanted")
        if self.stabilize and self.delay == 0:
            raise UsageError("--stabilize must see some frames ahead; give it a --delay, such as 15")

    def check_areas(self, picture: Box) -> None:
        """Raises `UsageError` if one covers none of the upright picture."""
        for area in (*self.wishes.regions, *self.wishes.keep, *self.erase):
            if isinstance(area, Region):
                area.box(picture)


def stream_options(
    regions: Sequence[str] = (),
    erase: Sequence[str | Path] = (),
    keep: Sequence[str] = (),
    remove: Sequence[str] = (),
    *,
    clean: bool = True,
    read: bool = True,
    effort: str = "standard",
    languages: Sequence[str] = (),
    stabilize: bool | float = False,
) -> StreamOptions:
    """From what a user writes."""
    regions_to_search, regions_to_keep = (tuple(map(Region, _listed(texts))) for texts in (regions, keep))
    codes = dict.fromkeys(language_named(name) for text in _listed(languages) for name in re.findall(r"[^\s,+]+", text))
    wishes = Wishes(_kinds(_listed(remove)) or Wishes.remove, regions_to_search, regions_to_keep, tuple(codes))
    areas, strength = (
        tuple(map(area_to_erase, _listed(erase))),
        USUAL_STRENGTH if stabilize is True else float(stabilize),
    )
    return StreamOptions(clean, read, wishes, areas, effort=effort_named(effort), stabilize=strength)


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise UsageError(f"Unknown effort {name!r}: choose {', '.join(EFFORTS)}")
    return cast(Effort, name)


def effort_for(name: str | None, delay: int | None) -> Effort:
    """By default `fast` where there is no future to see."""
    return effort_named(("fast" if delay == 0 else "standard") if name is None else name)


def _listed(given: Sequence[Given]) -> Sequence[Given]:
    return [cast(Given, given)] if isinstance(given, str | Path) else given


def _kinds(texts: Sequence[str]) -> tuple[Kind, ...]:
    names = {name.strip().lower().removesuffix("s"): name for text in texts for name in text.split(",")}
    for name in names.keys() - set(KINDS):
        raise UsageError(
            f"--remove does not know {names[name]!r}: choose among {', '.join(f'{kind}s' for kind in KINDS)}"
        )
    return tuple(kind for kind in KINDS if kind in names)
