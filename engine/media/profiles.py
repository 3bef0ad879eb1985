"""The codecs of masters, whose profile fixes the pixel format and the rate, and which profile an input has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

import av
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from .codec import Codec, Coding, Colour, EncoderSettings, VideoFormat
from .pixels import layout

_Raster = tuple[int, int, bool]
"""Width, height, and whether it is interlaced."""


@dataclass(frozen=True)
class Profile:
    family: Codec
    encoder: str
    pixel_format: str
    label: str | None = None
    """FFmpeg's name for the profile, which muxers go by."""
    tag: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    rasters: Mapping[_Raster, int] | None = None
    """Where only some will do: the megabits a second by which the encoder is asked for each."""
    rates: frozenset[Fraction] | None = None


def _prores(label: str, tag: str, pixel_format: str = "yuv422p10le") -> Profile:
    # As faithful as prores_ks, and three to five times as fast.
    return Profile("prores", "prores_aw", pixel_format, label, tag)


def _dnxhr(grade: str, pixel_format: str = "yuv422p") -> Profile:
    return Profile("dnxhr", "dnxhd", pixel_format, f"DNXHR {grade.upper()}", options={"profile": f"dnxhr_{grade}"})


def _dnxhd(rasters: Mapping[_Raster, int], pixel_format: str = "yuv422p") -> Profile:
    return Profile("dnxhd", "dnxhd", pixel_format, "DNXHD", rasters=rasters)


def _avc_intra(grade: int, *rasters: _Raster) -> Profile:
    options = {"avcintra-class": str(grade), "x264-params": "avcintra-flavor=sony"}
    return Profile("xavc", "libx264", "yuv422p10le", None, None, options, dict.fromkeys(rasters, 0), _BROADCAST_RATES)


_1080P, _1080I, _720P = (1920, 1080, False), (1920, 1080, True), (1280, 720, False)
_THIN = {(1440, 1080, True): 145, (1440, 1080, False): 110, (960, 720, False): 115}
_4K = (3840, 2160, False), (4096, 2160, False)
_BROADCAST_RATES = frozenset(map(Fraction, ("24000/1001", "25", "30000/1001", "50", "60000/1001")))
_MPEG2_RATES = _BROADCAST_RATES | frozenset(map(Fraction, (24, 30, 60)))
PROFILES: dict[Codec, Profile] = {
    # Within a family, the first that holds the pictures is the default.
    "prores-hq": _prores("HQ", "apch"),
    "prores-4444": _prores("4444", "ap4h", "yuv444p10le"),
    "prores-4444xq": _prores("XQ", "ap4x", "yuv444p10le"),
    "prores-422": _prores("Standard", "apcn"),
    "prores-lt": _prores("LT", "apcs"),
    "prores-proxy": _prores("Proxy", "apco"),
    "dnxhr-hq": _dnxhr("hq"),
    "dnxhr-hqx": _dnxhr("hqx", "yuv422p10le"),
    "dnxhr-444": _dnxhr("444", "yuv444p10le"),
    "dnxhr-sq": _dnxhr("sq"),
    "dnxhr-lb": _dnxhr("lb"),
    "dnxhd-hq": _dnxhd({_1080P: 220, _1080I: 220, _720P: 220}),
    "dnxhd-hqx": _dnxhd({_1080P: 185, _1080I: 220, _720P: 220}, "yuv422p10le"),
    "dnxhd-sq": _dnxhd({_1080P: 145, _1080I: 145, _720P: 145, **_THIN}),
    "dnxhd-lb": _dnxhd({_1080P: 36}),
    "xavc-100": _avc_intra(100, _1080P, _1080I, _720P),
    "xavc-200": _avc_intra(200, _1080P, _1080I, _720P),
    "xavc-300": _avc_intra(300, *_4K),
    "xavc-480": _avc_intra(480, *_4K),
    "mpeg2-422": Profile("mpeg2", "mpeg2video", "yuv422p", rates=_MPEG2_RATES),
    "mpeg2-420": Profile("mpeg2", "mpeg2video", "yuv420p", rates=_MPEG2_RATES),
}
_COMPRESSION_IDS: dict[Codec, tuple[int, ...]] = {
    "dnxhd-hq": (1238, 1243, 1251),
    "dnxhd-hqx": (1235, 1241, 1250),
    "dnxhd-sq": (1237, 1242, 1244, 1252, 1258, 1259),
    "dnxhd-lb": (1253,),
    "dnxhr-444": (1270,),
    "dnxhr-hqx": (1271,),
    "dnxhr-hq": (1272,),
    "dnxhr-sq": (1273,),
    "dnxhr-lb": (1274,),
}
_COMPRESSION_ID = slice(0x28, 0x2C)
_BOTTOM_FIRST = {"prores": (20, 0x08), "dnxhd": (5, 0x01)}
"""A byte of the frame's header, and the bit in it."""
_XAVC_FRAME_BYTES: dict[int, tuple[Codec, int, Codec]] = {
    720: ("xavc-100", 380_000, "xavc-200"),
    1080: ("xavc-100", 760_000, "xavc-200"),
    2160: ("xavc-300", 1_650_000, "xavc-480"),
}
"""By height: the two classes, which only the size of a frame tells apart, and a size between them."""
_RGB_MATRIX = 0


def family(codec: Codec) -> Codec:
    return PROFILES[codec].family if codec in PROFILES else codec


