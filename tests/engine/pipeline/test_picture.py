"""What is left where the text was, and everywhere else."""

import cv2
import numpy as np
import pytest
from support.burning import burn, panning, pebbles
from support.clips import frames

TEXT = "Nothing of this may stay"


@pytest.mark.parametrize(
    "style",
    [
        r"{\bord3}",
        r"{\bord0\shad2}",
        r"{\bord2\blur2}",
        r"{\c&H00FFFF&\i1}",
        r"{\c&H000000&\3c&HFFFFFF&}",
    ],
)
def test_no_glyph_outline_or_shadow_is_left_and_nothing_else_changes(tmp_path, engine, style):
    outcome = burn(tmp_path, panning(16), [(3, 13, style + TEXT)]).clean(engine)
    assert outcome.errors().max() < 7
    assert np.abs(outcome.luma - outcome.clip.truth)[:, 215:].max() < 45
    near = np.stack([cv2.dilate(mask.view(np.uint8), np.ones((25, 25))) for mask in outcome.clip.overlay])
    assert not outcome.changed[near == 0].any()


@pytest.mark.parametrize("speed", [0, 0.6, 3])
def test_background_once_seen_stays(tmp_path, engine, speed):
    outcome = burn(tmp_path, pebbles(24, speed), [(3, 24, TEXT)]).clean(engine)
    assert outcome.errors().max() < 12


def test_a_still_picture_does_not_flicker(tmp_path, engine):
    outcome = burn(tmp_path, pebbles(24), [(0, 24, TEXT)]).clean(engine)
    assert np.abs(np.diff(outcome.luma, axis=0))[outcome.clip.overlay[1:]].mean() < 0.5


def test_a_shots_first_frame_is_filled_from_the_frames_after_it(tmp_path, engine):
    outcome = burn(tmp_path, panning(8) + pebbles(24, 0.2), [(3, 28, TEXT)]).clean(engine)
    assert outcome.errors().max() < 9


def test_nothing_is_dragged_across_a_cut(tmp_path, engine):
    flat = [np.full((270, 480, 3), 60, np.uint8)] * 8
    outcome = burn(tmp_path, pebbles(8) + flat, [(3, 16, TEXT)]).clean(engine)
    assert outcome.errors()[5:].max() < 4


def test_what_passes_behind_the_text_leaves_no_smear(tmp_path, engine):
    pictures = pebbles(36)
    for index, picture in enumerate(pictures):
        cv2.circle(picture, (240, 130 + 12 * index), 30, (220, 60, 50), -1)
    outcome = burn(tmp_path, pictures, [(2, 34, TEXT)]).clean(engine)
    assert outcome.errors()[-5:].max() < 5


def test_a_translucent_box_is_undone_not_painted_over(tmp_path, engine):
    outcome = burn(tmp_path, pebbles(12), [(0, 12, TEXT, "Boxed")]).clean(engine)
    assert outcome.cues == [(0, 12, TEXT)]
    painted_over = np.std(outcome.clip.truth[0][outcome.clip.overlay[0]])
    assert outcome.errors().max() < 0.75 * painted_over


def test_an_opaque_box_is_filled(tmp_path, engine):
    outcome = burn(tmp_path, panning(14), [(3, 12, TEXT, "Opaque")]).clean(engine)
    assert outcome.errors().max() < 9


def test_an_emoji_goes_with_its_caption(tmp_path, engine):
    face = r"{\p1\bord0\c&H30D0FF&}m 10 0 b 24 0 24 20 10 20 b -4 20 -4 0 10 0{\p0\r}"
    pictures = pebbles(20, 5) + panning(20, 5) + [np.full((270, 480, 3), 30, np.uint8)] * 10
    outcome = burn(tmp_path, pictures, [(0, 50, f"So {face} funny, that was")]).clean(engine)
    assert np.abs(outcome.luma - outcome.clip.truth)[-1].max() < 25


def test_a_highlight_that_moves_from_word_to_word_goes_too(tmp_path, engine):
    def highlight(left, width):
        return rf"{{\an7\pos({left},230)\p1\bord0\c&HFF6000&}}m 0 0 l {width} 0 {width} 26 0 26"

    words = [(2, 10, highlight(132, 72)), (10, 18, highlight(205, 84)), (18, 26, highlight(288, 62))]
    lines = [(2, 26, "Follow moving words"), (26, 34, "And then a line without any")]
    outcome = burn(tmp_path, panning(34), words + lines).clean(engine)
    assert outcome.cues == lines
    assert max(planes[1][110:].max() for _, planes in frames(outcome.clip.path)) > 190
    assert max(planes[1][110:].max() for _, planes in frames(outcome.result.video)) < 135
