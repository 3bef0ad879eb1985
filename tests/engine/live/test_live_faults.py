"""Peers that are not who they should be, or do not do what they should: each is told of, and none is called done."""

import functools
import http.server
import json
import math
import os
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import clips, live
from support.live import free_port, until

import unburn
from unburn.cli import main

KEY = "s3cret-key"


@pytest.fixture(scope="module")
def stream(engine):
    return functools.partial(unburn.LiveStream, engine=engine, max_latency=math.inf, preset="ultrafast")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return live.plain(tmp_path_factory.mktemp("live") / "plain.mp4", seconds=3)


@pytest.fixture
def peers(tmp_path, caplog):
    with live.Peers(tmp_path) as peers:
        yield peers
    assert not any(KEY in record.getMessage() for record in caplog.get_records("call"))


def listening(port):
    return any(c.laddr.port == port and c.status == "LISTEN" for c in psutil.Process().net_connections("tcp"))


def publish(peers, clip, url, *options):
    return peers.start("ffmpeg", "-i", clip, "-c", "copy", *options, "-f", "flv", url).wait(live.PATIENCE)


def test_a_listener_refuses_other_keys_and_no_caller_holds_it_up(stream, clip, peers, tmp_path, caplog):
    port, out = free_port(), tmp_path / "out.mkv"
    server = f"rtmp://127.0.0.1:{port}"
    with stream(f"{server}/live/{KEY}", out, listen=True, reconnect=False, timeout=60) as running:
        until(lambda: listening(port))
        for words in (b"", b"GET / HTTP/1.1\r\n\r\n", b"\3" + 4000 * b"\xff"):
            peers.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(words)
        for path in (f"live/{KEY}2", f"other/{KEY}", "live"):
            assert publish(peers, clip, f"{server}/{path}") != 0
        assert caplog.text.count("refused a sender at 127.0.0.1") == 1 and not running.stats.frames_in
        # Timestamps this late no longer fit a chunk's header.
        assert publish(peers, clip, f"{server}/live/{KEY}?from=studio", "-output_ts_offset", 16776) == 0
        assert running.wait().frames_out == 30
    live.assert_one_clock(out, longest_step=0.15)


def test_a_listener_without_a_key_takes_any(stream, clip, peers, tmp_path):
    url = f"rtmp://127.0.0.1:{(port := free_port())}/live"
    with stream(url, tmp_path / "out.ts", listen=True, reconnect=False, timeout=60) as running:
        until(lambda: listening(port))
        assert publish(peers, clip, f"{url}/whatever") == 0
        assert running.wait().frames_out == 30


def test_a_pipe_that_nobody_reads_is_told_of_and_sigterm_ends_the_open_cue(peers, tmp_path):
    clip = clips.make_subtitled(tmp_path / "long.ts", [(0, 99, "Still here.")], range(0, 2400, 40))
    options = "-s", "out.txt", "--bitrate", "2M", "--timeout", 0.5, "--max-latency", "inf", "-q"
    command = peers.unburn(clip, "-", *options, stdout=subprocess.PIPE)
    assert b"standard output: has taken no data" in command.stderr.readline()
    command.terminate()
    assert command.wait(25) == 1
    assert b"standard output: cannot be written to: nothing reads it" in command.stderr.read()
    assert (tmp_path / "out.txt").read_text() == "Still here.\n"


@pytest.mark.parametrize("events", ["-", "events.fifo"])
def test_events_that_nobody_reads_are_told_of_and_sigterm_closes_the_outputs(peers, tmp_path, events):
    clip = clips.make_subtitled(tmp_path / "long.ts", [(0, 99, "Still here.")], range(0, 1200, 100))
    os.mkfifo(fifo := tmp_path / "events.fifo")
    peers.callback(os.close, filler := os.open(fifo, os.O_RDWR | os.O_NONBLOCK))
    with suppress(BlockingIOError):
        while os.write(filler, b"\n"):
            pass
    options = "-s", "out.txt", "--events", events, "--timeout", 0.5, "--max-latency", "inf", "-q", "--json"
    stdout = peers.enter_context((fifo if events == "-" else tmp_path / "summary.json").open("wb"))
    command = peers.unburn(clip, "out.mp4", *options, stdout=stdout)
    assert f"--events {events}: has taken no data".encode() in command.stderr.readline()
    command.terminate()
    assert command.wait(25) == 1
    assert command.stderr.read().decode() == f"unburn: --events {events}: cannot be written: nothing reads it\n"
    assert (tmp_path / "out.txt").read_text() == "Still here.\n"
    clips.assert_plays(tmp_path / "out.mp4")


