"""`Engine.cleaner`: arrays in, cleaned arrays and cues out."""

import re
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import unburn
from unburn.bench.scenes import SENTENCES, pictures, write_clip
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Picture

WIDTH, HEIGHT, FRAMES = 480, 270, 6
ABOVE_TEXT = np.s_[: HEIGHT * 3 // 4]
TIMES = [10 + index / 5 for index in range(FRAMES)]


@pytest.fixture(scope="module")
def burned():
    return list(pictures(WIDTH, HEIGHT, FRAMES))


def converted(rgb, form):
    if form in ("rgb24", "bgr24"):
        return rgb[..., :: 1 if form == "rgb24" else -1].copy()
    frame = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    if form != "yuv420p":
        frame[HEIGHT:] = frame[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)
    return frame.astype(np.uint16) << 8 if form == "p010" else frame


def brightest_in_the_text(frame):
    """White glyphs reach 1; the landscape behind them does not come near."""
    band = frame[HEIGHT * 5 // 6 : HEIGHT]
    return (band.min(2) if band.ndim == 3 else band).max() / np.iinfo(frame.dtype).max


def through(cleaner, frames):
    with cleaner:
        done = [cleaned for frame, time in zip(frames, TIMES, strict=False) for cleaned in cleaner.push(frame, time)]
        return done + cleaner.finish(), cleaner.cues()


@pytest.mark.parametrize("form", ["rgb24", "bgr24", "nv12", "yuv420p", "p010"])
def test_text_goes_and_the_rest_is_exact_though_one_buffer_is_reused(engine, burned, form):
    frames = [converted(rgb, form) for rgb in burned]
    buffer = np.empty_like(frames[0])
    done, cues = through(engine.cleaner(form), (np.copyto(buffer, frame) or buffer for frame in frames))
    assert [time for _, time in done] == TIMES
    assert [(cue.text, cue.start) for cue in cues] == [(SENTENCES[0], 10)]
    assert cues[0].end == pytest.approx(11.2)
    np.testing.assert_array_equal(buffer, frames[-1])
    for (array, _), frame in zip(done, frames, strict=True):
        np.testing.assert_array_equal(array[ABOVE_TEXT], frame[ABOVE_TEXT], strict=True)
        np.testing.assert_array_equal(array[:HEIGHT, :16], frame[:HEIGHT, :16])
        assert brightest_in_the_text(frame) > 0.9 > 0.75 > brightest_in_the_text(array)


def test_rgb_and_bgr_agree_on_the_colour_of_the_fill(engine, burned):
    (rgb, _), (bgr, _) = (
        through(engine.cleaner(form, read=False), [converted(burned[0], form)] * 3) for form in ("rgb24", "bgr24")
    )
    assert np.abs(rgb[0].array.astype(int) - bgr[0].array[..., ::-1]).mean() < 0.05
    filled = (rgb[0].array != burned[0]).any(2)
    beside = cv2.dilate(filled.view(np.uint8), np.ones((7, 7))).view(bool) & ~filled
    assert np.abs(rgb[0].array[filled].mean(0) - burned[0][beside].mean(0)).max() < 12


def test_colours_are_bt709_and_survive_the_round_trip():
    kernels, rgb = CpuKernels(), np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    rgb[0, :3] = (255, 255, 255), (0, 0, 0), (255, 0, 0)
    picture, back = Picture(*np.zeros((3, 40, 40), np.uint8)), np.zeros_like(rgb)
    kernels.from_rgb(rgb, picture)
    assert np.dstack(picture.planes)[0, :3].tolist() == [[235, 128, 128], [16, 128, 128], [63, 102, 240]]
    kernels.to_rgb(picture, Picture(*np.zeros((3, 40, 40), np.uint8)), back)
    assert np.abs(back.astype(int) - rgb).max() <= 2


@pytest.mark.parametrize("delay", [0, 2])
def test_a_frame_comes_back_after_the_delay(engine, burned, delay):
    with engine.cleaner(delay=delay, read=False) as cleaner:
        counts = [len(cleaner.push(frame, time)) for frame, time in zip(burned, TIMES, strict=True)]
        assert counts == [0] * delay + [1] * (FRAMES - delay)
        assert len(cleaner.finish()) == delay


def test_in_place_gives_the_callers_arrays_back(engine, burned):
    padded = [np.pad(converted(rgb, "nv12"), ((0, 0), (0, 32))) for rgb in burned]
    frames = [frame[:, :WIDTH] for frame in padded]
    done, _ = through(engine.cleaner("nv12", in_place=True, read=False), frames)
    assert all(cleaned.array is frame for cleaned, frame in zip(done, frames, strict=True))
    assert max(map(brightest_in_the_text, frames)) < 0.75
    assert not any(frame[:, WIDTH:].any() for frame in padded)


def test_reading_alone_changes_nothing(engine, burned):
    done, cues = through(engine.cleaner(clean=False), burned)
    np.testing.assert_array_equal([cleaned.array for cleaned in done], burned)
    assert [cue.text for cue in cues] == [SENTENCES[0]]


@pytest.mark.parametrize("size", [(2, 2), (3, 5), (31, 17), (75, 133)])
def test_any_size_of_rgb_frame_takes_a_fixed_area(engine, size):
    frame = np.full((*size, 3), (200, 40, 90), np.uint8)
    done, _ = through(engine.cleaner(erase=["0,0,40%,40%"]), [frame, frame[::-1]])
    assert [cleaned.array.shape for cleaned in done] == [frame.shape] * 2
    if min(size) > 16:
        np.testing.assert_array_equal(done[1].array[-2:], frame[-2:])


def test_a_cleaner_with_no_frames_finishes(engine):
    assert through(engine.cleaner(), []) == ([], [])


def test_a_tensor_in_host_memory_is_taken(engine, burned):
    torch = pytest.importorskip("torch")
    planar = [torch.from_numpy(rgb).permute(2, 0, 1).contiguous() for rgb in burned]
    done, _ = through(engine.cleaner(read=False), [tensor.permute(1, 2, 0) for tensor in planar])
    assert max(brightest_in_the_text(cleaned.array) for cleaned in done) < 0.75


@pytest.mark.parametrize(
    ("form", "frame", "message"),
    [
        ("rgb24", np.zeros((32, 32, 3), np.float32), "is uint8 of shape .*; this one is float32"),
        ("rgb24", np.zeros((3, 32, 32), np.uint8), r"\(height, width, 3\); this one is uint8 of shape \(3, 32, 32\)"),
        ("bgr24", np.zeros((0, 32, 3), np.uint8), "the frame is 32x0"),
        ("bgr24", np.broadcast_to(np.uint8(0), (2, 9000, 3)), "from 2 to 8192"),
        ("nv12", np.zeros((32, 32), np.uint8), r"height \* 3 / 2"),
        ("nv12", np.zeros((48, 31), np.uint8), "even sides"),
        ("p010", np.zeros((48, 32), np.uint8), "is uint16"),
        ("rgb24", None, "not NoneType"),
    ],
)
def test_a_wrong_frame_is_refused(engine, form, frame, message):
    with engine.cleaner(form) as cleaner, pytest.raises(unburn.UsageError, match=message):
        cleaner.push(frame, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "rgba"}, "choose rgb24"),
        ({"delay": -1}, "0 or more"),
        ({"clean": False, "read": False}, "nothing to do"),
        ({"regions": ["bottom"]}, "not a rectangle"),
    ],
)
def test_a_wrong_option_is_refused(engine, options, message):
    with pytest.raises(unburn.UsageError, match=message):
        engine.cleaner(**options)


