"""All that a file holds beside its video is copied, converted, or reported as left out."""

import re

import av
import numpy as np
import pytest
from support import clips
from support.clips import X264

import unburn
from unburn.media.containers import CONTAINERS
from unburn.media.soft_track import add_soft_tracks

CHAPTERS = """;FFMETADATA1
title=Une série
[CHAPTER]
TIMEBASE=1/1000
START=0
END=400
title=Opening
[CHAPTER]
TIMEBASE=1/1000
START=400
END=1000
title=第二
"""
SOFT = "1\n00:00:00,100 --> 00:00:00,500\nSoft <i>one</i>\n\n2\n00:00:00,600 --> 00:00:00,900\nSoft two\nlines\n"


@pytest.fixture(scope="module")
def laden(tmp_path_factory):
    """An MKV and an MP4 with everything each can hold."""
    folder = tmp_path_factory.mktemp("laden")
    (folder / "chapters.txt").write_text(CHAPTERS, "utf-8")
    (folder / "soft.srt").write_text(SOFT)
    (folder / "font.ttf").write_bytes(bytes(range(256)))
    cover = clips.make(folder / "cover.png", "-frames:v 1", size="160x160")
    common = (
        f"{X264} -map 0 -map 1 -map 1 -map 2 -map_metadata 3 -metadata:s:v:0 language=ger -metadata:s:a:0 language=jpn "
        "-metadata:s:a:1 language=eng -metadata:s:s:0 language=fre -disposition:a:0 0 -disposition:a:1 default"
    )
    attach = (
        f"-attach '{folder / 'font.ttf'}' -metadata:s:t:0 mimetype=font/ttf -metadata:s:t:0 filename=font.ttf "
        f"-attach '{cover}' -metadata:s:t:1 mimetype=image/png -metadata:s:t:1 filename=cover.png"
    )
    inputs = [folder / "soft.srt", folder / "chapters.txt"]
    clips.make(folder / "in.mkv", f"{common} -c:s ass {attach}", audio="flac", seconds=1, inputs=inputs)
    extra = "-c:s mov_text -map 4 -c:v:1 copy -disposition:v:1 attached_pic"
    clips.make(folder / "in.mp4", f"{common} {extra}", audio="aac", seconds=1, inputs=[*inputs, cover])
    return folder


def contents(path):
    found = clips.probe(path)
    kept = ("language", "title", "filename", "mimetype")
    return {
        "streams": [
            (s.get("codec_name"), s["disposition"], {key: s.get("tags", {}).get(key) for key in kept})
            for s in found["streams"]
        ],
        "chapters": [(c["start_time"], c["end_time"], c["tags"]["title"]) for c in found["chapters"]],
        "title": found["format"]["tags"].get("title"),
    }


def soft_texts(path, index=0):
    with av.open(str(path)) as container:
        stream = container.streams.subtitles[index]
        return [
            (round(float(packet.pts * packet.time_base), 1), re.sub(r"\{\\i[01]\}", "", event.dialogue.decode()))
            for packet in container.demux(stream)
            if packet.size
            for event in stream.codec_context.decode(packet)
        ]


def cover_art(path):
    with av.open(str(path)) as container:
        return bytes(next(container.demux(video=1)))


@pytest.mark.parametrize("name", ["in.mkv", "in.mp4"])
def test_everything_is_copied_to_the_same_container(laden, tmp_path, engine, name):
    source = laden / name
    result = unburn.run(source, tmp_path / name, engine=engine)
    assert contents(result.video) == contents(source)
    assert len(contents(source)["chapters"]) == 2
    for kind, index in (("audio", 0), ("audio", 1), ("subtitles", 0)):
        assert clips.packets(result.video, kind, index) == clips.packets(source, kind, index)
    assert cover_art(result.video) == (laden / "cover.png").read_bytes()
    assert result.warnings == []
    if name.endswith("mkv"):
        assert bytes(range(256)) in result.video.read_bytes()


