"""`unburn bench` measures what it says it does."""

import json
import shutil

import av
import numpy as np
import pytest
from support.burning import needs_font
from typer.testing import CliRunner

from unburn.bench.scenes import write_clip
from unburn.bench.speed import measure
from unburn.cli.app import app
from unburn.errors import UsageError


def bench(*arguments):
    return CliRunner().invoke(app, ["bench", *map(str, arguments)], catch_exceptions=False).stdout


def test_both_transcodes_write_the_same_streams(engine, tmp_path):
    write_clip(tmp_path / "in.mp4", 480, 270, 0.5)
    speed = measure(engine, tmp_path / "in.mp4", tmp_path)
    assert (speed.width, speed.height, speed.frames, speed.encoder) == (480, 270, 15, "libx264")
    assert 5 <= speed.per_frame_ms.frames <= 10
    written = []
    for name in ("plain.mkv", "clean.mkv"):
        with av.open(str(tmp_path / name)) as container:
            packets = sorted((packet.stream.type, packet.pts) for packet in container.demux() if packet.size)
            written.append((container.streams.video[0].codec_context.extradata, packets))
    assert written[0] == written[1]


def test_json_names_the_machine_and_the_codecs(gpu):
    figures = json.loads(bench("--size", "480x270", "--seconds", 0.5, "--json"))
    assert (figures["frames"], figures["decoder"], figures["machine"]["device"]) == (15, "h264_nvdec", "cuda:0")
    assert set(figures["per_frame_ms"]) == {"frames", "mean", "p50", "p95", "max"}


def test_the_hosts_share_is_measured_on_a_gpu_only(gpu, monkeypatch):
    monkeypatch.setattr("unburn.bench.host._WARM_UP_FRAMES", 3)
    figures = json.loads(bench("host", "--size", "384x216", "--frames", 3, "--json"))
    assert figures["frames"] == 3 and 0 < figures["median_ms"] <= figures["p99_ms"] and figures["median_reads"] >= 1
    with pytest.raises(UsageError, match="measured on a GPU"):
        bench("host", "--device", "cpu")


def test_a_video_without_subtitles_gets_no_frame_time(tmp_path):
    with av.open(str(tmp_path / "in.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=160, height=96)
        for _ in range(8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((96, 160, 3), 90, np.uint8), "rgb24")))
        container.mux(stream.encode())
    lines = bench("-i", tmp_path / "in.mp4", "--device", "cpu").splitlines()
    assert lines[0] == "160x96, 8 frames, h264 to libx264"
    assert lines[-1] == "Detect to composite  no subtitle was found"
    assert [path.name for path in tmp_path.iterdir()] == ["in.mp4"]


@pytest.mark.parametrize("arguments", [("--size", "1080p"), ("--size", "641x360"), ("-i", "missing.mp4")])
def test_unusable_options_are_named(arguments):
    with pytest.raises(UsageError, match=arguments[1]):
        bench("--device", "cpu", *arguments)


def test_selection_is_scored_by_kind_on_generated_videos(monkeypatch):
    pytest.importorskip("fontTools")
    pytest.importorskip("av", "19.1")
    needs_font("DejaVu Sans")
    monkeypatch.setattr("unburn.bench.selection._LANDSCAPES", 12)
    head, *rows = bench("selection", "--videos", 1, "--device", "cpu").splitlines()
    assert head.split() == ["Kind", "Variety", "Overlays", "Frames", "erased", "Harmed"]
    totals = [row.split() for row in rows if row.startswith("All")]
    assert [total[1] for total in totals] == ["speech", "other"]
    assert sum(int(total[-2]) for total in totals) >= 2
    assert all(0 <= float(total[-1].removesuffix("%")) <= 100 for total in totals)


def test_whole_commands_are_timed_beside_ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")
    pytest.importorskip("fastapi")
    table = bench("commands", "--size", "480x270", "--seconds", 0.5, "--device=cpu", "--replace", "--text", "--serve")
    rows = {line[:24].strip(): line[24:].split() for line in table.splitlines()[1:]}
    for name, baseline in (
        ("unburn run", "ffmpeg, transcode"),
        ("unburn run --replace", "unburn run"),
        ("unburn text", "unburn run"),
        ("unburn serve, loaded", "unburn.run, loaded"),
    ):
        assert float(rows[name][2]) == pytest.approx(float(rows[name][0]) / float(rows[baseline][0]), rel=0.25)
