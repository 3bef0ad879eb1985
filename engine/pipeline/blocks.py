"""Gathering lines into blocks: chains of neighbours."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Line = TypeVar("Line")


def block_around(first: Line, lines: Sequence[Line], joins: Callable[[Line, Line], bool]) -> list[Line]:
    """`joins` is given a member of the block, and a line that is not yet one."""
    block = [first]
    for member in block:
        block += [line for line in lines if line not in block and joins(member, line)]
    return block


def blocks_among(lines: Sequence[Line], joins: Callable[[Line, Line], bool]) -> Iterator[list[Line]]:
    while lines:
        block = block_around(lines[0], lines, joins)
        lines = [line for line in lines if line not in block]
        yield block