def test_a_sink_that_always_hangs_up_fails_the_stream(clip, peers, capsys):
    server = peers.enter_context(socket.create_server(("127.0.0.1", 0)))
    peers.callback(server.shutdown, socket.SHUT_RDWR)

    def hang_up():
        with suppress(OSError):
            while True:
                server.accept()[0].close()

    threading.Thread(target=hang_up, daemon=True).start()
    sink = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    assert main(["live", str(clip), sink, "--json", "--device", "cpu", "--keyframe-interval", "0.5"]) == 1
    summary = json.loads(capsys.readouterr().out)
    assert summary["status"] == "failed" and summary["error"].startswith(f"{sink}: cannot be written to")


@pytest.fixture
def playlist(clip, peers, tmp_path):
    """Serves `clip` in three segments, and answers 403 for those `refused`."""

    def serve(refused, flags):
        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                is_refused = self.path.endswith(".ts") and int(self.path[3:-3]) in refused
                self.send_error(403) if is_refused else super().do_GET()

        options = f"-c copy -hls_time 1 -hls_list_size 0 -hls_flags {flags}"
        clips.ffmpeg("-i", clip, *options.split(), tmp_path / "in.m3u8")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path))
        threading.Thread(target=peers.enter_context(server).serve_forever, args=(0.05,), daemon=True).start()
        peers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/in.m3u8?token={KEY}"

    return serve


def test_a_broadcast_whose_segments_are_refused_is_told_of(stream, playlist, tmp_path, caplog):
    with stream(playlist({0, 1, 2}, "omit_endlist"), tmp_path / "out.ts", timeout=0.2):
        until(lambda: caplog.text)
    assert "segments may be refused" in caplog.records[0].getMessage()


def test_a_recording_whose_last_segments_are_refused_fails(stream, playlist, tmp_path):
    with pytest.raises(unburn.UnburnError, match="only 1 s of its 3 s"):
        stream(playlist({1, 2}, "temp_file"), tmp_path / "out.ts").run()
    assert len(clips.frames(tmp_path / "out.ts")) == 10


def test_a_refused_segment_between_others_is_told_of(stream, playlist, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("unburn.live.receiver._LONGEST_STEP_SECONDS", 0.5)
    with stream(playlist({1}, "temp_file"), tmp_path / "out.ts"):
        until(lambda: "has gaps" in caplog.text)


def test_a_source_over_http_need_not_be_a_playlist(stream, playlist, tmp_path, recwarn):
    url = playlist((), "temp_file").partition("in.m3u8")[0] + "in0.ts"
    assert stream(url, tmp_path / "out.ts", reconnect=False).run().frames_out == 10 and not recwarn.list


URL = f"rtsp://me:{KEY}@127.0.0.1:9/{KEY}.ts"


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"{command} {URL}" for command in ("", "run", "run in.ts -o", "scan", "preview", "text", "bench speed")),
        *(f"live in.ts out.ts {option}{URL}" for option in ("-s ", "-s", "--events=", "--timeout ", "--streams ")),
    ],
)
def test_a_url_in_the_wrong_place_is_not_repeated(arguments, capsys):
    assert main(arguments.split()) == 2
    assert capsys.readouterr().err == "unburn: rtsp://***: a URL can only be the SOURCE or the SINK of `unburn live`\n"


def test_python_repeats_no_url_either(clip, engine, tmp_path):
    for call in (
        unburn.run,
        unburn.scan,
        unburn.read_text,
        lambda url: unburn.run(clip, erase=[url]),
        lambda url: unburn.evaluate(url, clip),
        lambda url: unburn.evaluate(clip, url),
        lambda url: unburn.evaluate(clip, clip, burned=url),
        lambda url: unburn.Engine(models=url),
        lambda url: unburn.Engine(reader=url),
        lambda url: engine.cleaner(erase=url),
        lambda url: unburn.LiveStream(clip, tmp_path / "out.ts", url),
        lambda url: unburn.LiveStream(clip, tmp_path / "out.ts", erase=[url]),
    ):
        for url in (URL, Path(URL)):
            with pytest.raises(unburn.UsageError, match=r"^rtsp://\*\*\*: a URL"):
                call(url)
    assert KEY not in unburn.LiveStream(f"device:lavfi:movie={URL}", tmp_path / "out.ts").source.shown
