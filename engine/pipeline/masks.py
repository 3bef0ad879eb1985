"""Operations on a line's patch of the picture, on the host. Masks are boolean; pixels are uint8 Y, U and V."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

VISIBLE = 15
"""A change of so many levels is more than a codec's noise."""
JUMP = 50
"""Levels by which an overlay changes a pixel as it comes."""


def pixels_of(kernels: Kernels, picture: Picture, patch: Box) -> np.ndarray:
    """(3, rows, columns), with the chroma at the luma's size. `patch` starts on even coordinates."""
    out = np.empty((3, patch.height, patch.width), np.uint8)
    for plane, target in zip(picture.crop(patch).planes, out, strict=True):
        samples = kernels.download(plane)
        if samples.dtype != np.uint8:
            samples = cv2.convertScaleAbs(samples, alpha=255 * picture.gain)
        cv2.resize(samples, target.shape[::-1], target, interpolation=cv2.INTER_NEAREST)
    return out


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest of the three planes'."""
    columns = first.shape[-1]
    return cv2.absdiff(first.reshape(-1, columns), second.reshape(-1, columns)).reshape(first.shape).max(0)


@cache
def _disc(radius: int) -> np.ndarray:
    return (np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.5).astype(np.uint8)


def widened(mask: np.ndarray, radius: float) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _disc(max(1, round(radius)))).view(bool)


def narrowed(mask: np.ndarray, radius: float) -> np.ndarray:
    return ~widened(~mask, radius)


def distances(mask: np.ndarray) -> np.ndarray:
    """From each pixel to the nearest of the mask's."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def rectangle(box: Box, patch: Box) -> np.ndarray:
    mask = np.zeros((patch.height, patch.width), bool)
    if (shared := box & patch).area:
        mask[shared.relative_to(patch).slices] = True
    return mask


def moved(mask: np.ndarray, source: Box, target: Box) -> np.ndarray:
    """A mask over the patch `source`, as it lies in the patch `target`."""
    out = np.zeros((target.height, target.width), bool)
    if (shared := source & target).area:
        out[shared.relative_to(target).slices] = mask[shared.relative_to(source).slices]
    return out


def extent(mask: np.ndarray, patch: Box) -> Box:
    """The box around what is set; it has no area if nothing is."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return Box(patch.left + x, patch.top + y, patch.left + x + width, patch.top + y + height)


def enclosed(mask: np.ndarray) -> np.ndarray:
    """Without the parts that reach the patch's edge."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    inside = np.ones(count, bool)
    inside[np.concatenate(([0], labels[0], labels[-1], labels[:, 0], labels[:, -1]))] = False
    return inside[np.asarray(labels, np.int32)]


def mean_under(mask: np.ndarray, values: np.ndarray) -> float:
    """0 under an empty mask."""
    return cv2.mean(values.view(np.uint8) if values.dtype == bool else values, mask.view(np.uint8))[0]


def edge_agreement(first: np.ndarray, second: np.ndarray, mask: np.ndarray) -> float:
    """The correlation of two planes' gradients under the mask."""
    one, other = (
        np.concatenate([slope[mask] for slope in cv2.spatialGradient(plane)], dtype=np.float32)
        for plane in (first, second)
    )
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-3))
