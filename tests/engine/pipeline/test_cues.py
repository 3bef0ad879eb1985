"""One subtitle is one cue, with its own frames and its own text."""

import random

import numpy as np
import pytest
from support.burning import RATE, burn, needs_font, panning, pebbles


def test_one_subtitle_is_one_cue_over_motion_and_a_cut(tmp_path, engine):
    pictures = panning(15, speed=7) + pebbles(15, speed=5)
    outcome = burn(tmp_path, pictures, [(2, 28, r"{\bord0\shad1}It goes on and on")]).clean(engine)
    assert outcome.cues == [(2, 28, "It goes on and on")]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("No.", "No, it isn't."),
        ("Take exit 112 and keep left.", "Take exit 118 and keep left."),
        ("We will meet in room 15 today", "We will meet in room 16 today"),
    ],
)
def test_similar_cues_stay_apart(tmp_path, engine, first, second):
    events = [(2, 14, first), (14, 28, second)]
    assert burn(tmp_path, panning(30), events).clean(engine).cues == events


def test_a_line_that_grows_is_a_new_cue_and_a_repeated_one_too(tmp_path, engine):
    events = [(2, 12, "Wait for me"), (12, 24, "Wait for me by the gate"), (27, 38, "Wait for me by the gate")]
    clip = burn(tmp_path, panning(40), [(a, b, r"{\an1\pos(170,254)}" + text) for a, b, text in events])
    assert clip.clean(engine).cues == events


def test_a_typed_line_is_one_cue(tmp_path, engine):
    text = "Letter by letter it comes"
    steps = [(2 + step, 3 + step, text[: 2 * step + 2]) for step in range(12)] + [(14, 28, text)]
    clip = burn(tmp_path, panning(30), [(a, b, r"{\an1\pos(110,254)}" + typed) for a, b, typed in steps])
    outcome = clip.clean(engine)
    assert outcome.cues == [(2, 28, text)]
    assert outcome.errors().max() < 12


def test_a_rolled_up_line_is_one_cue(tmp_path, engine):
    lines = ["Good evening and welcome", "to the news at nine.", "First, the weather."]
    low = [(2 + 9 * n, 11 + 9 * n, r"{\an1\pos(110,254)}" + line) for n, line in enumerate(lines)]
    high = [(11 + 9 * n, 20 + 9 * n, r"{\an1\pos(110,230)}" + line) for n, line in enumerate(lines[:2])]
    outcome = burn(tmp_path, panning(31), low + high, rate=6).clean(engine)
    assert outcome.cues == [(2, 20, lines[0]), (11, 29, lines[1]), (20, 29, lines[2])]
    assert outcome.errors().max() < 10


def test_a_vertical_line_is_read_from_end_to_end(tmp_path, engine):
    needs_font("Noto Sans CJK SC")
    lines = [(2, 22, "我们明天一早就出"), (26, 46, "你确定是这条路吗")]
    style = r"{\fnNoto Sans CJK SC\fs30\an8\pos(430,12)}"
    events = [(start, end, style + r"\N".join(text)) for start, end, text in lines]
    assert burn(tmp_path, panning(48), events).clean(engine).cues == lines


def test_a_cue_of_three_frames_survives(tmp_path, engine):
    outcome = burn(tmp_path, panning(25), [(7, 10, "Look out!")]).clean(engine)
    assert outcome.cues == [(7, 10, "Look out!")]
    assert outcome.errors().max() < 8


def test_a_fade_belongs_to_its_cue_and_leaves_no_ghost(tmp_path, engine):
    outcome = burn(tmp_path, panning(40), [(4, 35, r"{\fad(300,300)}Slowly in, slowly out")]).clean(engine)
    [(start, end, text)] = outcome.cues
    assert (text, abs(start - 4) <= 1, abs(end - 35) <= 1) == ("Slowly in, slowly out", True, True)
    assert outcome.errors().max() < 6


