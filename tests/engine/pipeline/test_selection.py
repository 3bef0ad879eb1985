"""What is a subtitle, and what is left alone."""

from random import Random

import av
import cv2
import numpy as np
import pytest
from support.burning import SIZE, burn, landscape, needs_font, panning

from unburn.media.pixels import view
from unburn.pipeline.analyse.analyser import Analyser
from unburn.pipeline.frame import OwnFrame

DIALOGUE = [(3, 18, "Where did you leave the keys?"), (21, 37, "On the table.")]


@pytest.mark.parametrize("place", ["", r"{\an8}", r"{\an5}", r"{\an1}"], ids=["bottom", "top", "middle", "left"])
def test_subtitles_are_found_anywhere(tmp_path, engine, place):
    outcome = burn(tmp_path, panning(40), [(a, b, place + text) for a, b, text in DIALOGUE]).clean(engine)
    assert outcome.cues == DIALOGUE
    assert outcome.errors().max() < 8


def test_two_thirds_down_a_portrait_video(tmp_path, engine):
    clip = burn(tmp_path, panning(20, size=(270, 480)), [(3, 17, r"{\pos(135,330)}Good morning to you")])
    outcome = clip.clean(engine)
    assert outcome.cues == [(3, 17, "Good morning to you")]
    assert outcome.errors().max() < 8


def test_two_languages_in_the_letterbox_bar_leave_it_black(tmp_path, engine):
    needs_font("Noto Sans CJK SC")
    pictures = panning(20)
    for picture in pictures:
        picture[205:] = 0
    text = r"{\pos(240,266)\fnNoto Sans CJK SC\fs32}我们明天见\N{\r}See you tomorrow."
    outcome = burn(tmp_path, pictures, [(3, 17, text)]).clean(engine)
    assert outcome.cues == [(3, 17, "我们明天见\nSee you tomorrow.")]
    assert np.abs(outcome.luma[:, 208:] - 16).max() < 16


def test_a_caption_that_stays_for_the_whole_clip_goes(tmp_path, engine):
    outcome = burn(tmp_path, panning(30), [(0, 30, r"{\an8}My first day at the lake")]).clean(engine)
    assert outcome.cues == [(0, 30, "My first day at the lake")]
    assert outcome.errors().max() < 10


@pytest.mark.parametrize(
    "events",
    [
        [(0, 40, r"{\an9\b1}CHANNEL 5")],
        [(0, 40, r"{\an3\alpha&H80&\bord0}holidayclips")],
        [(0, 40, r"{\fs16}Copyright 2020 Example Films")],
        [(0, 20, r"{\an7\fs16}HOME 1 - 0 AWAY", "Opaque"), (20, 40, r"{\an7\fs16}HOME 2 - 0 AWAY", "Opaque")],
        [(0, 40, rf"{{\an7\pos(90,{20 * row})\fs15\bord0}}value = compute(step, {row}) + offset") for row in range(12)],
    ],
    ids=["logo", "watermark", "copyright", "score", "screen"],
)
def test_other_overlays_are_left_alone(tmp_path, engine, events):
    outcome = burn(tmp_path, panning(40), events).clean(engine)
    assert outcome.cues == []
    assert not outcome.changed.any()


@pytest.mark.parametrize("speed", [0.25, 3])
def test_a_sign_that_moves_with_the_scene_is_left_alone(tmp_path, engine, speed):
    scene = landscape().copy()
    cv2.rectangle(scene, (170, 205), (370, 250), (20, 60, 30), -1)
    cv2.putText(scene, "FARM SHOP", (190, 238), cv2.FONT_HERSHEY_DUPLEX, 0.9, (255, 255, 255), 2, cv2.LINE_AA)
    pictures = [cv2.getRectSubPix(scene, SIZE, (250 + speed * index, 134.5)) for index in range(40)]
    outcome = burn(tmp_path, pictures, []).clean(engine)
    assert outcome.cues == []
    assert not outcome.changed.any()


def test_a_logo_stays_while_the_subtitles_go(tmp_path, engine):
    outcome = burn(tmp_path, panning(40), [*DIALOGUE, (0, 40, r"{\an9\b1}CHANNEL 5")]).clean(engine)
    assert outcome.cues == DIALOGUE
    assert not outcome.changed[:, :200].any()


def slides():
    pages = [
        [
            "Cell division",
            "The nucleus splits first",
            "Each half gets a copy",
            "The membrane closes",
            "Two cells remain",
        ],
        [
            "Open questions",
            "What starts the cycle",
            "Why errors are so rare",
            "How growth is stopped",
            "Next week: genes",
        ],
    ]
    ink = r"\an7\bord0\c&H301810&"
    events = [
        (12 * page, 12 * page + 12, rf"{{{ink}\fs{17 if row else 28}\pos(50,{14 + 34 * row})}}{text}")
        for page, texts in enumerate(pages)
        for row, text in enumerate(texts)
    ]
    return [np.full((*SIZE[::-1], 3), 225, np.uint8)] * 24, events


def card():
    title = 0, 7, r"{\an5\bord0\b1\fs44}THE LONG ROAD"
    return [np.zeros((*SIZE[::-1], 3), np.uint8)] * 7 + panning(17), [title]


