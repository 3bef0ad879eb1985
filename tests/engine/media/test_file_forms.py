"""Each form of video comes out with the same frames, timestamps, streams and tags."""

import os

import av
import numpy as np
import pytest
from support import clips
from support.clips import X264

import unburn

X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none"
VP9 = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8"
BT709 = "-color_primaries bt709 -color_trc bt709 -colorspace bt709 -color_range tv"
PQ = "-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc -color_range tv"
MASTERING = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"
VARIABLE = "-vf settb=1/1000,\"setpts='N*40+mod(N*N,7)*4+300*gt(N,11)'\" -vsync passthrough -enc_time_base 1/1000"

# name: (options for ffmpeg, audio encoder, codec of the output)
FORMS = {
    "h264.mp4": (f"{X264} {BT709}", "aac", "h264"),
    "mp3-audio.mp4": (X264, "libmp3lame", "h264"),
    "hevc.mp4": (f"{X265} -pix_fmt yuv420p", "ac3", "hevc"),
    "hdr.mkv": (f"{X265}:{MASTERING} {PQ}", "flac", "hevc"),
    "av1.mp4": ("-c:v libaom-av1 -cpu-used 8 -usage realtime -pix_fmt yuv420p", None, "av1"),
    "vp9.webm": (f"{VP9} -pix_fmt yuv420p {BT709}", "libopus", "vp9"),
    "vp8.webm": ("-c:v libvpx -pix_fmt yuv420p -colorspace bt470bg", "libvorbis", "vp9"),
    "mpeg2.ts": ("-c:v mpeg2video -q:v 2 -bf 2 -pix_fmt yuv420p", "mp2", "h264"),
    "mpeg4.avi": ("-c:v mpeg4 -q:v 2 -pix_fmt yuv420p", "libmp3lame", "h264"),
    "h264.ts": (X264, "aac", "h264"),
    "h264.flv": (X264, "aac", "h264"),
    "no-b-frames.flv": (f"{X264} -bf 0", "libmp3lame", "h264"),
    "422-10bit.mov": (f"{X264} -pix_fmt yuv422p10le", "pcm_s16le", "h264"),
    "prores.mov": ("-c:v prores -pix_fmt yuv422p10le", "pcm_s24le", "prores"),
    "444.mkv": (f"{X264} -pix_fmt yuv444p", None, "h264"),
    "ffv1.mkv": ("-c:v ffv1 -pix_fmt yuv420p", None, "ffv1"),
    "full-range.mp4": (f"{X264} -pix_fmt yuvj420p", None, "h264"),
    "anamorphic.mp4": (f"{X264} -vf setsar=16/11", None, "h264"),
    "anamorphic.mkv": (f"{X264} -vf setsar=16/11", None, "h264"),
    "top-first.ts": (f"{X264} -vf setfield=tff -flags +ildct+ilme", None, "h264"),
    "bottom-first.ts": (f"{X264} -vf setfield=bff -flags +ildct+ilme", None, "h264"),
    "odd.webm": (f"{VP9} -vf scale=131:97,setsar=1 -pix_fmt yuv420p", None, "vp9"),
    "odd.mp4": ("-c:v mpeg4 -q:v 2 -vf scale=131:97,setsar=1 -pix_fmt yuv420p", None, "vp9"),
    "portrait.mp4": (f"{X264} -vf transpose", None, "h264"),
    "tiny.mp4": (f"{X264} -vf scale=16:12", None, "h264"),
    "one-frame.mp4": (f"{X265} -pix_fmt yuv420p -frames:v 1", None, "hevc"),
    "variable.mkv": (f"{X264} {VARIABLE}", "aac", "h264"),
    "variable.mp4": (f"{X264} {VARIABLE}", "aac", "h264"),
    "late-start.mp4": (f"{X264} -output_ts_offset 2.52", "aac", "h264"),
    "late-start.mkv": (f"{X264} -output_ts_offset 7", "flac", "h264"),
    "late-start.ts": (f"{X264} -output_ts_offset 50000", "ac3", "h264"),
    "-a b: 字幕 %d 'é' [1].MP4": (X264, "aac", "h264"),
}
VIDEO_TAGS = "width height pix_fmt sample_aspect_ratio color_range color_space color_transfer color_primaries"


def looks(path):
    found = clips.probe(path)
    stream = found["streams"][0]
    frame = next(frame for frame in found["frames"] if frame["media_type"] == "video")
    # A tag that says what a missing one means is the same tag.
    tags = {key: stream.get(key) for key in VIDEO_TAGS.split() if stream.get(key) not in (None, "1:1", "tv")}
    hdr = [data for data in frame.get("side_data_list", []) if "red_x" in data or "max_content" in data]
    fields = frame["interlaced_frame"] and ("top" if frame["top_field_first"] else "bottom")
    return stream["codec_name"], {
        **tags,
        "hdr": hdr,
        "fields": fields,
        "others": [s["codec_name"] for s in found["streams"][1:]],
    }


