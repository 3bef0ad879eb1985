"""Stabilisation beside ffmpeg's vidstab: the paper's three measures, and the errors against a known shake.

Motion is measured here by tracking corners, so that the stabiliser is not judged by its own estimator.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.media.source import Source
from unburn.media.upright import upright_frames

_MARGIN = 0.08
"""Of a steady clip's sides: what its shaken copy has to spare."""
_SHIFT, _TURN, _SHAKE_SECONDS = 0.008, 0.006, 0.08
"""The shake's deviations, in widths and radians, and how long it keeps its course."""
_CORNERS = np.array(((0, 1, 0, 1), (0, 0, 1, 1), (1, 1, 1, 1)))
_X264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "12")


class Scores(NamedTuple):
    cropping: float
    """The share of the width that is kept, on average."""
    distortion: float
    """The worst frame's ratio of its two axes' scales."""
    stability: float
    """The share of the path's energy in its five lowest frequencies: the lesser of the shift's and the turn's."""
    seconds: float
    jitter: float | None = None
    """The corners' motion from frame to frame against the steady clip's, in pixels, as a root mean square."""
    borders: float | None = None
    """PSNR where the shaken frame showed nothing."""


def compare(clip: Path, scratch: Path, device: str, shakes: bool) -> dict[str, Scores]:
    """If it `shakes`, the clip is a steady one."""
    if not shutil.which("ffmpeg"):
        raise UsageError("This benchmark's baseline is the ffmpeg program with vidstab, which is not installed")
    video, poses = (scratch / "shaken.mp4", shake(clip, scratch / "shaken.mp4")) if shakes else (clip, [])
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", video.resolve(), "-an"]
    ours = [sys.executable, "-m", "unburn", "run", video.resolve(), "--stabilize", "--no-subtitles", "--device", device]
    commands: dict[str, list[list]] = {
        "input": [],
        "vidstab": [
            [*ffmpeg, "-vf", "vidstabdetect", "-f", "null", "-"],
            [*ffmpeg, "-vf", "vidstabtransform", *_X264, "vidstab.mkv"],
        ],
        "unburn": [[*ours, "-o", "unburn.mkv", "--codec", "h264", "--quality", _X264[-1], "--overwrite", "--quiet"]],
    }
    scores = {}
    for name, passes in commands.items():
        began = time.perf_counter()
        for command in passes:
            if (
                done := subprocess.run(list(map(str, command)), cwd=scratch, capture_output=True, text=True)
            ).returncode:
                raise UnburnError(f"{name} failed: {done.stderr.strip()}")
        seconds, result = time.perf_counter() - began, scratch / f"{name}.mkv" if passes else video
        scores[name] = Scores(
            *_papers_measures(video, result), seconds, *(errors(clip, result, poses) if poses else ())
        )
    return scores


def table(scores: dict[str, Scores]) -> str:
    rows = [["", *(name.capitalize() for name in Scores._fields)]]
    forms = ".3f", ".3f", ".3f", ".1f", ".2f", ".1f"
    for name, own in scores.items():
        rows.append([name, *("" if value is None else format(value, f) for value, f in zip(own, forms, strict=True))])
    return "\n".join(f"{name:8}{''.join(f'{cell:>12}' for cell in cells)}".rstrip() for name, *cells in rows)


