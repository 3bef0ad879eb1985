"""Clips whose true picture is known: subtitles set by libass over a drawn landscape."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import unburn
from unburn.bench.scenes import panorama

from .clips import ffmpeg

RATE = 25
SIZE = 480, 270
HEADER = """[Script Info]
ScriptType: v4.00+
PlayResX: {0}
PlayResY: {1}
WrapStyle: 2

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, BorderStyle, Outline, \
Shadow, Alignment, MarginL, MarginR, MarginV
Style: Default,DejaVu Sans,22,&H00FFFFFF,&H0000FFFF,&H00000000,&H60000000,1,1.6,0,2,24,24,16
Style: Boxed,DejaVu Sans,22,&H00FFFFFF,&H0000FFFF,&H70000000,&H70000000,3,5,0,2,24,24,20
Style: Opaque,DejaVu Sans,22,&H00FFFFFF,&H0000FFFF,&H00000000,&H00000000,3,5,0,2,24,24,20

[Events]
Format: Start, End, Style, Text
"""


def needs_font(family):
    listed = shutil.which("fc-list") and subprocess.run(["fc-list", family], capture_output=True, check=True).stdout
    if not listed:
        pytest.skip(f"needs the font {family}")


@cache
def landscape(size=SIZE, seed=0):
    return panorama(2 * size[0], size[1], seed)


def panning(count, speed=1.3, size=SIZE, seed=0):
    width, height = size
    scene = landscape(size, seed)
    return [cv2.getRectSubPix(scene, size, ((width - 1) / 2 + speed * i, (height - 1) / 2)) for i in range(count)]


def pebbles(count, speed=0.0, seed=0):
    """Detail that no restorer could guess."""
    noise = np.random.default_rng(seed).integers(50, 190, (SIZE[1] // 6, SIZE[0] // 3, 1), np.uint8).repeat(3, 2)
    scene = cv2.resize(noise, None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC)
    return [cv2.getRectSubPix(scene, SIZE, ((SIZE[0] - 1) / 2 + speed * i, (SIZE[1] - 1) / 2)) for i in range(count)]


def lumas(path):
    with av.open(str(path)) as video:
        return np.stack([frame.to_ndarray()[: frame.height] for frame in video.decode(video=0)]).astype(np.int16)


@dataclass
class Clip:
    path: Path
    truth: np.ndarray
    overlay: np.ndarray
    """Where the text changed a pixel."""
    rate: int = RATE

    def clean(self, engine, **options):
        result = unburn.run(self.path, engine=engine, lossless=True, overwrite=True, **options)
        return Outcome(self, result, lumas(result.video))


@dataclass
class Outcome:
    clip: Clip
    result: unburn.Result
    luma: np.ndarray

    @property
    def cues(self):
        rate = self.clip.rate
        return [(round(cue.start * rate), round(cue.end * rate), cue.text) for cue in self.result.cues]

    @property
    def changed(self):
        return self.luma != lumas(self.clip.path)

    def changed_frames(self, *area):
        """Those with a changed pixel in these rows and columns."""
        return np.flatnonzero(self.changed[(slice(None), *area)].any((1, 2))).tolist()

    def errors(self, rows=slice(None)):
        """Root mean square error under the text, for each frame that has any."""
        frames = zip((self.luma - self.clip.truth)[:, rows], self.clip.overlay[:, rows], strict=True)
        return np.array([np.sqrt(np.mean(error[mask].astype(float) ** 2)) for error, mask in frames if mask.any()])


def burn(folder, pictures, events, rate=RATE, then="null"):
    """Each event is (first frame, first frame without it, ASS text), and perhaps a style.

    `then` is an FFmpeg filter for the burned picture."""
    needs_font("DejaVu Sans")
    height, width = pictures[0].shape[:2]

    def clock(frame):
        return f"0:00:{max(0, frame - 0.5) / rate:05.2f}"

    lines = [f"Dialogue: {clock(a)},{clock(b)},{(*style, 'Default')[0]},{text}\n" for a, b, text, *style in events]
    script, raw = folder / "text.ass", folder / "clean.yuv"
    script.write_text(HEADER.format(width, height) + "".join(lines), "utf-8")
    planes = np.stack([cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420) for picture in pictures])
    planes.tofile(raw)
    escaped = script.as_posix().replace(":", r"\:")
    ffmpeg(
        *("-f", "rawvideo", "-s", f"{width}x{height}", "-r", rate, "-i", raw),
        *("-filter_complex", f"ass='{escaped}',{then},split[a][b]", "-map", "[a]", folder / "exact.yuv"),
        *("-map", "[b]", "-c:v", "libx264", "-preset", "veryfast", "-crf", 18, folder / "burned.mkv"),
    )
    truth = planes[:, :height].astype(np.int16)
    exact = np.fromfile(folder / "exact.yuv", np.uint8).reshape(planes.shape)[:, :height]
    return Clip(folder / "burned.mkv", truth, np.abs(exact - truth) > 2, rate)
