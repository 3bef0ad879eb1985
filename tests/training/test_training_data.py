from random import Random

import numpy as np
import pytest

pytest.importorskip("fontTools")
pytest.importorskip("av", "19.1")

from support.training_sources import ADVANCE, ALEF, BEH, LATIN, make_pack, texture, write_sources

from unburn.errors import UsageError
from unburn.pipeline.read.bidi import as_written
from unburn.training.data.damage import through_h264, to_yuv
from unburn.training.data.lettering import Setting, draw_lines
from unburn.training.data.pack import Pack, prepare_pack
from unburn.training.data.pages import draw_pages
from unburn.training.data.paint import lay, paint, random_appearance
from unburn.training.data.phrases import Phrases, Voice
from unburn.training.data.scenes import draw_scene
from unburn.training.data.strips import PADDING, Strip, draw_strips
from unburn.training.data.studio import Studio


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_pack(tmp_path_factory.mktemp("training"))


def face(pack, name):
    return next(face for face in pack.faces if face.folder.name.endswith(name))


def draw(pack, font, text, language="en", **setting):
    return draw_lines(Voice(language, face(pack, font)), [(text, Setting(em=40, **setting))])[0]


def extent(coverage, axis):
    inked = np.flatnonzero((coverage > 0.5).any(axis))
    return inked[0], inked[-1] + 1


def test_a_clip_and_a_still_are_held_out_from_training(pack):
    for kind in ("clips", "stills"):
        (trained,), (held_out,) = getattr(pack.training, kind), getattr(pack.validation, kind)
        assert trained.shape == held_out.shape == (5 if kind == "clips" else 1, 180, 320, 3)
        assert not np.array_equal(trained, held_out)


def test_fonts_in_a_folder_named_common_are_drawn_more_often(pack):
    phrases, random = Phrases(pack), Random(0)
    drawn = [phrases.voice(random, 0).face for _ in range(300)]
    assert drawn.count(face(pack, "latin")) > 3 * drawn.count(face(pack, "roomy")) > 0


def test_unusable_files_are_named_and_skipped(tmp_path):
    sources = write_sources(tmp_path)
    (tmp_path / "footage" / "broken.mp4").write_bytes(b"no video")
    (tmp_path / "fonts" / "broken.ttf").write_bytes(b"no font")
    (tmp_path / "fonts" / "cut.ttf").write_bytes((tmp_path / "fonts" / "roomy.ttf").read_bytes()[:900])
    said = []
    pack = prepare_pack(tmp_path / "pack é", **sources, alphabet=LATIN + " ", report=said.append)
    assert all(any(name in line for line in said) for name in ("broken.mp4", "broken.ttf", "cut.ttf"))
    assert len(pack.faces) == 3
    assert draw(pack, "latin", "H").fill.any()


@pytest.mark.parametrize(
    ("removed", "message"),
    [("footage/*1.*", "held out"), ("footage/*", "not a folder with"), ("words.json", "not a JSON file")],
)
def test_a_pack_that_cannot_be_made_leaves_nothing_behind(tmp_path, removed, message):
    sources = write_sources(tmp_path)
    for path in tmp_path.glob(removed):
        path.unlink()
    with pytest.raises(UsageError, match=message):
        prepare_pack(tmp_path / "out" / "pack", **sources, alphabet=LATIN, report=print)
    assert not list(tmp_path.glob("out/*"))


def test_an_existing_folder_is_neither_replaced_nor_taken_for_a_pack(tmp_path):
    with pytest.raises(UsageError, match="already exists"):
        prepare_pack(tmp_path, [], [], tmp_path, LATIN, print)
    with pytest.raises(UsageError, match="not a data pack"):
        Pack(tmp_path)


@pytest.mark.parametrize("font", ["latin", "roomy"])
def test_size_and_baseline_do_not_depend_on_a_fonts_own_metrics(pack, font):
    line = draw(pack, font, "HHHH")
    left, top, right, bottom = line.box
    assert extent(line.fill, 1) == pytest.approx((top + (0.9 - 0.71) * 40, bottom - 0.22 * 40), abs=1)
    assert right - left == pytest.approx((3 * ADVANCE + 0.5) * 40, abs=1.5)


def test_the_outline_surrounds_the_glyphs(pack):
    line = draw(pack, "latin", "HH", outline=0.1)
    start, end = extent(line.fill, 0)
    assert extent(line.body, 0) == pytest.approx((start - 4, end + 4), abs=1)


def test_braces_are_drawn_and_not_taken_for_tags(pack):
    assert draw(pack, "latin", "H{b1}H").box == draw(pack, "latin", "HHHHHH").box


def test_arabic_is_shaped_from_right_to_left_and_its_box_holds_all_of_its_ink(pack):
    alone, joined = (draw(pack, "arabic", text, "ar") for text in (BEH, BEH + ALEF))
    baseline = extent(alone.fill, 1)[1]
    hanging = joined.fill[baseline + 10 :]
    assert extent(hanging, 0)[0] > joined.box[0] + 20
    assert joined.box[3] >= extent(joined.fill, 1)[1] > alone.box[3] + 10


