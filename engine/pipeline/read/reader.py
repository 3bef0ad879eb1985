"""Reading a line from the mean of several frames, in which the glyphs stay sharp and the background does not."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import RANKED_CLASSES, Backend

from .bidi import as_written
from .clean_line import clean_line
from .interface import LEGIBLE, Reading
from .lattice import Lattice
from .slant import lean

_PADDING = 16


class LineReader:
    """A `Reader` for networks that give a class for each step along the line."""

    def __init__(self, backend: Backend, kernels: Kernels, end_margin: float = 0.5) -> None:
        """`end_margin` is in line heights: a box may end before a last dot."""
        self._end_margin = end_margin
        self._backend, self._kernels, self._form = backend, kernels, backend.reader_form

    def new_crop(self, line: Box, characters: int = 0) -> Array:
        """Y, U and V, one below the other. A vertical line has so many `characters`, laid side by side."""
        sources, form = self._sources(line, characters), self._form
        columns = round(len(sources) * sources[0].width * form.rows / sources[0].height * form.stretch)
        crop = self._kernels.zeros((3 * form.rows, min(columns, form.most_columns - 4 * _PADDING)), np.float32)
        for chroma in self._channels(crop)[1:]:
            self._kernels.assign(0.5, chroma)  # Black, not green, where the crop passes the picture's edge.
        return crop

    def add_to_crop(self, picture: Picture, line: Box, crop: Array, count: int, characters: int = 0) -> None:
        """Make `crop`, the mean of `count` frames, the mean of one more."""
        sources = self._sources(line, characters)
        edges = np.linspace(0, crop.shape[1], len(sources) + 1).astype(int).tolist()
        for source, (left, right) in zip(sources, pairwise(edges), strict=True):
            self._add(picture, source, crop[:, left:right], count)

    def _add(self, picture: Picture, source: Box, crop: Array, count: int) -> None:
        inside = source & picture.box
        target = inside.relative_to(source).scaled(crop.shape[1] / source.width, self._form.rows / source.height)
        if not (inside.area and target.area):
            return
        scaled = self._kernels.zeros((target.height, target.width), np.float32)
        for channel, plane in zip(self._channels(crop), picture.planes, strict=True):
            area = inside if plane is picture.y else inside.coarse(*picture.subsampling)
            self._kernels.resize(plane[area.slices], scaled, picture.gain)
            self._kernels.accumulate(scaled, channel[target.slices], 1 / (count + 1), count / (count + 1))

    def read(self, crop: Array, gap_weight: float = 0.0) -> Reading:
        return self.read_planes(self._planes(crop, self._form.channels), gap_weight)

    def read_clean(self, crop: Array) -> Reading:
        luma = clean_line(self._planes(crop, 3))
        return self.read_planes(np.array([luma, *[np.full_like(luma, 0.5)] * (self._form.channels - 1)]))

    def read_planes(self, planes: np.ndarray, gap_weight: float = 0.0) -> Reading:
        """The reader's channels, on the host. With a `gap_weight`, doubt about the gaps counts too: a character may
        have been lost in one."""
        kernels, form, width = self._kernels, self._form, planes.shape[2]
        columns = -(-(width + _PADDING) // _PADDING) * _PADDING
        line = kernels.zeros((1, form.channels, form.rows, columns), np.float32)
        kernels.upload(np.pad(planes, ((0, 0), (0, 0), (0, columns - width)), constant_values=0.5)[None], line)
        outputs = [kernels.zeros((1, columns // form.stride, RANKED_CLASSES), kind) for kind in (np.int32, np.float32)]
        self._backend.network("reader").bind(kernels, line, outputs)()
        classes, chances = (kernels.download(output)[0] for output in outputs)
        lattice = Lattice.of(classes, chances, self._backend.alphabet)
        characters, gaps = lattice.best_path()
        printed = [peak for character, peak in characters if character != " "]
        text = " ".join("".join(character for character, _ in characters).split())
        heights = width / (form.rows * form.box_share * form.stretch) - 2 * self._end_margin
        fewest = heights / form.widest_character
        sureness = sum(printed) / max(1, len(printed) + gap_weight * gaps, fewest)
        sureness = float(np.interp(sureness, (0, form.legible, 1), (0, LEGIBLE, 1)))
        return Reading(as_written(text), sureness, lattice, lean(planes[0], form.stretch))

    def _planes(self, crop: Array, count: int) -> np.ndarray:
        return self._kernels.download(crop[: count * self._form.rows]).reshape(count, self._form.rows, -1)

    def _channels(self, crop: Array) -> list[Array]:
        return [crop[top : top + self._form.rows] for top in range(0, crop.shape[0], self._form.rows)]

    def _sources(self, line: Box, characters: int) -> list[Box]:
        margin = (1 / self._form.box_share - 1) / 2
        if characters < 2:
            return [line.grown(self._end_margin * line.height, margin * line.height)]
        middles = line.top + (np.arange(characters) + 0.5) * line.height / characters
        tops = (middles - line.width / 2).round().astype(int).tolist()
        return [Box(line.left, top, line.right, top + line.width).grown(0, margin * line.width) for top in tops]
