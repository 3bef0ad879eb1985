"""Mending the header of a written MXF file, in which FFmpeg up to 9.1 calls all ProRes progressive."""

from __future__ import annotations

import struct
from pathlib import Path

_HEADER_BYTES = 1 << 20
_PICTURE_DESCRIPTOR = bytes.fromhex("060e2b34025301010d01010101012800")
_FRAME_LAYOUT, _SAMPLED_HEIGHT, _LINE_MAP = 0x320C, 0x3204, 0x320D
_COUNTED_IN_FIELDS = (0x3202, _SAMPLED_HEIGHT, 0x3208, 0x320B)
"""The stored, sampled and displayed heights, and the display's offset."""
_FIRST_LINES = {1080: (21, 584), 608: (7, 320), 576: (23, 336), 512: (7, 270), 480: (20, 283)}
_SEPARATE_FIELDS = 1


def mark_interlaced(path: Path) -> None:
    """With the top field first, which a header means unless it has one more item."""
    with path.open("r+b") as file:
        header = memoryview(bytearray(file.read(_HEADER_BYTES)))
        items = _descriptor(header)
        if items[_FRAME_LAYOUT][0] == _SEPARATE_FIELDS:
            return
        items[_FRAME_LAYOUT][0] = _SEPARATE_FIELDS
        height = int.from_bytes(items[_SAMPLED_HEIGHT], "big")
        items[_LINE_MAP][8:] = struct.pack(">2I", *_FIRST_LINES.get(height, (0, 0)))
        for tag in _COUNTED_IN_FIELDS:
            items[tag][:] = struct.pack(">I", int.from_bytes(items[tag], "big") // 2)
        file.seek(0)
        file.write(header)


def _descriptor(header: memoryview) -> dict[int, memoryview]:
    """Its values by their tags. The muxer gives its length in the three bytes after 0x83."""
    at = bytes(header).index(_PICTURE_DESCRIPTOR) + len(_PICTURE_DESCRIPTOR) + 4
    end, items = at + int.from_bytes(header[at - 3 : at], "big"), {}
    while at < end:
        tag, size = struct.unpack_from(">2H", header, at)
        items[tag], at = header[at + 4 : at + 4 + size], at + 4 + size
    return items
