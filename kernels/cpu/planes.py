"""Moving samples between pictures and the networks' planes."""

from __future__ import annotations

import cv2
import numpy as np

from ..interface import MESH_STEP
from ..picture import Box, Picture

_PHASES = ((0, 0), (0, 1), (1, 0), (1, 1))


def resize(source: np.ndarray, out: np.ndarray, gain: float = 1.0) -> None:
    ratios = [old / new for old, new in zip(source.shape, out.shape, strict=True)]
    method = cv2.INTER_AREA if max(ratios) > 2 and min(ratios) >= 1 else cv2.INTER_LINEAR
    if out.dtype == np.float32:
        np.multiply(cv2.resize(source.astype(np.float32, copy=False), out.shape[::-1], interpolation=method), gain, out)
        return
    resized = cv2.resize(source, out.shape[::-1], interpolation=method)
    out[...] = resized if source.dtype == np.uint8 and gain == 1 else cv2.convertScaleAbs(resized, alpha=gain)


def accumulate(source: np.ndarray, out: np.ndarray, gain: float, keep: float) -> None:
    out *= np.float32(keep)
    out += source * np.float32(gain)


def _padded(plane: np.ndarray, box: Box) -> np.ndarray:
    inside = box & Box(0, 0, *plane.shape[::-1])
    if inside == box:
        return plane[box.slices]
    margins = inside.top - box.top, box.bottom - inside.bottom, inside.left - box.left, box.right - inside.right
    return cv2.copyMakeBorder(plane[inside.slices], *margins, cv2.BORDER_REPLICATE)


def pack(picture: Picture, box: Box, out: np.ndarray) -> None:
    gain = np.float32(picture.gain)
    luma = _padded(picture.y, box)
    for plane, (row, column) in zip(out, _PHASES, strict=False):
        np.multiply(luma[row::2, column::2], gain, plane)
    for plane, chroma in zip(out[4:], (picture.u, picture.v), strict=True):
        samples = _padded(chroma, box.coarse(*picture.subsampling))
        if samples.shape == plane.shape:
            np.multiply(samples, gain, plane)
        else:
            resize(samples, plane, picture.gain)


def composite(packed: np.ndarray, hole: np.ndarray, picture: Picture, box: Box) -> None:
    inside = box & picture.box
    cells = inside.relative_to(box).coarse(2, 2).slices
    target, where = picture.crop(inside), hole[cells].astype(bool)
    levels = np.rint(packed[:6, cells[0], cells[1]] * np.float32(255 << (picture.bits - 8)))
    samples = levels.clip(0, (1 << picture.bits) - 1).astype(picture.y.dtype) << picture.shift
    across, down = picture.subsampling
    pairs = [(target.y[row::2, column::2], plane) for plane, (row, column) in zip(samples, _PHASES, strict=False)]
    pairs += [
        (chroma[row :: 2 // down, column :: 2 // across], plane)
        for chroma, plane in zip((target.u, target.v), samples[4:], strict=True)
        for row in range(2 // down)
        for column in range(2 // across)
    ]
    for view, plane in pairs:
        rows, columns = view.shape  # One short of the cells where a side is odd.
        np.copyto(view, plane[:rows, :columns], where=where[:rows, :columns])


def overlay(plane: np.ndarray, clearness: np.ndarray, paint: np.ndarray, peak: int, step: int) -> None:
    mixed: np.ndarray = cv2.add(cv2.multiply(plane, clearness, scale=1 / np.iinfo(plane.dtype).max), paint)
    plane[...] = mixed if plane.dtype == np.uint8 else np.minimum(mixed, peak) // step * step


def unshade(plane: np.ndarray, slope: float, offset: float, peak: int, step: int) -> None:
    levels = (plane * np.float32(slope) + np.float32(offset)).clip(0, peak)
    plane[...] = np.rint(levels / np.float32(step)) * step


def warp(source: np.ndarray, mesh: np.ndarray, out: np.ndarray, feather: float, peak: int, step: int) -> None:
    inside = np.s_[MESH_STEP : MESH_STEP + out.shape[0], MESH_STEP : MESH_STEP + out.shape[1]]
    across, down = (cv2.resize(nodes, None, fx=MESH_STEP, fy=MESH_STEP)[inside] for nodes in mesh)
    moved = cv2.remap(source, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if feather:
        rows, columns = source.shape
        depth = np.minimum(np.minimum(across, columns - 1 - across), np.minimum(down, rows - 1 - down))
        share = ((depth + 1) / np.float32(feather)).clip(0, 1)
        moved = np.rint(out + share * (moved.astype(np.float32) - out)).astype(out.dtype)
    out[...] = moved if out.dtype == np.uint8 else np.minimum(moved, peak) // step * step
