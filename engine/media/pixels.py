"""FFmpeg's frames as planar YUV pictures."""

from __future__ import annotations

import re
from functools import cache
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from unburn.kernels.picture import Picture

from .codec import Colour, VideoFormat

_PLANAR = re.compile(r"yuv[ja]?(420|422|444)p(?:(10|12|16)le)?")


@cache
def layout(pixel_format: str) -> tuple[int, int] | None:
    """Subsampling (420, 422 or 444) and bits of a format that a `Picture` can view; `None` for any other."""
    match = _PLANAR.fullmatch(pixel_format)
    return (int(match[1]), int(match[2] or 8)) if match else None


def planar_form(source: av.VideoFormat) -> str:
    """The smallest format that a `Picture` can view and that holds all of `source` but its alpha."""
    if is_rgb(source):
        subsampling = 444
    elif is_grey(source) or (source.chroma_width(16) < 16 and source.chroma_height(16) < 16):
        subsampling = 420
    else:
        subsampling = 422 if source.chroma_width(16) < 16 else 444
    depth = max(component.bits for component in source.components)
    bits = next((bits for bits in (8, 10, 12) if depth <= bits), 16)
    return f"yuv{subsampling}p" + (f"{bits}le" if bits > 8 else "")


def is_rgb(source: av.VideoFormat) -> bool:
    return source.is_rgb or source.has_palette


def is_grey(source: av.VideoFormat) -> bool:
    return len(source.components) < 3 and not source.has_palette


def view(frame: av.VideoFrame) -> Picture:
    """The frame's own memory, without a copy. Alpha stays behind in the frame."""
    _, bits = layout(frame.format.name) or (0, 0)
    sample = np.dtype(np.uint8 if bits == 8 else np.uint16)
    y, u, v = (
        np.ndarray((plane.height, plane.width), sample, cast(bytes, plane), strides=(plane.line_size, sample.itemsize))
        for plane in frame.planes[:3]
    )
    return Picture(y, u, v, bits)


class Converter:
    """Changes a frame's layout or size and keeps the meaning of its values: the range and matrix of `video`."""

    def __init__(self, video: VideoFormat) -> None:
        self._reformatter = VideoReformatter()
        self._range = ColorRange.JPEG if video.colour.range == ColorRange.JPEG else ColorRange.MPEG

    def convert(self, frame: av.VideoFrame, pixel_format: str, width: int, height: int) -> av.VideoFrame:
        from_rgb = is_rgb(frame.format)
        return self._reformatter.reformat(
            frame,
            width,
            height,
            pixel_format,
            dst_colorspace=Colorspace.ITU709 if from_rgb else None,
            interpolation="BICUBIC",
            src_color_range=ColorRange.JPEG if from_rgb else self._range,
            dst_color_range=self._range,
        )

    def recoded(self, frame: av.VideoFrame, pixel_format: str, colour: Colour) -> av.VideoFrame:
        """A YUV frame in the range of `colour`, or back in the RGB that `convert` made it from."""
        to_rgb = is_rgb(av.VideoFormat(pixel_format))
        return self._reformatter.reformat(
            frame,
            format=pixel_format,
            src_colorspace=Colorspace.ITU709 if to_rgb else None,
            interpolation="BICUBIC",
            src_color_range=self._range,
            dst_color_range=ColorRange.JPEG if to_rgb or colour.range == ColorRange.JPEG else ColorRange.MPEG,
        )

    def framed(self, frame: av.VideoFrame, pixel_format: str, video: VideoFormat) -> av.VideoFrame:
        """`frame` at the size of `video`, between black bars if its shape differs."""
        place = video.place_for(frame.width, frame.height)
        scaled = self.convert(frame, pixel_format, place.width, place.height)
        if (place.width, place.height) == (video.width, video.height):
            return scaled
        whole = av.VideoFrame(video.width, video.height, pixel_format)
        picture = view(whole)
        black = (0 if self._range == ColorRange.JPEG else 16, 128, 128)
        for plane, level in zip(picture.planes, black, strict=True):
            plane[:] = level << (picture.bits - 8)
        for inner, source in zip(picture.crop(place).planes, view(scaled).planes, strict=True):
            inner[:] = source
        return whole
