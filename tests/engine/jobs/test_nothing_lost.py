"""Bad input, bad luck and interruptions: one clear message, and no half file."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import av
import pytest
from support import clips
from support.clips import X264

import unburn
from unburn.cli import main
from unburn.media.software import SoftwareDecoder, SoftwareEncoder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and permissions")
NOISE = "format=yuv420p,geq=lum=128:cb=128:cr=128,noise=alls=30:allf=t"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return clips.make(tmp_path_factory.mktemp("sample") / "in.mp4", size="64x48", seconds=0.2).read_bytes()


@pytest.fixture
def folder(tmp_path, sample, monkeypatch):
    """The working folder, with a video in it."""
    (tmp_path / "in.mp4").write_bytes(sample)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(folder, capsys, *arguments):
    before = snapshot(folder)
    assert main(["run", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert snapshot(folder) == before
    return line


BAD_INPUTS = {
    "missing.mp4": (lambda path: None, "No such file"),
    "empty.mp4": (lambda path: path.touch(), "is empty"),
    "noise.mkv": (lambda path: path.write_bytes(random.Random(0).randbytes(5000)), "not a video"),
    "notes.txt": (lambda path: path.write_text("Some words.\n" * 500), "not a video"),
    "song.mp4": (lambda path: clips.make(path, "-vn", audio="aac"), "only audio"),
    "unfinished.mp4": (lambda path: path.write_bytes(clips.make(path).read_bytes()[:2000]), "too damaged"),
    "wide.mkv": (lambda path: clips.make(path, "-c:v ffv1", size="8200x16", seconds=0.04), "8200x16"),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_unusable_input_is_named_with_its_cause(folder, capsys, name):
    create, cause = BAD_INPUTS[name]
    create(folder / name)
    line = refusal(folder, capsys, name)
    assert name in line and cause in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o in.mp4 --overwrite", "never written to"),
        ("-o out.gif", ".mkv"),
        ("-s out.sub", ".srt"),
        ("-o -", "standard output"),
        ("-o nowhere/out.mp4", "cannot be written"),
        ("-s nowhere/out.srt", "cannot be written"),
        ("-o in.mp4/inside/", "cannot be made"),
        (f"-o {'x' * 300}.mp4", "cannot be written"),
        ("--no-video --no-subtitles", "nothing to do"),
        ("--no-video -o out.mp4", "writes no video"),
        ("--no-subtitles -s out.srt", "writes no subtitles"),
        ("--subtitle-track -o out.ts", "cannot hold a subtitle track"),
        ("--codec h264 -o out.webm", "WebM cannot hold h264"),
        ("--codec av1 --lossless", "without loss"),
        ("--codec divx", "h264, hevc"),
        ("--preset quick", "veryfast"),
        ("--quality 52", "0 to 51"),
        ("--quality nan", "0 to 51"),
        ("--quality 10 --lossless", "exclude each other"),
        ("--start 1:00", "past the end"),
        ("--start 0.1 --end 0.1", "must come after"),
        ("--start 0.05 --end 0.06 -q", "no frame"),
        ("--end soon", "not a time"),
        ("--region 1,2,3", "not a rectangle"),
        ("--region 500,0,10,10", "covers none"),
        ("--erase mask.png", "No such file"),
        ("--device tpu", "tpu"),
    ],
)
def test_unusable_options_are_refused(folder, capsys, arguments, cause):
    assert cause in refusal(folder, capsys, "in.mp4", *arguments.split())


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_safe_under_another_name(folder, capsys, link):
    link("in.mp4", "other.mp4")
    assert "never written to" in refusal(folder, capsys, "in.mp4", "-o", "other.mp4", "--overwrite")


@pytest.mark.parametrize(
    ("existing", "option"), [("in.clean.mp4", "-q"), ("in.clean.srt", "-q"), ("in.clean.zh.srt", "--split-languages")]
)
def test_an_output_is_replaced_only_when_asked(folder, capsys, existing, option):
    (folder / existing).write_text("precious")
    assert f"{existing}: already exists" in refusal(folder, capsys, "in.mp4", option)
    assert main(["run", "in.mp4", "--overwrite"]) == 0
    assert (folder / "in.clean.srt").read_text() == "" and len(clips.frames(folder / "in.clean.mp4")) == 5


def test_a_file_that_appears_during_the_run_is_not_replaced(folder, engine):
    with pytest.raises(unburn.UsageError, match="already exists"):
        unburn.run("in.mp4", engine=engine, progress=lambda _: (folder / "in.clean.mp4").write_text("precious"))
    assert clips.names(folder) == ["in.clean.mp4", "in.mp4"]
    assert (folder / "in.clean.mp4").read_text() == "precious"


def test_two_inputs_with_one_output_are_refused_before_any_work(folder, capsys, sample):
    (folder / "in.mov").write_bytes(sample)
    line = refusal(folder, capsys, ".")
    assert all(name in line for name in ("in.clean.srt", "in.mov", "in.mp4"))


def test_a_folder_goes_on_past_a_bad_file_and_resumes(folder, capsys, sample):
    (folder / "broken.mkv").write_text("not a video")
    (folder / "second.MOV").write_bytes(sample)
    (folder / "notes.txt").write_text("not an input")

    assert main(["run", ".", "--device", "cpu"]) == 1

    told = capsys.readouterr().err
    assert told.splitlines()[-1] == "2 done, 0 skipped, 1 failed: broken.mkv"
    assert told.count("ONNX Runtime") == 1 and "no subtitles found" in told
    (folder / "broken.mkv").unlink()
    before = snapshot(folder)
    assert {path.name for path in before} >= {"in.clean.mp4", "in.clean.srt", "second.clean.MOV", "second.clean.srt"}
    for inputs in (["."], ["in.mp4", "in.clean.mp4", "second.MOV", "./in.mp4"]):
        assert main(["run", *inputs]) == 0
        assert capsys.readouterr().err.splitlines()[-1] == "0 done, 2 skipped, 0 failed"
    assert snapshot(folder) == before
    assert main(["run", ".", "-o", "out/s1", "--no-video", "-s", ".json"]) == 0
    assert clips.names(folder / "out/s1") == ["in.clean.json", "second.clean.json"]


@pytest.mark.parametrize(("stage", "method"), [(SoftwareDecoder, "decode"), (SoftwareEncoder, "encode")])
def test_an_error_on_any_thread_reaches_the_caller(tmp_path, engine, monkeypatch, stage, method):
    source, real = clips.make(tmp_path / "in.mp4", size="32x32", seconds=6), getattr(stage, method)
    calls = iter(range(30))

    def failing(*arguments):
        if threading.current_thread() is not threading.main_thread() and next(calls, None) is None:
            raise MemoryError("out of luck")
        return real(*arguments)

    monkeypatch.setattr(stage, method, failing)
    threads = set(threading.enumerate())
    with pytest.raises(MemoryError, match="out of luck"):
        unburn.run(source, engine=engine)
    assert set(threading.enumerate()) <= threads
    assert clips.names(tmp_path) == ["in.mp4"]


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "unburn", "run", "--quiet", "--device", "cpu", *arguments]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


@posix_only
@pytest.mark.parametrize(("number", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_leaves_no_half_file_and_the_old_output_whole(tmp_path, number, status):
    short = clips.make(tmp_path / "short.mp4", pattern=NOISE)
    clips.ffmpeg("-stream_loop", "90", "-i", short, "-c", "copy", tmp_path / "in.mp4")
    (tmp_path / "in.clean.mp4").write_text("the old output")
    before = snapshot(tmp_path)
    heeding = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with start(tmp_path, "in.mp4", "--overwrite", "--lossless", preexec_fn=heeding) as process:
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".*/*.part")):
            time.sleep(0.02)
        process.send_signal(getattr(signal, number))
        (line,) = process.communicate()[1].splitlines()
    assert process.returncode == status and "unfinished outputs were removed" in line
    assert snapshot(tmp_path) == before


@posix_only
@pytest.mark.parametrize("seconds", [0.2, 3], ids=["at the end", "on the way"])
def test_running_out_of_room_leaves_no_half_file(tmp_path, seconds):
    import resource

    clips.make(tmp_path / "in.mkv", pattern=NOISE, seconds=seconds)
    limit = (20_000, 20_000)
    with start(
        tmp_path, "in.mkv", "--lossless", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    ) as process:
        (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "in.clean.mkv" in line and "make room" in line
    assert clips.names(tmp_path) == ["in.mkv"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs permissions that bind")
def test_permissions_are_checked_first(folder, capsys):
    (folder / "locked").mkdir(mode=0o555)
    assert "Permission denied" in refusal(folder, capsys, "in.mp4", "-o", "locked")
    (folder / "in.mp4").chmod(0)
    assert main(["run", "in.mp4"]) == 2
    assert "in.mp4: cannot be read: Permission denied" in capsys.readouterr().err


@posix_only
def test_a_pipe_is_read_once(tmp_path, engine):
    source, pipe = clips.make(tmp_path / "in.ts", audio="aac"), tmp_path / "pipe.ts"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(source.read_bytes(),), daemon=True).start()
    result = unburn.run(pipe, lossless=True, engine=engine)
    assert clips.same_pictures(clips.frames(source), clips.frames(result.video))


def recording(path):
    return clips.make(
        path, f"{X264} -g 10 -bf 0 -movflags faststart", size="64x48", pattern=NOISE, audio="libmp3lame", seconds=3
    )


def position_at(path, seconds):
    with av.open(str(path)) as container:
        origin = container.start_time / av.time_base
        return next(p.pos for p in container.demux(video=0) if p.dts * p.time_base - origin >= seconds)


@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts", "flv", "avi"])
def test_damage_is_played_through_and_reported(tmp_path, engine, extension):
    source = recording(tmp_path / f"in.{extension}")
    whole, data, place = clips.frames(source), bytearray(source.read_bytes()), position_at(source, 1.3)
    data[place + 100 : place + 2100] = random.Random(0).randbytes(2000)
    source.write_bytes(data)

    result = unburn.run(source, lossless=True, engine=engine)

    after = clips.frames(result.video)
    assert len(after) >= 65
    assert clips.same_pictures(whole[:30] + whole[-25:], after[:30] + after[-25:])
    ((first, last),) = result.damage
    assert 1.1 < first < 1.6 and last < 2
    assert "damaged" in result.warnings[-1]


@pytest.mark.parametrize("extension", ["mp4", "mkv", "flv", "avi"])
def test_a_cut_off_file_gives_all_it_has_and_says_so(tmp_path, engine, extension):
    source = recording(tmp_path / f"in.{extension}")
    whole = clips.frames(source)
    source.write_bytes(source.read_bytes()[: position_at(source, 1.99) + 100])

    result = unburn.run(source, lossless=True, engine=engine)

    assert clips.same_pictures(whole[:49], clips.frames(result.video)[:49])
    ((first, last),) = result.damage
    assert (first, last) == pytest.approx((2, 3), abs=0.15)


def test_help_loads_no_heavy_library():
    code = (
        "import sys, unburn.cli; unburn.cli.main(['run', '--help']);"
        "print({'av', 'numba', 'numpy', 'cv2'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--split-languages" in printed and printed.endswith("set()\n")


def rewritten(source, path, change):
    """A copy whose packets pass through `change(kind, number, packet)`, which drops one by returning False."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        counts = [0] * len(streams)
        for packet in (packet for packet in old.demux() if packet.size):
            counts[packet.stream_index] += 1
            if change(packet.stream.type, counts[packet.stream_index], packet) is not False:
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    return path


