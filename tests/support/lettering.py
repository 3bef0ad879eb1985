"""New subtitles set on flat pictures by a made-up plan, which takes no network and no codec."""

import cv2
import numpy as np

from unburn import Box, Line, Overlay, Span
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Picture
from unburn.media.codec import Colour
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.letter.letterer import Letterer
from unburn.pipeline.letter.replacement import Replacement
from unburn.pipeline.plan.mask import Mask
from unburn.pipeline.plan.overlays import Look, OverlayLine, Paint, Plan

PICTURE = Box(0, 0, 640, 360)
GREY = 110
WHITE, BLACK, YELLOW = (235, 128, 128), (16, 128, 128), (210, 16, 146)
OUTLINED = Paint(20.0, 0.08, WHITE, BLACK, 0.08)
BOTTOM = Box(200, 310, 440, 332)
FULL_RANGE = Colour(matrix=6, range=2)


def srt(folder, *cues):
    """Each cue is (first frame, first frame without it, text)."""
    path = folder / "new.srt"
    path.write_text("".join(f"00:00:{a / 25:06.3f} --> 00:00:{b / 25:06.3f}\n{t}\n\n" for a, b, t in cues), "utf-8")
    return path


def extent(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)


def overlay(first, last, *boxes, paint=OUTLINED, kind="subtitle", verdict="erase", colour=(255, 255, 255)):
    span = Span(first / 25, last / 25)
    looks = [Look(span, box, Mask(box), number=first) for box in boxes or [BOTTOM]]
    lines = (OverlayLine(Line("Old", look.box, 1, colour), (look,), paint=paint) for look in looks)
    return Overlay(span, tuple(lines), PICTURE[2:], kind, verdict, "")


def letterer(path, overlays=(), style=(), colour=FULL_RANGE, kernels=None, warn=print):
    made = Letterer(kernels or CpuKernels(), Replacement.load(path, None, None, warn, style), colour)
    made.follow(overlays if isinstance(overlays, Plan) else Plan(tuple(overlays)))
    made.begin()
    return made


def pressed(made, frame, ground=GREY):
    """Y, U and V as a picture's three channels."""
    planes = np.full((3, PICTURE.height, PICTURE.width), 128, np.uint8)
    planes[0] = ground
    made.press(OwnFrame(frame / 25, Picture(*planes)))
    return planes.transpose(1, 2, 0).astype(int)


def rgb(picture):
    return cv2.cvtColor(picture[..., (0, 2, 1)].astype(np.uint8), cv2.COLOR_YCrCb2RGB).astype(int)


def where(picture, colour):
    return np.abs(rgb(picture) - colour).max(2) < 50


def inked(picture):
    return extent(picture[..., 0] != GREY)
