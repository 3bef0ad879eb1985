"""The samples that a survey gets are spread over the whole video, however rare its keyframes are."""

import numpy as np
import pytest
from support import clips

from unburn.media.sampling import measured_duration, runs
from unburn.media.software import SoftwareDecoder
from unburn.media.source import Source
from unburn.media.spans import Span


@pytest.mark.parametrize("keyframe_interval", [5, 70, 1000])
@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts", "h264"])
def test_each_share_of_the_video_gives_its_own_true_frame(tmp_path, extension, keyframe_interval):
    options = f"{clips.X264} -g {keyframe_interval} -sc_threshold 0"
    path = clips.make(tmp_path / f"in.{extension}", options, size="32x32", rate=10, seconds=12)
    whole = clips.frames(path)
    with Source(path) as source:
        duration = measured_duration(source)
        decoder = SoftwareDecoder(source.stream, source.video)
        samples = list(runs(source, decoder, Span(0, duration), count=4, length=1))

    assert duration == pytest.approx(12, abs=0.11)
    assert [int(frame.time // 3) for frame in samples] == [0, 1, 2, 3]
    for frame in samples:
        assert np.array_equal(frame.picture.y, whole[round(frame.time * 10)][1][0])
