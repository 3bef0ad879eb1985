"""Uncompressed sound, which can be cut and filled on the sample."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction

import av
from av.audio.stream import AudioStream

from .source import codec_name

_SIGNED = re.compile(r"pcm_[sf](\d+)[lb]e")
_JITTER = 0.002
"""Seconds by which timestamps may be rounded, as Matroska's are."""


def sample_bytes(stream: AudioStream) -> int:
    """Of all channels; 0 unless it is PCM whose silence is zeros."""
    match = _SIGNED.fullmatch(codec_name(stream))
    return int(match[1]) // 8 * stream.codec_context.layout.nb_channels if match else 0


class Samples:
    """One stream's sound, unbroken from the time `start`: what overlaps is cut, and gaps are filled with silence."""

    def __init__(self, stream: AudioStream, start: float) -> None:
        self._size, self._rate = sample_bytes(stream), stream.codec_context.sample_rate
        self._start, self._next = start, 0

    def place(self, packet: av.Packet, end: float | None) -> Iterator[av.Packet]:
        """What of `packet` is new and comes before `end`."""
        data = bytes(packet)
        at = self._next if packet.pts is None else self._sample(packet.pts * float(packet.time_base))
        if self._next and abs(at - self._next) < _JITTER * self._rate:
            at = self._next
        if end is not None:
            data = data[: max(0, self._sample(end) - at) * self._size]
        if data := data[max(0, self._next - at) * self._size :]:
            yield from self.silence(self._start + at / self._rate)
            yield self._packet(data)

    def silence(self, until: float) -> Iterator[av.Packet]:
        while (count := min(self._rate, self._sample(until) - self._next)) > 0:
            yield self._packet(bytes(count * self._size))

    def _sample(self, time: float) -> int:
        return round((time - self._start) * self._rate)

    def _packet(self, data: bytes) -> av.Packet:
        packet: av.Packet = av.Packet(data)
        packet.pts = packet.dts = round(self._start * self._rate) + self._next
        packet.duration, packet.time_base, packet.is_keyframe = len(data) // self._size, Fraction(1, self._rate), True
        self._next += len(data) // self._size
        return packet
