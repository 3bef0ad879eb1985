"""What of the input's video did not survive, found by looking at the written file."""

from __future__ import annotations

import math
from dataclasses import astuple

from .codec import Colour, VideoFormat
from .containers import Encoding, loses_samples
from .source import Source, codec_name

_EXTRAS = {
    "ALPHA": "transparency",
    "CONTENT_LIGHT_LEVEL": "HDR light levels",
    "DOVI_METADATA": "Dolby Vision data",
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "ICC_PROFILE": "ICC profile",
    "MASTERING_DISPLAY_METADATA": "HDR mastering data",
    "SPHERICAL": "360-degree tag",
    "STEREO3D": "3D tag",
}


def losses(source: Source, written: Source, wish: Encoding) -> list[str]:
    before, after, codec = source.video, written.video, _codec(written)
    lost = [name for key, name in _EXTRAS.items() if key in source.extras - written.extras]
    if before.quarter_turns != after.quarter_turns:
        lost.append("rotation tag")
    if before.pixel_aspect not in (None, 1) and not math.isclose(_shape(before), _shape(after), rel_tol=0.02):
        lost.append("pixel aspect ratio")
    if not _keeps_colour(before.colour, after.colour):
        lost.append("colour tags")
    if written.is_format("mxf") and after.coding.is_intra and after.field_order == "bottom":
        lost.append("field order in the file's header")
    if source.tag("timecode") and not written.tag("timecode"):
        lost.append("timecode")
    notes = [f"the {', '.join(lost)} could not be kept with {codec} in this container"] if lost else []
    if codec.startswith("prores-4444"):  # It is decoded to 12 bits, whatever went in.
        if loses_samples(before.pixel_format, "yuv444p10le"):
            notes.append(f"{codec} is encoded from 10 bits, so frames that were encoded anew have lost any beyond")
    elif after.pixel_format != before.pixel_format:
        how = "reduced" if loses_samples(before.pixel_format, after.pixel_format) else "widened"
        notes.append(
            f"{before.pixel_format} was {how} to {after.pixel_format}: "
            f"{codec} cannot hold it at {after.width}x{after.height}"
        )
    if not wish.codec and codec != _codec(source):
        notes.append(f"the video was {_codec(source)} and is now {codec}; --codec and the extension of -o choose")
    return notes


def _codec(source: Source) -> str:
    return source.video.coding.profile or codec_name(source.stream)


def _shape(video: VideoFormat) -> float:
    return float(video.pixel_aspect or 1) * video.width / video.height


def _keeps_colour(before: Colour, after: Colour) -> bool:
    # Limited range is what players assume, and encoders leave it unsaid.
    tags = zip(astuple(before)[:3], astuple(after), astuple(Colour()), strict=False)
    return all(tag in (kept, unset) for tag, kept, unset in tags) and (before.range == 2) == (after.range == 2)