@pytest.mark.parametrize("name", FORMS)
def test_a_form_survives(tmp_path, engine, name):
    options, audio, codec = FORMS[name]
    source = clips.make(tmp_path / name, options, audio=audio)

    result = unburn.run(source, engine=engine)

    before, after = clips.frames(source), clips.frames(result.video)
    assert result.video.name == source.stem + ".clean" + source.suffix
    assert result.frames == len(before)
    assert clips.times(result.video) == pytest.approx(clips.times(source), abs=1e-6)
    assert clips.least_psnr(before, after) > 36
    was, tags = looks(source)
    assert looks(result.video) == (codec, tags)
    assert [f"is now {codec}" in warning for warning in result.warnings] == [True] * (codec != was)
    assert result.subtitles[0].read_bytes() == b""
    if audio:
        assert clips.packets(result.video, "audio") == clips.packets(source, "audio")


@pytest.mark.parametrize(
    "name",
    ["h264.mp4", "hdr.mkv", "av1.mp4", "odd.webm", "mpeg4.avi", "422-10bit.mov", "full-range.mp4", "top-first.ts"],
)
def test_lossless_changes_no_sample(tmp_path, engine, name):
    source = clips.make(tmp_path / name, FORMS[name][0], seconds=0.3)
    result = unburn.run(source, lossless=True, engine=engine)
    assert clips.same_pictures(clips.frames(source), clips.frames(result.video))


def test_erasing_leaves_the_decoders_references_alone(tmp_path, engine):
    source = clips.make(tmp_path / "in.mp4", f"{X264} -bf 0 -vf drawbox=50:34:12:12:white:fill", seconds=3)
    result = unburn.run(source, lossless=True, erase=["48,32,16,16"], write_subtitles=False, engine=engine)
    for (_, before), (_, after) in zip(clips.frames(source), clips.frames(result.video), strict=True):
        changed = before[0] != after[0]
        assert changed[34:46, 50:62].all()
        changed[24:56, 40:72] = False
        assert not changed.any()


@pytest.mark.parametrize(
    ("codec", "name"), [("h264", "out.mkv"), ("av1", "out.webm"), ("hevc", "out.ts"), ("hevc", "out.mov")]
)
def test_hdr_data_survives_a_change_of_codec_or_container(tmp_path, engine, codec, name):
    source = clips.make(tmp_path / "in.mkv", FORMS["hdr.mkv"][0], seconds=0.2)
    result = unburn.run(source, tmp_path / name, codec=codec, engine=engine)
    with av.open(str(result.video)) as container:
        frame = next(container.decode(video=0))
        light = np.frombuffer(frame.side_data["CONTENT_LIGHT_LEVEL"], np.uint32)
        parts = np.frombuffer(frame.side_data["MASTERING_DISPLAY_METADATA"], np.int32)[:20]
    assert list(light) == [1000, 400]
    assert parts[::2] / parts[1::2] == pytest.approx(
        [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.005, 1000], abs=1e-3
    )
    assert (frame.color_trc, frame.color_primaries, frame.format.name) == (16, 9, "yuv420p10le")


def test_hdr_data_that_only_the_container_holds_survives(tmp_path, engine):
    source = clips.make(tmp_path / "in.webm", f"{VP9} {PQ} -pix_fmt yuv420p", seconds=0.2)
    # Matroska's MaxCLL and MaxFALL, in place of four tags of the same length.
    tags = bytes.fromhex("55ba8110 55b18109 55bb8109 55b98101")
    data = source.read_bytes()
    if tags not in data:
        pytest.skip("this ffmpeg orders Matroska's colour tags differently")
    source.write_bytes(data.replace(tags, bytes.fromhex("55ba8110 55bb8109 55bc81c8 55bd8164")))

    result = unburn.run(source, engine=engine)

    (light,) = clips.probe(result.video)["streams"][0]["side_data_list"]
    assert (light["max_content"], light["max_average"]) == (200, 100)
    assert clips.least_psnr(clips.frames(source), clips.frames(result.video)) > 36
    assert (
        "HDR light levels could not be kept"
        in unburn.run(source, tmp_path / "x.mkv", codec="ffv1", engine=engine).notes[0]
    )


