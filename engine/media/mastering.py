"""Encoders around an encoder, for what masters need."""

from __future__ import annotations

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from .codec import Encoder, Surface, VideoFormat


class _Around:
    def __init__(self, encoder: Encoder, video: VideoFormat) -> None:
        self._encoder, self._video, self.name = encoder, video, encoder.name

    def add_stream(self, container: OutputContainer) -> VideoStream:
        return self._encoder.add_stream(container)

    def close(self) -> None:
        self._encoder.close()


class PacketKeeper(_Around):
    """Gives an unchanged frame its own packet again, which loses nothing and costs nothing."""

    def __init__(self, encoder: Encoder, video: VideoFormat) -> None:
        super().__init__(encoder, video)
        self._queue: dict[int | None, av.Packet | None] = {}
        """By `pts`, in order; `None` while the encoder has the frame."""

    def encode(self, surface: Surface, pts: int, duration: int) -> list[av.Packet]:
        self._queue[pts] = None
        if surface.packet is not None and surface.picture.box[2:] == (self._video.width, self._video.height):
            self._queue[pts] = packet = av.Packet(surface.packet)
            packet.pts, packet.dts, packet.time_base, packet.is_keyframe = pts, pts, self._video.time_base, True
        # An encoder lets go of a frame only when more follow, so it also gets unchanged ones while any is awaited.
        is_awaited = any(packet is None for packet in self._queue.values())
        return self._ready(self._encoder.encode(surface, pts, duration) if is_awaited else [])

    def finish(self) -> list[av.Packet]:
        return self._ready(self._encoder.finish())

    def _ready(self, coded: list[av.Packet]) -> list[av.Packet]:
        queue, ready = self._queue, []
        queue |= {packet.pts: packet for packet in coded if packet.pts in queue and queue[packet.pts] is None}
        for pts, packet in list(queue.items()):
            if packet is None:
                break
            ready.append(packet)
            del queue[pts]
        return ready


class FrameCounter(_Around):
    """For a container without timestamps. The encoder counts in frames, as MPEG-2's must, and a frame that shows for
    longer, as before a lost one, is repeated."""

    def __init__(self, encoder: Encoder, video: VideoFormat) -> None:
        """`encoder` is for pictures whose time base is one frame."""
        super().__init__(encoder, video)
        self._step, self._count = 1 / (video.rate * video.time_base), 0
        self._stamps: dict[int | None, int] = {}

    def encode(self, surface: Surface, pts: int, duration: int) -> list[av.Packet]:
        packets = []
        for turn in range(max(1, round(duration / self._step))):
            self._stamps[self._count] = pts + round(turn * self._step)
            packets += self._encoder.encode(surface, self._count, 1)
            self._count += 1
        return self._retimed(packets)

    def finish(self) -> list[av.Packet]:
        return self._retimed(self._encoder.finish())

    def _retimed(self, packets: list[av.Packet]) -> list[av.Packet]:
        for packet in packets:
            pts, early = self._stamps.pop(packet.pts), (packet.pts or 0) - (packet.dts or 0)
            packet.pts, packet.dts, packet.duration = pts, pts - round(early * self._step), round(self._step)
            packet.time_base = self._video.time_base
        return packets
