"""Small pictures of frames, as a player shows them."""

from __future__ import annotations

from collections.abc import Sequence

import av
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.media.codec import VideoFormat

_MATRICES = {1: "ITU709", 9: "ITU709"}


def scaled(size: Sequence[int], side: int) -> tuple[int, int]:
    """So that the longer side is `side`."""
    width, height = (max(1, round(length * side / max(size))) for length in size)
    return width, height


def shown_size(video: VideoFormat) -> tuple[int, int]:
    """Width and height as a player shows the video: upright and with square pixels."""
    width = max(1, round(video.width * (video.pixel_aspect or 1)))
    return (video.height, width) if video.quarter_turns % 2 else (width, video.height)


def thumbnail(picture: Picture, video: VideoFormat, kernels: Kernels, side: int) -> np.ndarray:
    """BGR, of an upright picture."""
    width, height = scaled(shown_size(video), side)
    planes = []
    for plane in picture.planes:
        small = kernels.zeros((height, width), np.uint8)
        kernels.resize(plane, small, picture.gain * 255)
        planes.append(np.array(kernels.download(small)))
    colours = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p").reformat(
        format="bgr24",
        src_colorspace=_MATRICES.get(video.colour.matrix, "ITU601"),
        src_color_range=video.colour.range or 1,
        dst_color_range=2,
    )
    return np.array(colours.to_ndarray())
