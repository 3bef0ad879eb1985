"""The streams beside the video: copied, converted where the container cannot hold them, or reported as left out."""

from __future__ import annotations

import io
import re
import struct
from contextlib import suppress
from fractions import Fraction
from typing import Any, Protocol, cast

import av
import pysubs2
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.stream import Discard, Stream

from unburn.cues.escapes import for_track

from .audio import ConvertedAudio
from .containers import Container
from .source import KEEP_TAG_BYTES, Source, codec_name, is_cover

MILLISECOND = Fraction(1, 1000)
_TEXT_CODECS = frozenset({"ass", "ssa", "subrip", "text", "webvtt", "mov_text"})
_MOST_CHARACTERS = 10_000
"""MP4 gives a cue's length in 16 bits."""
_MXF_RATE = 48_000
_ANCILLARY = "vbi_vanc_smpte_436M"
"""MXF's track for closed captions and the like."""
_COVER_TYPES = {"mjpeg": ("cover.jpg", "image/jpeg"), "png": ("cover.png", "image/png")}
_MEASUREMENT_TAG = re.compile(r"(BPS|DURATION|NUMBER_OF_\w+|_STATISTICS_\w+)(-\w+)?")
_PLAIN_ASS_HEADER = (
    b"[Script Info]\nScriptType: v4.00+\nPlayResX: 384\nPlayResY: 288\n\n[V4+ Styles]\n"
    b"Format: Name, Fontname, Fontsize, PrimaryColour, BackColour, Alignment\n"
    b"Style: Default,Arial,16,&Hffffff,&H0,2\n"
)


class OutputTrack(Protocol):
    @property
    def stream(self) -> Stream: ...

    def packets(self, packet: av.Packet | None) -> list[av.Packet]:
        """What to write for a packet of the input; `None` drains."""


class CopiedTrack:
    def __init__(self, container: OutputContainer, template: Stream) -> None:
        self.stream = container.add_stream_from_template(template, opaque=True)
        if container.format.name == "avi" and codec_name(template) in ("mp3", "ac3", "aac"):
            # With the demuxer's block size the muxer would time packets by their bytes. Options apply on opening.
            context = cast(av.CodecContext, self.stream.codec_context)
            context.options = {"block_align": "0"}
            context.open()

    def packets(self, packet: av.Packet | None) -> list[av.Packet]:
        return [] if packet is None else [packet]


class TextTrack:
    """Plain text in the container's own subtitle codec; from `template`'s packets, or from `packet` alone."""

    def __init__(self, container: OutputContainer, codec: str, template: Stream | None = None) -> None:
        self.codec = codec
        self._template = template
        self.stream = container.add_stream(codec)
        context = cast(Any, self.stream.codec_context)
        context.subtitle_header, context.time_base = _PLAIN_ASS_HEADER, MILLISECOND

    def packet(self, text: str, pts: int, duration: int, time_base: Fraction) -> av.Packet:
        data = text.encode()
        packet: av.Packet = av.Packet(struct.pack(">H", len(data)) + data if self.codec == "mov_text" else data)
        packet.pts, packet.dts, packet.duration, packet.time_base = pts, pts, duration, time_base
        packet.is_keyframe = True
        return packet

    def packets(self, packet: av.Packet | None) -> list[av.Packet]:
        if packet is None or packet.pts is None or self._template is None:
            return []
        events = []
        with suppress(av.FFmpegError):
            events = cast(Any, self._template.codec_context).decode(packet)
        # FFmpeg decodes every text codec to ASS, whose text follows eight other fields.
        lines = (pysubs2.SSAEvent(text=event.ass.decode(errors="replace").split(",", 8)[-1]) for event in events)
        text = "\n".join(line.plaintext for line in lines if not line.is_drawing).strip()[:_MOST_CHARACTERS]
        if not text:
            return []
        return [self.packet(for_track(text, self.codec), packet.pts, packet.duration or 0, cast(Any, packet.time_base))]


