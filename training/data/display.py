"""Type as it is set on signs and boards: heavy, tight, narrow or wide, and often in capitals."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from .lettering import Lettering, random_setting
from .phrases import WIDE, Voice
from .studio import Studio


def sign_letterings(studio: Studio, random: Random, voice: Voice, em: float, widths: list[float]) -> list[Lettering]:
    """Lines in one setting, about `widths` pixels wide."""
    wide, setting = voice.language in WIDE, random_setting(random, voice, em)
    weight = random.uniform(0, 0.022 if wide else 0.04) if random.random() < 0.45 else 0
    # Kana leave much of their square empty, which a logo closes up.
    tightest = -0.17 if voice.language == "ja" else -0.05
    tight = voice.readable and random.random() < 0.4
    setting = replace(
        setting,
        outline=weight or setting.outline * (random.random() < 0.25),
        spacing=(random.uniform(tightest, 0) if tight else setting.spacing) + weight * voice.readable,
        bold=random.random() < (0.15 if wide else 0.3),
        capitals=random.random() < 0.6,
        italic=random.random() < 0.12,
        stretch=1 if random.random() < 0.3 else 1.75 ** random.triangular(-1, 0.6 if wide else 1.1),
    )
    letterings = studio.letterings(random, voice, [(setting, width) for width in widths])
    return [_fattened(lettering) for lettering in letterings] if weight else letterings


def _fattened(lettering: Lettering) -> Lettering:
    """With its outline as part of the glyphs, like the heavy type of a logo."""
    return replace(lettering, fill=lettering.body, setting=replace(lettering.setting, outline=0))