def shake(clip: Path, out: Path, seed: int = 0) -> list[np.ndarray]:
    """Write the middle of `clip` as a shaking camera sees it. Gives each frame's map from its pixels to the clip's."""
    random, poses = np.random.default_rng(seed), []
    with Source(clip) as source, av.open(str(out), "w") as container:
        rate = source.video.rate
        stream = container.add_stream("libx264", rate, options={"crf": "12", "preset": "veryfast"})
        taps = np.exp(-0.5 * np.linspace(-3, 3, 2 * round(3 * _SHAKE_SECONDS * rate) + 1) ** 2)
        noise = random.standard_normal((len(taps), 3))
        for frame in upright_frames(source):
            whole = np.array(frame.picture.y.shape[::-1])
            size = (whole * (1 - 2 * _MARGIN)).astype(int) // 2 * 2
            noise = np.vstack((noise[1:], random.standard_normal(3)))
            *shift, turn = taps @ noise / np.linalg.norm(taps) * (_SHIFT * size[0], _SHIFT * size[0], _TURN)
            pose = cv2.getRotationMatrix2D((size / 2).tolist(), np.degrees(turn), 1)
            pose[:, 2] += (whole - size) // 2 + shift
            poses.append(np.vstack((pose, (0, 0, 1))))
            planes = (cv2.resize(plane, whole.tolist()) for plane in frame.picture.planes)
            shaken = np.stack([_warped(plane, pose, size) for plane in planes])
            if not stream.codec_context.is_open:
                stream.codec_context.width, stream.codec_context.height = size.tolist()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(shaken, "yuv444p")))
        container.mux(stream.encode(None))
    return poses


def errors(steady: Path, result: Path, poses: Sequence[np.ndarray]) -> tuple[float, float | None]:
    """The jitter and the borders' PSNR."""
    corners, squares, count = [], 0.0, 0
    for truth, picture, pose in zip(_lumas(steady), _lumas(result), poses, strict=True):
        size = np.array(picture.shape[::-1])
        to_truth = pose @ _motion(picture, _warped(truth, pose[:2], size))
        to_truth = to_truth @ _motion(picture, _warped(truth, to_truth[:2], size))
        corners.append(to_truth[:2] @ np.diag((*size, 1)) @ _CORNERS)
        to_shaken = (np.linalg.inv(pose) @ to_truth)[:2]
        bare = cv2.warpAffine(np.ones_like(picture), to_shaken, size.tolist(), flags=cv2.WARP_INVERSE_MAP) == 0
        squares += np.square(picture[bare] - _warped(truth, to_truth[:2], size)[bare].astype(float)).sum()
        count += int(bare.sum())
    jitter = float(np.sqrt(np.square(np.diff(corners, axis=0)).sum(1).mean()))
    has_borders = count > 1e-3 * picture.size * len(poses)
    return jitter, float(10 * np.log10(255**2 * count / squares)) if has_borders else None


def _papers_measures(video: Path, result: Path) -> tuple[float, float, float]:
    pairs = zip(_lumas(video), _lumas(result), strict=True)
    scales = np.array([np.linalg.svd(_motion(old, new)[:2, :2], compute_uv=False) for old, new in pairs])
    steps = np.array([_motion(first, second) for first, second in pairwise(_lumas(result))])
    path = np.cumsum((steps[:, 0, 2], steps[:, 1, 2], steps[:, 1, 0] - steps[:, 0, 1]), 1)
    across, down, turn = np.abs(np.fft.rfft(path))[:, 1:] ** 2 + 1e-12
    stability = min(energy[:5].sum() / energy.sum() for energy in (across + down, turn))
    return (
        min(1.0, float(np.mean(scales.prod(1) ** -0.5))),
        float((scales[:, 1] / scales[:, 0]).min()),
        float(stability),
    )


def _lumas(path: Path) -> Iterator[np.ndarray]:
    with Source(path) as source:
        yield from (np.ascontiguousarray(frame.picture.y) for frame in upright_frames(source))


def _warped(plane: np.ndarray, to_plane: np.ndarray, size: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_plane, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _motion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(3, 3), affine; none if there is too little to go by."""
    corners = cv2.goodFeaturesToTrack(first, 300, 0.005, max(first.shape) / 40)
    if corners is None or len(corners) < 8:
        return np.eye(3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), maxLevel=4)
    affine = cv2.estimateAffine2D(corners[found > 0], moved[found > 0])[0] if found.sum() >= 8 else None
    return np.eye(3) if affine is None else np.vstack((affine, (0, 0, 1)))
