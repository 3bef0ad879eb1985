"""What each software encoder can hold, and how it is asked for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import get_args

import av

from .codec import Codec, EncoderSettings, Preset, VideoFormat
from .pixels import layout
from .profiles import PROFILES, profile_options


@dataclass(frozen=True)
class EncoderTraits:
    name: str
    transparent_quality: int
    worst_quality: int
    halving_step: int
    """Roughly the rise in the quality number that halves the size."""
    odd_sizes: bool = False
    """Whether a side may end in half a chroma sample."""
    lossless: bool = True
    least_side: int = 1


_LEAN_PIXELS = 2560 * 1440
ENCODERS: dict[Codec, EncoderTraits] = {
    "h264": EncoderTraits("libx264", 18, 51, 6),
    "hevc": EncoderTraits("libx265", 19, 51, 6, least_side=64),
    "vp9": EncoderTraits("libvpx-vp9", 22, 63, 12, odd_sizes=True),
    "av1": EncoderTraits("libsvtav1", 22, 63, 12, lossless=False, least_side=64),
    "ffv1": EncoderTraits("ffv1", 0, 0, 0, odd_sizes=True),
}


def encoder_name(codec: Codec) -> str:
    return PROFILES[codec].encoder if codec in PROFILES else ENCODERS[codec].name


@cache
def _pixel_formats(codec: Codec) -> list[str]:
    return [form.name for form in av.Codec(ENCODERS[codec].name, "w").video_formats or ()]


def nearest_pixel_format(codec: Codec, video: VideoFormat) -> str | None:
    """The format in which `codec` keeps the most of `video` at its own size, with the least to spare."""
    if codec in PROFILES:
        return PROFILES[codec].pixel_format
    traits = ENCODERS[codec]
    if min(video.width, video.height) < traits.least_side:
        return None
    subsampling, bits = layout(video.pixel_format) or (0, 0)
    ranked = []
    for name in _pixel_formats(codec):
        if not (held := layout(name)) or name.startswith(("yuvj", "yuva")):
            continue
        if not traits.odd_sizes and ((video.width % 2 and held[0] < 444) or (video.height % 2 and held[0] < 422)):
            continue
        ranked.append((max(0, bits - held[1]), max(0, subsampling - held[0]), held, name))
    return min(ranked)[-1] if ranked else None


def encoder_options(video: VideoFormat, settings: EncoderSettings) -> dict[str, str]:
    if settings.codec in PROFILES:
        return profile_options(video, settings)
    effort = get_args(Preset).index(settings.preset)
    quality = f"{settings.quality:g}"
    if settings.keyframe_interval:
        return _live_options(video, settings)
    if settings.codec == "h264":
        # At the default preset, x264 holds 750 MB of 4K frames to look ahead, and gains little by it.
        is_lean = video.width * video.height > _LEAN_PIXELS and settings.preset == "veryfast"
        lean = (
            {"rc-lookahead": "3", "sync-lookahead": "0", "bframes": "2" if settings.reorder else "0"} if is_lean else {}
        )
        options = {"preset": settings.preset, "x264-params": _joined(_hdr(video, "mastering-display", "cll") | lean)}
        options |= {"qp": "0"} if settings.lossless else {"crf": quality}
        if not settings.reorder:
            options["bf"] = "0"
        if video.field_order != "progressive" and video.height % 4 == 0:
            options["flags"] = "+ildct+ilme"
        return {key: value for key, value in options.items() if value}
    if settings.codec == "hevc":
        # Its `info` message names the CPU, so parts of a video coded on two machines would differ in their headers.
        params = {"log-level": "none", "info": "0", **_hdr(video, "master-display", "max-cll")}
        params |= {"lossless": "1"} if settings.lossless else {"crf": quality}
        if not settings.reorder:
            params["bframes"] = "0"
        return {"preset": settings.preset, "x265-params": _joined(params)}
    if settings.codec == "av1":
        options = {"preset": str(12 - effort), "crf": str(max(1, round(settings.quality)))}
        hdr = _hdr(video, "mastering-display", "content-light", in_units=False)
        return options | ({"svtav1-params": _joined(hdr)} if hdr else {})
    if settings.codec == "vp9":
        options = {"deadline": "realtime" if effort < 3 else "good", "cpu-used": str(8 - effort), "row-mt": "1"}
        return options | ({"lossless": "1"} if settings.lossless else {"crf": str(round(settings.quality))})
    return {"level": "3"} if min(video.width, video.height) >= 64 else {}


def _live_options(video: VideoFormat, settings: EncoderSettings) -> dict[str, str]:
    """Keyframes are left to the caller, who counts seconds where the encoder would count frames."""
    options = encoder_options(video, replace(settings, keyframe_interval=None, reorder=False))
    is_h264 = settings.codec == "h264"
    key = "x264-params" if is_h264 else "x265-params"
    params = dict(param.split("=", 1) for param in options.get(key, "").split(":") if param)
    params |= {"keyint": "infinite" if is_h264 else "-1", "scenecut": "0", "open-gop": "0"}
    if settings.bitrate:
        options.pop("crf", None)
        params.pop("crf", None)
        params |= dict.fromkeys(("bitrate", "vbv-maxrate", "vbv-bufsize"), str(settings.bitrate // 1000))
        params |= {"nal-hrd": "cbr"} if is_h264 else {"strict-cbr": "1"}
    return options | {"tune": "zerolatency", "forced-idr": "1", key: _joined(params)}


def _hdr(video: VideoFormat, display_key: str, light_key: str, in_units: bool = True) -> dict[str, str]:
    """x264 and x265 count in the units of the H.265 message; SVT-AV1 takes the values themselves."""
    params = {}
    if video.mastering_display:
        scales = (50000,) * 8 + (10000,) * 2
        values = (
            round(value * scale) if in_units else f"{value:.5f}"
            for value, scale in zip(video.mastering_display, scales, strict=True)
        )
        params[display_key] = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
    if video.light_level:
        params[light_key] = "{},{}".format(*video.light_level)
    return params


def _joined(params: dict[str, str]) -> str:
    return ":".join(f"{key}={value}" for key, value in params.items())
