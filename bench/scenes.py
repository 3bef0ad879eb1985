"""A drawn landscape that pans behind subtitles: the bundled sample, and the benchmarks' input."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from unburn.sample import CUE_SECONDS, FPS, SENTENCES

_ROUND_SECONDS = CUE_SECONDS * len(SENTENCES)
_SAMPLE_RATE = 48000
_PAN_HEIGHTS_PER_SECOND = 0.11


def _noise(random: np.random.Generator, width: int, height: int, cell: float) -> np.ndarray:
    """Smooth noise that wraps round from side to side."""
    coarse = random.standard_normal((int(height / cell) + 2, max(2, round(width / cell)))).astype(np.float32)
    return cv2.resize(np.tile(coarse, 3), (3 * width, height), interpolation=cv2.INTER_CUBIC)[:, width : 2 * width]


def panorama(width: int, height: int, seed: int = 0) -> np.ndarray:
    """An RGB landscape whose right edge meets its left."""
    random = np.random.default_rng(seed)
    rows = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    picture = np.array((70, 130, 210), np.float32) + rows[..., None] * np.array((300, 170, 10), np.float32)
    clouds = sum(_noise(random, width, height, height / k) / k for k in (4, 8, 16, 32)) * 2
    picture = picture + (250 - picture) * np.clip(clouds, 0, 0.8)[..., None]
    for level, colour in (
        (0.4, (125, 140, 175)),
        (0.55, (80, 115, 125)),
        (0.7, (70, 120, 70)),
        (0.86, (165, 160, 70)),
    ):
        ridge = level + sum(_noise(random, width, 1, height / k) * 0.07 / k for k in (2, 5, 15))
        shade = 1 + sum(_noise(random, width, height, height / k) for k in (9, 30, 90)) * 0.06 * level
        cover = np.clip((rows - ridge) * height, 0, 1)[..., None]
        picture += (np.array(colour, np.float32) * np.atleast_3d(shade) - picture) * cover
    return picture.clip(0, 255).astype(np.uint8)


def _lettering(text: str, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """How much of the picture shows through, and what is added to it: white glyphs with a black outline."""
    font, size = cv2.FONT_HERSHEY_DUPLEX, min(height, width * 9 // 16)
    scale, thickness = size / 520, max(1, round(size / 400))
    text_width = cv2.getTextSize(text, font, scale, thickness)[0][0]
    glyphs = np.zeros((height, width), np.uint8)
    cv2.putText(glyphs, text, ((width - text_width) // 2, int(0.91 * height)), font, scale, 255, thickness, cv2.LINE_AA)
    reach = 2 * max(1, round(size / 270)) + 1
    outline = cv2.dilate(glyphs, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
    return cv2.merge([255 - outline] * 3), cv2.merge([glyphs] * 3)


def views(width: int, height: int, count: int, panning: bool = True) -> Iterator[np.ndarray]:
    """RGB frames without subtitles."""
    scene = panorama(2 * width, height)
    scene = np.hstack((scene, scene[:, : width + 2]))
    for index in range(count):
        left = panning * index / FPS * _PAN_HEIGHTS_PER_SECOND * height % (2 * width)
        yield cv2.getRectSubPix(scene, (width, height), (left + (width - 1) / 2, (height - 1) / 2))


def pictures(width: int, height: int, count: int, panning: bool = True, sparse: bool = False) -> Iterator[np.ndarray]:
    """RGB frames, each with a subtitle; or, if `sparse`, with one cue in four."""
    letterings = [_lettering(text, width, height) for text in SENTENCES]
    for index, view in enumerate(views(width, height, count, panning)):
        turn = index // (CUE_SECONDS * FPS) % len(letterings)
        clear, glyphs = letterings[turn]
        yield view if sparse and turn != 1 else cv2.add(cv2.multiply(view, clear, scale=1 / 255), glyphs)


def write_clip(path: Path, width: int, height: int, seconds: float, panning: bool = True, sparse: bool = False) -> None:
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "21"}, width=width, height=height)
        audio = container.add_stream("aac", _SAMPLE_RATE, layout="mono", bit_rate=32000)
        samples = np.arange(_SAMPLE_RATE // FPS)
        for index, picture in enumerate(pictures(width, height, round(seconds * FPS), panning, sparse)):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            tone = 0.05 * np.sin(2 * np.pi * 220 * (index * len(samples) + samples) / _SAMPLE_RATE)
            sound = av.AudioFrame.from_ndarray(tone.astype(np.float32)[None], "fltp", "mono")
            sound.sample_rate, sound.pts = _SAMPLE_RATE, index * len(samples)
            container.mux(audio.encode(sound))
        container.mux(video.encode())
        container.mux(audio.encode())


def write_long_clip(
    path: Path, width: int, height: int, seconds: float, panning: bool = True, sparse: bool = False
) -> None:
    """One round of the sentences is drawn and then repeated, which takes no time. Lengths are whole rounds."""
    once = path.with_name("round.mp4")
    write_clip(once, width, height, min(seconds, _ROUND_SECONDS), panning, sparse)
    _repeat(once, path, max(1, round(seconds / _ROUND_SECONDS)))


def _repeat(source: Path, target: Path, times: int) -> None:
    with av.open(str(source)) as first, av.open(str(target), "w") as out:
        streams = [out.add_stream_from_template(stream) for stream in first.streams]
        for turn in range(times):
            with av.open(str(source)) as part:
                for packet in part.demux():
                    if packet.pts is None or packet.dts is None or not packet.time_base:
                        continue
                    length = round(_ROUND_SECONDS / packet.time_base)
                    if 0 <= packet.pts < length:  # The audio encoder's lead-in would overlap the turn before.
                        packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                        packet.stream = streams[packet.stream_index]
                        out.mux(packet)
