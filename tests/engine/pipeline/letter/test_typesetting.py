"""Shaping, wrapping and fitting."""

import random

import numpy as np
import pytest
from support import burning

from unburn.pipeline.letter.drawing import drawn
from unburn.pipeline.letter.fonts import Cut, Fonts
from unburn.pipeline.letter.pen import Pen, Tone
from unburn.pipeline.letter.shaping import runs_from_right, shape
from unburn.pipeline.letter.typesetting import typeset

WHITE = Tone((1, 0.5, 0.5))
PLAIN = Pen(19, WHITE)
pytestmark = pytest.mark.usefixtures("dejavu")


def set_plainly(text):
    return typeset([[(text, PLAIN)]], Fonts(text, None), 0.5, 600, 94)


def test_long_text_wraps_before_it_shrinks():
    short, long, endless = (set_plainly("HHHH " * words + "H") for words in (3, 14, 80))
    assert [(len(block.lines), block.scale) for block in (short, long)] == [(1, 1), (2, 1)]
    assert endless.scale < 0.8


def test_all_that_is_drawn_fits_the_room_that_was_given():
    chance = random.Random(3)
    words = ["I", "word", "Ångström", "W" * 40, "well-known", "(j)", "שלום", "e" + "\u0301" * 9]
    fonts = Fonts("".join(words), None)

    def pen():
        cut, marks = Cut(*(chance.random() < 0.3 for _ in "bi")), (chance.random() < 0.2 for _ in "us")
        edges = {name: chance.choice((0, 0.1)) for name in ("outline", "shadow")}
        box = WHITE._replace(opacity=chance.choice((0, 0, 1)))
        return Pen(chance.uniform(8, 60), WHITE, cut, *marks, rim=WHITE, shade=WHITE, box=box, **edges)

    for _ in range(30):
        width, height, pens = chance.randint(60, 700), chance.randint(60, 500), (pen(), pen())
        rows = [[(f"{word} ", chance.choice(pens)) for word in chance.choices(words, k=5)] for _ in range(2)]
        block = typeset(rows, fonts, chance.choice((0, 0.5, 1)), width, height, chance.choice((1, 1.4)))
        assert block.box.width <= width and block.box.height <= height
        for cover, _ in drawn(block, 0, 0).layers:
            assert np.sum(cover.over(block.box.grown(1, 1)) > 64) == np.sum(cover.pixels > 64)


def test_a_font_with_one_face_is_slanted_and_thickened(dejavu):
    def stem(cut):
        ((cover, _),) = drawn(typeset([[("l", Pen(100, WHITE, cut))]], Fonts("l", dejavu), 0, 500, 500), 0, 0).layers
        top, bottom = (np.flatnonzero(cover.pixels[row] > 127) for row in (3, -4))
        return len(top), top[0] - bottom[0]

    (plain, upright), (bold, _), (_, lean) = map(stem, (Cut(), Cut(bold=True), Cut(italic=True)))
    assert (upright, lean) == (0, pytest.approx(14, abs=2))
    assert bold > 1.25 * plain


def glyphs(text):
    line = shape(text, [PLAIN] * len(text), runs_from_right(text, text), Fonts(text, None))
    return [(glyph.face.family, glyph.number) for glyph in line.glyphs]


def test_arabic_is_joined_and_runs_from_the_right_around_its_numbers():
    burning.needs_font("Noto Sans Arabic")
    assert not set(glyphs("سلم")) & {*glyphs("س"), *glyphs("ل"), *glyphs("م")}
    line = glyphs("سلم abc!")
    assert (line[1:4], line[-3:]) == (glyphs("abc"), glyphs("سلم"))
    assert glyphs("س 12")[:2] == glyphs("س 21")[1::-1]


def test_devanagari_is_reordered_and_joined():
    burning.needs_font("Noto Sans Devanagari")
    assert glyphs("कि")[1:] == glyphs("क")
    assert len(glyphs("क्ष")) == 1


@pytest.mark.parametrize(("text", "region"), [("直す", "jp"), ("这直", "sc"), ("這直", "tc"), ("한 直", "kr")])
def test_each_country_gets_its_own_characters(text, region):
    burning.needs_font("Noto Sans CJK JP")
    assert {family for family, _ in glyphs(text)} == {f"noto sans cjk {region}"}


def test_chinese_wraps_without_spaces():
    burning.needs_font("Noto Sans CJK SC")
    assert len(set_plainly("今天天气很好。" * 7).lines) == 2
