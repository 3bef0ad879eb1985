"""Everything that a sample is made from, for training or for validation."""

from __future__ import annotations

from functools import cached_property
from random import Random

import numpy as np

from .lettering import LetteredLine, Setting, draw_lines
from .pack import Pack, PackedFootage
from .phrases import Phrases, Voice


class Studio:
    def __init__(self, pack: Pack, held_out: bool = False) -> None:
        self.pack, self.held_out = pack, held_out

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.pack)

    @property
    def footage(self) -> PackedFootage:
        return self.pack.validation if self.held_out else self.pack.training

    def emoji(self, random: Random, share: float) -> np.ndarray | None:
        emoji = self.pack.emoji
        return emoji[random.randrange(len(emoji))] if len(emoji) and random.random() < share else None

    def letterings(self, random: Random, voice: Voice, lines: list[tuple[Setting, float]]) -> list[LetteredLine]:
        """A random line for each setting, about as many pixels wide as the number beside it."""
        texts = []
        for setting, width in lines:
            ems = width / (setting.em * setting.stretch)
            texts.append((self.phrases.line(random, voice, ems, setting.spacing, setting.capitals), setting))
        return draw_lines(voice, texts)
