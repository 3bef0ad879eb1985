"""`--replace`: the new text against what libass drew, on the same frames."""

import os
import pickle
import threading

import av
import cv2
import numpy as np
import pytest
from support import burning, clips
from support.lettering import extent, srt

import unburn
from unburn.cli import main
from unburn.pipeline.letter import fonts
from unburn.pipeline.letter.replacement import Replacement

OLD, NEW = "Where are we going now?", "Wohin gehen wir denn?"


def colours(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Two old cues, on frames 2 to 9 and 12 to 19."""
    events = [(2, 10, OLD), (12, 20, "Up to the lake, I think.")]
    return burning.burn(tmp_path_factory.mktemp("plain"), burning.pebbles(22), events)


def replaced(clip, engine, folder, *cues, **options):
    """For each frame, where the new text is."""
    options |= {"replace": srt(folder, *cues), "output": folder / "out.mkv", "write_subtitles": False}
    return clip.clean(engine, **options).luma > 200


@pytest.mark.parametrize(
    ("style", "fill", "rim"),
    [
        (r"{\fs28\bord2}", (255, 255, 255), (0, 0, 0)),
        (r"{\fs30\bord3\c&H00FFFF&\an8}", (255, 255, 0), (0, 0, 0)),
        (r"{\fs32\bord3\3c&HC02000&}", (255, 255, 255), (0, 32, 192)),
        (r"{\fs30\bord3\c&H000000&\3c&HFFFFFF&}", (0, 0, 0), (255, 255, 255)),
        (r"{\fs26\bord0}", (255, 255, 255), None),
        (r"{\fs28\bord0\c&H0090FF&}", (255, 144, 0), None),
    ],
    ids=["white", "yellow-on-top", "blue-outline", "black", "bare", "bare-orange"],
)
def test_the_same_words_come_back_in_the_same_place_size_and_colours(tmp_path, engine, dejavu, style, fill, rim):
    grey = [np.full((270, 480, 3), 120, np.uint8)] * 8
    clip = burning.burn(tmp_path, grey, [(1, 7, style + OLD)])
    result = clip.clean(engine, replace=srt(tmp_path, (1, 7, OLD)), font=dejavu).result
    assert ([cue.text for cue in result.cues], result.warnings) == ([OLD], [])
    old, new = colours(clip.path)[4], colours(result.video)[4]
    was, now = (extent(np.abs(picture - 120).max(2) > 60) for picture in (old, new))
    assert max(abs(was.top - now.top), abs(was.bottom - now.bottom), abs(was.centre_x - now.centre_x)) <= 3
    assert now.width == pytest.approx(was.width, rel=0.15)
    for colour in filter(None, (fill, rim)):
        before, after = (np.sum(np.abs(picture - colour).max(2) < 70) for picture in (old, new))
        assert after == pytest.approx(before, rel=0.4)
    assert rim or new.mean(2).min() > 0.5 * old.mean(2).min()
    assert result.cues[0].lines[0].colour == pytest.approx(fill, abs=40)


def test_cues_show_on_their_own_frames_and_the_old_text_is_gone(plain, engine, tmp_path):
    shown = replaced(plain, engine, tmp_path, (0, 1, "Eh"), (4, 8, NEW), (20, 22, "Ende"))
    assert np.flatnonzero(shown.sum((1, 2)) > 15).tolist() == [0, 4, 5, 6, 7, 20, 21]
    # Those with no old text under them stand on the same baseline too.
    baseline = extent(burning.lumas(plain.path)[4][:, 100:170] > 215).bottom
    assert [extent(shown[frame]).bottom for frame in (0, 20)] == pytest.approx([baseline] * 2, abs=2)


def test_times_are_the_inputs_when_only_a_part_is_written(plain, engine, tmp_path):
    shown = replaced(plain, engine, tmp_path, (0, 3, "Gone"), (4, 13, NEW), start=0.4, end=0.6)
    assert (shown.sum((1, 2)) > 15).tolist() == [True, True, True, False, False]


def test_overlapping_cues_stack_and_the_first_stays_put(plain, engine, tmp_path):
    shown = replaced(plain, engine, tmp_path, (2, 10, NEW), (5, 10, "Zum See"))
    first, second = extent(shown[3]), extent(shown[6] & ~shown[3])
    assert shown[6][shown[3]].all()
    assert 0 < first.top - second.bottom < first.height


def test_a_sign_and_the_dialogue_each_get_their_own_place(tmp_path, engine):
    clip = burning.burn(tmp_path, burning.pebbles(22), [(2, 20, r"{\an8}Three years later, at home"), (3, 9, OLD)])
    shown = replaced(clip, engine, tmp_path, (2, 20, "Drei Jahre später"), (3, 9, NEW))
    assert extent(shown[15]).bottom < 50
    assert extent(shown[5] & ~shown[15]).top > 220


@pytest.mark.parametrize(
    ("options", "turns", "squeeze"),
    [
        ("-pix_fmt yuv420p10le", 0, 1),
        ("-pix_fmt yuv422p", 0, 1),
        ("-pix_fmt yuv444p10le", 0, 1),
        ("-vf scale=360:270,setsar=4/3", 0, 0.75),
        ("-vf transpose=clock -pix_fmt yuv422p", 1, 1),
    ],
)
def test_other_forms_of_picture(plain, engine, tmp_path, options, turns, squeeze):
    path = tmp_path / "in.mp4"
    clips.ffmpeg("-i", plain.path, "-frames:v", 8, "-crf", 12, "-preset", "ultrafast", *options.split(), path)
    if turns:
        with av.open(str(path)) as source, av.open(str(path := tmp_path / "turned.mp4"), "w") as turned:
            stream = turned.add_stream_from_template(source.streams.video[0])
            stream.set_display_rotation(90)
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = stream
                turned.mux(packet)
    result = unburn.run(path, replace=srt(tmp_path, (2, 8, NEW)), lossless=True, write_subtitles=False, engine=engine)
    before, after = (np.rot90(colours(video)[5], turns) for video in (path, result.video))
    box = extent(after.min(2) > 225)
    assert (box.centre_x, box.bottom) == pytest.approx((240 * squeeze, 254), abs=3)
    assert box.width == pytest.approx(205 * squeeze, rel=0.12)
    np.testing.assert_array_equal(before[:200], after[:200])


def test_a_box_comes_back_as_dense_as_it_was(tmp_path, engine):
    clip = burning.burn(tmp_path, [np.full((270, 480, 3), 180, np.uint8)] * 8, [(1, 7, OLD, "Boxed")])
    old, new = burning.lumas(clip.path)[4], clip.clean(engine, replace=srt(tmp_path, (1, 7, OLD))).luma[4]
    assert extent(new < 120) == pytest.approx(extent(old < 120), abs=16)
    assert np.median(new[new < 120]) == pytest.approx(np.median(old[old < 120]), abs=12)


def test_a_pipe_gets_the_old_look_too(tmp_path, engine):
    events = [(1, 9, r"{\fs30\c&H00FFFF&}" + OLD), (10, 18, r"{\fs32\c&H00FFFF&}Up to the lake.")]
    clip = burning.burn(tmp_path, burning.pebbles(20), events)
    os.mkfifo(pipe := tmp_path / "pipe.mkv")
    threading.Thread(target=pipe.write_bytes, args=(clip.path.read_bytes(),), daemon=True).start()
    cues = srt(tmp_path, (1, 9, NEW), (10, 18, NEW))
    result = unburn.run(pipe, replace=cues, write_subtitles=False, lossless=True, effort="fast", engine=engine)
    first, second = (np.abs(picture - (255, 255, 0)).max(2) < 60 for picture in colours(result.video)[5:15:9])
    assert first.sum() > 500
    assert extent(first) == extent(second)


def test_on_a_gpu(gpu, plain, engine, tmp_path):
    on_cpu, on_gpu = (replaced(plain, e, tmp_path, (2, 10, NEW), end=0.3) for e in (engine, unburn.Engine("cuda")))
    assert on_cpu[4].sum() > 300
    assert on_gpu[4].sum() == pytest.approx(on_cpu[4].sum(), rel=0.2)
    # INT8 and FP16 may measure the old text a pixel apart.
    assert np.abs(np.argwhere(on_cpu[4]).mean(0) - np.argwhere(on_gpu[4]).mean(0)).max() < 2


def test_an_image_through_the_command(plain, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), colours(plain.path)[4].astype(np.uint8))
    assert main(["run", str(tmp_path / "a.png"), "--replace", str(srt(tmp_path, (0, 25, NEW))), "-q"]) == 0
    assert main(["run", str(tmp_path / "a.clean.png"), "--no-video", "-s", str(tmp_path / "read.txt"), "-q"]) == 0
    assert (tmp_path / "read.txt").read_text() == NEW + "\n"


def test_a_missing_font_is_named(tmp_path, monkeypatch, dejavu):
    monkeypatch.setattr(fonts, "_folders", list)
    cues = srt(tmp_path, (0, 9, "Fine"), (50, 75, "నమస్తే"))
    with pytest.raises(unburn.UsageError, match=r"TELUGU .* at 0:02.*install Noto Sans Telugu .*--font"):
        unburn.run("unopened.mp4", replace=cues, font=dejavu)


def test_warnings(plain, engine, tmp_path, dejavu):
    burning.needs_font("Noto Sans CJK SC")
    cues = srt(tmp_path, (500, 600, "Late 好"))
    result = unburn.run(plain.path, tmp_path / "out.mkv", replace=cues, font=dejavu, end=0.1, engine=engine)
    late, borrowed = result.warnings[:2]
    assert "falls on a frame" in late
    assert "lacks 好" in borrowed


def test_a_replacement_can_be_sent_to_another_process(tmp_path, dejavu):
    loaded = Replacement.load(srt(tmp_path, (0, 9, NEW)), None, None, print)
    assert pickle.loads(pickle.dumps(loaded)) == loaded


def test_the_fingerprint_follows_the_cues_the_font_and_the_style(tmp_path, dejavu):
    def fingerprint(text=NEW, font=None, style=()):
        return Replacement.load(srt(tmp_path, (0, 9, text)), font, None, print, style).fingerprint

    others = fingerprint("Ja"), fingerprint(f"<i>{NEW}</i>"), fingerprint(font=dejavu), fingerprint(style=["size=30"])
    assert len({fingerprint(), fingerprint(), *others}) == 5


@pytest.mark.parametrize(
    ("cues", "arguments", "message"),
    [
        ([(0, 9, NEW)], "--no-video", "no video to draw on"),
        ([(0, 9, NEW)], "-s new.srt --overwrite", "would be replaced"),
        ([(0, 9, NEW)], "other.mp4", "one input"),
        ([(0, 9, NEW)], "--font new.srt", "not a TrueType"),
        ([(0, 9, NEW)], "--font Arial", "takes the path"),
        ([(0, 9, NEW)], "--style size=huge", "--style size=huge: write pixels"),
        ([(0, 9, NEW), (9, 5, NEW)], "", "new.srt: line 4"),
        ([], "", "holds no cues"),
        ([(0, 9, "a" * 1001)], "", "over 1000 characters"),
        ([(0, 9, "a")] * 21, "", "over 20 cues"),
    ],
)
def test_refusals_come_before_any_work(tmp_path, monkeypatch, capsys, dejavu, cues, arguments, message):
    monkeypatch.chdir(tmp_path)
    srt(tmp_path, *cues)
    assert main(["run", "unopened.mp4", *arguments.split(), "--replace", "new.srt"]) == 2
    assert message in capsys.readouterr().err
    assert clips.names(tmp_path) == ["new.srt"]


def test_a_cue_is_set_anew_when_the_pictures_size_changes(tmp_path, engine, dejavu):
    parts = [
        clips.make_subtitled(tmp_path / f"{first}.ts", [], range(first, first + 200, 40), size=size).read_bytes()
        for first, size in ((1000, (384, 216)), (1200, (256, 144)))
    ]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    result = unburn.run(tmp_path / "in.ts", replace=srt(tmp_path, (0, 99, NEW)), engine=engine)
    first, *_, last = (extent(luma > 160) for luma in burning.lumas(result.video))
    assert first.area
    assert last == pytest.approx(first, abs=4)
