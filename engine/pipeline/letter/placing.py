"""Where a cue's text goes: where it is asked to, within the picture, and clear of what is there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from unburn.cues.styled import Length, Placement
from unburn.kernels.picture import Box

from .drawing import moved
from .spots import Spot, zone_of
from .typesetting import Block

_SIDE_MARGIN, _MARGIN = 0.03, 0.05
_NARROWEST, _FARTHEST = 0.4, 0.3
"""Of the picture: how narrow text may be set, and how far it may move, to keep clear of an obstacle."""


class Berth(NamedTuple):
    spot: Spot
    left: float
    right: float
    by_edges: bool
    """Whether the spot's `y` goes by the block's top and bottom, rather than by its baselines."""
    is_fixed: bool = False


class Placed(NamedTuple):
    block: Block
    x: int
    y: int

    @property
    def box(self) -> Box:
        return moved(self.block.box, self.x, self.y)


def berth_for(old: Spot, wanted: Placement, picture: Box) -> Berth:
    """The old text's place holds, as far as nothing else is `wanted`."""
    width, height, zone = picture.width, picture.height, zone_of(old.y, picture)
    across = old.across if wanted.across is None else wanted.across
    if wanted.x is not None and wanted.y is not None:
        spot = Spot(wanted.x * width, across, wanted.y * height, 1.0 if wanted.down is None else wanted.down)
        return Berth(spot, 0, width, by_edges=True, is_fixed=True)
    usual = max(0, min(_SIDE_MARGIN * width, old.x, width - old.x))
    left, right = (max(0, (side or Length(usual)).of(width)) for side in (wanted.left, wanted.right))
    if left + right > 0.9 * width:
        left, right = (side * 0.9 * width / (left + right) for side in (left, right))
    x, right = old.x, width - right
    if wanted.x is not None:
        x = wanted.x * width
    elif across != old.across or ((wanted.left or wanted.right) and (wanted.across is not None or across != 0.5)):
        x = left + across * (right - left)
    if not wanted.margin and wanted.down in (None, zone):
        return Berth(Spot(x, across, old.y, old.down), left, right, by_edges=False)
    down = float(zone > 0) if wanted.down is None else wanted.down
    margin = (wanted.margin or Length(share=_MARGIN)).of(height)
    return Berth(Spot(x, across, margin + down * (height - 2 * margin), down), left, right, by_edges=True)


def placed(
    set_in: Callable[[float], Block], berth: Berth, picture: Box, taken: Sequence[Box], obstacles: Sequence[Box]
) -> Placed:
    """`set_in` sets the text in a width. Other cues have `taken` their boxes."""
    first = _at(set_in(berth.right - berth.left), berth, picture)
    if berth.is_fixed:
        return first
    stacked = _shifted(first, berth, picture, taken, picture.height) or first
    if not _hit(stacked.box, obstacles):
        return stacked
    every, reach = [*taken, *obstacles], abs(stacked.y - first.y) + _FARTHEST * picture.height
    narrowed = _narrowed(set_in, first, berth, picture, obstacles)
    if narrowed and not _hit(narrowed.box, taken):
        return narrowed
    return _shifted(first, berth, picture, every, reach) or stacked


def _at(block: Block, berth: Berth, picture: Box) -> Placed:
    spot, box = berth.spot, block.box
    top = bottom = 0
    if block.lines:
        top, bottom = (block.lines[0].top, block.lines[-1].bottom) if berth.by_edges else (0, block.lines[-1].baseline)
    # A line's box has some slack at its ends, which may lie in the margin.
    slack = max(0, -box.left) if spot.across == 0 else max(0, box.right) if spot.across == 1 else 0
    left, right = max(0, berth.left - slack), min(picture.width, berth.right + slack)
    x = max(min(spot.x, right - box.right), left - box.left)
    y = max(min(spot.y - top - spot.down * (bottom - top), picture.height - box.bottom), -box.top)
    return Placed(block, round(x), round(y))


def _narrowed(
    set_in: Callable[[float], Block], first: Placed, berth: Berth, picture: Box, obstacles: Sequence[Box]
) -> Placed | None:
    """Between the obstacles at its sides, if that takes no smaller type and at most one more line."""
    trial, (x, across, *_) = first, berth.spot
    for _ in obstacles:
        hit = _hit(trial.box, obstacles)
        left = max([berth.left, *(box.right for box in hit if box.left < x)])
        right = min([berth.right, *(box.left for box in hit if box.right > x)])
        width = 2 * min(x - left, right - x) if across == 0.5 else right - left
        if not left <= x <= right or width < _NARROWEST * picture.width:
            return None
        berth = berth._replace(left=left, right=right)
        trial = _at(set_in(width - 2), berth, picture)
        if trial.block.scale < first.block.scale or len(trial.block.lines) > len(first.block.lines) + 1:
            return None
        if not _hit(trial.box, obstacles):
            return trial
    return None


def _shifted(first: Placed, berth: Berth, picture: Box, boxes: Sequence[Box], reach: float) -> Placed | None:
    """Up or down until it is clear of the boxes, and if possible the way in which its lines grow."""
    box = first.box
    ups = sorted((other.top - box.bottom for other in boxes if other.top < box.bottom), reverse=True)
    downs = sorted(other.bottom - box.top for other in boxes if other.bottom > box.top)
    for shift in (0, *(ups + downs if berth.spot.down == 1 else downs + ups)):
        there = moved(box, 0, shift)
        if abs(shift) <= reach and 0 <= there.top <= there.bottom <= picture.height and not _hit(there, boxes):
            return first._replace(y=first.y + shift)
    return None


def _hit(box: Box, others: Sequence[Box]) -> list[Box]:
    return [other for other in others if (box & other).area]
