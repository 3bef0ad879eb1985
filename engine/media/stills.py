"""PNG, JPEG and WebP images: read upright, and written back as they were stored."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, JpegImagePlugin, PngImagePlugin

from unburn.errors import UsageError

from .source import LARGEST_SIDE, check_size

IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".jfif": "JPEG", ".webp": "WEBP"}
_PNG_COLOUR_CHUNKS = (b"cHRM", b"cICP", b"gAMA", b"sRGB")
_LOSSY_QUALITY = 95


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_FORMATS


class Still:
    def __init__(self, path: Path) -> None:
        self.notes: list[str] = []
        """What could not be kept as it was."""
        try:
            self._image = image = Image.open(path, formats=sorted(set(IMAGE_FORMATS.values())))
            with image:
                check_size(path, *image.size)
                if image.format != "MPO" and getattr(image, "is_animated", False):
                    raise UsageError(f"{path}: is an animation; convert it to a video first")
                image.load()
                (orientation, self._exif), self._data = self._read_exif(image), path.read_bytes()
                self._profile = image.info.get("icc_profile")
                self._stored = np.array(self._in_rgb(image))
        except Image.DecompressionBombError as error:
            raise UsageError(f"{path}: pictures above {LARGEST_SIDE} pixels a side are refused") from error
        except (OSError, SyntaxError, ValueError, ImageCms.PyCMSError) as error:
            cause = getattr(error, "strerror", None) or f"it is damaged, or not PNG, JPEG or WebP ({error})"
            raise UsageError(f"{path}: cannot be read: {cause}") from error
        self.format = "JPEG" if image.format == "MPO" else str(image.format)
        upright = _upright(self._stored, orientation)
        self.rgb = upright[..., :3]
        """uint8 (rows, columns, 3): a view, so what is written to it is saved."""
        self.alpha = upright[..., 3] if upright.shape[2] == 4 else None

    def save(self, path: Path, form: str, lossless: bool) -> None:
        image, profile = Image.fromarray(self._stored), self._profile
        if form == "JPEG" and image.mode == "RGBA":
            if self._stored[..., 3].min() < 255:
                self.notes.append("JPEG holds no transparency; the picture now lies on white")
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        if Image.getmodebase(self._image.mode) == "L":
            if form != "WEBP":
                image = image.convert("LA" if image.mode == "RGBA" else "L")
            elif profile:
                profile = None
                self.notes.append("WebP holds no grey colour profile; it was left out")
        kept = {key: self._image.info[key] for key in ("dpi", "xmp", "comment") if key in self._image.info}
        image.save(path, form, icc_profile=profile, exif=self._exif, **kept, **self._settings(form, lossless))

    def _read_exif(self, image: Image.Image) -> tuple[object, bytes]:
        """The orientation, and the data written anew: without the thumbnail, which would still show the text."""
        orientation = None
        try:
            exif = image.getexif()
            orientation = exif.get(ExifTags.Base.Orientation)
            return orientation, exif.tobytes() if exif else b""
        except Exception:  # Pillow raises nearly anything on a damaged tag, and viewers show such pictures.
            self.notes.append("its EXIF data is damaged, and was left out but for any rotation")
            bare = Image.Exif()
            bare[ExifTags.Base.Orientation] = orientation if orientation in range(1, 9) else 1
            return orientation, bare.tobytes()

    def _in_rgb(self, image: Image.Image) -> Image.Image:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        if image.format == "PNG" and dict(self._chunks())[b"IHDR"][8] == 16:
            self.notes.append("its 16 bits a sample are now 8")
        if image.mode.startswith("I"):
            return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
        if image.mode == "CMYK":
            self.notes.append("its CMYK colours are now sRGB")
            profile, self._profile = self._profile, None
            if profile:
                srgb = ImageCms.createProfile("sRGB")
                image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode) or image
        return image.convert(mode)

    def _settings(self, form: str, lossless: bool) -> dict[str, Any]:
        image = self._image
        if form == "WEBP":
            was_lossless = self.format == "PNG" or (self.format == "WEBP" and b"VP8L" in self._data)
            return {"lossless": lossless or was_lossless, "quality": _LOSSY_QUALITY, "exact": True}
        if form == "JPEG" and isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode != "CMYK":
            # With its own tables, blocks that were not touched come out almost as they went in.
            return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
        if form == "JPEG":
            return {"quality": _LOSSY_QUALITY, "subsampling": 0}
        extras = PngImagePlugin.PngInfo()
        for kind, content in self._chunks() if self.format == "PNG" else ():
            if kind in (*_PNG_COLOUR_CHUNKS, b"tEXt", b"zTXt", b"iTXt"):
                extras.add(kind, content)
        return {"pnginfo": extras}

    def _chunks(self) -> Iterator[tuple[bytes, bytes]]:
        """Of a PNG. Pillow does not hand back all of those that say what the colours mean."""
        at = 8
        while at + 12 <= len(self._data):
            length, kind = struct.unpack_from(">I4s", self._data, at)
            yield kind, self._data[at + 8 : at + 8 + length]
            at += 12 + length


def _upright(stored: np.ndarray, orientation: object) -> np.ndarray:
    view = stored.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else stored
    return view[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