def copy_tags(source: Stream, target: Stream, stale: bool) -> None:
    """`stale` leaves out what describes the old encoding of a stream."""
    for key, value in source.metadata.items():
        if not (stale and (key.lower() == "encoder" or _MEASUREMENT_TAG.fullmatch(key))):
            target.metadata[key] = value
    target.disposition = source.disposition


def add_track(
    container: OutputContainer, kind: Container, source: Source, stream: Stream, whole: bool, notes: list[str]
) -> OutputTrack | None:
    """A place for `stream` in the output, if it has packets to carry. What is not kept as it is goes in `notes`."""
    codec = codec_name(stream)
    label = f"{'cover art' if is_cover(stream) else stream.type} stream {stream.index}"
    label += f" ({codec})" if stream.codec_context else ""
    track: OutputTrack
    if stream.type == "data" and (stream.discard == Discard.all or _is_timecode(source, stream)):
        return None  # MP4's chapter and timecode tracks, which the muxer writes anew.
    if is_cover(stream) and kind.cover == "attachment" and stream.index in source.covers:
        name, mimetype = _COVER_TYPES.get(codec, (f"cover.{codec}", f"image/{codec}"))
        name, mimetype = stream.metadata.get("filename", name), stream.metadata.get("mimetype", mimetype)
        container.add_attachment(name, mimetype, source.covers[stream.index])
        return None
    if stream.type == "video" and not is_cover(stream) and not whole:
        notes.append(f"{label} was left out: a second video cannot be cut without encoding it")
        return None
    if stream.type == "audio" and kind.one_audio_stream and container.streams.audio:
        notes.append(f"{label} was left out: players take one audio stream from {kind.name}")
        return None
    if _can_copy(kind, source, stream):
        track = CopiedTrack(container, stream)
        if stream.type == "video" and not is_cover(stream):
            notes.append(f"{label} was copied without cleaning: only the largest video is cleaned")
    elif isinstance(stream, AudioStream) and stream.codec_context and stream.codec_context.layout.nb_channels:
        track = ConvertedAudio(container, stream, kind.audio_codec)
        notes.append(f"{label} was converted to {codec_name(track.stream)}: {kind.name} cannot hold it")
    elif codec in _TEXT_CODECS and kind.text_codec:
        track = TextTrack(container, kind.text_codec, stream)
        notes.append(f"{label} was converted to plain {kind.text_codec}: {kind.name} cannot hold it")
    else:
        notes.append(f"{label} was left out: it cannot be copied to {kind.name}")
        return None
    copy_tags(stream, track.stream, stale=not (whole and isinstance(track, CopiedTrack)))
    return track


def _is_timecode(source: Source, stream: Stream) -> bool:
    return "timecode" in stream.metadata and not source.is_format("mxf")


def _can_copy(kind: Container, source: Source, stream: Stream) -> bool:
    same_kind = source.is_format(kind.muxer)
    if is_cover(stream) and not (kind.cover == "stream" and stream.index in source.covers):
        return False
    if stream.type == "attachment":
        return kind.cover == "attachment"
    if not same_kind and (stream.type == "data" or (kind.plays_only and codec_name(stream) not in kind.plays_only)):
        return False
    if kind.muxer == "mxf":  # It takes no stream without a video, so it cannot be tried.
        if isinstance(stream, AudioStream):
            return codec_name(stream) in (kind.plays_only or ()) and stream.codec_context.sample_rate == _MXF_RATE
        return stream.metadata.get("data_type") == _ANCILLARY and stream is source.container.streams.data[-1]
    try:  # Only the muxer knows all of its own rules.
        with av.open(io.BytesIO(), "w", format=kind.muxer, **KEEP_TAG_BYTES) as trial:
            trial.add_stream_from_template(stream, opaque=True).disposition = stream.disposition
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True
