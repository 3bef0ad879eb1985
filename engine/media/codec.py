"""What a video decoder and an encoder must do. Demuxing, timestamps, rotation and muxing are written once, above this.

`software.py` is the CPU's pair. A CUDA device has `nvidia.open_decoder(stream, video, kernels)` and
`nvidia.open_encoder(video, settings, kernels)`, where `kernels` is a fork that is theirs alone. A decoder or encoder
may be opened and closed on one thread and used on another, but never on two at once.

The life of a surface: `Decoder.decode` hands it out; a stream reads it and may write to it; `Encoder.encode` reads it;
`release` hands it back. It may be released at any earlier point too, or after its decoder is closed, or never when a
job fails. A hundred or more may be out at once, so a decoder that runs out of buffers allocates; it never waits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, Protocol

from unburn.kernels.picture import Box, Picture

if TYPE_CHECKING:
    from av import Packet
    from av.container import OutputContainer
    from av.video.stream import VideoStream

Codec = Literal[
    "h264", "hevc", "av1", "vp9", "ffv1",
    "prores", "prores-proxy", "prores-lt", "prores-422", "prores-hq", "prores-4444", "prores-4444xq",
    "dnxhr", "dnxhr-lb", "dnxhr-sq", "dnxhr-hq", "dnxhr-hqx", "dnxhr-444",
    "dnxhd", "dnxhd-lb", "dnxhd-sq", "dnxhd-hq", "dnxhd-hqx",
    "xavc", "xavc-100", "xavc-200", "xavc-300", "xavc-480",
    "mpeg2", "mpeg2-420", "mpeg2-422",
]  # fmt: skip
"""From ProRes on, each is a family of `profiles.py` or one profile of it."""
Preset = Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"]
FieldOrder = Literal["progressive", "top", "bottom", "interlaced"]
UNSPECIFIED = 2
"""The H.273 code for a colour tag that is not set."""


@dataclass(frozen=True)
class Colour:
    """The first three are H.273 codes, as in an H.264 header."""

    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    matrix: int = UNSPECIFIED
    range: int = 0
    """0 unspecified, 1 limited, 2 full."""


@dataclass(frozen=True)
class Coding:
    """How a file's pictures were coded, as far as that is needed to code them so again."""

    profile: Codec | None = None
    """Set for those of `profiles.py`."""
    pixel_format: str = ""
    """As decoded, like `range`: perhaps RGB, or with alpha."""
    range: int = 0
    bit_rate: int | None = None
    """The most bits a second, if the stream tells."""

    @property
    def has_alpha(self) -> bool:
        return self.pixel_format.startswith("yuva")

    @property
    def is_intra(self) -> bool:
        """Whether each packet is a picture that needs no other, and no header."""
        return (self.profile or "").startswith(("prores", "dnx"))


@dataclass(frozen=True)
class VideoFormat:
    """A video's pictures as they are stored: not turned upright."""

    width: int
    height: int
    pixel_format: str
    """FFmpeg's name for the planar YUV form of a surface, such as `yuv420p` or `yuv422p10le`; never `yuvj...`."""
    time_base: Fraction
    """Seconds per tick of every `pts` and `duration`."""
    rate: Fraction
    """Frames per second, on average."""
    pixel_aspect: Fraction | None = None
    colour: Colour = Colour()
    chroma_location: int = 0
    """FFmpeg's code; 0 is unspecified."""
    field_order: FieldOrder = "progressive"
    """Which field shows first; `interlaced` when only the decoded frames know."""
    display_matrix: tuple[int, ...] | None = None
    quarter_turns: int = 0
    """Anticlockwise, to upright."""
    mastering_display: tuple[float, ...] | None = None
    """HDR: x and y of red, green, blue and white, then the least and the most luminance in cd/m2."""
    light_level: tuple[int, int] | None = None
    """HDR: MaxCLL and MaxFALL."""
    coding: Coding = Coding()

    def resized(self, width: int, height: int) -> VideoFormat:
        """The format of pictures of another size in the same video; see `place_for`."""
        aspect = self.pixel_aspect
        if aspect and aspect != 1:
            aspect *= Fraction(self.width * height, self.height * width)
        return replace(self, width=width, height=height, pixel_aspect=aspect)

    def place_for(self, width: int, height: int) -> Box:
        """Where a picture of another size goes in this one, on even coordinates; the rest is black."""
        whole = Box(0, 0, self.width, self.height)
        if self.pixel_aspect not in (None, 1):  # Broadcasts change the stored width and keep the shape.
            return whole
        scale = min(self.width / width, self.height / height)
        across, down = (int(spare / 4) * 2 for spare in (self.width - width * scale, self.height - height * scale))
        return whole.grown(-across, -down)


