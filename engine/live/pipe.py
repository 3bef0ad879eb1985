"""A muxer for standard output, whose reader may stop reading."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .addresses import Address
from .muxer import Muxer
from .packets import Coded, Programme
from .writer import Writer


class Pipe:
    def __init__(self, address: Address, programme: Programme, on_wait: Callable[[float], None]) -> None:
        self._muxer, self._writer = Muxer(address, programme), Writer("unburn-pipe", on_wait)

    def write(self, coded: Coded) -> None:
        self._writer.do(partial(self._muxer.write, coded))

    def close(self) -> None:
        self._writer.close(self._muxer.close)
