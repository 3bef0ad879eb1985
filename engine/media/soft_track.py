"""Cues added to a finished video as a subtitle track.

This is a second pass that only copies: a cue is known long after the pictures it starts on have been written, and
players expect to meet it before them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from unburn.cues.cue import Cue
from unburn.cues.escapes import for_track
from unburn.cues.formats import milliseconds, tagged, written
from unburn.cues.languages import THREE_LETTER_CODES, UNDETERMINED

from .containers import Container
from .sink import Sink
from .source import Source
from .spans import Span
from .tracks import MILLISECOND
from .video_stream import copy_video_stream


def add_soft_tracks(
    video: Path, output: Path, kind: Container, codec: str, tracks: Mapping[str, Sequence[Cue]]
) -> None:
    """`tracks` goes by language, or by the empty string for all together."""
    with (
        Source(video) as source,
        Sink(output, kind, source, Span(), lambda file: copy_video_stream(file, source)) as sink,
    ):
        origin = round(source.origin * 1000)
        for language, cues in tracks.items():
            track = sink.add_text_track(codec)
            track.stream.metadata["language"] = THREE_LETTER_CODES.get(language, UNDETERMINED)
            track.stream.metadata["title"] = "Extracted subtitles" + (f" ({language})" if language else "")
            for cue in written(cues):
                start, end = milliseconds(cue)
                escaped = partial(for_track, codec=codec)
                text = escaped(cue.text) if codec == "mov_text" else tagged(cue, escaped)  # That one has no tags.
                packet = track.packet(text, origin + start, end - start, MILLISECOND)
                sink.hold(track.stream, [packet])
        carried = sink.carried
        for packet in source.packets():
            if packet.stream_index == source.stream.index:
                sink.write_video([packet])
            elif packet.stream_index in carried:
                sink.carry(packet)
