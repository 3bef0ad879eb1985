"""The kinds of file that can be written, and the choice of a video codec for one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from unburn.errors import UsageError

from .codec import Codec, EncoderSettings, Preset, VideoFormat
from .encoders import ENCODERS, nearest_pixel_format
from .pixels import layout
from .profiles import PROFILES, family, profile_for


@dataclass(frozen=True)
class Container:
    name: str
    muxer: str
    video: tuple[Codec, ...]
    """In order of preference; a family stands for its profiles."""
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
    evenly_timed: bool = False
    """Whether it stores no timestamps at all, but a frame and its sound for each tick of one rate."""


_MPEG_AUDIO = frozenset({"aac", "mp2", "mp3", "ac3", "eac3", "dts"})
_INTRA: tuple[Codec, ...] = ("prores", "dnxhr", "dnxhd")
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
    ".mov": replace(_MP4, name="MOV", muxer="mov", video=("h264", "hevc", *_INTRA), cover=None),
    ".mxf": Container(
        "MXF",
        "mxf",
        (*_INTRA, "xavc", "mpeg2", "h264"),
        "pcm_s24le",
        plays_only=frozenset({"pcm_s16le", "pcm_s24le"}),
        earliest_dts="none",
        evenly_timed=True,
    ),
    ".mkv": Container("Matroska", "matroska", (*ENCODERS, "prores"), "aac", "subrip", "attachment", True),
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
_MXF_KEYFRAME_SECONDS = 0.5
"""Its index reaches back 128 frames at most."""
_ANY_CODEC = "write .mkv and leave out --codec"


@dataclass(frozen=True)
class Encoding:
    """What a user asks of the video encoder; `None` leaves the choice open."""

    codec: Codec | None = None
    quality: float | None = None
    preset: Preset = "veryfast"
    lossless: bool = False


def default_extension(suffix: str, wish: Encoding, subtitle_track: bool) -> str:
    """Of the output, given the input's."""
    kind = CONTAINERS.get(suffix.lower())
    if kind and kind.muxer == "mxf":
        is_held = wish.codec is None or family(wish.codec) in kind.video
        return suffix if is_held and not (wish.lossless or subtitle_track) else ".mkv"
    return suffix if kind else ".mkv"


def choose_settings(
    wish: Encoding, video: VideoFormat, input_codec: str, container: Container, first_time: float
) -> EncoderSettings:
    """The input's codec if it suits, else the first that holds the pictures as they are, else the nearest."""
    if wish.codec and family(wish.codec) not in container.video:
        other = next(suffix for suffix in (".mkv", ".mxf") if family(wish.codec) in CONTAINERS[suffix].video)
        raise UsageError(
            f"{container.name} cannot hold {wish.codec}; use --codec {container.video[0]}, or write {other}"
        )
    if container.evenly_timed and video.rate.denominator not in (1, 1001):
        raise UsageError(f"{container.name} needs a steady frame rate, not {float(video.rate):.3f}; write .mov")
    codecs = [wish.codec] if wish.codec else _candidates(wish, video, input_codec, container)
    able = [
        (codec, pixel_format)
        for name in codecs
        if (codec := name if name in ENCODERS else profile_for(name, video))
        and (pixel_format := nearest_pixel_format(codec, video))
        and (not wish.lossless or _is_exact(codec, video, pixel_format))
    ]
    if not able:
        scan = "" if video.field_order == "progressive" else " interlaced"
        raise UsageError(
            f"{' or '.join(codecs)} cannot hold {video.width}x{video.height}{scan} {video.pixel_format} pictures"
            f"{' without loss' if wish.lossless else f' at {float(video.rate):.4g} fps'}; "
            + ("try --codec prores" if codecs[0] not in ENCODERS and not wish.lossless else _ANY_CODEC)
        )
    codec, pixel_format = min(able, key=lambda choice: choice[0] not in PROFILES and choice[1] != video.pixel_format)
    usual, worst = (ENCODERS[codec].transparent_quality, ENCODERS[codec].worst_quality) if codec in ENCODERS else (0, 0)
    if wish.quality is not None and not 0 <= wish.quality <= worst:
        allowed = f"0 to {worst}" if worst else "none, " + ("being lossless" if codec == "ffv1" else "but a profile")
        raise UsageError(f"--quality {wish.quality:g} is out of range: {codec} takes {allowed}")
    # Reordered frames are decoded before the first is shown; a muxer with no room for that would delay everything.
    has_room = round(first_time * video.rate, 1) >= _REORDER_FRAMES
    return EncoderSettings(
        codec,
        pixel_format,
        usual if wish.quality is None else wish.quality,
        wish.preset,
        lossless=wish.lossless or codec == "ffv1",
        reorder=container.earliest_dts == "negative" or (container.earliest_dts == "zero" and has_room),
        keyframe_interval=_MXF_KEYFRAME_SECONDS if container.muxer == "mxf" and codec == "h264" else None,
        evenly_timed=container.evenly_timed,
    )


def _candidates(wish: Encoding, video: VideoFormat, input_codec: str, container: Container) -> list[Codec]:
    """FFV1 and the codecs of masters are too large to be chosen for an input that is not of their kind."""
    own = video.coding.profile
    codecs = [codec for codec in container.video if codec in ENCODERS]
    codecs.sort(key=lambda codec: codec != input_codec)
    if not (wish.lossless or input_codec == "ffv1"):
        codecs = [codec for codec in codecs if codec != "ffv1"]
    if wish.lossless or wish.quality:
        return codecs
    stand_ins: list[Codec] = []
    if input_codec == "dnxhd":
        stand_ins = ["dnxhr", "dnxhd", "prores"]
    elif input_codec == "prores" or (container.muxer == "mxf" and input_codec not in ENCODERS):
        stand_ins = ["prores"]
    return [codec for codec in (own, *stand_ins) if codec and family(codec) in container.video] + codecs


def _is_exact(codec: Codec, video: VideoFormat, pixel_format: str) -> bool:
    return codec in ENCODERS and ENCODERS[codec].lossless and not loses_samples(video.pixel_format, pixel_format)


def loses_samples(source: str, target: str) -> bool:
    return any(have > keep for have, keep in zip(layout(source) or (), layout(target) or (), strict=True))
