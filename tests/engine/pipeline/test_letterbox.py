"""Text in and across black bars."""

import cv2
import numpy as np
import pytest
from support.burning import SIZE, burn, pebbles

import unburn

TEXT = "Where did you leave the keys?"


def error_in_bar(folder, engine, lower, depth, frames=20):
    pictures = pebbles(frames, speed=5)
    bar = slice(SIZE[1] - depth, None) if lower else slice(depth)
    for index, picture in enumerate(pictures):
        cv2.line(picture, (150 + 6 * index, 0), (190 + 6 * index, SIZE[1]), (0, 0, 0), 60)
        picture[bar] = 0
    place = r"{\an8\pos(240,220)\fs30\bord3}" if lower else r"{\an2\pos(240,48)\fs30\bord3}"
    outcome = burn(folder, pictures, [(0, frames, place + TEXT)]).clean(engine)
    assert outcome.cues == [(0, frames, TEXT)]
    return outcome.errors(bar).max()


@pytest.mark.parametrize("depth", [45, 46, 32])
@pytest.mark.parametrize("lower", [True, False])
def test_the_picture_does_not_run_into_a_bar(tmp_path, engine, lower, depth):
    assert error_in_bar(tmp_path, engine, lower, depth) < 1


def test_a_gpu_keeps_the_bar_black_too(tmp_path, gpu):
    assert error_in_bar(tmp_path, unburn.Engine("cuda"), lower=True, depth=45, frames=5) < 1


def test_what_stands_on_a_black_floor_is_not_cut_off(tmp_path, engine):
    pictures = pebbles(12)
    for picture in pictures:
        picture[200:] = 0
        picture[150:, 200:280] = 140
    outcome = burn(tmp_path, pictures, [(2, 10, TEXT)]).clean(engine)
    assert outcome.cues == [(2, 10, TEXT)]
    assert np.abs(outcome.luma - outcome.clip.truth)[:, 200:, 210:270].max() < 25
