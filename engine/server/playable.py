"""A small copy of a video that any browser plays: 8-bit H.264 and stereo AAC in MP4, on a player's clock."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import cast

import av

from unburn.jobs.thumbnails import shown_size
from unburn.media.audio import ConvertedAudio
from unburn.media.pixels import Converter
from unburn.media.reader import TimedFrame, read
from unburn.media.software import HostSurface, SoftwareDecoder
from unburn.media.source import Source
from unburn.media.spans import Span

_LONGEST_SIDE = 1280
_TICK = Fraction(1, 90_000)


def write_playable(path: Path, target: Path, progress: Callable[[float | None], None]) -> None:
    with (
        Source(path) as source,
        closing(SoftwareDecoder(source.stream, source.video)) as decoder,
        av.open(str(target), "w", "mp4", container_options={"movflags": "faststart"}) as container,
    ):
        video, converter = source.video, Converter(source.video)
        size = shown_size(video)[:: -1 if video.quarter_turns % 2 else 1]
        width, height = (max(2, round(side * min(1, _LONGEST_SIDE / max(size)) / 2) * 2) for side in size)
        stream = container.add_stream("libx264", video.rate, options={"preset": "veryfast", "crf": "21", "g": "60"})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt, context.time_base = width, height, "yuv420p", _TICK
        context.colorspace, context.color_range = video.colour.matrix or 1, video.colour.range
        context.color_primaries, context.color_trc = video.colour.primaries, video.colour.transfer
        if video.display_matrix:
            stream.set_display_matrix(video.display_matrix)
        sound = next((audio for audio in source.container.streams.audio if audio.codec_context), None)
        track = ConvertedAudio(container, sound, "aac", 48000, "stereo") if sound else None
        last_sound = None

        def write_sound(packet: av.Packet | None) -> None:
            nonlocal last_sound
            for coded in track.packets(packet) if track else ():
                stamp = (coded.pts or 0) - round(source.origin / (coded.time_base or 1))
                if last_sound is None or stamp > last_sound:
                    coded.pts = coded.dts = last_sound = stamp
                    coded.stream = cast(ConvertedAudio, track).stream
                    container.mux(coded)

        last_picture = -1
        for item in read(source, decoder, Span(), [sound.index] if sound else []):
            if not isinstance(item, TimedFrame):
                write_sound(item)
                continue
            frame = converter.convert(cast(HostSurface, item.surface).frame, "yuv420p", width, height)
            frame.pts = last_picture = max(last_picture + 1, round(item.time / _TICK))
            frame.time_base, frame.duration = _TICK, round((item.end - item.time) / _TICK)
            frame.pict_type = av.video.frame.PictureType.NONE
            container.mux(stream.encode(frame))
            progress(min(1.0, item.end / source.duration) if source.duration else None)
        container.mux(stream.encode(None))
        write_sound(None)
