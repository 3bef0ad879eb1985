"""`unburn live` as a command: pipes, signals, many streams, metrics, and what it refuses."""

import json
import os
import re
import signal
import subprocess
import threading
import urllib.request
from contextlib import suppress

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import clips, live

from unburn.cli import main
from unburn.cli.live_workers import process_count

KEY = "s3cret"


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return live.subtitled(tmp_path_factory.mktemp("live") / "talk.ts")


@pytest.fixture
def peers(tmp_path):
    with live.Peers(tmp_path) as peers:
        yield peers


def test_pipe_to_pipe(peers, talk, tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = peers.unburn("-", "-", "--events", "events.jsonl", "--max-latency", "inf", "-q", **pipes)
    out, said = command.communicate(talk.read_bytes(), live.PATIENCE)
    assert (command.returncode, said) == (0, b"")
    (tmp_path / "out.ts").write_bytes(out)
    assert len(clips.frames(tmp_path / "out.ts")) == 30 and live.frames_with_text(tmp_path / "out.ts") == []
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    expected = [(kind, text, kind == "start") for _, _, text in live.CUES for kind in ("start", "end")]
    assert [(event["event"], event["text"], event["end"] is None) for event in events] == expected


def test_a_closed_pipe_ends_the_command(peers, talk):
    command = peers.unburn(talk, "-", stdout=subprocess.PIPE)
    command.stdout.close()
    assert command.wait(live.PATIENCE) == 1
    assert b"standard output: cannot be written to: broken pipe" in command.stderr.read()


def test_ctrl_c_closes_the_outputs_and_ends_the_open_cue(peers, tmp_path):
    clip = clips.make_subtitled(tmp_path / "long.ts", [(2, 99, "Still here.")], range(0, 2400, 40))
    screen, terminal = os.openpty()
    shown = bytearray()

    def look():
        with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
            while text := file.read(4096):
                shown.extend(text)

    threading.Thread(target=look, daemon=True).start()
    arguments = "-", "out.mp4", "-s", "out.json", "--events", "-", "--max-latency", "inf"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = peers.unburn(*arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}, **pipes)
    os.close(terminal)
    command.stdin.write(clip.read_bytes())
    command.stdin.flush()
    assert json.loads(command.stdout.readline())["event"] == "start"
    live.until(lambda: re.search(rb"fps, \d+ ms \| \d+ frames, 0 dropped", shown), "the status line")
    command.send_signal(signal.SIGINT)
    assert command.wait(live.PATIENCE) == 130
    clips.assert_plays(tmp_path / "out.mp4")
    assert [cue["text"] for cue in json.loads((tmp_path / "out.json").read_text())["cues"]] == ["Still here."]


def test_many_streams_with_metrics_and_one_that_fails(peers, talk, tmp_path):
    metrics, udp, nobody = (live.free_port() for _ in range(3))
    (tmp_path / "junk.ts").write_text("not a video")
    (tmp_path / "streams.toml").write_text(
        f"""\ufeffmax_latency = inf
        batch_wait_ms = 5
        processes = 2
        [[stream]]
        name = "news"
        source = "udp://127.0.0.1:{udp}"
        sink = "news/"
        keyframe-interval = 0.5
        [[stream]]
        source = "junk.ts"
        sink = "junk.mkv"
        [[stream]]
        name = "away"
        source = "rtmp://127.0.0.1:{nobody}/live/${{KEY}}"
        sink = "rtmp://me:${{KEY}}@127.0.0.1:{nobody}/${{KEY}}"
        source_options = {{ unheard_of = "${{KEY}}" }}
        [[stream]]
        name = "film"
        source = '{talk}'
        sink = "film.mkv"
        subtitles = "film.txt"
        source_options = {{ unheard_of = "${{KEY}}" }}
        """,
        encoding="utf-8",
    )
    arguments = "--streams", "streams.toml", "--metrics", metrics, "--json"
    # Unbuffered, or `communicate` would miss what `readline` had read ahead.
    command = peers.unburn(*arguments, stdout=subprocess.PIPE, env=os.environ | {"KEY": KEY}, bufsize=0)
    assert command.stderr.readline().decode() == f"metrics at http://127.0.0.1:{metrics}/metrics\n"
    peers.send(talk, f"udp://127.0.0.1:{udp}")

    def figures():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{metrics}/metrics"
        ) as answer:
            page = answer.read().decode()
        assert KEY not in page
        samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
        return {
            (sample.name.removeprefix("unburn_"), *sorted(sample.labels.values())): sample.value for sample in samples
        }

    live.until(lambda: (now := figures())["cues_total", "news"] and not now["running", "film"])
    now = figures()
    assert now["frames_out_total", "film"] == now["latency_seconds_count", "film", "total"] == 30
    assert [now["running", name] for name in ("news", "stream-2", "away")] == [1, 0, 1]
    assert [now["connected", name, "source"] for name in ("news", "away")] == [1, 0]
    assert now["batches_total", "1", "restorer"] > 0 and ("batches_total", "2", "detector") in now
    command.terminate()
    out, said = (text.decode() for text in command.communicate(timeout=live.PATIENCE))
    assert command.returncode == 1 and KEY not in out + said and "stream-2: junk.ts: cannot be opened" in said
    assert [json.loads(line)["status"] for line in out.splitlines()] == ["done", "failed", "done", "done"]
    assert (tmp_path / "film.txt").read_text() == "Where are we going?\n\nUp to the lake.\n"
    assert (tmp_path / "news" / "index-video.m3u8").read_text().endswith("#EXT-X-ENDLIST\n")
    assert not (tmp_path / "junk.mkv").exists()


