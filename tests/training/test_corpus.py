from collections import Counter
from random import Random

import numpy as np
import pytest

pytest.importorskip("fontTools")
pytest.importorskip("av", "19.1")

import av
from support.training_sources import make_pack

from unburn.kernels.picture import Box
from unburn.pipeline.plan.overlays import KINDS
from unburn.training.corpus.burning import Burner, ScriptedOverlay, trace
from unburn.training.corpus.labels import InkStamp, Label, load_labels, save_labels
from unburn.training.corpus.pens import Animation, Pen
from unburn.training.corpus.programmes import compose
from unburn.training.corpus.stage import Paragraph, Stage
from unburn.training.corpus.videos import write_corpus, write_video
from unburn.training.data.phrases import Voice
from unburn.training.data.studio import Studio

SIZE = 320, 180
TIMES = range(0, 2000, 100)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_pack(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def voice(pack):
    return Voice("en", next(face for face in pack.faces if face.folder.name.endswith("latin")))


def showing(pen, period=(0.45, 1.45), y=90, **motion):
    return ScriptedOverlay(
        "subtitle", "plain", "fox", Paragraph([(pen, "fox")], 160, y).events(period, Animation(**motion))
    )


def whole_mask(label, frame):
    mask = np.zeros(SIZE[::-1], bool)
    if ink := label.ink(frame):
        mask[ink[0].slices] = ink[1]
    return mask


def test_labels_come_back_as_they_were_saved(tmp_path):
    mask = np.random.default_rng(0).random((7, 13)) < 0.6
    label = Label("logo", "watermark", "@é", 3, 6, (InkStamp.of(mask, 5, 9), None, InkStamp.of(mask, 6, 9)))
    save_labels(tmp_path / "a.mp4", [label])
    (loaded,) = load_labels(tmp_path / "a.mp4")
    assert loaded == label
    assert [loaded.ink(frame) for frame in (2, 4, 6)] == [None] * 3
    assert loaded.ink(5)[0] == Box(6, 9, 19, 16)
    assert np.array_equal(loaded.ink(5)[1], mask)


@pytest.mark.parametrize("motion", [{}, {"speed": (30, -10)}, {"first_scale": 0.4, "overshoot": 1.2}])
def test_ink_is_where_the_burned_text_is_in_every_frame(voice, motion):
    pen = Pen(voice, 30, edge=(255, 255, 255), outline=0.1)
    showings = [showing(pen, y=50, **motion), showing(pen, (-1, 0.95), y=130, **motion)]
    labels = trace(showings, SIZE, TIMES)
    assert [(label.first, label.end) for label in labels] == [(5, 15), (0, 10)]
    burn = Burner([event for each in showings for event in each.events], SIZE, "rgb24")
    for frame, time in enumerate(TIMES):
        burned = burn(av.VideoFrame.from_ndarray(np.zeros((180, 320, 3), np.uint8), "rgb24"), time).to_ndarray()[..., 1]
        one, other = (whole_mask(label, frame) for label in labels)
        assert not (one & other).any()
        assert (burned[one | other] > 60).all()
        assert (burned[~(one | other)] < 95).all()


def test_ink_leaves_out_boxes_shadows_and_the_faint_ends_of_a_fade(voice):
    pens = Pen(voice, 30), Pen(voice, 30, fill=(0, 0, 0), boxed=True, outline=0.3), Pen(voice, 30, shadow=0.2)
    showings = [*map(showing, pens), showing(pens[0], fade_in=0.4)]
    plain, boxed, shadowed, fading = trace(showings, SIZE, TIMES)
    assert plain.stamps == boxed.stamps == shadowed.stamps
    assert fading.ink(fading.first) is None
    assert fading.stamps[-1] == plain.stamps[-1]


def test_every_kind_is_drawn_and_most_videos_have_speech(pack):
    studio, videos_with = Studio(pack), Counter()
    for seed in range(150):
        stage = Stage(studio, Random(seed))
        signs = compose(stage).labels()
        videos_with.update({each.kind for each in (*stage.showings, *signs)})
    assert set(videos_with) == set(KINDS)
    assert 90 < videos_with["subtitle"] < 125


def test_a_seed_makes_the_same_video_again_at_a_constant_rate(pack, tmp_path):
    for name in "ab":
        write_video(Studio(pack), "seed", tmp_path / f"{name}.mp4")
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()
    labels = load_labels(tmp_path / "a.mp4")
    assert labels == load_labels(tmp_path / "b.mp4")
    with av.open(str(tmp_path / "a.mp4")) as container:
        rate = container.streams.video[0].average_rate
        numbers = [frame.pts * frame.time_base * rate for frame in container.decode(video=0)]
    assert numbers == list(range(len(numbers)))
    assert labels
    assert all(0 <= label.first < label.end <= len(numbers) for label in labels)


def test_a_stopped_run_resumes_at_the_video_without_labels(pack, tmp_path):
    done, stopped = write_corpus(pack, tmp_path / "fit", 2, False, print)
    whole = stopped.read_bytes()
    for path in (done, stopped):
        path.write_bytes(b"as it was left")
    stopped.with_suffix(".npz").unlink()
    write_corpus(pack, tmp_path / "fit", 2, False, print)
    assert (done.read_bytes(), stopped.read_bytes()) == (b"as it was left", whole)
