"""A file's finished parts, in a hidden folder beside its output.

`plan.json` tells how the file is cut. A part is a ZIP file, for the sake of its checksums, that holds `part.json` and
`video`: each packet as a `_PACKET` record followed by its bytes. A part's matte is such a file too, and so is its
scan, which has `evidence.json` in place of the video.
"""

from __future__ import annotations

import json
import secrets
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, Literal

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from unburn.kernels.cache import write_whole
from unburn.media.containers import Container
from unburn.media.cuts import Part
from unburn.media.source import digest
from unburn.media.tags import scratch_container
from unburn.pipeline.analyse.evidence import Evidence

from ..account import Account
from ..paths import JobFiles, Shows
from ..staging import hidden_beside
from .records import converter

Content = Shows | Literal["scan"]
VERSION = 1
_PACKET = struct.Struct("<qqq?I")
"""`pts`, `dts` and duration in the input's time base, whether it is a keyframe, and its size."""
_EVIDENCE = "evidence.json"
_UNUSABLE = (OSError, EOFError, ValueError, KeyError, TypeError, NotImplementedError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Division:
    request: str
    """The `request_key`."""
    workers: str
    """The kind of worker, by weights, device and libraries, that makes all of its parts."""
    quality: float | None
    """As fitted to the whole file; `None` leaves the options as they are."""
    parts: tuple[Part, ...]
    fidelity: float | None = None
    """That was measured at the `quality`. It only goes into the report, and so is no part of the key."""

    @property
    def key(self) -> str:
        return digest(_encoded({name: value for name, value in asdict(self).items() if name != "fidelity"}))


@dataclass(frozen=True)
class Finished:
    account: Account
    headers: bytes
    """The encoder's sequence headers, where the container keeps them apart from the packets."""
    evidence: Evidence | None = None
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

    def finish(self, account: Account, evidence: Evidence | None = None) -> None:
        record = {"key": self._key, "headers": self._headers.hex(), "passage": asdict(account)}
        if evidence:
            self._archive.writestr(_EVIDENCE, _encoded(converter().unstructure(evidence)), zipfile.ZIP_DEFLATED, 1)
        self._archive.writestr("part.json", _encoded(record))


@dataclass(frozen=True)
class PartStore:
    folder: Path

    @classmethod
    def of(cls, job: JobFiles) -> PartStore:
        return cls(hidden_beside(job.main_output.absolute(), ".unburn-parts-{}"))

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

    @contextmanager
    def kept_on_failure(self, say: Callable[[str], None]) -> Iterator[None]:
        """Around a whole job, by the run that holds its output's lock."""
        try:
            yield
        except BaseException:
            if any(self.folder.glob("*.zip")):
                say(f"the same command goes on from the finished parts in {self.folder}")
            else:
                self.remove()
            raise
        self.remove()

    @contextmanager
    def writer(self, division: Division, number: int, content: Content) -> Iterator[PartWriter]:
        path = self._path(division, number, content)
        draft = self.folder / f"{secrets.token_hex(6)}.part"  # A worker that was given up for lost may still write.
        try:
            with zipfile.ZipFile(draft, "w") as archive:
                yield PartWriter(archive, path.stem)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def finished(self, division: Division, number: int, content: Content) -> Finished | None:
        """`None` unless the part is there, whole, and made for this very division."""
        path, structure = self._path(division, number, content), converter().structure
        with suppress(*_UNUSABLE, zlib.error), zipfile.ZipFile(path) as archive:
            record = _decoded(archive.read("part.json"))
            if record["key"] == path.stem and archive.testzip() is None:
                evidence = structure(_decoded(archive.read(_EVIDENCE)), Evidence) if content == "scan" else None
                # The first parts held cues, which now come of the plan.
                account = structure(record["passage"] | {"cues": []}, Account)
                return Finished(account, bytes.fromhex(record["headers"]), evidence)
        return None

    def packets(self, division: Division, number: int, content: Content, time_base: Fraction) -> Iterator[av.Packet]:
        with zipfile.ZipFile(self._path(division, number, content)) as archive, archive.open("video") as video:
            yield from _packets(video, time_base)

    def _path(self, division: Division, number: int, content: Content) -> Path:
        return self.folder / f"{division.key}-{f'{content}-' * (content != 'video')}{number}.zip"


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
