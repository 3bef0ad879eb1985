"""What a live stream makes of its input. A named pipe feeds it, so that nothing here waits for a clock."""

import json
import math
import os
import random
import threading
import time
from itertools import pairwise

import av
import numpy as np
import pysubs2
import pytest
import srt
from support import clips, live

import unburn
from unburn.cues.formats import FORMATS
from unburn.live.cue_file import CueFile
from unburn.pipeline.read.reader import LineReader, Reading

TS_PACKET = 188


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return live.subtitled(tmp_path_factory.mktemp("live") / "talk.ts")


@pytest.fixture
def stream(engine, tmp_path):
    def run(data, *outputs, **options):
        pipe = tmp_path / f"pipe-{time.monotonic_ns()}"
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
        return unburn.LiveStream(pipe, *outputs, **{"engine": engine, "max_latency": math.inf} | options).run()

    return run


def aac(path):
    """The packets' content, whatever wraps it."""
    bare = path.with_suffix(".m4a")
    clips.ffmpeg("-i", path, "-vn", "-c", "copy", bare)
    return [digest for _, digest in clips.packets(bare, "audio")]


@pytest.mark.parametrize(("suffix", "delay"), [(".ts", 0), (".mkv", 0), (".flv", 1), (".mp4", 8)])
def test_every_frame_comes_out_clean_with_its_sound_and_cues(stream, talk, tmp_path, suffix, delay):
    out, cues, events = tmp_path / f"out{suffix}", tmp_path / "out.srt", []

    def on_cue(event):
        events.append((event.kind, event.cue.text, cues.read_text().count("-->")))

    stats = stream(talk.read_bytes(), out, cues, delay=delay, on_cue=on_cue)
    assert (stats.frames_in, stats.frames_out, stats.frames_dropped, stats.cues) == (30, 30, 0, 2)
    assert len(live.frames_with_text(talk)) == 20 and live.frames_with_text(out) == []
    assert np.allclose(clips.player_times(out), clips.player_times(talk), atol=0.002)
    assert aac(out) == aac(talk)
    clips.assert_plays(out)
    shown = clips.player_times(out)
    for cue, (first, last, text) in zip(srt.parse(cues.read_text()), live.CUES, strict=True):
        assert cue.content == text
        assert np.allclose(
            [cue.start.total_seconds(), cue.end.total_seconds()], [shown[first], shown[last]], atol=0.002
        )
    (_, _, one), (_, _, two) = live.CUES
    assert events == [("start", one, 0), ("end", one, 1), ("start", two, 1), ("end", two, 2)]


def test_on_a_gpu(stream, talk, tmp_path, only_runner, request):
    only_runner("tensorrt")
    stats = stream(talk.read_bytes(), tmp_path / "out.flv", tmp_path / "out.txt", engine=unburn.Engine("cuda"))
    assert (stats.decoder, stats.frames_out, stats.cues) == ("h264_nvdec", 30, 2)
    assert stats.encoder == "h264_nvenc" or "machine" not in request.fixturenames, "a real card may have no NVENC"
    assert len(clips.frames(tmp_path / "out.flv")) == 30 and live.frames_with_text(tmp_path / "out.flv") == []


def test_a_cue_is_announced_while_it_shows(engine, talk, tmp_path):
    pipe, events = tmp_path / "pipe", []
    os.mkfifo(pipe)
    clips.make_subtitled(tmp_path / "long.ts", [(2, 99, "Still here.")], range(0, 2400, 40))
    running = unburn.LiveStream(pipe, tmp_path / "out.ts", engine=engine, max_latency=math.inf, on_cue=events.append)
    with running, pipe.open("wb", buffering=0) as sender:
        sender.write((tmp_path / "long.ts").read_bytes())
        (event,) = live.until(lambda: events)
        assert (event.kind, event.cue.text, event.cue.end) == ("start", "Still here.", math.inf)
    assert [event.kind for event in events] == ["start", "end"]


def test_nothing_is_lost_while_the_engine_loads(stream, engine, talk, tmp_path):
    def slowly():
        time.sleep(1)
        return engine

    assert stream(talk.read_bytes(), tmp_path / "out.ts", engine=slowly).frames_out == 30


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_the_bitrate_is_constant_and_keyframes_are_regular(stream, tmp_path, codec):
    source, out = live.plain(tmp_path / "in.ts", audio=None, seconds=6), tmp_path / "out.ts"
    stream(source.read_bytes(), out, codec=codec, bitrate="200k", keyframe_interval=1, preset="ultrafast")
    with av.open(str(out)) as container:
        packets = [
            (packet.is_keyframe, packet.size, packet.pts - packet.dts) for packet in container.demux() if packet.size
        ]
    keyframes, sizes, reordering = zip(*packets, strict=True)
    assert np.flatnonzero(keyframes).tolist() == list(range(0, 60, 10)) and not any(reordering)
    assert 8 * sum(sizes[20:]) / 4 == pytest.approx(200_000, rel=0.15)


