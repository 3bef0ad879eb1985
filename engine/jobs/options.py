"""What a run over files is asked to do."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from unburn.errors import UsageError
from unburn.media.codec import Codec, Preset
from unburn.media.containers import Encoding
from unburn.media.spans import Span
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.plan.file import SavedPlan
from unburn.pipeline.plan.overlays import Overlay

if TYPE_CHECKING:
    from unburn.pipeline.letter.replacement import Replacement


@dataclass(frozen=True)
class RunOptions:
    stream: StreamOptions = field(default_factory=StreamOptions)
    """Its `clean` and `read` say whether the video and the subtitles are wanted."""
    encoding: Encoding = field(default_factory=Encoding)
    span: Span = field(default_factory=Span)
    split_languages: bool = False
    subtitle_track: bool = False
    overwrite: bool = False
    replacement: Replacement | None = None
    saved: SavedPlan | None = None
    """To obey, in place of an analysis."""
    networks: tuple[str, ...] = ()
    """Those named instead of the shipped ones. Only to tell one request from another."""

    def __post_init__(self) -> None:
        clean, read, encoding, (start, end) = self.stream.clean, self.stream.read, self.encoding, self.span
        codecs, presets, wishes = get_args(Codec), get_args(Preset), self.stream.wishes
        decides = wishes.regions or wishes.remove != type(wishes).remove
        faults = {
            "--no-video with --no-subtitles leaves nothing to do": not (clean or read),
            "--subtitle-track needs both the video and the subtitles": self.subtitle_track and not (clean and read),
            "--split-languages has no subtitles to split under --no-subtitles": self.split_languages and not read,
            "--replace has no video to draw on under --no-video": self.replacement and not clean,
            "--plan has the verdicts already; pass --remove and --region to `unburn scan`": self.saved and decides,
            "--lossless and --quality exclude each other": encoding.lossless and encoding.quality is not None,
            f"unknown codec {encoding.codec!r}: choose {', '.join(codecs)}": encoding.codec not in (None, *codecs),
            f"unknown preset {encoding.preset!r}: choose {', '.join(presets)}": encoding.preset not in presets,
            f"--start must be a time of 0 or more, not {start:g}": not 0 <= start < math.inf,
            f"--end ({end:g} s) must come after --start ({start:g} s)": not end > start,
        }
        for message, found in faults.items():
            if found:
                raise UsageError(message)

    def as_done(self, overlays: Iterable[Overlay]) -> tuple[Overlay, ...]:
        """For the summary: what lies in an area to erase is gone, whatever its verdict was."""
        erase, keep = self.stream.erase if self.stream.clean else (), self.stream.wishes.keep
        return tuple(overlay if overlay.is_in(keep) else overlay.ruled("erase", erase) for overlay in overlays)


def load_replacement(
    cues: str | os.PathLike[str] | None,
    font: str | os.PathLike[str] | None,
    encoding: str | None,
    warn: Callable[[str], None],
    style: Sequence[str] = (),
) -> Replacement | None:
    if cues is None:
        if font is not None:
            raise UsageError(f"{font}: --font is for the text of --replace; name a subtitle file with that")
        if encoding is not None:
            raise UsageError("--encoding is that of the subtitle file of --replace; for the video there is --codec")
        if style:
            raise UsageError("--style is for the text of --replace; name a subtitle file with that")
        return None
    from unburn.pipeline.letter.replacement import Replacement

    styles = [style] if isinstance(style, str) else style
    return Replacement.load(Path(cues), None if font is None else Path(font), encoding, warn, styles)


def networks_named(models: str | os.PathLike[str] | None, reader: str | os.PathLike[str] | None) -> tuple[str, ...]:
    return tuple(os.path.realpath(name) if Path(name).is_dir() else str(name) for name in (models, reader) if name)
