"""Where the picture under the text comes from: between the strokes, the frames before, and the frames after."""

import cv2
import numpy as np
import pytest
from support.burning import SIZE, burn, panning, pebbles
from support.clips import frames

TEXT = "Nothing of this may stay"
DIALOGUE = [(0, 14, "Who is there"), (14, 28, "It is only the wind in the trees"), (28, 42, "Then go back to sleep")]


def flat(count, level, size=SIZE):
    return [np.full((size[1], size[0], 3), level, np.uint8)] * count


def test_what_shows_between_large_strokes_is_kept(tmp_path, engine):
    outcome = burn(tmp_path, pebbles(10), [(0, 10, r"{\fs64\bord1}Hold on now")]).clean(engine)
    text = outcome.clip.overlay[5].view(np.uint8)
    between = cv2.morphologyEx(text, cv2.MORPH_CLOSE, np.ones((21, 21))) > cv2.dilate(text, np.ones((5, 5)))
    assert between.sum() > 1000
    assert np.abs(outcome.luma - outcome.clip.truth)[5][between].mean() < 4


@pytest.mark.parametrize("speed", [0, 0.4])
def test_unbroken_dialogue_is_restored_from_the_clean_frames_after_it(tmp_path, engine, speed):
    clip = burn(tmp_path, pebbles(46, speed), DIALOGUE)
    fast, standard, best = (clip.clean(engine, effort=effort).errors() for effort in ("fast", "standard", "best"))
    assert max(standard.max(), best.max()) < 9
    assert fast[0] > 1.5 * standard[0]


def test_the_past_is_handed_on_from_line_to_line(tmp_path, engine):
    lines = [(start + 3, end + 3, text) for start, end, text in DIALOGUE]
    assert burn(tmp_path, pebbles(45, 0.4), lines).clean(engine, effort="fast").errors().max() < 9


def test_a_line_that_outlasts_the_look_ahead_gains_from_its_end_too(tmp_path, engine):
    pictures = [np.roll(picture, index % 2, 0) for index, picture in enumerate(pebbles(150))]
    errors = burn(tmp_path, pictures, [(0, 146, TEXT)]).clean(engine).errors()
    assert errors[-30:].max() < 0.6 * errors[0]


@pytest.mark.parametrize("level", [0, 70, 200])
@pytest.mark.parametrize("style", ["", r"{\c&H00FFFF&\bord0\shad1}", r"{\fs40\b1\bord3}"])
def test_flat_ground_stays_flat_and_grey(tmp_path, engine, level, style):
    outcome = burn(tmp_path, flat(8, level), [(0, 8, style + r"Not a trace\Nof this")]).clean(
        engine, remove=["subtitles,titles"]
    )
    assert outcome.changed.any()
    assert outcome.errors().max() < 1.5
    for _, planes in frames(outcome.result.video):
        assert max(np.abs(plane - 128.0).max() for plane in planes[1:]) <= 10


@pytest.mark.parametrize("then", ["unsharp=3:3:1.5", "unsharp=5:5:1.2"])
def test_the_halo_of_sharpened_text_does_not_lighten_the_fill(tmp_path, engine, then):
    outcome = burn(tmp_path, flat(8, 150), [(0, 8, r"{\fs28\bord2}" + TEXT)], then=then).clean(engine)
    assert outcome.errors().max() < 2


def test_colour_smeared_from_the_text_does_not_tint_the_fill(tmp_path, engine):
    pictures = [np.full((SIZE[1], SIZE[0], 3), (220, 180, 30), np.uint8)] * 8
    outcome = burn(tmp_path, pictures, [(0, 8, r"{\fs28\bord2}" + TEXT)], then="gblur=1:planes=6").clean(engine)
    for _, planes in frames(outcome.result.video):
        assert max(np.abs(plane - np.median(plane)).max() for plane in planes[1:]) <= 8


def test_text_thicker_than_any_in_training_goes_whole(tmp_path, engine):
    size = 1280, 1440
    outcome = burn(tmp_path, panning(6, size=size), [(1, 5, r"{\fs130\bord6}Very large words")]).clean(engine)
    assert outcome.errors().max() < 7


def test_text_cut_off_by_the_pictures_edge_leaves_nothing_there(tmp_path, engine):
    outcome = burn(tmp_path, flat(8, 90, (470, 58)), [(0, 8, r"{\pos(235,60)\fs30}" + TEXT)]).clean(engine)
    assert np.abs(outcome.luma - outcome.clip.truth).max() < 20


@pytest.mark.parametrize("effort", ["fast", "standard"])
def test_text_that_fades_in_does_not_come_through(tmp_path, engine, effort):
    (tmp_path / "plain").mkdir()
    plain = burn(tmp_path / "plain", panning(30, 0.5), [(0, 30, TEXT)]).clean(engine, effort=effort)
    faded = burn(tmp_path, panning(30, 0.5), [(0, 30, r"{\fad(240,0)}" + TEXT)]).clean(engine, effort=effort)
    # Most of either error is the horizon, which the line hides throughout.
    assert plain.errors().max() < 15
    assert faded.errors().max() < plain.errors().max() + 2
