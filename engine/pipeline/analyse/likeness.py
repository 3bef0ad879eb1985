"""What the sums of `Kernels.match` say about a line in some frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Likeness:
    strength: float
    """The contrast of the line's own edges, against the template's: the opacity, in a fade."""
    shape: float
    """Correlation of the edges."""
    kept: float
    """The share of the glyphs' pixels that still have their tone."""
    changed: float
    """The share of the line's length in which the glyphs are gone or are others."""
    cells: np.ndarray | float = 1.0
    """`shape` and `kept` for each stretch of about a character."""

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> Likeness:
        both, own, other, inked, kept = columns = sums.T.astype(np.float64) + 1e-9
        all_both, all_own, all_other, all_inked, all_kept = columns.sum(1).tolist()
        shape, kept_share = both / np.sqrt(own * other), kept / inked
        telling = (inked > 0.3 * all_inked / len(sums)) & (own > 0.15 * all_own / len(sums))
        # Tone alone would split at a fade or a karaoke wipe; shape alone, where the background matches the glyphs.
        changed = 0.0
        if np.count_nonzero(weak := telling & (shape < 0.6)):
            gone = weak & ((kept_share < 0.7) | ((shape < 0.3) & (other > 0.4 * own)))
            changed = np.count_nonzero(gone) / np.count_nonzero(telling)
        return cls(
            strength=all_both / all_own,
            shape=all_both / (all_own * all_other) ** 0.5,
            kept=all_kept / all_inked,
            changed=float(changed),
            cells=np.where(telling, (shape, kept_share), 1.0),
        )

    @property
    def same(self) -> bool:
        """The line is there, though perhaps dimmer."""
        return not self.changed and self.strength > 0.12 and (self.shape > 0.55 or self.shape * self.kept > 0.35)

    @property
    def firm(self) -> bool:
        """It has not moved by even a part of a pixel."""
        return self.same and (self.shape > 0.93 or (self.kept > 0.92 and self.shape > 0.6))

    @property
    def dim(self) -> bool:
        return self.strength < 0.8 and self.kept < 0.8

    def follows(self, neighbour: Likeness) -> bool:
        """Whether the line is in this frame, given that it is in the frame next to it."""
        fading = neighbour.dim and 0.04 < self.strength < neighbour.strength - 0.01
        # Faint glyphs drown in the background's edges, but no faster than they dim; other glyphs do it at once.
        faded = fading and self.shape > 0.75 * neighbour.shape * self.strength / neighbour.strength
        return faded or (self.same and not self._is_altered(neighbour))

    def _is_altered(self, neighbour: Likeness) -> bool:
        """Whether one character has lost both shape and tone at once, as when a 5 becomes a 6."""
        lost = np.greater(neighbour.cells - self.cells, 0.1)
        return not (self.dim or neighbour.dim) and bool(np.count_nonzero(lost[0] & lost[1]))


IDENTICAL = Likeness(strength=1.0, shape=1.0, kept=1.0, changed=0.0)
