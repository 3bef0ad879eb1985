"""The data pack: footage, fonts and words in the form that training draws from."""

from __future__ import annotations

import json
import unicodedata
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
from fontTools.ttLib import TTLibError

from unburn.errors import UsageError

from .fonts import EMOJI_SIDE, colour_emoji, rewrite_face
from .scripts import UNREAD_SCRIPTS

FOOTAGE_SUFFIXES = {".mp4", ".mkv", ".mov", ".webm", ".avi", ".ts", ".jpg", ".jpeg", ".png", ".webp"}
FONT_SUFFIXES = {".ttf", ".otf", ".ttc"}
VERTICAL_FORMS = dict(zip("ー、。「」『』（）…", "︱︑︒﹁﹂﹃﹄︵︶︙", strict=True))
READ_AS = {"’": "'", "‘": "'", "–": "-"} | {form: letter for letter, form in VERTICAL_FORMS.items()}
"""Drawn, but with no class of their own."""
SHOT_FRAMES = 60
SHOT_SHORT_SIDE = 540
HELD_OUT_EVERY = 10
COMMON_WEIGHT = 5
"""How much more often a font in a folder named `common` is drawn."""


@dataclass(frozen=True, eq=False)
class Face:
    folder: Path
    weight: float
    advances: dict[str, float]


@dataclass(frozen=True)
class PackedFootage:
    """RGB shots, (frames, rows, columns, 3), mapped from disk and so shared between processes."""

    clips: list[np.ndarray]
    stills: list[np.ndarray]


class Pack:
    def __init__(self, folder: Path) -> None:
        if not (folder / "index.json").is_file():
            raise UsageError(f"{folder} is not a data pack; make one with `python -m unburn.training prepare`")
        self.folder = folder
        self._index = json.loads((folder / "index.json").read_text("utf-8"))
        self.words: dict[str, list[str]] = self._index["words"]
        self.sentences: dict[str, list[str]] = self._index.get("sentences", {})
        self.alphabet: str = self._index.get("alphabet", "")
        self.faces = [Face(folder / "fonts" / name, **face) for name, face in self._index["faces"].items()]

    def __reduce__(self) -> tuple[type[Pack], tuple[Path]]:
        return Pack, (self.folder,)

    @cached_property
    def emoji(self) -> np.ndarray:
        return np.load(self.folder / "emoji.npy")

    @cached_property
    def training(self) -> PackedFootage:
        return self._footage(held_out=False)

    @cached_property
    def validation(self) -> PackedFootage:
        return self._footage(held_out=True)

    def _footage(self, held_out: bool) -> PackedFootage:
        names = [name for name, shot in self._index["shots"].items() if shot["held_out"] == held_out]
        shots = [np.load(self.folder / "footage" / f"{name}.npy", mmap_mode="r") for name in names]
        return PackedFootage([shot for shot in shots if len(shot) > 1], [shot for shot in shots if len(shot) == 1])


def prepare_pack(
    folder: Path,
    footage: list[Path],
    fonts: list[Path],
    words: Path,
    alphabet: str,
    report: Callable[[str], None],
    sentences: Path | None = None,
) -> Pack:
    """Build a pack in `folder`, which appears only when whole. Files that cannot be used are reported and skipped."""
    if folder.exists():
        raise UsageError(f"{folder} already exists; name a new folder for the pack")
    vocabulary = _read_words(words, set(alphabet))
    wanted = set(alphabet).union(READ_AS, *(script.characters for script in UNREAD_SCRIPTS.values()))
    texts = read_sentences(sentences) if sentences else {}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as temporary:
        draft = Path(temporary) / "pack"
        (draft / "footage").mkdir(parents=True)
        faces = _write_faces(_find(fonts, FONT_SUFFIXES), draft, wanted, report)
        shots = _write_shots(_find(footage, FOOTAGE_SUFFIXES), draft, report)
        index: dict[str, Any] = {"words": vocabulary, "faces": faces, "shots": shots, "alphabet": alphabet}
        index["sentences"] = {code: usable for code, lines in texts.items() if (usable := _drawable(lines, wanted))}
        (draft / "index.json").write_text(json.dumps(index, ensure_ascii=False), "utf-8")
        draft.rename(folder)
    held_out = sum(shot["held_out"] for shot in shots.values())
    report(f"{folder}: {len(shots)} shots ({held_out} held out), {len(faces)} fonts, {len(vocabulary)} languages")
    return Pack(folder)


