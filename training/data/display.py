"""Type as it is set on signs and boards: heavy, tight, narrow or wide, and often in capitals."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np

from .lettering import LetteredLine, random_setting
from .phrases import WIDE, Voice
from .studio import Studio


def sign_letterings(studio: Studio, random: Random, voice: Voice, em: float, widths: list[float]) -> list[LetteredLine]:
    """Lines in one setting, about `widths` pixels wide."""
    wide, setting = voice.language in WIDE, random_setting(random, voice, em)
    weight = random.uniform(0, 0.022 if wide and voice.language != "ja" else 0.036) if random.random() < 0.45 else 0
    # Kana leave much of their square empty, which a logo closes up.
    closed_up = voice.language == "ja" and random.random() < 0.6
    tight = not voice.shaped and not closed_up and random.random() < 0.4
    stretch = 1 if random.random() < 0.3 else 1.8 ** random.triangular(-1, 0.6 if wide else 1.2)
    setting = replace(
        setting,
        outline=weight or setting.outline * (not closed_up and random.random() < 0.25),
        spacing=(random.uniform(-0.05, 0) if tight else setting.spacing * (not closed_up))
        + weight * (not voice.shaped),
        bold=random.random() < (0.15 if wide else 0.3),
        capitals=random.random() < 0.6,
        italic=random.random() < 0.12,
        stretch=random.uniform(0.55, 1.1) if closed_up else stretch,
    )
    lines = [(setting, width * (1.15 if closed_up else 1)) for width in widths]
    letterings = [_fattened(line) if weight else line for line in studio.letterings(random, voice, lines)]
    return [_closed_up(line, random.uniform(0, 0.06)) for line in letterings] if closed_up else letterings


def _fattened(lettering: LetteredLine) -> LetteredLine:
    """With its outline as part of the glyphs, like the heavy type of a logo."""
    return replace(lettering, fill=lettering.body, setting=replace(lettering.setting, outline=0))


def _closed_up(lettering: LetteredLine, gap: float) -> LetteredLine:
    """With no empty run of columns wider than `gap` ems, and so with no spaces."""
    left, top, right, bottom = lettering.box
    columns = np.arange(lettering.fill.shape[1])
    since_ink = columns - np.maximum.accumulate(columns * (lettering.fill.max(0) > 0.25))
    kept = (since_ink <= round(gap * lettering.setting.em)) | (columns <= left + 1) | (columns >= right - 1)
    fill, body = (np.ascontiguousarray(layer[:, kept]) for layer in (lettering.fill, lettering.body))
    box = left, top, right - np.count_nonzero(~kept), bottom
    return replace(lettering, text=lettering.text.replace(" ", ""), fill=fill, body=body, box=box)
