"""One style and place for a series of subtitles, and text that can be read there."""

import random
from pathlib import Path

import numpy as np
import pytest
from support.lettering import (
    BLACK,
    BOTTOM,
    GREY,
    OUTLINED,
    PICTURE,
    WHITE,
    YELLOW,
    extent,
    inked,
    letterer,
    overlay,
    pressed,
    srt,
    where,
)

from unburn import Box
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Picture
from unburn.pipeline.areas import Region
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.plan.file import Subject, as_json, parse_plan
from unburn.pipeline.plan.overlays import Plan

LONG = "Ich habe dir doch schon hundertmal gesagt, dass es nicht geht."
BARE = OUTLINED._replace(outline=0.0)
pytestmark = pytest.mark.usefixtures("dejavu")


def measured_badly(chance, count):
    """One style, with the faults that scenery and the detector bring."""
    faults = [{"fill": BLACK, "edge": WHITE}, {"outline": 0.0}, {"outline": None}, {"box": 0.7}, {"size": 30.0}]
    for number in range(count):
        tint = 128 + chance.randint(-9, 9)
        paint = OUTLINED._replace(size=round(chance.uniform(18, 22), 1), fill=(chance.randint(215, 245), tint, 128))
        paint = paint._replace(**faults[number // 4 % 5]) if number % 4 == 0 else paint
        box = BOTTOM.grown(chance.randint(-80, 150), chance.randint(-2, 2))
        box = box._replace(right=box.right - 60 * (number % 7 == 0))
        yield overlay(10 * number, 10 * number + 8, box, paint=None if number % 9 == 5 else paint, colour=(40, 200, 40))


@pytest.mark.parametrize("seed", range(3))
def test_a_series_has_one_style_however_its_members_were_measured(tmp_path, seed):
    path = srt(tmp_path, *((10 * number, 10 * number + 8, "Hallo") for number in range(32)))
    made = letterer(path, measured_badly(random.Random(seed), 30))
    first, *others = (pressed(made, 10 * number) for number in range(32))
    assert all(np.array_equal(first, other) for other in others)
    letters = extent(first[..., 0] > 170)
    assert (letters.centre_x, letters.bottom, letters.height) == pytest.approx((320, 328, 15), abs=1.5)
    assert first[..., 0].min() < 30


def test_a_speakers_colour_and_a_signs_look_are_kept_apart(tmp_path):
    yellow, sign = OUTLINED._replace(size=21.0, fill=YELLOW), OUTLINED._replace(size=32.0, fill=BLACK, edge=WHITE)
    old = [
        overlay(0, 8),
        overlay(10, 18, paint=yellow),
        overlay(20, 28),
        overlay(30, 38, Box(30, 40, 200, 76), paint=sign),
    ]
    made = letterer(srt(tmp_path, *((at, at + 8, "Hallo") for at in range(0, 50, 10))), old)
    white, coloured, _, large, stray = (pressed(made, at) for at in range(0, 50, 10))
    assert inked(white) == inked(coloured)
    assert where(coloured, (240, 240, 0)).sum() > 50 > where(white, (240, 240, 0)).sum()
    letters = extent(large[..., 0] < 50)
    assert (letters.left, letters.bottom, letters.height) == pytest.approx((32, 69, 24), abs=2)
    np.testing.assert_array_equal(stray, white)


def test_two_languages_give_the_look_of_the_one_that_takes_more_room(tmp_path):
    def both(first, width):
        upper = overlay(first, first + 8, Box(320 - width, 286, 320 + width, 308), paint=OUTLINED._replace(fill=YELLOW))
        lower = overlay(first, first + 8)
        return type(lower)(**vars(lower) | {"lines": upper.lines + lower.lines})

    made = letterer(srt(tmp_path, (0, 8, "Hallo"), (10, 18, "Hallo")), [both(0, 100), both(10, 200)])
    first = pressed(made, 0)
    np.testing.assert_array_equal(first, pressed(made, 10))
    assert where(first, (240, 240, 0)).any()


def test_any_part_of_a_video_gets_the_pictures_of_a_whole_run(tmp_path):
    chance = random.Random(1)
    plan = Plan((overlay(0, 200, Box(520, 315, 620, 335), kind="logo", verdict="keep"), *measured_badly(chance, 12)))
    saved = parse_plan(as_json(plan, Subject("a", "", *PICTURE[2:])).encode(), Path()).plan
    texts = "Ja", LONG, "Eins\nZwei", r"{\an8}Oben"
    path = srt(tmp_path, *((at, at + chance.randint(5, 20), chance.choice(texts)) for at in range(0, 100, 6)))
    whole = letterer(path, plan)
    for frame in range(0, 100, 3):
        picture = pressed(whole, frame)
        assert frame % 9 or np.array_equal(picture, pressed(letterer(path, saved), frame))


def test_a_stream_holds_to_the_style_that_it_began_with(tmp_path):
    old = list(measured_badly(random.Random(2), 12))[1:]
    made, pictures = letterer(srt(tmp_path, *((at, at + 8, "Hallo") for at in range(10, 120, 10)))), []
    for number, current in enumerate(old, 1):
        made.follow(Plan((current,)))
        pictures.append(pressed(made, 10 * number))
    assert len({(inked(picture).width, inked(picture).height, picture[..., 0].max()) for picture in pictures}) == 1


def test_an_old_plan_without_paints_gives_its_size_and_place(tmp_path):
    picture = pressed(letterer(srt(tmp_path, (0, 8, "Hallo")), [overlay(0, 8, Box(200, 200, 440, 234), paint=None)]), 0)
    letters = extent(picture[..., 0] > 170)
    assert (letters.bottom, letters.height) == pytest.approx((227, 23), abs=1.5)


@pytest.mark.parametrize(("fill", "edge", "safe", "veil"), [(WHITE, BLACK, 60, 240), (BLACK, WHITE, 200, 10)])
def test_bare_text_stays_bare_but_is_set_off_where_its_ground_would_hide_it(tmp_path, fill, edge, safe, veil):
    made = letterer(srt(tmp_path, (0, 8, LONG)), [overlay(0, 8, paint=BARE._replace(fill=fill, edge=edge))])
    ground = np.repeat((safe, veil), 320)
    left, right = np.hsplit(pressed(made, 0, ground)[..., 0], 2)
    assert min(safe, fill[0]) <= left.min() <= left.max() <= max(safe, fill[0])
    assert np.sum(np.abs(right - fill[0]) > 100) > 800


def test_a_long_line_wraps_short_of_a_logo(tmp_path):
    logo, path = Box(560, 305, 630, 335), srt(tmp_path, (0, 8, LONG), (10, 18, "Ja"), (40, 48, LONG))
    made = letterer(path, [overlay(0, 30, logo, kind="logo", verdict="keep"), overlay(0, 8)])
    beside, short, alone = (inked(pressed(made, frame)) for frame in (0, 10, 40))
    assert (alone & logo).area
    assert beside.right < logo.left
    assert (beside.centre_x, beside.bottom, short.centre_x) == pytest.approx((320, alone.bottom, 320), abs=4)
    made = letterer(path)
    made.follow(Plan((overlay(0, 30, logo, kind="logo", verdict="keep"), overlay(0, 8))), [Region("540,290,100,70")])
    assert inked(pressed(made, 0)) == alone


def test_more_lines_keep_clear_of_a_caption_above(tmp_path):
    caption = Box(100, 280, 540, 302)
    old = [overlay(0, 30, caption, kind="title", verdict="keep"), overlay(0, 8)]
    made = letterer(srt(tmp_path, (0, 8, "Eins"), (10, 18, "Eins\nZwei\nDrei")), old)
    one, three = (inked(pressed(made, frame)) for frame in (0, 10))
    assert one.bottom == pytest.approx(330, abs=2)
    assert three.height > 55 and not (three & caption).area


def test_text_never_leaves_the_picture(tmp_path):
    chance = random.Random(3)
    for _ in range(12):
        left, top = chance.choice((0, 250, 560)), chance.choice((0, 150, 330))
        old = overlay(0, 8, Box(left, top, left + 80, top + 30), paint=OUTLINED._replace(size=chance.uniform(8, 60)))
        made = letterer(srt(tmp_path, (0, 8, " ".join(chance.choices(["Ågj", "W" * 30, "\nJa"], k=9)))), [old])
        letters = extent(pressed(made, 0)[..., 0] > GREY + 20)
        assert letters.area and letters & PICTURE.grown(-1, -1) == letters


@pytest.mark.parametrize("turns", [0, 1])
def test_a_devices_p010_gets_what_the_cpus_does(cuda, tmp_path, turns):
    path = srt(tmp_path, (0, 8, LONG), (0, 8, '{\\an8}<font color="black">Oben</font>'))

    def samples(kernels):
        rows, columns = (640, 360) if turns else (360, 640)
        luma, chroma = kernels.zeros((rows, columns), np.uint16), kernels.zeros((rows // 2, columns), np.uint16)
        kernels.assign(400 << 6, chroma)
        kernels.upload(np.resize(np.array((100, 800), np.uint16) << 6, luma.shape), luma)
        picture = Picture(luma, chroma[:, ::2], chroma[:, 1::2], 10, 6).turned(turns)
        letterer(path, [overlay(0, 8, paint=BARE)], kernels=kernels).press(OwnFrame(0, picture))
        return np.vstack([kernels.download(plane).copy() for plane in (luma, chroma)])

    on_device = samples(cuda)
    np.testing.assert_array_equal(on_device, samples(CpuKernels()))
    assert (on_device.min(), on_device.max(), on_device[0, 0]) == (0, 940 << 6, 100 << 6)
    assert not (on_device & 63).any()
