"""Which font draws which character."""

from __future__ import annotations

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import platformdirs
import uharfbuzz as hb

from unburn.errors import UsageError

_EXTENSIONS = (".ttf", ".otf", ".ttc", ".otc")
_FAVOURITES = ("noto sans", "arial", "liberation sans", "helvetica", "dejavu sans")
_EAST_ASIAN = ("Hani", "Hira", "Kana", "Hang", "Bopo")
_REGULAR, _BOLD = 400, 700
_CAP_HEIGHT = 0.71
_USUAL_CELL = 0.9, 0.21


class Cut(NamedTuple):
    """What is asked of a font."""

    bold: bool = False
    italic: bool = False
    family: str | None = None


@dataclass(frozen=True, eq=False)
class Typeface:
    font: hb.Font
    family: str
    """In lower case."""
    names: frozenset[str]
    """All that a subtitle file may call it by, in lower case."""
    weight: float
    is_slanted: bool
    is_odd: bool
    """Narrow, wide or monospaced."""

    @cached_property
    def unit(self) -> float:
        """Ems to one of the font's units. The detector sizes a line by its capitals, so a font is sized likewise."""
        is_latin = self.has("H") and not self.has("一")
        capital = is_latin and self.font.get_glyph_extents(self.font.get_nominal_glyph(ord("H")))
        return _CAP_HEIGHT / capital.y_bearing if capital and capital.y_bearing > 0 else 1 / self.font.face.upem

    @cached_property
    def emboldened(self) -> Typeface:
        font = hb.Font(self.font.face)
        font.synthetic_bold = 0.03, 0.01, False
        return replace(self, font=font, weight=_BOLD)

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
        self._chosen = _open_chosen(chosen) if chosen else []
        self._letters: dict[str | None, list[str]] = {}
        for char in sorted(filter(needs_glyph, set(text))):
            self._letters.setdefault(_group(script_of(char)), []).append(char)
        self._region = _region("".join(self._letters.get("Hani", ())))
        self._orders: dict[tuple[str | None, Cut], list[Typeface]] = {}

    def face_for(self, char: str, script: str | None, cut: Cut) -> Typeface | None:
        """The face for `char` among letters of `script`. It may need slanting to be italic."""
        key = _group(script), cut
        if key not in self._orders:
            self._orders[key] = [*self._named(cut), *self._order(*key)]
        face = next((face for face in self._orders[key] if not needs_glyph(char) or face.has(char)), None)
        return face.emboldened if face and cut.bold and face.weight < _BOLD - 150 else face

    def cell(self, cut: Cut) -> tuple[float, float]:
        """Ascent and descent in ems, by which ASS sizes and places a font."""
        tags = hb.OTMetricsTag.HORIZONTAL_CLIPPING_ASCENT, hb.OTMetricsTag.HORIZONTAL_CLIPPING_DESCENT
        for face in self._named(cut):
            ascent, descent = (abs(face.font.get_metric_position_with_fallback(tag)) * face.unit for tag in tags)
            if ascent:
                return ascent, descent
        return _USUAL_CELL

    def knows(self, family: str) -> bool:
        return bool(self._named(Cut(family=family)))

    @property
    def borrowed(self) -> list[str]:
        """The characters that the chosen font lacks."""
        chars = (char for letters in self._letters.values() for char in letters)
        return [char for char in chars if self._chosen and not self._chosen[0].has(char)]

    def _named(self, cut: Cut) -> list[Typeface]:
        """The best face of the chosen font, or else of the family."""
        name = (cut.family or "").lstrip("@").lower()
        faces = self._chosen or [face for face in installed() if name in face.names]
        return sorted(faces, key=lambda face: (face.is_odd, *_misfit(face, cut)))[:1]

    def _order(self, group: str | None, cut: Cut) -> list[Typeface]:
        letters = self._letters.get(group, [])
        hints = self._region if group == "Hani" else (script_name(letters[0]).lower(),) if group and letters else ()

        def rank(face: Typeface) -> tuple[object, ...]:
            words = face.family.split()
            made_for = "serif" not in words and any(hint in words for hint in hints)
            favour = _FAVOURITES.index(face.family) if face.family in _FAVOURITES else len(_FAVOURITES)
            is_odd = face.is_odd or face.is_slanted > cut.italic
            family = not (made_for and "sans" in words), favour, not made_for, "sans" not in words
            return is_odd, *family, *_misfit(face, cut)

        order = sorted(installed(), key=rank)
        whole = next((face for face in order if all(map(face.has, letters))), None)
        return [whole, *order] if whole and group else order


def _misfit(face: Typeface, cut: Cut) -> tuple[bool, float]:
    return face.is_slanted != cut.italic, abs(face.weight - (_BOLD if cut.bold else _REGULAR))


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
    return [face for path in font_files(folders) for face in _faces(hb.Blob.from_file_path(path))]


def _open_chosen(path: Path) -> list[Typeface]:
    """Its first face, in each weight that it has."""
    try:
        faces = list(_faces(hb.Blob.from_file_path(path)))
    except hb.HarfBuzzError as error:
        raise UsageError(f"{path}: cannot be read; --font takes the path of a .ttf, .otf or .ttc file") from error
    if not faces:
        raise UsageError(f"{path}: is not a TrueType or OpenType font with plain outlines")
    return [face for face in faces if face.font.face.index == faces[0].font.face.index]


def _faces(blob: hb.Blob) -> Iterator[Typeface]:
    """A variable font counts twice: regular and bold."""
    for index in range(hb.Face(blob).count):
        face = hb.Face(blob, index)
        names = hb.OTNameIdPredefined
        known = [face.get_name(name) for name in (names.TYPOGRAPHIC_FAMILY, names.FONT_FAMILY, names.FULL_NAME)]
        family, called = (known[0] or known[1] or "").lower(), frozenset(name.lower() for name in known if name)
        tables = set(face.table_tags)
        # Colour fonts leave their plain outlines empty, and Last Resort has a box for every character.
        if not tables & {"glyf", "CFF ", "CFF2"} or tables & {"COLR", "CBDT", "sbix", "SVG "} or "resort" in family:
            continue
        for weight in (_REGULAR, _BOLD) if face.has_var_data else (_REGULAR,):
            font = hb.Font(face)
            font.set_variations({"wght": weight})
            slant, width = map(font.get_style_value, (hb.StyleTag.SLANT_ANGLE, hb.StyleTag.WIDTH))
            is_slanted, is_odd = (
                bool(slant or font.get_style_value(hb.StyleTag.ITALIC)),
                width != 100 or " mono" in family,
            )
            yield Typeface(font, family, called, font.get_style_value(hb.StyleTag.WEIGHT), is_slanted, is_odd)