def _find(folders: Iterable[Path], suffixes: set[str]) -> list[Path]:
    found = []
    for folder in folders:
        files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
        if not files:
            raise UsageError(f"{folder} is not a folder with {', '.join(sorted(suffixes))} files")
        found += files
    return found


def _read_words(path: Path, alphabet: set[str]) -> dict[str, list[str]]:
    try:
        lists = json.loads(path.read_text("utf-8"))["words"].items()
        readable = {code: [word for word in words if word and set(word) <= alphabet] for code, words in lists}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f'{path} is not a JSON file like {{"words": {{"en": ["the", "to"]}}}}: {error}') from error
    if not any(readable.values()):
        raise UsageError(f"{path} has no word that the reader's alphabet can spell")
    return {code: words for code, words in readable.items() if words}


def read_sentences(folder: Path) -> dict[str, list[str]]:
    """By language, from `en.txt` and so on."""
    texts = {path.stem: path.read_text("utf-8-sig", "replace") for path in _find([folder], {".txt"})}
    return {code: unicodedata.normalize("NFC", text).splitlines() for code, text in texts.items()}


def _drawable(sentences: list[str], letters: set[str]) -> list[str]:
    return [line for sentence in sentences if (line := " ".join(sentence.split())) and letters.issuperset(line)]


def _write_faces(sources: list[Path], pack: Path, wanted: set[str], report: Callable[[str], None]) -> dict[str, Any]:
    faces, emoji = {}, []
    for number, source in enumerate(sources):
        name = f"{number:04}-{source.stem}"
        try:
            if pictures := colour_emoji(source):
                emoji += pictures
                continue
            advances = rewrite_face(source, pack / "fonts" / name / "face.otf", wanted)
        except (TTLibError, KeyError) as error:
            report(f"Skipped {source}: not a usable font ({error})")
            continue
        faces[name] = {"weight": COMMON_WEIGHT if source.parent.name == "common" else 1, "advances": advances}
    if not faces:
        raise UsageError("None of the fonts can be used; give TrueType or OpenType fonts with outlines")
    np.save(pack / "emoji.npy", np.array(emoji, np.uint8).reshape(-1, EMOJI_SIDE, EMOJI_SIDE, 4))
    return faces


def _write_shots(sources: list[Path], pack: Path, report: Callable[[str], None]) -> dict[str, Any]:
    names = [f"{number:05}" for number in range(len(sources))]
    with ThreadPoolExecutor(8) as pool:
        lengths = list(pool.map(_write_shot, sources, (pack / "footage" / name for name in names), repeat(report)))
    shots = {}
    for moving in (True, False):
        # Ordered by a hash of the name, so that the split does not follow the folders or the alphabet.
        kind = sorted(
            (zlib.crc32(source.name.encode(errors="replace")), name, source.name)
            for name, source, length in zip(names, sources, lengths, strict=True)
            if length and (length > 1) == moving
        )
        for rank, (_, name, source_name) in enumerate(kind):
            shots[name] = {"source": source_name, "held_out": rank % HELD_OUT_EVERY == 1}
    if not any(shot["held_out"] for shot in shots.values()):
        raise UsageError("The footage needs at least two clips or two stills, so that one can be held out")
    return shots


def _write_shot(source: Path, target: Path, report: Callable[[str], None]) -> int:
    try:
        with av.open(str(source)) as container:
            frames = list(islice(container.decode(video=0), SHOT_FRAMES))
        scale = min(1, SHOT_SHORT_SIDE / min(frames[0].width, frames[0].height))
    except (av.FFmpegError, IndexError) as error:
        report(f"Skipped {source}: no picture could be decoded ({error})")
        return 0
    width, height = round(frames[0].width * scale), round(frames[0].height * scale)
    pictures = [frame.reformat(width, height, "rgb24", interpolation="BICUBIC").to_ndarray() for frame in frames]
    np.save(target, np.stack(pictures))
    return len(frames)
