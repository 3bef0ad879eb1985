"""Which font draws which character."""

from __future__ import annotations

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import platformdirs
import uharfbuzz as hb

from unburn.errors import UsageError

_EXTENSIONS = (".ttf", ".otf", ".ttc", ".otc")
_FAVOURITES = ("noto sans", "arial", "liberation sans", "helvetica", "dejavu sans")
_EAST_ASIAN = ("Hani", "Hira", "Kana", "Hang", "Bopo")
_REGULAR, _BOLD = 400, 700
_CAP_HEIGHT = 0.71


@dataclass(frozen=True, eq=False)
class Typeface:
    font: hb.Font
    family: str
    """In lower case."""
    weight: float
    is_odd: bool
    """Slanted, narrow, wide or monospaced."""

    @cached_property
    def unit(self) -> float:
        """Ems to one of the font's units. The detector sizes a line by its capitals, so a font is sized likewise."""
        is_latin = self.has("H") and not self.has("一")
        capital = is_latin and self.font.get_glyph_extents(self.font.get_nominal_glyph(ord("H")))
        return _CAP_HEIGHT / capital.y_bearing if capital and capital.y_bearing > 0 else 1 / self.font.face.upem

    def has(self, char: str) -> bool:
        return bool(self.font.get_nominal_glyph(ord(char)))


@cache
def script_of(char: str) -> str | None:
    """The ISO 15924 code; `None` for what all scripts share, such as digits and punctuation."""
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(char)])
    buffer.guess_segment_properties()
    return buffer.script


def needs_glyph(char: str) -> bool:
    """HarfBuzz makes up spaces and hides joiners and selectors that a font lacks."""
    return unicodedata.category(char) not in ("Zs", "Cf", "Cc") and "VARIATION SELECTOR" not in _name(char)


class Fonts:
    """For one file's text. A script keeps to one font where one has all of its letters, so words are not patchwork."""

    def __init__(self, text: str, chosen: Path | None) -> None:
        self._chosen = [_open_chosen(chosen)] if chosen else []
        self._letters: dict[str | None, list[str]] = {}
        for char in sorted(filter(needs_glyph, set(text))):
            self._letters.setdefault(_group(script_of(char)), []).append(char)
        self._region = _region("".join(self._letters.get("Hani", ())))
        self._orders: dict[tuple[str | None, bool], list[Typeface]] = {}

    def face_for(self, char: str, script: str | None, bold: bool) -> Typeface | None:
        """The face for `char` among letters of `script`."""
        if self._chosen and (self._chosen[0].has(char) or not needs_glyph(char)):
            return self._chosen[0]
        key = _group(script), bold
        if key not in self._orders:
            self._orders[key] = self._order(*key)
        return next((face for face in self._orders[key] if not needs_glyph(char) or face.has(char)), None)

    @property
    def borrowed(self) -> list[str]:
        """The characters that the chosen font lacks."""
        chars = (char for letters in self._letters.values() for char in letters)
        return [char for char in chars if self._chosen and not self._chosen[0].has(char)]

    def _order(self, group: str | None, bold: bool) -> list[Typeface]:
        letters = self._letters.get(group, [])
        hints = self._region if group == "Hani" else (script_name(letters[0]).lower(),) if group and letters else ()

        def rank(face: Typeface) -> tuple[object, ...]:
            words = face.family.split()
            made_for = "serif" not in words and any(hint in words for hint in hints)
            favour = _FAVOURITES.index(face.family) if face.family in _FAVOURITES else len(_FAVOURITES)
            misweight = abs(face.weight - (_BOLD if bold else _REGULAR))
            return face.is_odd, not (made_for and "sans" in words), favour, not made_for, "sans" not in words, misweight

        order = sorted(installed(), key=rank)
        whole = next((face for face in order if all(map(face.has, letters))), None)
        return [whole, *order] if whole and group else order


def script_name(char: str) -> str:
    """As in the names of Noto's fonts."""
    word = _name(char).split(" ")[0]
    return "CJK" if _group(script_of(char)) == "Hani" else word.title()


def _name(char: str) -> str:
    return unicodedata.name(char, "")


def _group(script: str | None) -> str | None:
    return "Hani" if script in _EAST_ASIAN else script


def _region(letters: str) -> tuple[str, ...]:
    """Words in the names of fonts for this text's country; each draws the shared characters its own way."""
    scripts = set(map(script_of, letters))
    if "Hang" in scripts:
        return "kr", "malgun"
    if scripts & {"Hira", "Kana"}:
        return "jp", "yu", "hiragino"
    simplified, traditional = (len(letters.encode(encoding, "ignore")) for encoding in ("gb2312", "big5"))
    return ("tc", "jhenghei") if traditional > simplified else ("sc", "yahei")


def _folders() -> list[Path]:
    if sys.platform == "win32":
        windows = Path(os.environ.get("WINDIR", "C:/Windows"))
        return [windows / "Fonts", platformdirs.user_data_path() / "Microsoft/Windows/Fonts"]
    if sys.platform == "darwin":
        return [Path.home() / "Library/Fonts", Path("/Library/Fonts"), Path("/System/Library/Fonts")]
    shared = platformdirs.site_data_dir(multipath=True).split(os.pathsep)
    return [Path.home() / ".fonts", *(Path(data, "fonts") for data in (platformdirs.user_data_dir(), *shared))]


def font_files(folders: Iterable[Path] = ()) -> list[Path]:
    """By default, all that are installed."""
    found = sorted(path for folder in folders or _folders() for path in folder.rglob("*"))
    return [
        path for path in found if path.suffix.lower() in _EXTENSIONS and os.access(path, os.R_OK) and path.is_file()
    ]


def installed() -> list[Typeface]:
    return _installed_in(tuple(_folders()))


@cache
def _installed_in(folders: tuple[Path, ...]) -> list[Typeface]:
    return [face for path in font_files(folders) for face in _faces(hb.Blob.from_file_path(path), (_REGULAR, _BOLD))]


def _open_chosen(path: Path) -> Typeface:
    try:
        face = next(_faces(hb.Blob.from_file_path(path), (_REGULAR,)), None)
    except hb.HarfBuzzError as error:
        raise UsageError(f"{path}: cannot be read; --font takes the path of a .ttf, .otf or .ttc file") from error
    if not face:
        raise UsageError(f"{path}: is not a TrueType or OpenType font with plain outlines")
    return face


def _faces(blob: hb.Blob, weights: tuple[int, ...]) -> Iterator[Typeface]:
    """A variable font counts once for each of `weights`."""
    for index in range(hb.Face(blob).count):
        face = hb.Face(blob, index)
        names = hb.OTNameIdPredefined
        family = (face.get_name(names.TYPOGRAPHIC_FAMILY) or face.get_name(names.FONT_FAMILY) or "").lower()
        tables = set(face.table_tags)
        # Colour fonts leave their plain outlines empty, and Last Resort has a box for every character.
        if not tables & {"glyf", "CFF ", "CFF2"} or tables & {"COLR", "CBDT", "sbix", "SVG "} or "resort" in family:
            continue
        for weight in weights if face.has_var_data else weights[:1]:
            font = hb.Font(face)
            font.set_variations({"wght": weight})
            slant, width = map(font.get_style_value, (hb.StyleTag.SLANT_ANGLE, hb.StyleTag.WIDTH))
            is_odd = bool(slant or font.get_style_value(hb.StyleTag.ITALIC)) or width != 100 or " mono" in family
            yield Typeface(font, family, font.get_style_value(hb.StyleTag.WEIGHT), is_odd)
