"""NVIDIA's GStreamer elements, and how they are asked for a job."""

from __future__ import annotations

from fractions import Fraction
from typing import get_args

from ..codec import EncoderSettings, Preset

MEDIA_TYPES = {"h264": "h264", "hevc": "h265"}
_KEYFRAME_INTERVAL = 250
_NO_CEILING = 400_000_000
_PRESETS = ("UltraFastPreset", "FastPreset", "MediumPreset", "SlowPreset")
_RAW_ON_DEVICE = "video/x-raw(memory:NVMM),format=NV12"


def coded_caps(codec: str) -> str:
    return f"video/x-{MEDIA_TYPES[codec]},stream-format=byte-stream,alignment=au"


def decoding(codec: str, prompt: bool = False) -> str:
    """From a parsed stream to raw pictures in system memory. `prompt` suits only a stream without B-frames."""
    return f"nvv4l2decoder{' disable-dpb=true' * prompt} ! nvvidconv"


def encoding(settings: EncoderSettings, rate: Fraction) -> str:
    """From NV12 in system memory to a stream with no B-frames, which NVIDIA advises against here."""
    frames = max(1, round(settings.keyframe_interval * rate)) if settings.keyframe_interval else _KEYFRAME_INTERVAL
    properties = {
        **_rate_control(settings),
        "preset-level": _PRESETS[min(get_args(Preset).index(settings.preset) // 2, len(_PRESETS) - 1)],
        "iframeinterval": frames,
        "idrinterval": frames,
        "insert-sps-pps": "true",
    }
    if settings.codec == "h264":
        properties |= {"profile": "High", "poc-type": 2}  # The latter tells a player that nothing is reordered.
    listed = " ".join(f"{name}={value}" for name, value in properties.items())
    return f"nvvidconv ! {_RAW_ON_DEVICE} ! nvv4l2{MEDIA_TYPES[settings.codec]}enc {listed}"


def _rate_control(settings: EncoderSettings) -> dict[str, object]:
    if settings.bitrate:
        return {"control-rate": "constant_bitrate", "bitrate": settings.bitrate}
    # Constant quantisation is asked for as a range of one value: some releases ignore `ratecontrol-enable=0`.
    level = max(round(settings.quality), 1)
    ranges = ":".join([f"{level},{level}"] * 3)
    return {"control-rate": "variable_bitrate", "bitrate": _NO_CEILING, "qp-range": f'"{ranges}"'}