@pytest.mark.parametrize(
    ("audio", "suffix", "carried"),
    [("mp2", ".flv", "aac"), ("mp2", ".ts", "mp2"), ("ac3", ".mp4", "ac3"), ("libopus", ".mkv", "opus")],
)
def test_sound_is_converted_only_when_the_sink_cannot_carry_it(stream, tmp_path, audio, suffix, carried):
    source, out = live.plain(tmp_path / "in.ts", audio=audio), tmp_path / f"out{suffix}"
    stream(source.read_bytes(), out)
    assert clips.probe(out)["streams"][1]["codec_name"] == carried
    assert clips.sound(out).std() == pytest.approx(clips.sound(source).std(), rel=0.1)
    live.assert_one_clock(out, longest_step=0.15)
    if carried != "aac":
        assert [p[1] for p in clips.packets(out, "audio")] == [p[1] for p in clips.packets(source, "audio")]


def test_a_source_that_restarts_its_clock_and_changes_its_size_and_sound(stream, talk, tmp_path):
    small = live.plain(tmp_path / "small.ts", audio="aac -ar 44100 -ac 2")
    late = live.subtitled(tmp_path / "late.ts", "-c:a aac -output_ts_offset 5000")
    out, cues = tmp_path / "out.mkv", tmp_path / "out.vtt"
    stream(talk.read_bytes() + small.read_bytes() + late.read_bytes(), out, cues)
    assert [planes[0].shape for _, planes in clips.frames(out)] == [(216, 384)] * 80
    assert [index for index in live.frames_with_text(out) if not 30 <= index < 50] == []
    live.assert_one_clock(out, longest_step=0.35)
    times = clips.player_times(out)
    expected = [times[start + first] for start in (0, 50) for first, _, _ in live.CUES]
    assert np.allclose([cue.start / 1000 for cue in pysubs2.load(cues)], expected, atol=0.002)


