"""Cues from real runs line up with the output video, wherever they are written."""

import json

import av
import cv2
import numpy as np
import pytest
import srt
from support import clips

import unburn
from unburn.cli import main

CUES = [(4, 16, "Hello there, world"), (20, 32, "Another line of text")]
STEADY = [40 * index for index in range(36)]
UNEVEN = [40 * index + index * index % 7 * 4 + 300 * (index > 17) for index in range(36)]


@pytest.fixture(scope="module")
def subtitled(tmp_path_factory):
    return clips.make_subtitled(tmp_path_factory.mktemp("cues") / "in.mp4", CUES, STEADY)


def showing(path, shown):
    """For each cue of an SRT file, the first frame that a player shows it on and the first without it."""
    cues = srt.parse(path.read_text("utf-8"))
    edges = [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues]
    return [tuple(int(np.searchsorted(shown, time - 1e-6)) for time in edge) for edge in edges]


def brightest(path):
    return max(planes[0].max() for _, planes in clips.frames(path))


@pytest.mark.parametrize(
    ("name", "output", "stamps"),
    [
        ("in.mp4", "out.mp4", UNEVEN),
        ("in.mkv", "out.mkv", [3000 + stamp for stamp in UNEVEN]),
        ("in.ts", "out.mp4", [7_000_000 + stamp for stamp in STEADY]),
    ],
)
def test_cues_show_on_their_own_frames(tmp_path, engine, name, output, stamps):
    result = unburn.run(clips.make_subtitled(tmp_path / name, CUES, stamps), tmp_path / output, engine=engine)
    assert result.subtitles == (tmp_path / "out.srt",)
    assert showing(result.subtitles[0], clips.player_times(result.video)) == [cue[:2] for cue in CUES]


@pytest.mark.parametrize("extension", ["mp4", "mkv", "webm"])
def test_the_soft_track_matches_the_file_when_the_video_starts_after_the_audio(subtitled, tmp_path, engine, extension):
    source = tmp_path / "in.mp4"
    tone = ["-f", "lavfi", "-i", "sine=r=48000:d=2"]
    clips.ffmpeg("-itsoffset", "0.32", "-i", subtitled, *tone, "-c:v", "copy", "-c:a", "aac", source)

    result = unburn.run(source, tmp_path / f"out.{extension}", subtitle_track=True, engine=engine)

    assert showing(result.subtitles[0], clips.player_times(result.video)) == [cue[:2] for cue in CUES]
    with av.open(str(result.video)) as container:
        stream = container.streams.subtitles[0]
        found = [(p, e) for p in container.demux(stream) if p.size for e in stream.codec_context.decode(p)]
        track = [(float(p.pts * p.time_base), float((p.pts + p.duration) * p.time_base)) for p, _ in found]
    shown = clips.times(result.video)
    assert np.ravel(track) == pytest.approx([shown[index] for cue in CUES for index in cue[:2]], abs=2e-3)
    assert [event.dialogue.decode() for _, event in found] == [cue.text for cue in result.cues]
    assert len(shown) == 36 and len(clips.sound(result.video)) >= 95_000
    assert clips.names(tmp_path) == sorted(["in.mp4", f"out.{extension}", "out.srt"])


def test_an_excerpts_cues_count_from_its_start_and_without_video_from_the_inputs(subtitled, tmp_path, engine):
    cut = unburn.run(subtitled, tmp_path / "out.mp4", start=0.72, engine=engine)
    assert showing(cut.subtitles[0], clips.player_times(cut.video)) == [(2, 14)]
    alone = unburn.run(subtitled, subtitles=tmp_path / "alone.srt", write_video=False, start=0.72, engine=engine)
    assert showing(alone.subtitles[0], clips.player_times(subtitled)) == [(20, 32)]
    assert (alone.video, alone.encoder) == (None, None)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_video_is_read_upright_and_stored_as_it_was(tmp_path, engine, quarter_turns):
    source = clips.make_subtitled(tmp_path / "in.mp4", CUES[:1], STEADY[:18], quarter_turns=quarter_turns)

    result = unburn.run(source, engine=engine)

    (cue,) = result.cues
    assert "Hello" in cue.text and cue.picture_size == (384, 216) and cue.lines[0].box.top > 160
    before, after = (clips.probe(path)["streams"][0] for path in (source, result.video))
    assert [after[key] for key in ("width", "height", "side_data_list")] == [
        before[key] for key in ("width", "height", "side_data_list")
    ]
    assert brightest(result.video) < 180 < brightest(source)


def test_the_command_splits_languages_and_sums_up_in_json(subtitled, tmp_path, capsys):
    arguments = ["run", str(subtitled), "-o", str(tmp_path), "-s", "vtt", "--split-languages", "--json", "--quiet"]
    assert main([*arguments, "--device", "cpu"]) == 0

    printed = capsys.readouterr()
    summary = json.loads(printed.out)
    assert printed.err == ""
    assert clips.names(tmp_path) == ["in.clean.en.vtt", "in.clean.mp4"]
    assert summary["subtitles"] == [str(tmp_path / "in.clean.en.vtt")]
    assert summary["fps"] == pytest.approx(36 / summary["seconds"], rel=0.02)
    wanted = {"frames": 36, "cues": 2, "device": "cpu", "decoder": "h264", "encoder": "libx264", "status": "done"}
    assert {key: summary[key] for key in wanted} == wanted


def test_a_preview_shows_before_mask_and_after(subtitled, tmp_path, capsys):
    assert main(["preview", str(subtitled), "-o", str(tmp_path / "sheet.png"), "--device", "cpu"]) == 0

    assert "erased at" in capsys.readouterr().err
    sheet = cv2.imread(str(tmp_path / "sheet.png")).astype(int)
    before, mask, after = (tile[300:385] for tile in np.hsplit(sheet, 3))
    assert after.min(2).max() < 150 < before.min(2).max()
    assert (mask[..., 2] - mask[..., 1] > 100).any()
    assert main(["preview", str(subtitled), "-o", str(tmp_path / "sheet.png")]) == 2
    assert clips.names(tmp_path) == ["sheet.png"]
