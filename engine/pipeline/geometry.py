"""How the boxes of lines lie to each other."""

from __future__ import annotations

from collections.abc import Iterable

from unburn.kernels.picture import Box


def is_vertical(line: Box) -> bool:
    return line.height > 1.8 * line.width


def thickness(line: Box) -> int:
    """Across the direction of writing: about an em, and the unit of all distances around a line."""
    return max(1, line.width if is_vertical(line) else line.height)


def length(line: Box) -> int:
    return max(1, line.height if is_vertical(line) else line.width)


def padded(line: Box, along: float, across: float) -> Box:
    """Grown by so many thicknesses at its ends, and at its sides."""
    x, y = (across, along) if is_vertical(line) else (along, across)
    return line.grown(x * thickness(line), y * thickness(line))


def patch_around(line: Box, picture: Box) -> Box:
    """Room for all that belongs to a line: marks, outline, shadow and box."""
    return padded(line, 1.5, 0.6).aligned(2) & picture


def level_with(first: Box, second: Box) -> bool:
    """Whether two boxes could be parts of one line."""
    return (first & second).height > 0.6 * (first | second).height


def same_place(first: Box, second: Box) -> bool:
    """Whether one line would cover the other."""
    shared = first & second
    if is_vertical(first) or is_vertical(second):
        return shared.area > 0.5 * min(first.area, second.area)
    return shared.area > 0 and shared.height > 0.6 * min(first.height, second.height)


def neighbours(first: Box, second: Box) -> bool:
    """Whether two lines could stand in one block of text: one beside or below the other."""
    small, large = sorted((thickness(first), thickness(second)))
    shared = first & second
    along, across = (shared.height, shared.width) if is_vertical(first) else (shared.width, shared.height)
    beside = level_with(first, second) and -shared.width < 3 * large
    return large < 2.2 * small and (beside or (along > 0 and -across < 0.9 * large))


def mostly_in(box: Box, areas: Iterable[Box]) -> bool:
    return any((box & area).area > box.area / 2 for area in areas)