def test_lines_fit_their_width_and_their_font(pack):
    phrases = Phrases(pack)
    for seed in range(200):
        random = Random(seed)
        voice, width = phrases.voice(random, 0.3), random.uniform(0, 20)
        text = phrases.line(random, voice, width, 0.1, capitals=seed % 2 == 0)
        assert text == " ".join(text.split()) != ""
        assert set(text) <= voice.face.advances.keys()
        assert len(text) <= max(1, width / (ADVANCE + 0.1))


def test_an_overlay_changes_a_picture_no_more_than_its_opacity_says(pack):
    line = draw(pack, "latin", "Hello", outline=0.06)
    for seed in range(30):
        layers = paint(line, random_appearance(Random(seed), box_share=0.3), pack.emoji[0] if seed % 2 else None).layers
        clean = texture(seed)[: len(layers), : layers.shape[1]]
        burned = clean.copy()
        lay(burned, layers, 0, 0)
        change = np.abs(burned.astype(int) - clean).max(2)
        assert change.max() > 50
        assert (change <= layers[..., 3] * 255 + 1).all()


def test_an_emoji_keeps_its_colour_inside_the_lines_box(pack):
    sprite = paint(draw(pack, "latin", "Hi"), random_appearance(Random(0)), pack.emoji[0])
    _, top, right, bottom = sprite.box
    assert sprite.layers[round((top + bottom) / 2), round(right) - 23] == pytest.approx((1, 0, 0, 1), abs=0.01)


def test_a_coarser_quantiser_does_more_damage():
    pictures = [texture(seed) for seed in range(3)]

    def damage(quantiser):
        decoded = through_h264(pictures, quantiser, Random(0))
        return np.mean([np.abs(to_yuv(a).y.astype(int) - b.y) for a, b in zip(pictures, decoded, strict=True)])

    assert 0 < damage(14) < 1 < damage(40) < 6


def test_pages_follow_their_seed_and_have_strokes_where_they_have_lines(pack):
    pages, again = (draw_pages(Studio(pack), Random(1), 96, 192) for _ in range(2))
    assert all(np.array_equal(a.picture.y, b.picture.y) for a, b in zip(pages, again, strict=True))
    assert sum(len(page.boxes) for page in pages) > 4
    for page in pages:
        near = np.zeros_like(page.harm, bool)
        for left, top, right, bottom in page.boxes:
            reach = 0.8 * (bottom - top)
            x0, y0, x1, y1 = np.maximum((left - reach, top - reach, right + reach, bottom + reach), 0).astype(int)
            assert page.harm[y0:y1, x0:x1].any()
            near[y0:y1, x0:x1] = True
        assert not page.harm[~near].any()


def test_strips_hold_their_whole_text_and_then_grey(pack):
    strips = [strip for seed in range(4) for strip in draw_strips(Studio(pack), Random(seed), 0)]
    assert len(strips) > 20
    for strip in strips:
        start, end = strip.ink
        assert 0 < start < end < strip.luma.shape[1]
        assert strip.luma[:, start:end].std() > 2
        assert (strip.luma[:, end + (36 if strip.on_sign else 24) :] == PADDING).all()


def test_a_scene_differs_from_its_clean_form_at_the_strokes(pack):
    scenes = [draw_scene(Studio(pack), Random(seed), 4) for seed in range(3)]
    shown = [(scene, showing, time) for scene in scenes for showing in scene.showings for time in showing.opaque]
    changes = np.stack([np.abs(scene.burned[time].y.astype(int) - scene.clean[time].y) for scene, _, time in shown])
    opacity = np.stack([showing.opacity for _, showing, _ in shown])
    assert changes[opacity > 0.5].mean() > 20
    assert changes[opacity == 0].mean() < 4


def test_lines_come_from_sentences_that_the_alphabet_can_spell(tmp_path):
    (tmp_path / "said").mkdir()
    (tmp_path / "said" / "en.txt").write_bytes("\ufeffZebras vex me.\r\n\r\nNo \u2603 here.\r\n".encode())
    sources = write_sources(tmp_path)
    pack = prepare_pack(tmp_path / "pack", **sources, alphabet=LATIN + " ", report=print, sentences=tmp_path / "said")
    assert pack.sentences == {"en": ["Zebras vex me."]}
    phrases, voice = Phrases(pack), Voice("en", face(pack, "latin"))
    assert 10 < sum("Zebras vex" in phrases.line(Random(seed), voice, 30, 0, False) for seed in range(50)) < 40


@pytest.mark.parametrize(
    ("text", "from_left"),
    [("Wait... no", "Wait… no"), ("אב 12 (גד)", "(דג) 12 בא"), ("می\u200cرم", "مر\u200cیم")],
)
def test_a_label_is_in_the_order_of_its_glyphs(text, from_left):
    assert Strip(np.zeros(0), text, "", True, (0, 0), False).from_left == from_left
    assert as_written(from_left) == text
