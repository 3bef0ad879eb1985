"""What text a generated video shows, when and where, and the file that says so."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from unburn.kernels.picture import Box


@dataclass(frozen=True)
class InkStamp:
    """A bit-packed mask and its place."""

    box: Box
    bits: bytes

    @classmethod
    def of(cls, mask: np.ndarray, left: int = 0, top: int = 0) -> InkStamp | None:
        rows = np.flatnonzero(mask.any(1))
        if not len(rows):
            return None
        mask = mask[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(mask.any(0))
        box = Box(*map(int, (left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1)))
        return cls(box, np.packbits(mask[:, columns[0] : columns[-1] + 1]).tobytes())


@dataclass(frozen=True)
class Label:
    """One showing of a cue, card or logo, in frames `first` up to but not including `end`."""

    kind: str
    variety: str
    text: str
    first: int
    end: int
    stamps: tuple[InkStamp | None, ...] = field(default=(), repr=False, hash=False)
    """One for each of its frames."""

    def ink(self, frame: int) -> tuple[Box, np.ndarray] | None:
        """The glyphs with their outline, without any plate, where they are at least 30% opaque in this frame."""
        stamp = self.stamps[frame - self.first] if self.first <= frame < self.end else None
        if stamp is None:
            return None
        mask = np.unpackbits(np.frombuffer(stamp.bits, np.uint8), count=stamp.box.area)
        return stamp.box, mask.reshape(stamp.box.height, stamp.box.width).view(bool)


def save_labels(video: Path, labels: Sequence[Label]) -> None:
    """The file appears only when whole."""
    masks: dict[bytes, int] = {}
    places = [
        (masks.setdefault(stamp.bits, len(masks)), *stamp.box) if stamp else (-1, 0, 0, 0, 0)
        for label in labels
        for stamp in label.stamps
    ]
    index = json.dumps([(label.kind, label.variety, label.text, label.first, label.end) for label in labels])
    draft = video.with_suffix(".part")
    with draft.open("wb") as file:
        np.savez_compressed(
            file,
            index=np.frombuffer(index.encode(), np.uint8),
            places=np.array(places, np.int32).reshape(-1, 5),
            ends=np.cumsum([0, *map(len, masks)]),
            bits=np.frombuffer(b"".join(masks), np.uint8),
        )
    draft.replace(video.with_suffix(".npz"))


def load_labels(video: Path) -> list[Label]:
    with np.load(video.with_suffix(".npz")) as file:
        index, bits = json.loads(file["index"].tobytes()), file["bits"].tobytes()
        places, ends = file["places"].tolist(), file["ends"].tolist()
    masks = [bits[ends[number] : ends[number + 1]] for number in range(len(ends) - 1)]
    stamps = (InkStamp(Box(*box), masks[number]) if number >= 0 else None for number, *box in places)
    return [
        Label(kind, variety, text, first, end, tuple(next(stamps) for _ in range(first, end)))
        for kind, variety, text, first, end in index
    ]
