"""With no look-ahead, which lines go at once, which after a moment, and which stay."""

import av
import numpy as np
import pytest
from support.burning import burn, panning

FIRST, SECOND, THIRD = (2, 14, "Where did you leave the keys?"), (16, 28, "On the table."), (30, 36, "Are you sure?")


def missed_frames(engine, clip, read=False):
    """The frames whose text was left as it was."""
    missed = []
    with av.open(str(clip.path)) as video, engine.cleaner("yuv420p", delay=0, read=read) as cleaner:
        for index, (frame, text) in enumerate(zip(video.decode(video=0), clip.overlay, strict=True)):
            given = frame.to_ndarray()
            ((cleaned, _),) = cleaner.push(given, frame.time)
            if text.any() and (cleaned != given)[: frame.height][text].mean() < 0.5:
                missed.append(index)
    return np.array(missed)


@pytest.mark.parametrize(
    ("place", "cues", "gone_from"),
    [
        ("", [(2, 6, r"{\fs30}Why?")], 0),
        (r"{\an8}", [FIRST, SECOND, THIRD], 5),
        (r"{\an1}", [FIRST, SECOND, THIRD], 26),
    ],
    ids=["a word at the bottom", "top", "left"],
)
def test_once_their_place_is_known_subtitles_go_on_their_first_frame(tmp_path, engine, place, cues, gone_from):
    clip = burn(tmp_path, panning(cues[-1][1]), [(first, last, place + text) for first, last, text in cues])
    assert (missed_frames(engine, clip) < gone_from).all()


def test_the_line_after_one_of_half_a_minute_still_goes(tmp_path, engine):
    cues = [(1, 33, "We will be right back"), (34, 36, "On the table."), (37, 39, "Are you sure?")]
    assert (missed_frames(engine, burn(tmp_path, panning(40), cues, rate=1)) < 33).all()


def test_a_logo_that_comes_on_and_a_score_stay(tmp_path, engine):
    scores = [(2 + 12 * goals, 14 + 12 * goals, rf"{{\an7\fs16}}HOME {goals} - 0 AWAY", "Opaque") for goals in (0, 1)]
    clip = burn(tmp_path, panning(26), [(2, 26, r"{\an9\b1}CHANNEL 5"), *scores])
    assert missed_frames(engine, clip).tolist() == list(range(2, 26))


def test_a_centred_copyright_line_comes_back_once_it_is_read(tmp_path, engine):
    notice = [(3, 24, r"{\fs14}© 2024 Northlight Films. All rights reserved.")]
    assert set(range(16, 24)) <= set(missed_frames(engine, burn(tmp_path, panning(24), notice, rate=2), read=True))
