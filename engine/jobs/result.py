"""What a finished run over a file tells."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from unburn.cues.cue import Cue
from unburn.cues.formats import UNREAD
from unburn.media.codec import EncoderSettings
from unburn.media.spans import Span, listed
from unburn.pipeline.plan.overlays import Overlay, Plan

_SURE = 0.75


@dataclass(frozen=True)
class Result:
    input: Path
    video: Path | None
    """The clean video, or image."""
    subtitles: tuple[Path, ...]
    frames: int
    cues: tuple[Cue, ...] = field(repr=False)
    """Timed as a player shows the output video; without one, the input."""
    seconds: float
    """How long the run took."""
    device: str
    decoder: str
    encoder: str | None
    damage: tuple[Span, ...]
    """Where the input is damaged, in its own time."""
    notes: tuple[str, ...]
    """What could not be kept as it was."""
    overlays: tuple[Overlay, ...] = field(default=(), repr=False)
    """All that was erased or kept, in the input's time."""
    residue: tuple[Span, ...] = ()
    """Where text is left in spite of a second try, in the input's time."""
    unread_pictures: tuple[Path, ...] = field(default=(), repr=False)
    matte: Path | None = None
    plan: Plan = field(default=Plan(), repr=False)
    """That was obeyed."""
    size: tuple[int, int] = (0, 0)
    """Of the pictures, as they are stored."""
    settings: EncoderSettings | None = field(default=None, repr=False)

    @property
    def codec(self) -> str | None:
        return self.settings.codec if self.settings else None

    @property
    def quality(self) -> float | None:
        """The CRF or CQ number, where the codec has one."""
        return self.settings.quality if self.settings and self.settings.quality and not self.settings.lossless else None

    @property
    def fidelity(self) -> float | None:
        """Luma PSNR against the input in dB, where trials chose the quality."""
        return self.settings.fidelity if self.settings else None

    @property
    def fps(self) -> float:
        return self.frames / self.seconds

    @property
    def unread(self) -> tuple[Span, ...]:
        """When cues showed with a line that was found but could not be read."""
        return tuple(Span(cue.start, cue.end) for cue in self.cues if cue.is_unread)

    @property
    def unsure(self) -> tuple[Cue, ...]:
        """The cues that were read but are worth checking, the least sure first."""
        doubted = (cue for cue in self.cues if cue.confidence < _SURE and not cue.is_unread)
        return tuple(sorted(doubted, key=lambda cue: cue.confidence))

    @property
    def to_check(self) -> str:
        """A sentence on `unsure`, if there are any."""
        spans = [Span(cue.start, cue.end) for cue in self.unsure]
        count = "1 cue" if len(spans) == 1 else f"{len(spans)} cues"
        return f"{count} to check, the least sure first: {listed(spans)}" if spans else ""

    @property
    def warnings(self) -> list[str]:
        """All that the user should hear of, a sentence each."""
        warnings = list(self.notes)
        if self.damage:
            warnings.append(f"the recording is damaged or cut off at {listed(self.damage)}; all else was kept")
        if self.residue:
            warnings.append(f"text may be left at {listed(self.residue)}; look there, and cover it with --erase")
        if unread := self.unread:
            saved = f"; the pictures are in {self.unread_pictures[0].parent}" if self.unread_pictures else ""
            warnings.append(
                f"text in {len(unread)} {'cue' if len(unread) == 1 else 'cues'} was "
                f"{'erased' if self.video else 'found'} but not read, and is marked {UNREAD}: {listed(unread)}{saved}"
            )
        return warnings