@pytest.mark.parametrize(
    ("name", "extension", "codecs", "told"),
    [
        ("in.mp4", "mkv", "h264 aac aac subrip png", ["converted to plain subrip"]),
        ("in.mkv", "mp4", "h264 flac flac mov_text bin_data png", ["plain mov_text", "attachment stream 4 was left"]),
        ("in.mkv", "webm", "vp9 opus opus webvtt", ["converted to opus", "plain webvtt", "cover art"]),
        ("in.mkv", "mov", "h264 aac aac mov_text bin_data", ["converted to aac", "cover art"]),
        ("in.mkv", "ts", "h264 aac aac", ["converted to aac", "subtitle stream 3 (ass) was left", "chapters"]),
        ("in.mkv", "avi", "h264 aac aac", ["converted to aac", "subtitle stream 3 (ass) was left", "chapters"]),
        ("in.mp4", "flv", "h264 aac", ["audio stream 2 (aac) was left", "chapters"]),
    ],
)
def test_what_another_container_cannot_hold_is_converted_or_reported(
    laden, tmp_path, engine, name, extension, codecs, told
):
    result = unburn.run(laden / name, tmp_path / f"out.{extension}", engine=engine)

    assert [stream["codec_name"] for stream in clips.probe(result.video)["streams"]] == codecs.split()
    for words in told:
        assert words in "\n".join(result.warnings)
    assert np.diff(clips.times(result.video)) == pytest.approx([0.04] * 24, abs=1e-3)
    sound = clips.sound(result.video)
    assert len(sound) / 48000 == pytest.approx(1, abs=0.06)
    assert np.abs(np.fft.rfft(sound[:48000], 48000)).argmax() == 440
    if extension in ("mkv", "mp4", "webm", "mov"):
        assert soft_texts(result.video) == [(0.1, "Soft one"), (0.6, "Soft two\nlines")]
    clips.assert_plays(result.video)


@pytest.mark.parametrize("name", ["in.mkv", "in.mp4"])
def test_adding_a_soft_track_keeps_all_the_rest(laden, tmp_path, name):
    extension, output = name[2:], tmp_path / name
    cue = unburn.Cue(0.2, 0.72, (unburn.Line("<i>好", unburn.Box(0, 0, 9, 9), 1, (0, 0, 0)),), (128, 96))
    kind = CONTAINERS[extension]

    add_soft_tracks(laden / name, output, kind, kind.text_codec, {"zh": [cue]})

    before, after = contents(laden / name), contents(output)
    assert after["streams"].pop(4)[2]["language"] == "chi"
    assert after == before
    assert clips.packets(output, "video") == clips.packets(laden / name, "video")
    assert [(time, text.replace("\u2060", "")) for time, text in soft_texts(output, 1)] == [(0.2, "<i>好")]


def test_an_excerpt_moves_chapters_and_soft_subtitles(laden, tmp_path, engine):
    result = unburn.run(laden / "in.mkv", tmp_path / "out.mkv", start=0.32, end=0.8, engine=engine)
    assert contents(result.video)["chapters"] == [("0.000000", "0.080000", "Opening"), ("0.080000", "0.480000", "第二")]
    assert soft_texts(result.video) == [(0, "Soft one"), (0.3, "Soft two\nlines")]


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_broadcast_audio_and_clock_go_into_other_containers(tmp_path, engine, extension):
    source = clips.make(tmp_path / "in.ts", f"{X264} -output_ts_offset 50000", audio="aac")
    result = unburn.run(source, tmp_path / f"out.{extension}", engine=engine)
    assert clips.times(result.video) == pytest.approx(clips.player_times(source), abs=1e-3)
    assert np.array_equal(clips.sound(result.video), clips.sound(source))


def test_tags_that_are_not_utf8_are_kept_as_they_are(tmp_path, engine):
    source = clips.make(tmp_path / "in.mkv", f"{X264} -metadata title=cafeXX", seconds=0.2)
    source.write_bytes(source.read_bytes().replace(b"cafeXX", b"caf\xe9\xff!"))
    assert b"caf\xe9\xff!" in unburn.run(source, engine=engine).video.read_bytes()


def test_a_cameras_tags_and_timecode_are_kept(tmp_path, engine):
    options = f"{X264} -timecode 01:02:03:04 -metadata com.example.make=Maker -movflags use_metadata_tags"
    result = unburn.run(clips.make(tmp_path / "in.mov", options, seconds=0.2), engine=engine)
    found = clips.probe(result.video)
    assert found["format"]["tags"]["com.example.make"] == "Maker"
    assert [stream["tags"]["timecode"] for stream in found["streams"]] == ["01:02:03:04"] * 2
    assert result.warnings == []


def test_audio_stays_beside_its_pictures_in_a_slide_show(tmp_path, engine):
    source = clips.make(tmp_path / "in.mkv", size="64x48", rate=1, seconds=40, audio="mp2 -b:a 32k")
    result = unburn.run(source, engine=engine)
    with av.open(str(result.video)) as container:
        stored = np.array([float(packet.pts * packet.time_base) for packet in container.demux() if packet.size])
    assert (np.maximum.accumulate(stored) - stored).max() < 7
