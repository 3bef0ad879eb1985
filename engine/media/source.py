"""An input file: what is in it, and its packets."""

from __future__ import annotations

import errno
import hashlib
import math
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from unburn.errors import UnburnError, UsageError

from .profiles import with_coding
from .software import decoding_context
from .spans import Places, Span, clock
from .tags import describe, side_data
from .timeline import PacketTimeline

_FINGERPRINT_BYTES = 1 << 20
LARGEST_SIDE = 8192
PYAV_VERSION = int(av.__version__[:2])
# Tags in old files are often not UTF-8. PyAV 19 passes their bytes through; earlier ones must be asked to.
KEEP_TAG_BYTES: dict[str, Any] = {"metadata_errors": "surrogateescape"} if PYAV_VERSION < 19 else {}
_VIDEO_DEMUXERS = (
    "mov,matroska,mpegts,mpeg,avi,flv,live_flv,asf,wtv,rm,ogg,mxf,gxf,lxf,nut,dv,ivf,nsv,nuv,swf,dhav,bink,smk,gif,apng,"
    "yuv4mpegpipe,h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,mjpeg,mpjpeg,vc1,dirac,dnxhd"
)
# Let in so that they can be told what they are; AVI also reads its subtitles with the last two.
_OTHER_DEMUXERS = "mp3,aac,ac3,wav,flac,png_pipe,jpeg_pipe,webp_pipe,srt,ass"
# FFmpeg picks a demuxer by content, and some (playlists, concat lists, image sequences) open what the content names.
_ONE_FILE_ONLY = {"format_whitelist": f"{_VIDEO_DEMUXERS},{_OTHER_DEMUXERS}", "protocol_whitelist": "file"}
_MOST_PROBE_BYTES = 256 << 20
_PROBE_PACKETS = 20
_MOST_BAD_READS = 100_000
_MOST_FAILED_READS = 3


