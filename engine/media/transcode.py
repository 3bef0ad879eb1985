"""The pipeline: one thread decodes, the caller's cleans, and a third encodes and muxes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

import av

from .codec import Encoder, VideoFormat
from .reader import TimedFrame
from .spans import ALL_TIME, Span
from .threads import consuming, producing

if TYPE_CHECKING:
    from unburn.kernels.interface import Kernels

_QUEUE_FRAMES, _QUEUE_PIXELS = 12, 12 * 1920 * 1080
FrameT = TypeVar("FrameT", bound=TimedFrame)


class Processor(Protocol):
    """It gives the frames back in order, perhaps later."""

    @property
    def kernels(self) -> Kernels: ...

    def push(self, frame: TimedFrame) -> list[TimedFrame]: ...

    def finish(self, end_time: float) -> list[TimedFrame]: ...


class PacketSink(Protocol):
    """Where coded video goes: a `Sink`, or a store for a part of the video."""

    notes: list[str]

    @property
    def carried(self) -> frozenset[int]: ...

    def carry(self, packet: av.Packet) -> None: ...

    def expect(self, pts: int, duration: int) -> None: ...

    def write_video(self, packets: Iterable[av.Packet]) -> None: ...


@dataclass(frozen=True)
class Output:
    encoder: Encoder
    sink: PacketSink

    def write(self, items: Iterator[TimedFrame | av.Packet]) -> None:
        for item in items:
            if isinstance(item, TimedFrame):
                self.sink.expect(item.pts, item.duration)
                self.sink.write_video(self.encoder.encode(item.surface, item.pts, item.duration))
                item.surface.release()
            else:
                self.sink.carry(item)
        self.sink.write_video(self.encoder.finish())


def _discard(items: Iterator[TimedFrame | av.Packet]) -> None:
    for item in items:
        if isinstance(item, TimedFrame):
            item.surface.release()


def queue_depth(video: VideoFormat) -> int:
    return max(2, min(_QUEUE_FRAMES, _QUEUE_PIXELS // (video.width * video.height)))


def transcode(
    items: Iterable[TimedFrame | av.Packet],
    processor: Processor,
    output: Output | None,
    cleaned: Callable[[TimedFrame], None],
    depth: int,
    kept: Span = ALL_TIME,
) -> None:
    """Pass `items` through `processor` to `output`; `cleaned` hears of each frame, on the caller's thread.

    Frames outside `kept` only inform the processor, and no more are read than it looks ahead."""
    held: deque[TimedFrame] = deque()
    with (
        producing("unburn-decode", items, depth) as decoded,
        consuming("unburn-encode", output.write if output else _discard, depth) as write,
    ):

        def pass_on(frames: Iterable[TimedFrame]) -> None:
            for frame in frames:
                held.popleft().surface.ready = processor.kernels.mark()
                if kept.start <= frame.time < kept.end:
                    cleaned(frame)
                    write(frame)
                else:
                    frame.surface.release()

        end_time = 0.0
        for item in decoded:
            if isinstance(item, TimedFrame):
                held.append(item)
                end_time = item.end
                pass_on(processor.push(awaited(item, processor.kernels)))
            else:
                write(item)
            if held and held[0].time >= kept.end:
                return pass_on(list(held))
        pass_on(processor.finish(end_time))


def awaited(frame: FrameT, kernels: Kernels) -> FrameT:
    """`frame`, safe for work on the queue `kernels`."""
    if frame.surface.ready is not None:
        kernels.wait(frame.surface.ready)
    return frame