def with_coding(video: VideoFormat, stream: VideoStream, packet: av.Packet, frame: av.VideoFrame) -> VideoFormat:
    """`video` with what its first packet and picture tell."""
    coding = Coding(
        _profile(stream, packet, frame), frame.format.name, int(frame.color_range), stream.codec_context.max_bit_rate
    )
    if not coding.is_intra or video.field_order == "progressive":
        return replace(video, coding=coding)
    # Containers often leave the order out, and PyAV does not tell a frame's.
    place, bit = _BOTTOM_FIRST[stream.codec_context.codec.canonical_name]
    is_bottom = int.from_bytes(memoryview(packet)[place : place + 1], "big") & bit
    return replace(video, coding=coding, field_order="bottom" if is_bottom else "top")


def _profile(stream: VideoStream, packet: av.Packet, frame: av.VideoFrame) -> Codec | None:
    context = stream.codec_context
    codec, found = context.codec.canonical_name, list[Codec]()
    if codec == "prores":
        found = [name for name, profile in PROFILES.items() if profile.tag and profile.label == context.profile]
    elif codec == "dnxhd":
        number = int.from_bytes(memoryview(packet)[_COMPRESSION_ID], "big")
        found = [name for name, numbers in _COMPRESSION_IDS.items() if number in numbers]
    elif codec == "mpeg2video":
        found = ["mpeg2-422" if frame.format.name == "yuv422p" else "mpeg2-420"]
    elif (codec, context.profile) == ("h264", "High 4:2:2 Intra") and frame.height in _XAVC_FRAME_BYTES:
        lesser, between, greater = _XAVC_FRAME_BYTES[frame.height]
        found = [lesser if packet.size < between else greater]
    return next(iter(found), None)


def fits(codec: Codec, video: VideoFormat) -> bool:
    profile, (width, height, interlaced) = PROFILES[codec], _raster(video)
    if width % 2 or (profile.rates and video.rate not in profile.rates):
        return False
    if profile.rasters is not None:
        return _raster(video) in profile.rasters
    if profile.family == "dnxhr":
        return width >= 256 and height >= 120 and not interlaced
    return profile.family == "prores" or (height % 2 == 0 and width <= 1920 and height <= 1152)


def profile_for(wish: Codec, video: VideoFormat) -> Codec | None:
    """Of a family, the input's own profile, or else the first that loses least. `None` if none fits."""
    able = [name for name in PROFILES if wish in (name, family(name)) and fits(name, video)]
    if video.coding.profile in able:
        return video.coding.profile
    subsampling, bits = layout(video.pixel_format) or (0, 0)

    def loss(name: Codec) -> tuple[int, int]:
        held = layout(PROFILES[name].pixel_format) or (0, 0)
        return max(0, (444 if video.coding.has_alpha else subsampling) - held[0]), max(0, bits - held[1])

    return min(able, key=loss, default=None)


def coded_form(video: VideoFormat, settings: EncoderSettings) -> tuple[str, Colour]:
    """The pixel format and the colour tags of the frames that the encoder takes."""
    codec, colour = settings.codec, video.colour
    if codec == "dnxhr-444" and video.coding.pixel_format.startswith("gbrp"):
        return "gbrp10le", replace(colour, matrix=_RGB_MATRIX, range=video.coding.range)
    if family(codec) in ("prores", "mpeg2") and colour.range == ColorRange.JPEG:  # These are always limited.
        colour = replace(colour, range=int(ColorRange.MPEG))
    has_alpha = codec.startswith("prores-4444") and video.coding.has_alpha
    return "yuva444p10le" if has_alpha else settings.pixel_format, colour


def keeps_packets(video: VideoFormat, settings: EncoderSettings) -> bool:
    """Whether the input's packets can stand among new ones."""
    if not video.coding.is_intra or settings.codec != video.coding.profile:
        return False
    # A DNx frame states its depth, which must not change on the way; a ProRes frame has none of its own.
    return family(settings.codec) == "prores" or coded_form(video, settings)[0] == video.coding.pixel_format


def bit_rate(video: VideoFormat, codec: Codec) -> int:
    """0 where the profile says it all."""
    if family(codec) == "mpeg2":
        return (video.coding.profile == codec and video.coding.bit_rate) or _mpeg2_limits(video, codec)[0]
    return (PROFILES[codec].rasters or {}).get(_raster(video), 0) * 1_000_000


def profile_options(video: VideoFormat, settings: EncoderSettings) -> dict[str, str]:
    profile, options = PROFILES[settings.codec], dict(PROFILES[settings.codec].options)
    if video.field_order != "progressive":
        options["flags"] = "+ildct+ilme"
    if profile.family == "xavc":
        options["preset"] = settings.preset
    if profile.family == "mpeg2":  # As XDCAM has it: a constant rate, and groups of half a second.
        rate = bit_rate(video, settings.codec)
        buffer = max(_mpeg2_limits(video, settings.codec)[1], rate // 12)
        options |= {"minrate": str(rate), "maxrate": str(rate), "bufsize": str(buffer)}
        options |= {"g": "15" if round(video.rate) == 30 else "12", "bf": "2", "intra_dc_precision": "2"}
        options |= {"intra_vlc": "1", "non_linear_quant": "1", "qmin": "1", "qmax": "28", "lmin": "118"}
    return options


def _mpeg2_limits(video: VideoFormat, codec: Codec) -> tuple[int, int]:
    """The usual bit rate, and the bits of the decoder's buffer at that profile and level."""
    if codec == "mpeg2-422":
        return 50_000_000, 17_825_792 if video.width > 720 else 9_437_184
    return (35_000_000, 9_781_248) if video.width > 720 else (15_000_000, 1_835_008)


def _raster(video: VideoFormat) -> _Raster:
    return video.width, video.height, video.field_order != "progressive"