def banner():
    pictures = panning(24)
    for picture in pictures:
        picture[150:200, 16:400] = 150, 20, 30
    texts = r"{\an7\bord0\b1\pos(26,153)}STORM CLOSES HARBOUR", r"{\an7\bord0\fs15\pos(26,179)}Anna Berg, reporter"
    return pictures, [(0, 24, text) for text in texts]


@pytest.mark.parametrize("programme", [slides, card, banner])
def test_slides_cards_and_banners_stay_while_speech_goes(tmp_path, engine, programme):
    pictures, others = programme()
    speech = [(8, 15, "Let us start from the top."), (16, 23, "Can everyone hear me?")]
    outcome = burn(tmp_path, pictures, others + speech, rate=3).clean(engine)
    assert outcome.cues == speech
    assert outcome.errors(slice(215, None)).max() < 10
    assert outcome.changed_frames(slice(0, 215)) == []


def test_a_watermark_that_jumps_between_corners_goes_on_request_and_only_while_it_shows(tmp_path, engine):
    mark = r"\b1\fs18}@holidayclips"
    speech = [(2, 10, "Where did you leave the keys?"), (13, 22, "On the table.")]
    clip = burn(tmp_path, panning(24), [*speech, (0, 11, r"{\an7" + mark), (11, 22, r"{\an9" + mark)], rate=3)
    outcome = clip.clean(engine, remove="subtitles,titles,logos")
    assert outcome.cues == speech
    assert outcome.errors(slice(0, 100)).max() < 10
    assert outcome.changed_frames(slice(0, 100), slice(0, 240)) == list(range(11))
    assert outcome.changed_frames(slice(0, 100), slice(240, None)) == list(range(11, 22))


def test_text_in_the_scene_beside_a_subtitle_is_no_part_of_it(tmp_path, engine):
    scenery, line = (0, 30, r"{\an1\pos(44,254)}EXIT 12"), (8, 24, "Where is the way out?")
    outcome = burn(tmp_path, panning(30, 0), [scenery, (*line[:2], r"{\pos(240,254)}" + line[2])]).clean(engine)
    assert outcome.cues == [line]
    assert not outcome.changed[:, :, :110].any()


def test_a_region_takes_any_text_in_it_and_no_other(tmp_path, engine):
    clip = burn(tmp_path, panning(20), [(3, 17, "Down here"), (0, 20, r"{\an9}Up there")])
    outcome = clip.clean(engine, regions=["50%,0,50%,25%"])
    assert outcome.cues == [(0, 20, "Up there")]
    assert outcome.errors(slice(0, 100)).max() < 10
    assert not outcome.changed[:, 100:].any()


@pytest.mark.parametrize("as_image", [False, True])
def test_a_fixed_area_is_erased(tmp_path, engine, as_image):
    clip = burn(tmp_path, panning(12), [(0, 12, r"{\an7\pos(400,20)\p1\c&H0000FF&}m 0 0 l 40 0 40 24 0 24")])
    area = "394,14,52,36"
    if as_image:
        area = tmp_path / "half size.png"
        cv2.imwrite(str(area), cv2.rectangle(np.zeros((135, 240), np.uint8), (197, 7), (222, 24), 255, -1))
    outcome = clip.clean(engine, erase=[area])
    assert outcome.errors().max() < 15
    changed = outcome.changed
    changed[:, 14:50, 394:446] = False
    assert not changed.any()


def test_speech_goes_from_a_page_filmed_by_hand_without_each_row_being_followed(tmp_path, engine):
    words = ["report", "total", "client", "invoice", "sent", "paid", "open", "draft", "March", "number", "amount"]
    chance = Random(0)
    page = np.full((300, 520, 3), 215, np.uint8)
    for row in range(11):
        text = " ".join(chance.sample(words, 6))
        cv2.putText(page, text, (50, 36 + 18 * row), cv2.FONT_HERSHEY_DUPLEX, 0.5, (20, 20, 20), 1, cv2.LINE_AA)
    shaken = [cv2.getRectSubPix(page, SIZE, (260 + 6 * np.sin(i / 2), 150 + 6 * np.cos(i / 3))) for i in range(60)]
    speech = [(4, 28, "Where did you leave the keys?"), (31, 56, "On the table.")]
    clip = burn(tmp_path, shaken, speech, rate=30)
    outcome = clip.clean(engine)
    assert outcome.cues == speech
    assert outcome.changed_frames(slice(0, 215)) == []

    analyser = Analyser(engine.backend, engine.backend.kernels)
    with av.open(str(clip.path)) as video:
        for number, frame in enumerate(video.decode(video=0)):
            analyser.take(OwnFrame(number / 30, view(frame)))
    analyser.interrupt(2)
    analyser.close()
    assert sum(len(track.sightings) for track in analyser.evidence().tracks) < 120


def test_credits_where_speech_would_be_stay(tmp_path, engine):
    credits = [(3, 20, r"{\fs17}Executive Producer\N{\r}Helen Marsh"), (26, 44, r"{\fs17}Music by\N{\r}Tomas Novak")]
    outcome = burn(tmp_path, panning(48), credits, rate=6).clean(engine)
    assert outcome.cues == []
    assert not outcome.changed.any()