def codec_name(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()[:24]


def fingerprint(path: Path) -> str:
    """Of a file's size and its two ends: the same on every machine, and quick at any length."""
    with path.open("rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(_FINGERPRINT_BYTES)
        file.seek(max(0, size - _FINGERPRINT_BYTES))
        return digest(str(size).encode(), head, file.read())


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise UsageError(f"{path}: the picture is {width}x{height}; scale it to {LARGEST_SIDE} pixels a side or less")


class Source:
    """Opens a file and decodes its first picture. Times are seconds from the start of the file, as in a player."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage = Places()
        self.covers: dict[int, bytes] = {}
        self._reached = 0.0
        self._open()
        try:
            self.seekable = path.is_file()
            self.origin = (self.container.start_time or 0) / av.time_base
            """The timestamp, in seconds, at which a player shows 0:00."""
            self._probe()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Source:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.container.close()

    def is_format(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.container.format.name.split(","))

    def stream_of(self, packet: av.Packet) -> Stream:
        return self.container.streams[packet.stream_index]

    def time_of(self, packet: av.Packet) -> float | None:
        stamp = packet.dts if packet.pts is None else packet.pts
        return None if stamp is None else stamp * float(packet.time_base) - self.origin

    def tag(self, name: str) -> str | None:
        """One that formats keep in different places, such as `timecode`: the file's, the video's, or any stream's."""
        holders: tuple[InputContainer | Stream, ...] = (self.container, self.stream, *self.container.streams)
        return next((value for each in holders for key, value in each.metadata.items() if key.lower() == name), None)

    @property
    def duration(self) -> float | None:
        """When the video ends, as far as the file's header tells."""
        stream = self.stream
        if stream.duration:
            return ((stream.start_time or 0) + stream.duration) * float(stream.time_base) - self.origin
        if not self.container.duration:
            return None
        return self.container.duration / av.time_base - (self.origin if self.is_format("matroska") else 0)

    def packets(self) -> Iterator[av.Packet]:
        """Every stream's, from where the last call left off. Damage is noted on the way."""
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._read()

    def seek(self, time: float) -> float:
        """Go to a keyframe at or before `time`, or to the start, and tell its time."""
        self._ahead.clear()
        margin = 0.0
        # Some formats land near the time rather than on a keyframe before it, so back off until one is found.
        while time - margin > self.first_time:
            stamp = math.floor((time - margin + self.origin) / self.video.time_base + 1e-3)
            try:
                self.container.seek(stamp, stream=self.stream)
            except av.FFmpegError:
                break
            self._restart()
            self._guesses_dts = self.is_format("matroska")
            for packet in self._read():
                is_video = packet.stream_index == self.stream.index
                if not is_video or packet.is_keyframe:
                    self._ahead.append(packet)
                found = self.time_of(packet) if is_video else None
                if found is not None and found > time + 1e-3:
                    break
                if found is not None and packet.is_keyframe:
                    return found
            self._ahead.clear()
            self.damage = Places()  # What a seek stumbles on is met again, if it is on the way.
            margin = max(1.0, 2 * margin)
        self.close()
        self._open()
        return self.first_time

    def _open(self) -> None:
        self.container = _open_file(self.path)
        try:
            self.stream = _main_video(self.path, self.container)
        except UsageError:
            self.close()
            raise
        self._ahead: deque[av.Packet] = deque()
        self._restart()

    def _restart(self) -> None:
        self._one_stamp = self.is_format("avi")  # The display times that FFmpeg makes up for it are a frame late.
        self._guesses_dts = False
        self._timeline = PacketTimeline(closes_gaps=self.is_format("mpegts", "mpeg"))
        self._skips = _SkippedBytes() if self.is_format("matroska") else None

    def _probe(self) -> None:
        context, first, size, stamps = decoding_context(self.stream), None, 0, []
        check_size(self.path, context.width, context.height)
        for packet in self._read():
            self._ahead.append(packet)
            size += packet.size
            if packet.stream_index == self.stream.index:
                stamps.append(packet.dts if packet.pts is None else packet.pts)
                with suppress(av.FFmpegError):
                    first = first or next(iter(context.decode(packet)), None)
            elif is_cover(self.stream_of(packet)):
                self.covers[packet.stream_index] = bytes(packet)
            if size > _MOST_PROBE_BYTES or (first and (len(stamps) >= _PROBE_PACKETS or not context.has_b_frames)):
                break
        with suppress(av.FFmpegError):
            first = first or next(iter(context.decode(None)), None)
        if not first:
            raise UsageError(f"{self.path}: none of its pictures can be decoded; the file is damaged or encrypted")
        check_size(self.path, first.width, first.height)
        packet = next(packet for packet in self._ahead if packet.stream_index == self.stream.index)
        self.video = with_coding(describe(self.stream, first), self.stream, packet, first)
        self.extras = frozenset(side_data(first)) | ({"ALPHA"} if _has_alpha(first.format) else set())
        """FFmpeg's names for the side data of the first picture, and `ALPHA`."""
        known = [stamp for stamp in stamps if stamp is not None]
        self.stamped_in_decoding_order = context.has_b_frames and known == sorted(known)
        """As in AVI, and in files that were wrapped around a raw stream."""
        first_stamp = min(known, default=0) if first.pts is None else first.pts
        self.first_time = float(first_stamp * self.video.time_base) - self.origin
        context.flush_buffers()

    def _read(self) -> Iterator[av.Packet]:
        for packet in self._mended():
            time = self.time_of(packet)
            if time is not None:
                end = time + (packet.duration or 0) * float(packet.time_base)
                if packet.is_corrupt:
                    self.damage.add(time, end)
                self._reached = max(self._reached, end)
            yield packet
        if (promised := self._promised_end()) > self._reached + 0.25:
            self.damage.add(self._reached, promised)

    def _mended(self) -> Iterator[av.Packet]:
        timeline = self._timeline
        for packet in chain(self._demux(), [None]):
            if packet is None:
                timeline.finish()
            else:
                stream = self.stream_of(packet)
                if stream is self.stream and self._one_stamp:
                    packet.pts = packet.dts
                if stream is self.stream and self._guesses_dts:
                    # Too late for the first picture of an open GOP, so that the next would seem a jump of the clock.
                    packet.dts, self._guesses_dts = None, False
                if self._skips and (skipped := self._skips.span_before(packet, self.time_of(packet))):
                    self.damage.add(*skipped)
                timeline.add(packet, stream.type == "audio" or stream is self.stream)
            while timeline.mended:
                yield timeline.mended.popleft()

    def _demux(self) -> Iterator[av.Packet]:
        failures = 0
        while failures < _MOST_BAD_READS:
            try:
                for packet in self.container.demux():
                    if packet.size:
                        failures = 0
                        yield packet
                    elif packet.pts is None and packet.dts is None and packet.pos is None:
                        break  # PyAV's own marker for the end.
                return
            except av.FFmpegError as error:
                failures += 1
                if isinstance(error, OSError) and failures > _MOST_FAILED_READS:
                    raise UnburnError(
                        f"{self.path}: reading failed at {clock(self._reached)}: {error.strerror}"
                    ) from error
                self.damage.add(self._reached, self._reached)

    def _promised_end(self) -> float:
        if self.is_format("avi"):  # Its duration is scaled to the bytes that are there; its frame count is not.
            return self.stream.frames * float(self.stream.time_base) - self.origin
        if self.is_format("mov", "matroska", "flv") and self.container.duration:
            return self.container.duration / av.time_base - max(0.0, self.origin)
        return 0.0


class _SkippedBytes:
    """FFmpeg steps over a broken Matroska cluster without a word; it shows as bytes and time that no packet covers."""

    def __init__(self) -> None:
        self._position: int | None = None
        self._end = 0.0

    def span_before(self, packet: av.Packet, time: float | None) -> Span | None:
        if packet.pos is None or time is None:
            return None
        skipped = self._position is not None and packet.pos > self._position + 256 and time > self._end + 0.02
        span = Span(self._end, time) if skipped else None
        self._position = max(packet.pos, self._position or 0) + packet.size
        self._end = time + (packet.duration or 0) * float(packet.time_base)
        return span


def _has_alpha(form: av.VideoFormat) -> bool:
    return len(form.components) in (2, 4)


def _open_file(path: Path) -> InputContainer:
    try:
        if path.is_dir():
            raise UsageError(f"{path}: is a folder, not a video")
        if path.is_file() and not path.stat().st_size:
            raise UsageError(f"{path}: the file is empty")
        # An absolute path is never taken for a protocol, whatever colons it holds.
        return av.open(str(path.absolute()), "r", container_options=dict(_ONE_FILE_ONLY), **KEEP_TAG_BYTES)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    except (av.FFmpegError, OSError) as error:
        if error.errno == errno.EINVAL:
            raise UsageError(
                f"{path}: not a video file of a known kind; playlists and lists of files are not followed"
            ) from error
        raise UsageError(f"{path}: not a video file, or too damaged to open ({error.strerror})") from error


def _main_video(path: Path, container: InputContainer) -> VideoStream:
    if container.format.name.endswith("_pipe"):
        raise UsageError(f"{path}: not a video file: it holds a still image")
    videos = [stream for stream in container.streams.video if not is_cover(stream)]
    if not videos:
        raise UsageError(f"{path}: has no video stream" + (", only audio" if container.streams.audio else ""))
    decodable = [stream for stream in videos if stream.codec_context]
    if not decodable:
        raise UsageError(f"{path}: its video codec is not one that FFmpeg decodes; convert the file first")
    return max(decodable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
