"""The kinds of file that can be written, and the choice of a video codec for one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from unburn.errors import UsageError

from .codec import Codec, EncoderSettings, Preset, VideoFormat
from .encoders import ENCODERS, nearest_pixel_format
from .pixels import layout


@dataclass(frozen=True)
class Container:
    name: str
    muxer: str
    video: tuple[Codec, ...]
    """In order of preference."""
    audio_codec: str = "aac"
    """For audio that it cannot hold."""
    text_codec: str | None = None
    cover: Literal["stream", "attachment"] | None = None
    chapters: bool = False
    one_audio_stream: bool = False
    plays_only: frozenset[str] | None = None
    """Set where the muxer accepts more codecs than can be read back."""
    earliest_dts: Literal["negative", "zero", "none"] = "negative"
    """`none` where only one timestamp is stored, so that frames cannot be reordered."""


_MPEG_AUDIO = frozenset({"aac", "mp2", "mp3", "ac3", "eac3", "dts"})
_MP4 = Container("MP4", "mp4", ("h264", "hevc", "vp9", "av1"), "aac", "mov_text", "stream", True)
_TS = Container(
    "MPEG-TS",
    "mpegts",
    ("h264", "hevc"),
    plays_only=_MPEG_AUDIO | {"aac_latm", "opus", "truehd", "s302m", "dvb_subtitle"},
    earliest_dts="zero",
)
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": replace(_MP4, name="MOV", muxer="mov", video=("h264", "hevc"), cover=None),
    ".mkv": Container("Matroska", "matroska", tuple(ENCODERS), "aac", "subrip", "attachment", True),
    ".webm": Container("WebM", "webm", ("vp9", "av1"), "opus", "webvtt", None, True),
    ".ts": _TS,
    ".mts": _TS,
    ".m2ts": _TS,
    ".flv": Container(
        "FLV", "flv", ("h264", "hevc"), plays_only=frozenset({"aac", "mp3"}), one_audio_stream=True, earliest_dts="zero"
    ),
    ".avi": Container(
        "AVI", "avi", ("h264", "ffv1"), plays_only=_MPEG_AUDIO | {"pcm_s16le", "pcm_s24le"}, earliest_dts="none"
    ),
}
_REORDER_FRAMES = 2


@dataclass(frozen=True)
class Encoding:
    """What a user asks of the video encoder; `None` leaves the choice open."""

    codec: Codec | None = None
    quality: float | None = None
    preset: Preset = "veryfast"
    lossless: bool = False


def choose_settings(
    wish: Encoding, video: VideoFormat, input_codec: str, container: Container, first_time: float
) -> EncoderSettings:
    """The input's codec if it suits, else the first that holds the pictures as they are, else the nearest."""
    if wish.codec and wish.codec not in container.video:
        raise UsageError(f"{container.name} cannot hold {wish.codec}; use --codec {container.video[0]}, or write .mkv")
    codecs = [wish.codec] if wish.codec else sorted(container.video, key=lambda codec: codec != input_codec)
    if not (wish.codec or wish.lossless or input_codec == "ffv1"):
        codecs = [codec for codec in codecs if codec != "ffv1"]
    able = [
        (codec, pixel_format)
        for codec in codecs
        if (pixel_format := nearest_pixel_format(codec, video))
        and (not wish.lossless or (ENCODERS[codec].lossless and not loses_samples(video.pixel_format, pixel_format)))
    ]
    if not able:
        raise UsageError(
            f"{' or '.join(codecs)} cannot hold {video.width}x{video.height} {video.pixel_format} pictures"
            f"{' without loss' if wish.lossless else ''}; write .mkv and leave out --codec"
        )
    codec, pixel_format = min(able, key=lambda choice: choice[1] != video.pixel_format)
    traits = ENCODERS[codec]
    if wish.quality is not None and not 0 <= wish.quality <= traits.worst_quality:
        allowed = f"0 to {traits.worst_quality}" if traits.worst_quality else "none, being lossless"
        raise UsageError(f"--quality {wish.quality:g} is out of range: {codec} takes {allowed}")
    # Reordered frames are decoded before the first is shown; a muxer with no room for that would delay everything.
    has_room = round(first_time * video.rate, 1) >= _REORDER_FRAMES
    return EncoderSettings(
        codec,
        pixel_format,
        traits.transparent_quality if wish.quality is None else wish.quality,
        wish.preset,
        lossless=wish.lossless or codec == "ffv1",
        reorder=container.earliest_dts == "negative" or (container.earliest_dts == "zero" and has_room),
    )


def loses_samples(source: str, target: str) -> bool:
    return any(have > keep for have, keep in zip(layout(source) or (), layout(target) or (), strict=True))