@dataclass(frozen=True)
class EncoderSettings:
    codec: Codec
    pixel_format: str
    """What to encode; it differs from the video's only where the codec cannot hold that."""
    quality: float
    """The CRF or CQ number: 0 to 51 for H.264 and HEVC, 0 to 63 for AV1 and VP9; 0 for a codec without one."""
    preset: Preset = "veryfast"
    lossless: bool = False
    reorder: bool = True
    """Whether B-frames are allowed."""
    bitrate: int | None = None
    """Bits per second, held constant; it takes the place of `quality`. H.264 and HEVC only."""
    keyframe_interval: float | None = None
    """Seconds. For live streams and MXF: keyframes come this often and at no other time; no picture is held back."""
    evenly_timed: bool = False
    """Whether the container needs a frame for every tick of the video's rate."""
    fidelity: float | None = None
    """Luma PSNR against the input in dB, where `quality` was fitted by trials."""

    @property
    def summary(self) -> str:
        """For a report."""
        grade = "lossless" if self.lossless else f"quality {self.quality:g}" if self.quality else None
        measured = None if self.fidelity is None else f"{self.fidelity:.1f} dB"
        return ", ".join(filter(None, (self.codec, grade, measured)))


class Surface(Protocol):
    """One decoded picture."""

    pts: int | None
    """That of its packet."""
    duration: int
    """0 when unknown."""
    damaged: bool
    packet: Packet | None
    """The whole of its coded form, until it is changed. Kept by the reader; a decoder leaves it `None`."""
    ready: object | None
    """The `Kernels.mark` of the last work queued on it, if any. Whoever queues more, or reuses its buffer, first
    `wait`s for this, and afterwards puts a new mark here."""

    @property
    def picture(self) -> Picture:
        """As stored, on the device, to read."""

    def writable(self) -> Picture:
        """The picture, to change: copied first, once, if the decoder still needs it. `picture` is then the copy, and
        views taken earlier must not be used again."""

    def release(self) -> None: ...


class Decoder(Protocol):
    @property
    def name(self) -> str: ...

    def decode(self, packet: Packet | None) -> list[Surface]:
        """The pictures that are complete, in display order; `None` drains. The packet is as demuxed, and may be
        emptied. A bad one raises `av.FFmpegError` and leaves the decoder usable. Sizes may change at any picture."""

    def reset(self) -> None:
        """Forget all packets so far, after a seek or a drain."""

    def close(self) -> None: ...


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    def add_stream(self, container: OutputContainer) -> VideoStream:
        """Called once, before any picture. An encoder outside FFmpeg returns `tags.add_packet_stream(...)`."""

    def encode(self, surface: Surface, pts: int, duration: int) -> list[Packet]:
        """The packets that are complete, with `pts`, `dts`, `time_base` and `is_keyframe` set; the muxer sets their
        stream and duration. `pts` always rises. A picture of another size or format than the video's is brought to
        it, at `place_for`. The surface is released as soon as this returns."""

    def finish(self) -> list[Packet]: ...

    def close(self) -> None: ...
