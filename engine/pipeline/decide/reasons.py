"""A verdict's reason in words: what was seen that speaks for the kind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..plan.overlays import Kind
from .relations import Relations

_PAGE_LINES = 4


class Facts(NamedTuple):
    seconds: float
    turns: int
    """Other lines of its look that show in its place at other times."""
    crowd: int
    passing: int
    """Lines that come and go while it stays."""
    moves: bool
    bound_to_shot: bool
    centred: bool
    at_edge: bool
    on_flat_picture: bool
    notice: bool
    in_region: bool = False


def facts_of(stretches: Iterable[Relations]) -> list[Facts]:
    facts = []
    for r in stretches:
        t = r.own.taken(np.s_[:, 0])
        columns = (
            t.seconds,
            (r.in_turn > 0.4).sum(1),
            r.concurrent.sum(1),
            (r.concurrent & (r.own.seconds > 2 * r.others.seconds) & (r.others.seconds > 0.3)).sum(1),
            (t.standing_share < 0.5) | (t.travel_x + t.travel_y > 0.5),
            t.came_in_shot + t.went_in_shot + t.cuts == 0,
            abs(t.centre_x - t.picture_width / 2) < t.thickness,
            np.minimum(t.left, t.picture_width - t.right) < 0.12 * t.picture_width,
            t.picture_flatness > 0.6,
            t.notice > 0,
        )
        facts += [Facts(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    return facts


def explain(kind: Kind, facts: Facts) -> str:
    if facts.in_region:
        return "it is in a region that was named for subtitles"
    alone = "no other line of its look takes turns with it" * (not facts.turns)
    outlasts = f"{_lines(facts.passing)} came and went meanwhile" * bool(facts.passing)
    flat, moves = "the picture is mostly one colour" * facts.on_flat_picture, "it moves" * facts.moves
    turns = f"{_lines(facts.turns)} of its look took turns with it in this place"
    signs = {
        "subtitle": [turns if facts.turns else "it is set as a caption", "it is centred" * facts.centred],
        "title": [alone, outlasts, flat, moves],
        "logo": [
            "it reads as a notice or an address" * facts.notice,
            "it is at the edge" * facts.at_edge,
            outlasts or alone,
        ],
        "screen": [f"{_lines(facts.crowd)} showed with it" * (facts.crowd >= _PAGE_LINES), flat, outlasts],
        "sign": [moves, "it came and went with its shot" * facts.bound_to_shot, alone],
    }
    return "; ".join(filter(None, (f"it showed for {facts.seconds:.1f} s", *signs[kind])))


def _lines(count: int) -> str:
    return "1 other line" if count == 1 else f"{count} other lines"
