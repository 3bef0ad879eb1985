"""Whole files on the GPU path, against the CPU path."""

import gc
import subprocess
from collections import Counter

import av
import numpy as np
import pytest

import unburn
from unburn.bench import host
from unburn.bench.scenes import FPS, SENTENCES, pictures
from unburn.media.pixels import view
from unburn.networks.backend import GPU_RUNNERS, open_backend
from unburn.pipeline.options import StreamOptions

WIDTH, HEIGHT, FRAMES = 480, 270, 16
FRAME_BYTES = WIDTH * HEIGHT * 3 // 2
PARAMETER_BYTES = 4096


def write(path, codec="libx264", pixel_format="yuv420p", turned=False, options=None):
    """Two cues of eight frames each."""
    with av.open(str(path), "w") as container:
        width, height = (HEIGHT, WIDTH) if turned else (WIDTH, HEIGHT)
        options = {"crf": "16", "preset": "veryfast", **(options or {})}
        options |= {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, FPS // 3, options, width=width, height=height, pix_fmt=pixel_format)
        if turned:
            stream.set_display_matrix((0, -65536, 0, 65536, 0, 0, 0, 0, 1 << 30))
        for picture in list(pictures(WIDTH, HEIGHT, 2 * FPS + FRAMES // 2))[-FRAMES:]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(picture, -turned).copy(), "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clip") / "in.mp4")


@pytest.fixture(scope="module")
def on_cpu(clip, engine):
    return unburn.run(clip, clip.with_name("cpu.mkv"), lossless=True, engine=engine)


def frames_of(path):
    with av.open(str(path)) as container:
        shown = [(frame.time, view(frame)) for frame in container.decode(video=0)]
    return [time for time, _ in shown], np.stack([picture.y * picture.gain for _, picture in shown])


def psnr(first, second):
    return -10 * np.log10(np.mean((first - second) ** 2) + 1e-12)


def assert_matches(result, expected, decibels=40):
    assert result.device == "cuda:0"
    assert [cue.text for cue in expected.cues] == list(SENTENCES[:2])
    assert [(cue.text, cue.start, cue.end) for cue in result.cues] == [
        (cue.text, cue.start, cue.end) for cue in expected.cues
    ]
    (times, given), (wanted_times, wanted), (_, burned) = map(frames_of, (result.video, expected.video, expected.input))
    assert times == wanted_times
    assert min(map(psnr, given, wanted)) > decibels
    assert max(map(psnr, given, burned)) < 30, "the subtitle is gone from every frame"


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_each_runner_cleans_as_the_cpu_does(clip, on_cpu, only_runner, runner, tmp_path, caplog):
    only_runner(runner)
    engine = unburn.Engine("cuda")
    result = unburn.run(clip, tmp_path / "gpu.mkv", lossless=True, engine=engine)
    assert (engine.backend.runner, result.decoder) == (runner, "h264_nvdec")
    assert_matches(result, on_cpu)
    (_, given), (_, burned) = frames_of(result.video), frames_of(clip)
    np.testing.assert_array_equal(given[:, : HEIGHT * 3 // 4], burned[:, : HEIGHT * 3 // 4])
    assert "could not be captured" not in caplog.text


def test_a_run_with_no_options_uses_the_gpu(clip, on_cpu, gpu, tmp_path):
    assert_matches(unburn.run(clip, tmp_path / "gpu.mkv"), on_cpu, decibels=36)


@pytest.mark.parametrize(
    "form",
    [{"codec": "libx265", "pixel_format": "yuv420p10le"}, {"turned": True}, {"pixel_format": "yuv422p"}],
    ids=["P010", "turned", "uploaded"],
)
def test_other_forms_of_picture(gpu, engine, tmp_path, form):
    clip = write(tmp_path / "in.mp4", **form)
    expected = unburn.run(clip, tmp_path / "cpu.mkv", codec="ffv1", engine=engine)
    assert_matches(unburn.run(clip, tmp_path / "gpu.mkv", codec="ffv1", engine=unburn.Engine("cuda")), expected)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_video_keeps_its_field_order(gpu, tmp_path, order):
    clip = tmp_path / "in.mkv"
    lavfi = ["-f", "lavfi", "-i", "testsrc2=256x160:d=0.3", "-vf", f"setfield={order}", "-flags", "+ildct+ilme"]
    subprocess.run(["ffmpeg", "-v", "error", *lavfi, "-pix_fmt", "yuv420p", clip], check=True)
    result = unburn.run(clip, engine=unburn.Engine("cuda"))
    entries = ["-show_entries", "frame=interlaced_frame,top_field_first", "-of", "csv=p=0"]
    flags = subprocess.run(["ffprobe", "-v", "error", *entries, result.video], capture_output=True, text=True).stdout
    assert {line[:3] for line in flags.split()} == {"1,1" if order == "tff" else "1,0"}


@pytest.mark.parametrize("has_nvenc", [True, False])
def test_no_picture_reaches_the_host_but_for_a_software_encoder(machine, clip, on_cpu, tmp_path, has_nvenc):
    machine.has_nvenc = has_nvenc
    engine = unburn.Engine("cuda")
    machine.uploads.clear(), machine.downloads.clear(), machine.counts.clear()
    result = unburn.run(clip, tmp_path / "gpu.mkv", quality=12, engine=engine)
    assert (result.decoder, result.encoder) == ("h264_nvdec", "h264_nvenc" if has_nvenc else "libx264")
    assert_matches(result, on_cpu, decibels=38)

    line_map = 3 * 4 * (WIDTH // 4) * (HEIGHT // 4 + 1)  # The largest of the arrays that the host decides by.
    large = [size for size in machine.downloads if size > line_map]
    assert large.count(FRAME_BYTES) == (0 if has_nvenc else FRAMES)
    assert len(large) - large.count(FRAME_BYTES) <= 2 * len(result.cues), "a line's matte, in advance and as it comes"
    masks = [size for size in machine.uploads if size > PARAMETER_BYTES]
    assert FRAME_BYTES not in masks and len(masks) < 10 * len(result.cues), "only each line's masks"
    assert len(machine.downloads) - len(large) < 12 * FRAMES + 30 * len(result.cues)
    assert machine.counts["replays"] >= FRAMES


def test_memory_does_not_grow_from_job_to_job(machine, clip, tmp_path):
    engine, allocated = unburn.Engine("cuda"), []
    for _ in range(3):
        unburn.run(clip, tmp_path / "gpu.mkv", end=0.5, quality=20, overwrite=True, engine=engine)
        gc.collect()
        allocated.append(machine.allocated)
    assert allocated[2] <= 1.1 * allocated[1]


@pytest.mark.parametrize("delay", [0, 9])
def test_a_steady_frame_is_two_graphs_and_one_read(machine, monkeypatch, delay):
    monkeypatch.setattr("unburn.pipeline.analyse.history.HISTORY_FRAMES", 10)  # Until it is full, it allocates.
    monkeypatch.setattr(host, "_WARM_UP_FRAMES", 12)
    options, spent = StreamOptions(delay=delay, effort="fast", read=False), []
    with host.standing_line(open_backend("cuda"), (384, 216), options) as push:
        for _ in range(15):
            machine.counts.clear(), machine.downloads.clear()
            cost, counts = push(), machine.counts
            # One launch is the copy that stands for the decoder.
            spent.append((counts["replays"], counts["launches"] - 1, counts["waits"], len(machine.downloads)))
            assert cost.reads == counts["waits"]
    steady, count = Counter(spent).most_common(1)[0]
    assert (steady, count > 4) == ((2, 0, 1, 0), True), spent
