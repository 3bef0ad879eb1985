"""The default quality follows the fidelity that trials measure."""

import numpy as np
import pytest
from support import clips

import unburn
from unburn.media.containers import CONTAINERS, Encoding, choose_settings
from unburn.media.devices import Codecs
from unburn.media.quality import LEAST_FIDELITY, fitted_quality
from unburn.media.source import Source
from unburn.media.spans import Span

WAVES = "format=yuv420p,geq=lum='128+50*sin((X+N)/{0})*cos((Y+2*N)/{0})':cb=128:cr=128,noise=alls={1}:allf=t"


def fitted(path, engine, codec=None):
    with Source(path) as source:
        settings = choose_settings(Encoding(codec), source.video, "h264", CONTAINERS[".mkv"], 0)
        return fitted_quality(path, Codecs(engine.backend), source.video, settings, Span(0, source.duration))


def luma_psnr(first, second):
    one, other = (np.array([planes[0] for _, planes in clips.frames(path)], float) for path in (first, second))
    return 10 * np.log10((255 if one.max() < 256 else 1020) ** 2 / np.mean((one - other) ** 2))


def test_grain_gets_a_finer_quality_than_usual(tmp_path, engine):
    source = clips.make(tmp_path / "in.mp4", "-c:v libx264 -crf 8", seconds=0.64, pattern=WAVES.format(9, 5))
    usual = unburn.run(source, tmp_path / "usual.mp4", quality=18, engine=engine)
    assert luma_psnr(source, usual.video) < LEAST_FIDELITY < luma_psnr(source, unburn.run(source, engine=engine).video)


def test_a_starved_video_is_kept_small_only_as_far_as_it_stays_faithful(tmp_path, engine):
    source = clips.make(tmp_path / "in.mp4", "-c:v libx264 -crf 36", size="384x256", pattern=WAVES.format(9, 20))
    usual, result = (
        unburn.run(source, tmp_path / "usual.mp4", quality=18, engine=engine),
        unburn.run(source, engine=engine),
    )
    assert result.video.stat().st_size < usual.video.stat().st_size
    assert luma_psnr(source, result.video) > LEAST_FIDELITY


@pytest.mark.parametrize(
    ("codec", "pixel_format"), [("h264", "yuv420p"), ("hevc", "yuv420p10le"), ("vp9", "yuv420p"), ("av1", "yuv420p")]
)
def test_the_fidelity_told_is_that_of_the_output(tmp_path, engine, codec, pixel_format):
    source = clips.make(tmp_path / "in.mkv", f"-c:v ffv1 -pix_fmt {pixel_format}", pattern=WAVES.format(9, 4))
    settings, result = fitted(source, engine, codec), unburn.run(source, codec=codec, engine=engine)
    assert settings.fidelity == pytest.approx(luma_psnr(source, result.video), abs=0.3)
    assert settings.summary == f"{codec}, quality {settings.quality:g}, {settings.fidelity} dB"


def test_noise_that_no_quality_keeps_costs_a_bounded_size(tmp_path, engine):
    settings = fitted(clips.make(tmp_path / "in.mkv", "-c:v ffv1", pattern=WAVES.format(9, 60)), engine)
    assert settings.quality == 12 and settings.fidelity < LEAST_FIDELITY


def test_a_gpus_encoder_is_measured_too(gpu, tmp_path):
    source = clips.make(tmp_path / "in.mp4", size="256x160", seconds=0.2, pattern=WAVES.format(9, 4))
    assert LEAST_FIDELITY < fitted(source, unburn.Engine("cuda")).fidelity < 60
