"""What happens to a picture between burning and erasing: blur, noise, H.264, and YUV 4:2:0 itself."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from random import Random

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from unburn.kernels.cpu.packed import phases
from unburn.kernels.picture import Picture


def to_yuv(rgb: np.ndarray) -> Picture:
    """Limited-range 4:2:0 from an RGB picture with even sides."""
    return _planes(_to_frame(rgb))


def through_h264(pictures: Sequence[np.ndarray], quantiser: int, random: Random) -> list[Picture]:
    """RGB pictures of one even size, encoded as one stream by x264 and decoded again."""
    return list(map(_planes, _coded(list(map(_to_frame, pictures)), quantiser, random)))


def uploaded(pictures: Sequence[np.ndarray], rows: int, columns: int, random: Random) -> list[Picture]:
    """Coded by their maker, and then rescaled and coded again, as a video site does."""
    released = _coded(list(map(_to_frame, pictures)), random.randint(14, 26), random)
    method = random.choice(("BICUBIC", "LANCZOS", "BILINEAR"))
    scaler = VideoReformatter()
    scaled = [scaler.reformat(frame, columns, rows, interpolation=method) for frame in released]
    return list(map(_planes, _coded(scaled, round(random.triangular(17, 35, 23)), random)))


def _coded(frames: list[av.VideoFrame], quantiser: int, random: Random) -> list[av.VideoFrame]:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = frames[0].height, frames[0].width
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    # The fastest preset has no deblocking filter, and so stands for older codecs.
    encoder.options = {"qp": str(quantiser), "preset": "ultrafast" if random.random() < 0.15 else "superfast"}
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    packets = []
    for index, frame in enumerate(frames):
        frame.pts, frame.pict_type = index, PictureType.NONE
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    return [frame for packet in (*packets, None) for frame in decoder.decode(packet)]


def through_jpeg(picture: np.ndarray, quality: int) -> np.ndarray:
    """A quick stand-in for an earlier generation of coding."""
    coded = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))


def packed(picture: Picture) -> np.ndarray:
    """Six half-size planes, as the networks take them but in the picture's own sample type."""
    return np.stack((*phases(picture.y), picture.u, picture.v))


def softened(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.3 else picture


def sharpened(picture: np.ndarray, amount: float, sigma: float = 1.0) -> np.ndarray:
    return cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), sigma), -amount, 0)


def grainy(picture: np.ndarray, level: float, random: Random) -> np.ndarray:
    """With luma noise of `level` 8-bit steps."""
    noise = np.random.default_rng(random.getrandbits(32)).standard_normal(picture.shape[:2], np.float32) * level
    return cv2.add(picture, cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)


def _to_frame(rgb: np.ndarray) -> av.VideoFrame:
    rows, columns = rgb.shape[:2]
    planes: np.ndarray = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    # OpenCV takes each 2x2 cell's chroma from one corner, where encoders average.
    means = cv2.resize(rgb, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
    means = cv2.resize(means, (columns, rows), interpolation=cv2.INTER_NEAREST)
    planes[rows:] = cv2.cvtColor(means, cv2.COLOR_RGB2YUV_I420)[rows:]
    return av.VideoFrame.from_ndarray(planes, "yuv420p")


def _planes(frame: av.VideoFrame) -> Picture:
    samples = frame.to_ndarray()
    u, v = samples[frame.height :].reshape(2, frame.height // 2, frame.width // 2)
    return Picture(samples[: frame.height], u, v)
