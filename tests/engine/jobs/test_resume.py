"""A long video is done in parts, and a job that was stopped goes on."""

import os
import shutil
import signal
import subprocess
import sys
import time

import av
import pytest
from support import clips

import unburn
from unburn.cli import main

RATE, SECONDS = 4, 72
CUES = [
    (8, 20, "Good morning"),
    (24, 38, "How was the trip"),
    (136, 160, "Across the seam"),
    (162, 174, "And on we go"),
    (260, 272, "See you later"),
]
OUTPUTS = ["a.clean.matte.mkv", "a.clean.mp4", "a.clean.srt"]


class Stop(Exception):
    pass


@pytest.fixture(scope="module")
def whole(tmp_path_factory, engine):
    """The result of a run that nothing stopped."""
    folder = tmp_path_factory.mktemp("whole")
    drawn = clips.make_subtitled(folder / "drawn.mp4", CUES, range(0, SECONDS * 1000, 1000 // RATE), size=(256, 144))
    clips.ffmpeg("-i", drawn, *f"{clips.X264} -crf 14 -g 16 -sc_threshold 0 -r {RATE}".split(), folder / "a.mp4")
    return unburn.run(folder / "a.mp4", matte="mkv", engine=engine)


@pytest.fixture
def video(whole, tmp_path):
    return shutil.copy(whole.input, tmp_path / "a.mp4")


def stopped(video, engine, fraction, **options):
    def stop(progress):
        if progress.fraction and progress.fraction > fraction:
            raise Stop

    with pytest.raises(Stop):
        unburn.run(video, engine=engine, progress=stop, **options)


def assert_same(folder, whole):
    assert clips.names(folder) == [*OUTPUTS, "a.mp4"]
    assert (folder / "a.clean.srt").read_bytes() == whole.subtitles[0].read_bytes()
    assert clips.packets(folder / "a.clean.mp4", "video") == clips.packets(whole.video, "video")
    assert clips.packets(folder / "a.clean.matte.mkv", "video") == clips.packets(whole.matte, "video")


def test_a_line_across_a_seam_is_one_cue_and_is_erased_in_every_frame(whole):
    assert [(round(cue.start * RATE), round(cue.end * RATE), cue.text) for cue in whole.cues] == CUES
    assert clips.times(whole.video) == clips.times(whole.input) == clips.times(whole.matte)
    changed = [number for number, (_, planes) in enumerate(clips.frames(whole.matte)) if planes[0].max() > 128]
    assert changed == [number for first, last, _ in CUES for number in range(first, last)]
    assert max(planes[0].max() for _, planes in clips.frames(whole.video)) < 150


def test_a_job_stopped_in_either_pass_goes_on_and_gives_the_same(video, whole, engine):
    stopped(video, engine, 0.2, matte="mkv")
    stopped(video, engine, 0.8, matte="mkv")
    told = []
    unburn.run(video, matte="mkv", engine=engine, progress=told.append)
    assert_same(video.parent, whole)
    assert told[0].frames > RATE * SECONDS // 2 and told[-1].fraction == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_killed_job_goes_on_and_leaves_nothing_stale(video, whole, capsys):
    arguments = ["run", str(video), "--device", "cpu", "--matte", "mkv"]
    with subprocess.Popen([sys.executable, "-m", "unburn", *arguments, "--quiet"]) as process:
        while process.poll() is None and not list(video.parent.glob(".unburn-parts-*/*-scan-0.zip")):
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        try:
            assert main(arguments) == 2
        finally:
            process.kill()
    assert "another run is writing it" in capsys.readouterr().err
    assert main(arguments) == 0
    assert "of 2 parts were scanned earlier" in capsys.readouterr().err
    assert_same(video.parent, whole)


def test_other_options_start_afresh(video, engine):
    stopped(video, engine, 0.7, write_video=False)
    result = unburn.run(video, write_video=False, regions=["0,0,100%,30%"], engine=engine)
    assert result.cues == ()
    assert clips.names(video.parent) == ["a.clean.srt", "a.mp4"]


def test_a_trial_clears_away_the_parts_of_an_earlier_request(video, engine):
    stopped(video, engine, 0.2)
    unburn.run(video, end=1, engine=engine)
    assert clips.names(video.parent) == ["a.clean.mp4", "a.clean.srt", "a.mp4"]


@pytest.mark.parametrize("seconds", [3, 66], ids=["whole", "in parts"])
def test_an_input_that_grows_while_it_is_read_is_told_of(tmp_path, engine, seconds):
    complete = clips.make(tmp_path / "all.ts", f"{clips.X264} -bf 0 -g 4", size="64x48", seconds=seconds + 4, rate=2)
    with av.open(str(complete)) as container:
        size = next(packet.pos for packet in container.demux() if packet.is_keyframe and packet.pts > 9e4 * seconds)
    content, path = complete.read_bytes(), tmp_path / "a.ts"
    path.write_bytes(content[:size])

    def grow(progress):
        if progress.fraction and path.stat().st_size == size:
            with path.open("ab") as file:
                file.write(content[size:])

    result = unburn.run(path, engine=engine, progress=grow)
    assert any("grew or changed while it was read" in warning for warning in result.warnings)
    clips.assert_plays(result.video)


@pytest.mark.parametrize("coding", ["mpeg2video -bf 2", "libx264 -x264-params open-gop=1:b-adapt=0:scenecut=0"])
def test_a_seek_to_an_open_gop_in_matroska_keeps_the_frames_times(tmp_path, engine, coding):
    path = clips.make(tmp_path / "a.mkv", f"-c:v {coding} -g 12 -pix_fmt yuv420p", size="64x48", seconds=12, rate=5)
    result = unburn.run(path, start=8, lossless=True, engine=engine)
    assert clips.same_pictures(clips.frames(result.video), clips.frames(path)[40:])