def test_a_line_that_slides_in_is_one_cue(tmp_path, engine):
    events = [(4, 9, r"{\move(330,254,240,254)}Here it comes"), (9, 24, r"{\pos(240,254)}Here it comes")]
    outcome = burn(tmp_path, panning(28), events).clean(engine)
    assert outcome.cues == [(4, 24, "Here it comes")]
    assert outcome.errors().max() < 12


def test_karaoke_is_one_cue(tmp_path, engine):
    outcome = burn(tmp_path, panning(30), [(2, 28, r"{\k25}Sing {\k25}along {\k25}with {\k25}me")]).clean(engine)
    assert outcome.cues == [(2, 28, "Sing along with me")]
    assert outcome.errors().max() < 8


def test_breaks_spaces_and_dashes_are_kept(tmp_path, engine):
    clip = burn(tmp_path, panning(16), [(2, 14, r"- Wo ist der Bahnhof?\N- Il est à gauche, je crois.")])
    assert clip.clean(engine).cues == [(2, 14, "- Wo ist der Bahnhof?\n- Il est à gauche, je crois.")]


@pytest.mark.parametrize(
    ("tag", "colour"),
    [("", (255, 255, 255)), (r"{\c&H00FFFF&}", (255, 255, 0)), (r"{\c&H000000&\3c&HFFFFFF&}", (0, 0, 0))],
)
def test_a_line_has_its_place_and_colour(tmp_path, engine, tag, colour):
    outcome = burn(tmp_path, panning(12), [(2, 10, tag + r"{\b1\fs30}Hello there")]).clean(engine)
    [line] = outcome.result.cues[0].lines
    rows, columns = np.nonzero(outcome.clip.overlay[5])
    assert np.abs(np.subtract(line.box, (columns.min(), rows.min(), columns.max(), rows.max()))).max() <= 7
    assert np.abs(np.subtract(line.colour, colour)).max() < 110


def test_an_unknown_script_is_erased_and_reported_not_read(tmp_path, engine):
    needs_font("Noto Sans Tamil")
    outcome = burn(tmp_path, panning(16), [(2, 14, r"{\fnNoto Sans Tamil\fs30}இன்று வானிலை நன்றாக உள்ளது")]).clean(engine)
    assert outcome.result.subtitles[0].read_text("utf-8") == "1\n00:00:00,080 --> 00:00:00,560\n[unread]\n\n"
    assert len(outcome.result.unread) == len(outcome.result.unread_pictures) == 1
    assert outcome.errors().max() < 12


def random_cues(seed, count):
    chance, events, frame = random.Random(seed), [], 0
    sentences = ["Come here.", "Who is there?", "It was the wind, I think.", "Close the door", "Not now, please"]
    for text in chance.sample(sentences, 4):
        start = frame + chance.choice((0, 0, 1, 6))
        frame = min(count, start + chance.randint(4, 12))
        events += [(start, frame, text)] * (frame - start >= 4)
    return events


@pytest.mark.parametrize("seed", range(3))
def test_edges_are_frame_exact(tmp_path, engine, seed):
    events = random_cues(seed, 45)
    assert burn(tmp_path, panning(45, speed=2 * seed, seed=seed), events).clean(engine).cues == events


@pytest.mark.parametrize("delay", [0, 2, 8])
def test_with_little_look_ahead_a_line_is_gone_on_its_first_frame(tmp_path, engine, delay):
    events = random_cues(5, 45)
    clip = burn(tmp_path, panning(45), events)
    frames = np.fromfile(tmp_path / "exact.yuv", np.uint8).reshape(45, -1, 480)
    with engine.cleaner("yuv420p", delay=delay) as cleaner:
        done = [out for index, frame in enumerate(frames) for out in cleaner.push(frame, index / RATE)]
        done += cleaner.finish()
        cues = [(round(cue.start * RATE), round(cue.end * RATE), cue.text) for cue in cleaner.cues()]
    assert cues == events
    for (array, _), truth, mask in zip(done, clip.truth, clip.overlay, strict=True):
        assert not mask.any() or np.sqrt(np.mean((array[:270] - truth)[mask] ** 2.0)) < 25