@pytest.mark.parametrize(
    ("options", "pixel_format"),
    [
        ("-c:v png -pix_fmt rgb24", "yuv444p"),
        ("-c:v png -pix_fmt pal8", "yuv444p"),
        ("-c:v ffv1 -pix_fmt gray", "yuv420p"),
        ("-c:v ffv1 -pix_fmt yuv411p", "yuv422p"),
        ("-c:v mjpeg -q:v 2 -pix_fmt yuvj422p", "yuv422p"),
    ],
)
def test_other_pixel_formats_keep_their_colours(tmp_path, engine, options, pixel_format):
    source = clips.make(tmp_path / "in.mkv", options, seconds=0.2)
    result = unburn.run(source, codec="h264", lossless=True, engine=engine)
    shown = []
    for path in (source, result.video):
        clips.ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", tmp_path / "shown.rgb")
        shown.append(np.fromfile(tmp_path / "shown.rgb", np.uint8).astype(int))
    assert np.abs(shown[0] - shown[1]).mean() < 1.5
    assert clips.probe(result.video)["streams"][0]["pix_fmt"].replace("yuvj", "yuv") == pixel_format


def test_an_odd_size_is_kept_by_a_codec_that_needs_even_ones(tmp_path, engine):
    source = clips.make(tmp_path / "in.webm", FORMS["odd.webm"][0], seconds=0.2)
    result = unburn.run(source, tmp_path / "out.mov", lossless=True, engine=engine)
    for (_, before), (_, after) in zip(clips.frames(source), clips.frames(result.video), strict=True):
        assert np.array_equal(before[0], after[0])
    assert "yuv420p was widened to yuv444p" in result.notes[0]


@pytest.mark.parametrize("name", ["b-frames.avi", "raw.h264", "program.mpg"])
def test_frames_without_display_times_come_out_in_order_and_evenly(tmp_path, engine, name):
    options = "-c:v mpeg2video -q:v 2 -bf 2 -pix_fmt yuv420p" if name.endswith("mpg") else f"{X264} -bf 3 -b_strategy 0"
    source = clips.make(tmp_path / name, options, seconds=1)
    result = unburn.run(source, lossless=True, engine=engine)
    assert clips.same_pictures(clips.frames(source), clips.frames(result.video))
    assert np.diff(clips.times(result.video)) == pytest.approx(0.04)
    assert len(result.warnings) == name.endswith("mpg"), "only of the change of codec"


def test_frames_hidden_by_an_edit_list_stay_hidden(tmp_path, engine):
    whole, source = clips.make(tmp_path / "whole.mp4", audio="aac", seconds=1), tmp_path / "cut.mp4"
    clips.ffmpeg("-ss", "0.4", "-i", whole, "-c", "copy", source)
    result = unburn.run(source, lossless=True, engine=engine)
    assert result.frames == 15
    assert clips.same_pictures(clips.frames(source), clips.frames(result.video))
    assert np.array_equal(clips.sound(source), clips.sound(result.video))


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def test_a_change_of_size_and_a_restarted_clock_lose_nothing(tmp_path, engine):
    small = clips.make(tmp_path / "small.ts", size="96x96", audio="mp2", seconds=1)
    large = clips.make(tmp_path / "large.ts", size="256x192", audio="mp2", seconds=3)
    source = joined(tmp_path / "in.ts", small, large)

    result = unburn.run(source, lossless=True, engine=engine)

    after = clips.frames(result.video)
    assert clips.same_pictures(clips.frames(large), after[25:])
    first = after[0][1][0]
    assert (first[:, :32] == 16).all() and (first[:, -32:] == 16).all() and first[:, 32:-32].min() > 50
    assert np.diff([time for time, _ in after]) == pytest.approx(0.04, abs=0.1)
    audio = clips.packets(result.video, "audio")
    assert [digest for _, digest in audio] == [digest for _, digest in clips.packets(source, "audio")]
    lead = clips.times(large)[0] - clips.packets(large, "audio")[0][0]
    assert after[25][0] - audio[len(clips.packets(small, "audio"))][0] == pytest.approx(lead, abs=1e-3)
    assert "every frame is now 256x192" in result.notes[0]


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.flv", "in.avi"])
def test_start_and_end_cut_on_the_frame(tmp_path, engine, name):
    options = f"{X264} -g 30" + (" -bf 0" if name.endswith("avi") else "")
    source = clips.make(tmp_path / name, options, size="64x48", audio="libmp3lame", seconds=6)
    shown = clips.player_times(source)
    kept = [frame for frame, time in zip(clips.frames(source), shown, strict=True) if 4.1 <= time < 4.9]

    result = unburn.run(source, start=4.1, end=4.9, lossless=True, engine=engine)

    assert clips.same_pictures(kept, clips.frames(result.video))
    assert clips.times(result.video)[0] < 0.05
    assert len(clips.sound(result.video)) / 48000 == pytest.approx(0.8, abs=0.05)
    assert result.warnings == []


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="needs Linux")
def test_encoding_av1_takes_no_real_time_priority(tmp_path, engine):
    unburn.run(clips.make(tmp_path / "in.mkv", X264, seconds=0.2), codec="av1", engine=engine)
    assert os.sched_getscheduler(0) != os.SCHED_FIFO
