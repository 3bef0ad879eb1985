"""What a live stream is asked to do."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from unburn.errors import UsageError
from unburn.media.codec import EncoderSettings, Preset, VideoFormat
from unburn.media.encoders import ENCODERS
from unburn.media.pixels import layout
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.options import effort_for

from .packets import TICK

LiveCodec = Literal["h264", "hevc"]

_MOST_DELAY = 120
_FULL_HD_BITRATE = 6_000_000
_FULL_HD_PIXELS_PER_SECOND = 1920 * 1080 * 30
_BITRATE = re.compile(r"([0-9]+\.?[0-9]*) ?([km]?)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class LiveOptions:
    """The options of `unburn live`. Times are seconds."""

    listen: bool = False
    reconnect: bool = True
    timeout: float = 5.0
    """After this long without data, or without taking any, a peer counts as gone."""
    source_options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For FFmpeg's demuxer, protocol or capture driver."""
    remove: Sequence[str] = ()
    regions: Sequence[str] = ()
    keep: Sequence[str] = ()
    erase: Sequence[str | Path] = ()
    delay: int = 0
    """Frames of look-ahead."""
    effort: Effort | None = None
    """Default: `fast`, or `standard` with a `delay`."""
    stabilize: bool | float = False
    """Or its strength. It needs a `delay`."""
    max_latency: float = 1.0
    """Frames later than this are dropped; `math.inf` keeps them all."""
    codec: LiveCodec = "h264"
    bitrate: int | str | None = None
    """Bits per second, or text such as `6M` or `2500k`. Default: by picture size and frame rate."""
    quality: float | None = None
    """A CRF or CQ number, in place of a constant bitrate."""
    preset: Preset = "veryfast"
    keyframe_interval: float = 2.0
    read: bool = True
    """Whether subtitles are read as well as erased."""
    split_languages: bool = False
    overwrite: bool = False
    languages: Sequence[str] = ()
    """Of the subtitles. Default: told from their lines."""

    def __post_init__(self) -> None:
        effort_for(self.effort, self.delay)
        codecs, presets = get_args(LiveCodec), get_args(Preset)
        faults = {
            f"unknown codec {self.codec!r}: choose {', '.join(codecs)}": self.codec not in codecs,
            f"unknown preset {self.preset!r}: choose {', '.join(presets)}": self.preset not in presets,
            "--bitrate and --quality exclude each other": bool(self._bits_per_second()) and self.quality is not None,
            "--quality must be from 0 to 51": not 0 <= (self.quality or 0) <= 51,
            f"--delay must be from 0 to {_MOST_DELAY} frames": not 0 <= self.delay <= _MOST_DELAY,
            "--keyframe-interval must be from 0.1 to 20 seconds": not 0.1 <= self.keyframe_interval <= 20,
            "--timeout must be from 0.1 to 600 seconds": not 0.1 <= self.timeout <= 600,
            "--max-latency must be 0.05 seconds or more": not 0.05 <= self.max_latency <= math.inf,
        }
        for message, found in faults.items():
            if found:
                raise UsageError(message)

    def encoding(self, source: VideoFormat) -> tuple[VideoFormat, EncoderSettings]:
        """The output's format, in the 4:2:0 that every ingest and player takes, and how to encode it."""
        least = max(2, ENCODERS[self.codec].least_side)
        width, height = (max(least, side - side % 2) for side in (source.width, source.height))
        video = replace(source.resized(width, height), time_base=TICK)
        deep = self.codec == "hevc" and (layout(source.pixel_format) or (420, 8))[1] > 8
        suited = _FULL_HD_BITRATE * (width * height * float(video.rate) / _FULL_HD_PIXELS_PER_SECOND) ** 0.75
        return video, EncoderSettings(
            self.codec,
            "yuv420p10le" if deep else "yuv420p",
            ENCODERS[self.codec].transparent_quality if self.quality is None else self.quality,
            self.preset,
            reorder=False,
            bitrate=self._bits_per_second() or max(100_000, int(round(suited, -4))) if self.quality is None else None,
            keyframe_interval=self.keyframe_interval,
        )

    def _bits_per_second(self) -> int | None:
        if self.bitrate is None:
            return None
        match = _BITRATE.fullmatch(str(self.bitrate).strip())
        bits = float(match[1]) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()] if match else 0
        if not 20_000 <= bits <= 400_000_000:
            raise UsageError(f"--bitrate {self.bitrate}: write bits per second from 20k to 400M, as in 2500k or 6M")
        return round(bits)