def test_joining_between_keyframes(stream, talk, tmp_path):
    with av.open(str(talk)) as container:
        fifth = [packet.pos for packet in container.demux(video=0)][4]
    stream(talk.read_bytes()[fifth + 77 :], tmp_path / "out.ts")
    assert len(clips.frames(tmp_path / "out.ts")) == 20 and live.frames_with_text(tmp_path / "out.ts") == []
    live.assert_one_clock(tmp_path / "out.ts", longest_step=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_lost_and_garbled_packets(stream, tmp_path, seed):
    data, chance = live.plain(tmp_path / "in.ts", seconds=6).read_bytes(), random.Random(seed)
    pieces = [bytearray(data[start : start + TS_PACKET]) for start in range(0, len(data), TS_PACKET)]
    for piece in chance.sample(pieces[40:], len(pieces) // 15):
        if chance.random() < 0.5:
            piece.clear()
        else:
            piece[chance.randrange(4, 20)] = chance.randrange(256)
    stats = stream(b"".join(pieces), tmp_path / "out.mkv")
    times = live.stamps(tmp_path / "out.mkv", "video")
    assert len(times) == stats.frames_out > 45 and 5 < times[-1] < 7
    live.assert_one_clock(tmp_path / "out.mkv", longest_step=1.5)


def test_under_overload_frames_are_dropped_and_counted_and_none_shows_text(stream, talk, tmp_path, caplog):
    out = tmp_path / "out.mkv"
    stats = stream(talk.read_bytes(), out, max_latency=0.2, on_frame=lambda _: time.sleep(0.25))
    assert stats.frames_hurried and stats.frames_dropped and stats.frames_out + stats.frames_dropped == 30
    assert len(clips.frames(out)) == stats.frames_out and live.frames_with_text(out) == []
    assert aac(out) == aac(talk) and "dropping frames" in caplog.text


def test_hls_has_a_subtitle_rendition_cut_like_the_video(stream, talk, tmp_path):
    folder = tmp_path / "50% hls"
    stream(talk.read_bytes(), folder, keyframe_interval=1)
    assert 'SUBTITLES="text"' in (folder / "index.m3u8").read_text()
    video, text = ((folder / f"index-{kind}.m3u8").read_text().splitlines() for kind in ("video", "text"))
    lengths = [[float(line[8:-1]) for line in lines if line.startswith("#EXTINF")] for lines in (video, text)]
    assert np.allclose(lengths, 1, atol=0.01) and len(lengths[0]) == 3 and video[-1] == text[-1] == "#EXT-X-ENDLIST"
    times = clips.times(folder / "index.m3u8")
    assert len(times) == 30 and live.frames_with_text(folder / "index.m3u8") == []
    cues = [cue for name in text if name.endswith(".vtt") for cue in pysubs2.load(folder / name)]
    assert [cue.text for cue in cues] == [live.CUES[0][2]] * 2 + [live.CUES[1][2]] * 2
    whole = [(times[first], times[last]) for first, last, _ in live.CUES for _segment in range(2)]
    assert np.allclose([(cue.start / 1000, cue.end / 1000) for cue in cues], whole, atol=0.002)


def test_hls_cuts_a_cue_too_long_to_wait_for_into_pieces_that_follow_on(stream, tmp_path):
    clip = clips.make_subtitled(tmp_path / "long.ts", [(2, 45, "Still here.")], range(0, 5000, 100))
    stream(clip.read_bytes(), tmp_path / "hls", keyframe_interval=1)
    spans = sorted({(cue.start, cue.end) for path in tmp_path.glob("hls/*.vtt") for cue in pysubs2.load(path)})
    assert len(spans) > 1 and all(one[1] == other[0] for one, other in pairwise(spans))
    assert (spans[0][0], spans[-1][1]) == (200, 4500)


@pytest.mark.parametrize(("interval", "target"), [(0.4, 1), (2.4, 3)])
def test_hls_playlists_agree(stream, tmp_path, interval, target):
    stream(live.plain(tmp_path / "in.ts", seconds=3).read_bytes(), tmp_path / "hls", keyframe_interval=interval)
    video, text = ((tmp_path / f"hls/index-{kind}.m3u8").read_text() for kind in ("video", "text"))
    assert f"TARGETDURATION:{target}\n" in video and f"TARGETDURATION:{target}\n" in text
    assert len(clips.frames(tmp_path / "hls/index.m3u8")) == 30


def test_hls_keeps_a_bounded_number_of_files_and_only_replaces_its_own(stream, tmp_path):
    data, folder = live.plain(tmp_path / "in.ts", seconds=8).read_bytes(), tmp_path / "hls"
    stream(data, folder, keyframe_interval=0.2)
    assert len(clips.names(folder)) <= 3 + 2 * 32
    assert (folder / "index-video.m3u8").read_text().count("#EXTINF") == 15, "three target durations"
    (folder / "index.html").write_text("mine")
    with pytest.raises(unburn.UsageError, match="already exists"):
        stream(data, folder)
    stream(data, folder, read=False, overwrite=True)
    assert clips.names(folder) == [
        *(f"index-video-{n}.ts" for n in range(4)),
        "index-video.m3u8",
        "index.html",
        "index.m3u8",
    ]


def test_a_capture_device(engine, tmp_path):
    source = "device:lavfi:testsrc=s=129x97:r=10:d=1,format=yuyv422[out0];sine=d=1[out1]"
    unburn.LiveStream(source, tmp_path / "out.flv", engine=engine, reconnect=False, max_latency=math.inf).run()
    assert [planes[0].shape for _, planes in clips.frames(tmp_path / "out.flv")] == [(96, 128)] * 10
    assert clips.sound(tmp_path / "out.flv").std() > 0.05


def test_languages_are_split(stream, talk, tmp_path):
    stream(talk.read_bytes(), tmp_path / "out.ts", tmp_path / "out.txt", split_languages=True)
    assert (tmp_path / "out.en.txt").read_text() == "Where are we going?\n\nUp to the lake.\n"
    assert len(list(tmp_path.glob("*.txt"))) == 1


def test_lines_that_cannot_be_read_are_reported_once(stream, talk, tmp_path, monkeypatch, caplog):
    for way in ("read", "read_clean"):
        monkeypatch.setattr(LineReader, way, lambda *_: Reading("nonsense", 0.1))
    stream(talk.read_bytes(), tmp_path / "out.ts", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "[unread]\n\n[unread]\n"
    assert caplog.text.count("erased but not read") == 1


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_growing_subtitle_file_always_equals_a_finished_one(tmp_path, suffix):
    path, box = tmp_path / f"cues{suffix}", unburn.Box(10, 150, 200, 170)
    texts = ["", "1", "Dialogue: --> {\\b1}", "", "你好 ]}", "WEBVTT"]
    cues = [unburn.Cue(n, n + 1.0, (unburn.Line(t, box, 0.9, (255,) * 3),), (384, 216)) for n, t in enumerate(texts)]
    growing, read = CueFile(path), json.loads if suffix == ".json" else str
    for count in range(len(cues) + 1):
        assert read(path.read_bytes().decode()) == read(FORMATS[suffix](cues[:count]))
        for cue in cues[count : count + 1]:
            growing.add(cue)