def test_a_refused_call_leaves_the_cleaner_usable(engine):
    first, second = np.zeros((2, 32, 32, 3), np.uint8)
    with engine.cleaner(in_place=True) as cleaner:
        cleaner.push(first, 1)
        for frame, time, message in (
            (second, 1, "later than the last frame's, 1"),
            (second, float("nan"), "finite"),
            (first, 2, "still being cleaned in place"),
            (np.broadcast_to(second, second.shape), 2, "read-only"),
        ):
            with pytest.raises(unburn.UsageError, match=message):
                cleaner.push(frame, time)
        cleaner.push(second, 2)
        with pytest.raises(unburn.UsageError, match="must be later"):
            cleaner.finish(2)
        assert [cleaned.time for cleaned in cleaner.finish()] == [1, 2]
        with pytest.raises(unburn.UsageError, match="is finished"):
            cleaner.push(first, 3)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("memory", ["host", "device"])
@pytest.mark.parametrize("form", ["bgr24", "p010"])
def test_a_gpu_engine_takes_both_kinds_of_memory(cuda, engine, burned, form, memory, in_place):
    frames = [converted(rgb, form) for rgb in burned[:4]]
    expected, _ = through(engine.cleaner(form), frames)

    def on_device(frame):
        array = cuda.zeros(frame.shape, frame.dtype)
        cuda.upload(frame, array)
        return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__, array=array)

    def values(frame):
        return frame if memory == "host" else cuda.download(getattr(frame, "array", frame))

    given = [frame.copy() if memory == "host" else on_device(frame) for frame in frames]
    done, cues = through(unburn.Engine("cuda").cleaner(form, in_place=in_place), given)
    assert [cue.text for cue in cues] == [SENTENCES[0]]
    for (array, _), (wanted, _), pushed, frame in zip(done, expected, given, frames, strict=True):
        assert (array is pushed) == in_place
        assert np.abs(values(array) - wanted.astype(float)).mean() < 0.001 * np.iinfo(frame.dtype).max
        np.testing.assert_array_equal(values(array)[ABOVE_TEXT], frame[ABOVE_TEXT])
        assert in_place or (values(pushed) == frame).all()


def test_a_cpu_engine_refuses_gpu_memory(cuda, engine):
    with engine.cleaner() as cleaner, pytest.raises(unburn.UsageError, match="the engine runs on the CPU"):
        cleaner.push(cuda.zeros((32, 32, 3), np.uint8), 0)


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs" / "python.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "film.mp4", WIDTH, HEIGHT, 0.5)
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, {})
        assert SENTENCES[0] in capsys.readouterr().out
