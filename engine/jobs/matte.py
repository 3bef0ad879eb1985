"""A second video that is white where the first was changed."""

from __future__ import annotations

import av
import numpy as np

from unburn.media.codec import Colour, Encoder, EncoderSettings, VideoFormat
from unburn.media.containers import CONTAINERS, Container, Encoding, choose_settings
from unburn.media.reader import TimedFrame
from unburn.media.software import HostSurface
from unburn.media.transcode import PacketSink
from unburn.pipeline.plan.mask import Mask

MATTE_ENCODINGS = {".mkv": Encoding("ffv1"), ".mov": Encoding("prores-hq"), ".mp4": Encoding("h264", 1)}
_BLACK, _WHITE, _NO_COLOUR = 16, 235, 128


def matte_format(video: VideoFormat, kind: Container) -> tuple[VideoFormat, EncoderSettings]:
    """Of the same shape, pace and rotation as `video`."""
    grey = VideoFormat(
        video.width,
        video.height,
        "yuv444p" if video.width % 2 or video.height % 2 else "yuv420p",
        video.time_base,
        video.rate,
        video.pixel_aspect,
        Colour(range=1),
        display_matrix=video.display_matrix,
        quarter_turns=video.quarter_turns,
    )
    encoding = next(wish for suffix, wish in MATTE_ENCODINGS.items() if CONTAINERS[suffix] == kind)
    return grey, choose_settings(encoding, grey, "", kind, 0)


class MatteWriter:
    def __init__(self, encoder: Encoder, sink: PacketSink, pixel_format: str) -> None:
        self._encoder, self._sink, self._pixel_format = encoder, sink, pixel_format

    def write(self, frame: TimedFrame, changes: Mask) -> None:
        surface = HostSurface(av.VideoFrame(*frame.stored_size, self._pixel_format))
        picture = surface.picture.turned(frame.quarter_turns)
        picture.y[...], picture.u[...], picture.v[...] = _BLACK, _NO_COLOUR, _NO_COLOUR
        picture.y[changes.area.slices] = np.where(changes.over(changes.area), _WHITE, _BLACK)
        self._sink.expect(frame.pts, frame.duration)
        self._sink.write_video(self._encoder.encode(surface, frame.pts, frame.duration))

    def finish(self) -> None:
        self._sink.write_video(self._encoder.finish())