@pytest.mark.parametrize("killed", ["worker", "first"])
def test_a_process_that_is_killed_takes_only_its_own_streams_and_leaves_no_other(peers, talk, tmp_path, killed):
    udp, nobody = live.free_port(), live.free_port()
    listed = (f"source = 'udp://127.0.0.1:{port}'\nsink = '{port}/'" for port in (nobody, udp))
    (tmp_path / "streams.toml").write_text("\n[[stream]]\n".join(["processes = 2\nmax_latency = inf", *listed]))
    command = peers.unburn("--streams", "streams.toml", "--events", "-", "--json", stdout=subprocess.PIPE, bufsize=0)
    peers.send(talk, f"udp://127.0.0.1:{udp}")
    assert json.loads(command.stdout.readline())["stream"] == "stream-2"
    (worker,) = (one for one in psutil.Process(command.pid).children() if "spawn_main" in " ".join(one.cmdline()))
    playlist = tmp_path / str(udp) / "index-video.m3u8"
    if killed == "first":
        command.kill()
        command.communicate(timeout=live.PATIENCE)  # The worker holds these pipes until it ends.
        assert playlist.read_text().endswith("#EXT-X-ENDLIST\n")
        return
    worker.kill()
    live.until(lambda: b"stream-2: its process has ended" in command.stderr.readline())
    command.terminate()
    summaries = [json.loads(line) for line in command.communicate(timeout=live.PATIENCE)[0].splitlines()[-2:]]
    assert (command.returncode, [one["status"] for one in summaries]) == (1, ["done", "failed"])
    assert summaries[1]["frames"] > 0 and summaries[1]["device"] == "cpu"


def test_streams_spread_by_themselves_only_on_a_gpu_and_as_far_as_it_has_room(machine, monkeypatch):
    machine.memory_limit = 12 << 30
    monkeypatch.setattr("cv2.getNumberOfCPUs", lambda: 16)
    assert [process_count(streams, "auto") for streams in (1, 8, 9, 24, 100)] == [1, 1, 2, 3, 4]
    monkeypatch.setattr("cv2.getNumberOfCPUs", lambda: 2)
    assert [process_count(100, device) for device in ("cuda", "cpu", "cuda:1")] == [2, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("in.ts", "one SOURCE and one SINK"),
        (f"in.ts out.ts rtmp://127.0.0.1/{KEY}", "one SOURCE and one SINK"),
        (f"in.ts rtmp:/127.0.0.1/{KEY}", "must start with one of rtmp://"),
        (f"in.ts srt://127.0.0.1:9/{KEY}", "must start with one of rtmp://"),
        (f"in.ts localhost/live/{KEY}", "neither a URL nor in a folder"),
        (f"localhost/live/{KEY} out.ts", "neither a URL nor a file"),
        (f"rtsp://me:{KEY}/x@127.0.0.1/cam out.ts", "percent-encode"),
        ("udp://127.0.0.1 out.ts", "needs a port"),
        ("in.ts out.avi", "a file ending in"),
        ("in.ts in.ts --overwrite", "is the source"),
        ("in.ts old.ts", "already exists"),
        ("in.ts out.ts -s out.doc", "must end in"),
        ("in.ts out.ts --events in.ts", "named twice"),
        ("in.ts - --json", "Standard output"),
        ("in.ts out.ts --listen", "--listen needs"),
        ("in.ts out.ts --bitrate 6000", "as in 2500k"),
        ("in.ts out.ts --bitrate 1M --quality 20", "exclude each other"),
        ("in.ts out.ts --max-latency nan", "--max-latency"),
        ("in.ts out.ts --metrics soon", "--metrics takes"),
        ("in.ts out.ts --device abacus", "Unknown device"),
        ("device:abacus:0 out.ts", "no such driver"),
        ("in.ts out.ts", "in.ts: cannot be opened"),
    ],
)
def test_wrong_usage(arguments, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("in.ts", "old.ts"):
        (tmp_path / name).write_text("precious")
    assert main(["live", "--device", "cpu", *arguments.split()]) == 2
    said = capsys.readouterr().err
    assert complaint in said and KEY not in said
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"in.ts": "precious", "old.ts": "precious"}


STREAM = '[[stream]]\nsource = "-"\nsink = "out.ts"\n'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "lists no streams"),
        (f"[[stream]]\nsink = rtmp://127.0.0.1/{KEY}", "line 2"),
        ('[[stream]]\nsource = "-"', "stream 1: needs a source and a sink"),
        (STREAM + "bitrat = 1", "unknown key 'bitrat'"),
        (STREAM + 'listen = "no"', "listen must be true or false"),
        (STREAM + "delay = true", "delay must be a whole number"),
        (STREAM + 'name = "${NOT_SET_ANYWHERE}"', "NOT_SET_ANYWHERE"),
        (2 * (STREAM + 'name = "a"\n'), "two streams are named 'a'"),
        ("batch_wait_ms = -1\n" + STREAM, "from 0 to 1000 ms"),
        (STREAM + "batch_wait_ms = 3", "before the first [[stream]]"),
        ("processes = 0\n" + STREAM, "processes must be 1 or more"),
        (STREAM + "processes = 2", "before the first [[stream]]"),
        (2 * STREAM, "only one stream"),
        (STREAM + STREAM.replace('"-"', '"udp://:9"'), "named twice"),
    ],
)
def test_faults_in_the_list_of_streams(text, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "streams.toml").write_text(text)
    assert main(["live", "--streams", "streams.toml"]) == 2
    said = capsys.readouterr().err
    assert complaint in said and KEY not in said
