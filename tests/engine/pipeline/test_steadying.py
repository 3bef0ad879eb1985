"""`--stabilize`, on a drawn landscape whose camera path is known."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from support import clips
from support.burning import burn, landscape, lumas

import unburn
from unburn.cli import main

SIZE, COUNT, RATE = (256, 144), 30, 15
SHAKE = np.random.default_rng(0).normal(0, 2, (COUNT, 2))
PAN = np.arange(COUNT)[:, None] * (2.0, 0.0)


def filmed(path, seed=0, size=SIZE):
    """The RGB frames that a camera sees along `path`."""
    scene = landscape((size[0], 2 * size[1]), seed)
    return [cv2.getRectSubPix(scene, size, (0.7 * size[0] + x, size[1] + y)) for x, y in path]


def steadied(engine, frames, **options):
    with engine.cleaner(stabilize=True, read=False, **options) as cleaner:
        done = [out for number, frame in enumerate(frames) for out in cleaner.push(frame, number / RATE)]
        return [array for array, _ in done + cleaner.finish()]


def steps(frames, rows=np.s_[:]):
    """The camera's motion from frame to frame."""
    grey = [np.float32(frame[rows] if frame.ndim == 2 else frame[rows][..., 1]) for frame in frames]
    criteria = cv2.TERM_CRITERIA_COUNT, 15, 0
    return np.array(
        [
            cv2.findTransformECC(now, last, np.eye(2, 3, dtype=np.float32), cv2.MOTION_TRANSLATION, criteria)[1][:, 2]
            for last, now in pairwise(grey)
        ]
    )


def jitter(frames, rows=np.s_[:]):
    return np.diff(steps(frames, rows), axis=0).std()


def test_a_shaken_pan_comes_out_smooth_and_whole(engine):
    shaken = filmed(PAN + SHAKE)
    result = steadied(engine, shaken)
    assert jitter(result) < 0.1 < 2 < jitter(shaken)
    assert np.allclose(steps(result).mean(0), (2, 0), atol=0.15)
    path = (PAN + SHAKE)[0] + steps([shaken[0], result[0]]) + np.vstack(((0, 0), np.cumsum(steps(result), 0)))
    errors = np.square(np.array(result, float) - filmed(path))[3:-3]
    border = np.pad(np.zeros((SIZE[1] - 4, SIZE[0] - 4), bool), 2, constant_values=True)
    assert 10 * np.log10(255**2 / errors[:, border].mean()) > 30


def test_a_still_cameras_video_is_unchanged_though_someone_walks_through(engine):
    frames, coat = filmed(0 * PAN), landscape(seed=5)[20:150, 100:200]
    for number, frame in enumerate(frames):
        frame[14:, 5 * number : 5 * number + 100] = coat
    assert np.array_equal(steadied(engine, frames), frames)


def test_someone_who_walks_through_does_not_drag_a_shaken_frame(engine):
    frames, coat = filmed(SHAKE), landscape(seed=5)[20:110, 100:190]
    for number, (frame, (x, y)) in enumerate(zip(frames, SHAKE.round().astype(int), strict=True)):
        left = 10 + round(70 * (1 - np.cos(number / 4))) - x
        frame[46 - y : 136 - y, left : left + 90] = coat
    assert np.abs(np.diff(steps(steadied(engine, frames), np.s_[:36]), axis=0)).max() < 1


def test_the_wobble_of_a_rolling_shutter_goes_too(engine):
    scene, rows = landscape((SIZE[0], 2 * SIZE[1])), np.arange(SIZE[1])
    frames = []
    for number in range(COUNT):
        sway = 4 * np.sin(1.3 * (number + 0.6 * rows / SIZE[1]))
        across, down = np.meshgrid(np.arange(SIZE[0]) + 60.0, rows + 70.0)
        frames.append(cv2.remap(scene, np.float32(across + sway[:, None]), np.float32(down), cv2.INTER_CUBIC))

    def wobble(pictures):
        return (steps(pictures, np.s_[:48]) - steps(pictures, np.s_[-48:]))[3:-3, 0].std()

    assert wobble(steadied(engine, frames)) < wobble(frames) / 3


def test_nothing_crosses_a_cut(engine):
    red, still = [frame // 2 + np.uint8((120, 0, 0)) for frame in filmed(SHAKE[:15])], filmed(0 * PAN[:15], seed=3)
    result = steadied(engine, red + still)
    assert np.array_equal(result[15:], still)
    assert all((frame[..., 0] > 100).all() for frame in result[:15])


def test_a_letterbox_stays_where_it_is(engine):
    result = np.array(steadied(engine, [np.pad(frame, ((20, 20), (0, 0), (0, 0))) for frame in filmed(SHAKE)]))
    assert not result[:, :20].any() and not result[:, -20:].any()
    assert jitter(result[:, 20:-20]) < 0.1


def test_new_text_stands_still_on_the_steadied_picture_in_one_encode(tmp_path, engine):
    clip = burn(tmp_path, filmed(SHAKE, size=(384, 216)), [(2, 28, "Where did you leave the keys?")], rate=RATE)
    (tmp_path / "new.srt").write_text("1\n00:00:00,000 --> 00:00:02,000\nHier\n")
    options = ["--replace", str(tmp_path / "new.srt"), "--lossless", "--effort", "fast", "--device", "cpu"]
    assert main(["run", "--stabilize", str(clip.path), *options]) == 0
    result = lumas(output := tmp_path / "burned.clean.mkv")
    assert clips.times(output) == clips.times(clip.path)
    assert jitter(result, np.s_[:150]) < 0.2
    ink = result[:, 170:] > 225
    assert ink.all(0).sum() > 0.9 * ink.any(0).sum() > 50


def test_a_gpu_gives_the_cpus_picture(gpu, engine):
    frames = filmed(SHAKE[:4], size=(96, 64))
    on_cpu, on_gpu = (np.array(steadied(each, frames), float) for each in (engine, unburn.Engine("cuda")))
    assert np.abs(on_gpu - on_cpu).mean() < 0.3 < 1 < np.abs(on_cpu - frames).mean()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "a.mp4", "--stabilize", "3"], "from 0 to 1"),
        (["run", "a.mp4", "--no-video", "--stabilize"], "no picture"),
        (["live", "udp://127.0.0.1:9", "b.ts", "--stabilize"], "--delay"),
    ],
)
def test_what_cannot_be_steadied_is_refused(capsys, arguments, cause):
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err


def test_interlaced_video_is_refused(tmp_path):
    path = clips.make(tmp_path / "a.mkv", f"{clips.X264} -vf setfield=tff -flags +ildct+ilme")
    with pytest.raises(unburn.UsageError, match="deinterlace"):
        unburn.run(path, stabilize=True)
