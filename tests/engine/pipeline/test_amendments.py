"""What of the plan's mask is hidden although the matte network left it out."""

import numpy as np
import pytest

from unburn.pipeline.erase.amendments import flashed, overlooked

SIZE, UNIT = (96, 400), 40


def mask(*places):
    pixels = np.zeros(SIZE, bool)
    for place in places:
        pixels[place] = True
    return pixels


def hidden(reached, extra, restless):
    return overlooked(reached | extra, reached, np.full(SIZE, 0.4 * restless, np.float32), UNIT)


STROKES = mask(*(np.s_[30:70, left : left + 6] for left in range(20, 300, 14)))
BOLD_LINE = mask(np.s_[28:72, 20:300])
DASH, BLOCK = mask(np.s_[48:53, 320:340]), mask(np.s_[24:76, 310:380])


@pytest.mark.parametrize("line", [STROKES, BOLD_LINE])
def test_a_steady_mark_is_hidden_and_restless_scenery_is_not(line):
    assert np.array_equal(hidden(line, DASH, restless=False), DASH)
    assert not hidden(line, DASH, restless=True).any()


def test_a_highlight_is_hidden_although_it_comes_and_goes():
    assert hidden(STROKES, BLOCK, restless=True)[BLOCK].mean() > 0.9


def test_a_gap_in_the_mask_of_a_highlight_is_closed():
    gap = mask(np.s_[30:50, 340:348])
    assert hidden(STROKES, BLOCK & ~gap, restless=True)[gap].all()


def test_a_blot_on_bold_letters_does_not_make_a_block_of_them():
    assert not hidden(BOLD_LINE, mask(np.s_[72:82, 100:108]), restless=True).any()


def test_a_colour_that_comes_and_goes_in_the_line_is_a_highlight_unless_it_also_passed_around_it():
    def found(*places):
        return flashed(BOLD_LINE, BOLD_LINE, np.float32(0.3) * mask(*places)[None], UNIT)

    word = np.s_[28:72, 100:160]
    assert np.array_equal(found(word), mask(word))
    assert not found(word, np.s_[:28, 100:160]).any()