@pytest.mark.parametrize("error", [-900, 5000, 9_000_000])
def test_one_garbled_timestamp_moves_nothing_else(tmp_path, engine, error):
    source = recording(tmp_path / "in.flv")
    times, audio, data = clips.times(source), clips.packets(source, "audio"), bytearray(source.read_bytes())
    with av.open(str(source)) as container:
        late = [packet for packet in container.demux() if packet.size and packet.dts > 1300]
        for kind in ("video", "audio"):
            packet = next(packet for packet in late if packet.stream.type == kind)
            data[packet.pos + 4 : packet.pos + 7] = (packet.dts + error).to_bytes(3, "big")
    source.write_bytes(data)

    result = unburn.run(source, engine=engine)

    assert clips.times(result.video) == pytest.approx(times, abs=0.002)
    assert [time for time, _ in clips.packets(result.video, "audio")] == pytest.approx([t for t, _ in audio], abs=0.002)


def test_a_long_silence_in_a_broadcast_keeps_audio_in_step(tmp_path, engine):
    whole = clips.make(tmp_path / "whole.ts", size="32x32", rate=2, seconds=16, audio="mp2 -b:a 32k")
    source = rewritten(whole, tmp_path / "in.ts", lambda kind, number, _: kind == "video" or not 50 < number < 600)
    result = unburn.run(source, engine=engine)
    assert clips.packets(result.video, "audio") == clips.packets(source, "audio")
    assert clips.times(result.video) == clips.times(source)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(folder, sample):
    name = os.fsdecode(b"caf\xe9")
    (folder / f"{name}.mp4").write_bytes(sample)
    assert unburn.run(f"{name}.mp4", write_subtitles=False).frames == 5
    assert (folder / f"{name}.clean.mp4").stat().st_size
