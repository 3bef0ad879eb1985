"""Recycling of what is slow to allocate.

Things come back through `__del__`, which may run on any thread and in the middle of anything, so all it does is append
to a deque. Nothing is destroyed there: PyCUDA cannot do that on a thread where its context is not current.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Thing = TypeVar("Thing")
_SMALLEST_BLOCK = 512


class Lease(Generic[Thing]):
    """The use of `thing`, until the lease is dropped."""

    __slots__ = ("_spare", "thing")

    def __init__(self, thing: Thing, spare: deque[Thing]) -> None:
        self.thing, self._spare = thing, spare

    def __del__(self) -> None:
        self._spare.append(self.thing)


class Pool(Generic[Thing]):
    def __init__(self) -> None:
        self._spare: deque[Thing] = deque()
        self._made: dict[int, Thing] = {}  # Or a thing would be finalised along with a lease in a reference cycle.

    def take(self, make: Callable[[], Thing]) -> Lease[Thing]:
        try:
            thing = self._spare.pop()
        except IndexError:
            thing = make()
            self._made[id(thing)] = thing
        return Lease(thing, self._spare)

    def trim(self) -> None:
        """Let go of the spare things."""
        with suppress(IndexError):
            while True:
                del self._made[id(self._spare.pop())]


@dataclass(eq=False)
class Block:
    memory: Any
    users: set[Any] = field(default_factory=set)
    """The streams that may still have work queued on it; its next holder waits for them."""
    is_readout: bool = False


class MemoryPool:
    """Blocks in four sizes per doubling, so that patches of any size soon find one to reuse."""

    def __init__(self, allocate: Callable[[int], Any]) -> None:
        self._allocate = allocate
        self._by_size: dict[int, Pool[Block]] = {}

    def take(self, nbytes: int) -> Lease[Block]:
        step = max(_SMALLEST_BLOCK, 1 << max(nbytes.bit_length() - 3, 0))
        size = max(-(-nbytes // step), 1) * step
        return self._by_size.setdefault(size, Pool()).take(lambda: Block(self._allocate(size)))

    def trim(self) -> None:
        """Give the spare blocks back to the driver, which waits for work on them."""
        for pool in list(self._by_size.values()):
            pool.trim()
