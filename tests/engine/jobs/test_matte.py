"""What was changed, as a video, a picture, or each frame's mask."""

import av
import cv2
import numpy as np
import pytest
from support import clips

import unburn

CUES = [(3, 14, "Where were you"), (17, 27, "At the station")]


@pytest.mark.parametrize(("suffix", "quarter_turns"), [(".mkv", 0), (".mp4", 1), (".mov", 0)])
def test_the_matte_covers_what_was_changed_and_little_else(tmp_path, engine, suffix, quarter_turns):
    size, stamps = (288, 160), range(0, 3750, 125)
    drawn = clips.make_subtitled(tmp_path / "drawn.mp4", CUES, stamps, quarter_turns=quarter_turns, size=size)
    clips.ffmpeg("-i", drawn, "-f", "lavfi", "-i", "sine=d=3", "-c:v", "copy", path := tmp_path / "a.mp4")
    result = unburn.run(path, matte=tmp_path / f"m{suffix}", lossless=True, effort="fast", engine=engine)
    assert clips.times(result.matte) == clips.times(result.video)
    (stream,), video = clips.probe(result.matte)["streams"], clips.probe(result.video)["streams"][0]
    assert stream.get("side_data_list") == video.get("side_data_list")
    with av.open(str(result.matte)) as container:
        mattes = [frame.to_ndarray(format="rgb24")[..., 0] for frame in container.decode(video=0)]
    frames = zip(mattes, clips.frames(path), clips.frames(result.video), strict=True)
    for number, (matte, (_, old), (_, new)) in enumerate(frames):
        changed = old[0] != new[0]
        assert changed.any() == any(first <= number < last for first, last, _ in CUES)
        assert (matte[changed] > 200).all()
        assert (matte > 50).sum() <= 2 * changed.sum()


def test_an_images_matte_is_a_picture(tmp_path, engine):
    cv2.imwrite(str(path := tmp_path / "a.png"), np.random.default_rng(0).integers(0, 255, (61, 97, 3), np.uint8))
    result = unburn.run(path, matte="mov", erase=["20,10,30,20"], keep=["20,10,10,20"], engine=engine)
    matte, changed = (
        cv2.imread(str(result.matte), 0) > 0,
        (cv2.imread(str(result.video)) != cv2.imread(str(path))).any(2),
    )
    assert result.matte.name == "a.clean.matte.png"
    assert matte[changed].all() and matte[10:30, 32:50].all() and not matte[10:30, 20:30].any() and not matte[40:].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"matte": "m.avi"}, "not a matte format"),
        ({"matte": "a.mp4"}, "is an input"),
        ({"matte": "a.clean.mp4"}, "both the video and its matte"),
        ({"matte": "m.mkv", "write_video": False}, "no matte"),
    ],
)
def test_a_matte_that_cannot_be_written_is_refused(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").touch()
    with pytest.raises(unburn.UsageError, match=cause):
        unburn.run("a.mp4", **options)
    assert clips.names(tmp_path) == ["a.mp4"]


def test_a_cleaner_gives_each_frames_mask(engine):
    frames = np.random.default_rng(0).integers(0, 255, (4, 48, 64, 3), np.uint8)
    with engine.cleaner(erase=["8,8,16,16@0.5-2.5"], masks=True, delay=1) as cleaner:
        done = [out for time, frame in enumerate(frames) for out in cleaner.push(frame, time)] + cleaner.finish()
    assert [cleaned.mask.any() for cleaned in done] == [False, True, True, False]
    for frame, cleaned in zip(frames, done, strict=True):
        array, _ = cleaned
        assert np.array_equal(array[~cleaned.mask], frame[~cleaned.mask])
        assert not cleaned.mask[32:].any()
