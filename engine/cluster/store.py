"""A file's finished parts, in a hidden folder beside its output.

`plan.json` tells how the file is cut. A part is a ZIP file, for the sake of its checksums, that holds `part.json` and
`video`: each packet as a `_PACKET` record followed by its bytes.
"""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import shutil
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from unburn.cues.cue import Cue, Line
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.rendering import Rendered
from unburn.jobs.staging import Staging
from unburn.kernels.cache import write_whole
from unburn.kernels.picture import Box
from unburn.media.containers import Container
from unburn.media.cuts import Part
from unburn.media.spans import Span
from unburn.media.tags import scratch_container

VERSION = 1
_PACKET = struct.Struct("<qqq?I")
"""`pts`, `dts` and duration in the input's time base, whether it is a keyframe, and its size."""
_SAMPLE_BYTES = 1 << 20
_UNUSABLE = (OSError, EOFError, ValueError, KeyError, TypeError, NotImplementedError, zipfile.BadZipFile)


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()[:24]


def fingerprint(path: Path) -> str:
    """Of a file's size and its two ends: the same on every node, and quick at any length."""
    with path.open("rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(_SAMPLE_BYTES)
        file.seek(max(0, size - _SAMPLE_BYTES))
        return digest(str(size).encode(), head, file.read())


def request_key(job: JobFiles, options: RunOptions) -> str:
    """Of the input, a font, and the options that shape a part."""
    shaping = replace(options, overwrite=False, split_languages=False, subtitle_track=False)
    files = [job.input, *([options.replacement.font] if options.replacement and options.replacement.font else [])]
    states = [(fingerprint(path), path.stat().st_mtime_ns) for path in files]
    return digest(repr(states).encode(), pickle.dumps(shaping, 5))


@dataclass(frozen=True)
class Division:
    request: str
    """The `request_key`."""
    workers: str
    """The kind of worker, by weights, device and libraries, that makes all of its parts."""
    quality: float | None
    """As fitted to the whole file; `None` leaves the options as they are."""
    parts: tuple[Part, ...]

    @property
    def key(self) -> str:
        return digest(_encoded(asdict(self)))


@dataclass(frozen=True)
class Finished:
    passage: Rendered
    headers: bytes
    """The encoder's sequence headers, where the container keeps them apart from the packets."""


class PartWriter:
    """A `PacketSink` for the video alone."""

    carried: frozenset[int] = frozenset()

    def __init__(self, archive: zipfile.ZipFile, key: str) -> None:
        self.notes: list[str] = []
        self._archive, self._key = archive, key
        self._headers = b""
        self._durations: dict[int | None, int] = {}

    @contextmanager
    def open(self, kind: Container, add_video: Callable[[OutputContainer], VideoStream]) -> Iterator[PartWriter]:
        # The encoder asks the container whether to put its headers among the packets.
        self._headers = bytes(add_video(scratch_container(kind.muxer)).codec_context.extradata or b"")
        with self._archive.open("video", "w", force_zip64=True) as self._video:
            yield self

    def carry(self, packet: av.Packet) -> None:
        raise ValueError("a part holds only video")

    def expect(self, pts: int, duration: int) -> None:
        self._durations[pts] = duration

    def write_video(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            dts = packet.pts if packet.dts is None else packet.dts
            duration = self._durations.pop(packet.pts, packet.duration or 0)
            self._video.write(_PACKET.pack(packet.pts, dts, duration, packet.is_keyframe, packet.size) + bytes(packet))

    def finish(self, passage: Rendered) -> None:
        record = {"key": self._key, "headers": self._headers.hex(), "passage": asdict(passage)}
        self._archive.writestr("part.json", _encoded(record))


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of(cls, job: JobFiles) -> Store:
        output = job.video or job.subtitles
        assert output
        return cls(output.absolute().with_name(f".unburn-parts-{digest(os.fsencode(output.name))[:12]}"))

    def plan(self, request: str) -> Division | None:
        """That of an earlier run, if it was for the same request."""
        with suppress(*_UNUSABLE):
            record = _decoded((self.folder / "plan.json").read_bytes())
            key, parts = record.pop("key"), tuple(Part(**part) for part in record.pop("parts"))
            plan = Division(**record, parts=parts)
            if plan.key == key and plan.request == request:
                return plan
        return None

    def begin(self, plan: Division) -> None:
        self.remove()
        write_whole(self.folder / "plan.json", _encoded({"key": plan.key, **asdict(plan)}))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def has_parts(self) -> bool:
        return any(self.folder.glob("*.zip"))

    @contextmanager
    def writer(self, plan: Division, number: int) -> Iterator[PartWriter]:
        path = self._path(plan, number)
        with Staging(overwrite=True) as staging:
            draft = staging.draft(path)
            with zipfile.ZipFile(draft, "w") as archive:
                yield PartWriter(archive, path.stem)
            staging.publish({path: draft})

    def finished(self, plan: Division, number: int) -> Finished | None:
        """`None` unless the part is there, whole, and made for this very plan."""
        path = self._path(plan, number)
        with suppress(*_UNUSABLE), zipfile.ZipFile(path) as archive:
            record = _decoded(archive.read("part.json"))
            if record["key"] == path.stem and archive.testzip() is None:
                return Finished(_passage(**record["passage"]), bytes.fromhex(record["headers"]))
        return None

    def packets(self, plan: Division, time_base: Fraction) -> Iterator[av.Packet]:
        """Of all parts, in order."""
        for number in range(len(plan.parts)):
            with zipfile.ZipFile(self._path(plan, number)) as archive, archive.open("video") as video:
                yield from _packets(video, time_base)

    def _path(self, plan: Division, number: int) -> Path:
        return self.folder / f"{plan.key}-{number}.zip"


def _packets(video: IO[bytes], time_base: Fraction) -> Iterator[av.Packet]:
    while record := video.read(_PACKET.size):
        pts, dts, duration, is_keyframe, size = _PACKET.unpack(record)
        packet: av.Packet = av.Packet(size)  # FFmpeg's own memory, with the padding that its parsers read into.
        packet.update(video.read(size))
        packet.pts, packet.dts, packet.duration, packet.time_base = pts, dts, duration, time_base
        packet.is_keyframe = is_keyframe
        yield packet


def _encoded(record: dict[str, Any]) -> bytes:
    return json.dumps({"version": VERSION, **record}, default=lambda scalar: scalar.item()).encode()


def _decoded(content: bytes) -> dict[str, Any]:
    record = dict(json.loads(content))
    if record.pop("version") != VERSION:
        raise ValueError("written in another version of the format")
    return record


def _passage(cues: list[Any], damage: list[Any], size: list[int], **plain: Any) -> Rendered:
    return Rendered(
        cues=[_cue(**cue) for cue in cues], damage=tuple(map(Span._make, damage)), size=(size[0], size[1]), **plain
    )


def _cue(start: float, end: float, lines: list[Any], picture_size: Any) -> Cue:
    read = (Line(line["text"], Box(*line["box"]), line["confidence"], tuple(line["colour"])) for line in lines)
    return Cue(start, end, tuple(read), tuple(picture_size))
