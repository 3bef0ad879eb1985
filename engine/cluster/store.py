"""A file's finished parts, in a hidden folder beside its output.

`plan.json` tells how the file is cut. A part is a ZIP file, for the sake of its checksums, that holds `part.json` and
`video`: each packet as a `_PACKET` record followed by its bytes. A part's scan is such a file too, with
`overlays.json`, its plan, in place of the video.
"""

from __future__ import annotations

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
from unburn.errors import UsageError
from unburn.jobs.account import Account
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.staging import Staging
from unburn.kernels.cache import write_whole
from unburn.kernels.picture import Box
from unburn.media.containers import Container
from unburn.media.cuts import Part
from unburn.media.source import digest, fingerprint
from unburn.media.spans import Span
from unburn.media.tags import scratch_container
from unburn.pipeline.plan.file import Subject, as_json, parse_plan
from unburn.pipeline.plan.overlays import Plan

VERSION = 1
_PACKET = struct.Struct("<qqq?I")
"""`pts`, `dts` and duration in the input's time base, whether it is a keyframe, and its size."""
_OVERLAYS = "overlays.json"
_UNUSABLE = (UsageError, OSError, EOFError, ValueError, KeyError, TypeError, NotImplementedError, zipfile.BadZipFile)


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
    account: Account
    headers: bytes
    """The encoder's sequence headers, where the container keeps them apart from the packets."""
    plan: Plan | None = None
    """Of a scan."""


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

    def finish(self, account: Account, plan: Plan | None = None) -> None:
        record = {"key": self._key, "headers": self._headers.hex(), "passage": asdict(account)}
        if plan:
            self._archive.writestr(_OVERLAYS, as_json(plan, Subject("", "", *account.size)))
        self._archive.writestr("part.json", _encoded(record))


@dataclass(frozen=True)
class PartStore:
    folder: Path

    @classmethod
    def of(cls, job: JobFiles) -> PartStore:
        output = job.video or job.subtitles
        assert output
        return cls(output.absolute().with_name(f".unburn-parts-{digest(os.fsencode(output.name))[:12]}"))

    def division(self, request: str) -> Division | None:
        """That of an earlier run, if it was for the same request."""
        with suppress(*_UNUSABLE):
            record = _decoded((self.folder / "plan.json").read_bytes())
            key, parts = record.pop("key"), tuple(Part(**part) for part in record.pop("parts"))
            division = Division(**record, parts=parts)
            if division.key == key and division.request == request:
                return division
        return None

    def begin(self, division: Division) -> None:
        self.remove()
        write_whole(self.folder / "plan.json", _encoded({"key": division.key, **asdict(division)}))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def has_parts(self) -> bool:
        return any(self.folder.glob("*.zip"))

    @contextmanager
    def writer(self, division: Division, number: int, scan: bool = False) -> Iterator[PartWriter]:
        path = self._path(division, number, scan)
        with Staging(overwrite=True) as staging:
            draft = staging.draft(path)
            with zipfile.ZipFile(draft, "w") as archive:
                yield PartWriter(archive, path.stem)
            staging.publish({path: draft})

    def finished(self, division: Division, number: int, scan: bool = False) -> Finished | None:
        """`None` unless the part is there, whole, and made for this very division."""
        path = self._path(division, number, scan)
        with suppress(*_UNUSABLE), zipfile.ZipFile(path) as archive:
            record = _decoded(archive.read("part.json"))
            if record["key"] == path.stem and archive.testzip() is None:
                plan = parse_plan(archive.read(_OVERLAYS), path).plan if scan else None
                return Finished(_account(**record["passage"]), bytes.fromhex(record["headers"]), plan)
        return None

    def packets(self, division: Division, time_base: Fraction) -> Iterator[av.Packet]:
        """Of all parts, in order."""
        for number in range(len(division.parts)):
            with zipfile.ZipFile(self._path(division, number)) as archive, archive.open("video") as video:
                yield from _packets(video, time_base)

    def _path(self, division: Division, number: int, scan: bool = False) -> Path:
        return self.folder / f"{division.key}-{'scan-' * scan}{number}.zip"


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


def _account(cues: list[Any], damage: list[Any], size: list[int], residue: Iterable[Any] = (), **plain: Any) -> Account:
    spans: dict[str, Any] = {"damage": tuple(map(Span._make, damage)), "residue": tuple(map(Span._make, residue))}
    return Account(cues=[_cue(**cue) for cue in cues], size=(size[0], size[1]), **spans, **plain)


def _cue(start: float, end: float, lines: list[Any], picture_size: Any) -> Cue:
    read = (Line(**line | {"box": Box(*line["box"]), "colour": tuple(line["colour"])}) for line in lines)
    return Cue(start, end, tuple(read), tuple(picture_size))
