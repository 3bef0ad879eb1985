"""Drawing a frame in its steadied place, and the borders that this lays bare from the frames around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import cv2
import numpy as np

from unburn.kernels.interface import MESH_STEP, Kernels
from unburn.kernels.picture import Box, Picture

from .camera import Units
from .motion import Motion

_FEATHER = 2
"""In pixels: over so many, a nearer frame gives way to a farther one."""
_EDGE_POINTS = 33
_MOST_FOR_A_SIDE = 8
_LEAST_GAIN = 1
_BAND = 0.04
"""How far inside a bare strip two frames are compared."""
_SAMPLES = 5
_MOST_MISS = 8
"""In 8-bit levels, on average."""
_INWARDS = np.array(((0, 1), (-1, 0), (0, -1), (1, 0)))


class View(NamedTuple):
    picture: Picture
    thumbnail: np.ndarray
    motion: Motion
    """From the steadied picture to it."""
    hidden: Sequence[Box] = ()
    """Where it has text that is yet to be erased."""


def draw(kernels: Kernels, own: View, others: Sequence[View], out: Picture) -> None:
    """`others` are in order of their nearness in time."""
    _warp(kernels, own, out, out.box, 0)
    if not others:
        return
    units = Units(out.box)
    corners = np.array(((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))) * (units.size - 1)
    edges = np.linspace(corners[:-1], corners[1:], _EDGE_POINTS, axis=1)
    motions = Motion.stacked(view.motion for view in (own, *others))
    places = units.positions(motions(units.points(edges.reshape(-1, 2)))).reshape(-1, *edges.shape)
    for side, edge in enumerate(edges):
        if patches := list(_patches(own, others, motions, edge, _INWARDS[side], places[:, side])):
            for view, area in (*reversed(patches), (own, reduce(or_, (area for _, area in patches)))):
                _warp(kernels, view, out, area, _FEATHER)


def _patches(
    own: View, others: Sequence[View], motions: Motion, edge: np.ndarray, inwards: np.ndarray, places: np.ndarray
) -> Iterator[tuple[View, Box]]:
    """The stretches of one side that are bare, each with the nearest frames that show more of it. `places` tells where
    the points of the `edge` lie in each view."""
    units = Units(own.picture.box)
    beyond = np.maximum(-places, places - (units.size - 1))
    depths, gaps = beyond[0] @ np.abs(inwards), np.maximum(beyond[1:, :, 0], beyond[1:, :, 1])
    left, reach = np.where(depths > 0.5, beyond[0].max(-1), 0), depths.max() + _FEATHER + 2
    if not left.any():
        return
    along = np.linspace(edge[0], edge[-1], _SAMPLES * len(edge))
    across = np.linspace(0, reach + _BAND * units.pixels, _SAMPLES)[:, None] * inwards
    bands = motions(units.points((along[:, None] + across).reshape(-1, 2)))
    (wanted, known), tries = _sampled(own, bands[0]), 0
    # Where something has moved meanwhile, a stretched edge is the lesser fault; but not where the picture is busy.
    allowed = _MOST_MISS + np.abs(np.diff(wanted.reshape(len(edge), -1, _SAMPLES)[..., -3:])).mean((1, 2))
    for view, own_gaps, place, band in zip(others, gaps, places[1:], bands[1:], strict=True):
        gains = (left > 0) & ((own_gaps <= 0) | (own_gaps < left - _LEAST_GAIN))
        if not gains.any() or any((_around(place[gains]).grown(reach, reach) & text).area for text in view.hidden):
            continue
        found, shown = _sampled(view, band)
        compared = known & shown
        counts, misses = (each.reshape(len(edge), -1).sum(1) for each in (compared, compared * abs(wanted - found)))
        gains &= misses <= allowed * counts
        for first, end in np.flatnonzero(np.diff(gains, prepend=False, append=False)).reshape(-1, 2):
            ends = edge[[max(0, first - 1), min(len(edge) - 1, end)]]
            yield view, _around(np.vstack((ends, ends + reach * inwards))).aligned(2) & own.picture.box
        left, tries = np.where(gains, own_gaps, left), tries + 1
        if tries == _MOST_FOR_A_SIDE or left.max() <= 0:
            return


def _sampled(view: View, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its thumbnail at each of the points, and whether that lies within it."""
    units, size = Units(view.picture.box), np.array(view.thumbnail.shape[::-1])
    places = ((units.positions(points) + 0.5) * size / units.size - 0.5).astype(np.float32)
    levels = cv2.remap(
        view.thumbnail, places[None, :, 0], places[None, :, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return levels[0], np.logical_and(*((places >= 0) & (places <= size - 1)).T)


def _around(pixels: np.ndarray) -> Box:
    return Box(*np.floor(pixels.min(0)).astype(int).tolist(), *(np.ceil(pixels.max(0)).astype(int) + 1).tolist())


def _warp(kernels: Kernels, view: View, out: Picture, area: Box, feather: float) -> None:
    units, meshes = Units(out.box), {}
    for source, target in zip(view.picture.planes, out.crop(area).planes, strict=True):
        step = (1, 1) if source is view.picture.y else out.subsampling
        if step not in meshes:
            counts = [-(-side // MESH_STEP) + 2 for side in target.shape]
            nodes = (np.indices(counts)[::-1].reshape(2, -1).T - 0.5) * MESH_STEP
            places = units.positions(view.motion(units.points(nodes * step + area[:2] - 0.5)))
            meshes[step] = kernels.zeros((2, *counts), np.float32)
            kernels.upload(((places + 0.5) / step - 0.5).T.reshape(2, *counts).astype(np.float32), meshes[step])
        kernels.warp(source, meshes[step], target, feather / max(step), out.peak, 1 << out.shift)
