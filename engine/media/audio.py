"""Converting sound to a codec that its destination takes, for files and live streams alike."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from typing import cast

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

_BITS_PER_CHANNEL = 96_000
_LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}


def encoder_name(codec: str) -> str:
    return _ENCODERS.get(codec, codec)


class ConvertedAudio:
    def __init__(
        self, container: OutputContainer, template: AudioStream, codec: str, rate: int = 0, layout: str = ""
    ) -> None:
        """The `rate` and the `layout` are by default the nearest to the template's."""
        self._decoder, encoder = template.codec_context, encoder_name(codec)
        rates = av.Codec(encoder, "w").audio_rates or ()
        rate = rate or (self._decoder.sample_rate if self._decoder.sample_rate in rates else 48000)
        channels = min(self._decoder.layout.nb_channels, len(_LAYOUTS))
        self.stream = cast(AudioStream, container.add_stream(encoder, rate))
        self._encoder = self.stream.codec_context
        own = self._decoder.layout if codec.startswith("pcm") else _LAYOUTS[channels - 1]
        self._encoder.layout = layout or own
        self._encoder.bit_rate = _BITS_PER_CHANNEL * self._encoder.layout.nb_channels
        self._encoder.time_base = Fraction(1, rate)
        self._form: object = None
        self._resampler: av.AudioResampler | None = None

    def packets(self, packet: av.Packet | None) -> list[av.Packet]:
        decoded, frames = [], []
        with suppress(av.FFmpegError):  # A bad packet becomes a gap, as in a player.
            decoded = self._decoder.decode(packet)
        for frame in decoded:
            # Broadcasts switch between stereo and 5.1, and a resampler takes one form only.
            if (form := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._form:
                target = self._encoder
                self._form, self._resampler = form, av.AudioResampler(target.format, target.layout, target.rate)
            if self._resampler:
                frames += self._resampler.resample(frame)
        if packet is None:
            frames += self._resampler.resample(None) if self._resampler else []
        packets = [coded for frame in frames for coded in self._encoder.encode(frame)]
        return packets + (self._encoder.encode(None) if packet is None else [])
