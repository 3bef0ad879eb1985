"""How a video is to be shown: read from the input, and put on the output's stream."""

from __future__ import annotations

import io
import struct
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import av
from av.container import OutputContainer
from av.format import Flags
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from .codec import Codec, Colour, EncoderSettings, FieldOrder, VideoFormat
from .encoders import encoder_name, encoder_options
from .pixels import is_grey, is_rgb, planar_form
from .profiles import PROFILES, bit_rate, coded_form, family

_BT709 = 1
# FFmpeg's field orders name the field coded first, then the field shown first; in practice TB is used for top first.
_FIELD_ORDERS: dict[int, FieldOrder] = {2: "top", 4: "top", 3: "bottom", 5: "bottom"}
_FIELD_CODES = {"progressive": 1, "top": 2, "bottom": 3, "interlaced": 0}
_INTERLEAVED_CODES = {"top": 4, "bottom": 5}
"""As Apple marks ProRes."""


def fraction(value: Any) -> Fraction:
    """One of PyAV's rationals, whose type depends on its version; 0 when it is not set."""
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """For single frames only: looking puts the frame in a reference cycle."""
    return {kind.name: bytes(data) for kind in SideDataType if (data := frame.side_data.get(kind)) is not None}


def describe(stream: VideoStream, frame: av.VideoFrame) -> VideoFormat:
    """The format of `stream`, given its first picture."""
    context, extras = stream.codec_context, side_data(frame)
    rates = [fraction(stream.average_rate), fraction(stream.guessed_rate)]
    if stream.container.format.flags & Flags.no_timestamps.value:  # A raw stream's average is a placeholder.
        rates.insert(0, fraction(context.framerate))
    matrix = struct.unpack("9i", extras["DISPLAYMATRIX"]) if "DISPLAYMATRIX" in extras else None
    light = extras.get("CONTENT_LIGHT_LEVEL")
    # PyAV tells the field order from version 18, and the chroma location from 19.
    field_order: FieldOrder = _FIELD_ORDERS.get(getattr(context, "field_order", 0), "interlaced")
    return VideoFormat(
        frame.width,
        frame.height,
        planar_form(frame.format),
        time_base=fraction(stream.time_base),
        rate=next((rate for rate in rates if 0 < rate <= 240), Fraction(25)),
        pixel_aspect=fraction(stream.sample_aspect_ratio) or None,
        colour=_colour(frame),
        chroma_location=getattr(frame, "chroma_location", 0),
        field_order=field_order if frame.interlaced_frame else "progressive",
        display_matrix=matrix,
        quarter_turns=round(frame.rotation / 90) % 4 if matrix else 0,
        mastering_display=_mastering_display(extras.get("MASTERING_DISPLAY_METADATA")),
        light_level=struct.unpack_from("2I", light) if light else None,
    )


def _colour(frame: av.VideoFrame) -> Colour:
    matrix, levels = int(frame.colorspace), int(frame.color_range)
    if is_rgb(frame.format):
        matrix, levels = _BT709, int(ColorRange.MPEG)
    elif frame.format.name.startswith("yuvj") or (is_grey(frame.format) and not levels):
        levels = int(ColorRange.JPEG)
    return Colour(int(frame.color_primaries), int(frame.color_trc), matrix, levels)


def _mastering_display(data: bytes | None) -> tuple[float, ...] | None:
    """From an AVMasteringDisplayMetadata: ten rationals, and whether the primaries and the luminances are set."""
    if not data:
        return None
    *parts, has_primaries, has_luminance = struct.unpack_from("22i", data)
    if not (has_primaries and has_luminance and all(parts[1::2])):
        return None
    return tuple(top / bottom for top, bottom in zip(parts[::2], parts[1::2], strict=True))


def tag_stream(stream: VideoStream, video: VideoFormat, settings: EncoderSettings) -> None:
    context, (pixel_format, colour) = stream.codec_context, coded_form(video, settings)
    context.width, context.height, context.pix_fmt = video.width, video.height, pixel_format
    context.framerate = video.rate
    context.color_primaries, context.color_trc = colour.primaries, colour.transfer
    context.colorspace, context.color_range = colour.matrix, colour.range
    if context.is_encoder:
        context.time_base = video.time_base
    if hasattr(context, "field_order"):
        context.field_order = _FIELD_CODES[video.field_order]
    if hasattr(context, "chroma_sample_location"):
        context.chroma_sample_location = video.chroma_location
    if video.pixel_aspect:
        context.sample_aspect_ratio = video.pixel_aspect
    if video.display_matrix:
        stream.set_display_matrix(video.display_matrix)
    tag_profile(stream, video, settings.codec)


def tag_profile(stream: VideoStream, video: VideoFormat, codec: Codec | None) -> None:
    """What muxers must be told of a master's codec, as they do not look into its packets."""
    if codec not in PROFILES:
        return
    context, profile = stream.codec_context, PROFILES[codec]
    context.bit_rate = bit_rate(video, codec)
    if profile.label:
        context.profile = profile.label
    if profile.tag:
        context.codec_tag = profile.tag
    if family(codec) == "prores" and video.field_order in _INTERLEAVED_CODES and hasattr(context, "field_order"):
        context.field_order = _INTERLEAVED_CODES[video.field_order]


def scratch_container(muxer: str = "matroska") -> OutputContainer:
    """Holds streams that are never written."""
    return av.open(io.BytesIO(), "w", format=muxer)


def add_packet_stream(
    container: OutputContainer, video: VideoFormat, settings: EncoderSettings, extradata: bytes | None
) -> VideoStream:
    """A stream for the packets of an encoder outside FFmpeg, whose sequence headers are `extradata`."""
    if settings.codec in PROFILES or settings.evenly_timed:
        # These have no such headers. Only an idle encoder tells the muxer of alpha, and before PyAV 19 of the rate.
        options = encoder_options(video, settings)
        stream = cast(VideoStream, container.add_stream(encoder_name(settings.codec), video.rate, options))
        tag_stream(stream, replace(video, time_base=1 / video.rate), settings)
        return stream
    # A stream made from a template takes tags, as `add_mux_stream`'s does not, and its codec is never opened.
    with scratch_container() as scratch:
        template = scratch.add_stream(encoder_name(settings.codec), video.rate)
        stream = cast(VideoStream, container.add_stream_from_template(template, opaque=True))
    tag_stream(stream, video, settings)
    stream.codec_context.extradata = extradata
    return stream
