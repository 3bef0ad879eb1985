"""Live streams against real senders, receivers and servers, which are killed, frozen and started again."""

import functools
import http.server
import logging
import math
import socket
import threading

import numpy as np
import psutil
import pytest
from support import clips, live
from support.live import free_port, kill, more, until

import unburn

KEY = "s3cret-key"
QUICK = {"max_latency": math.inf, "keyframe_interval": 0.5, "preset": "ultrafast"}


@pytest.fixture(scope="module")
def stream(engine):
    return functools.partial(unburn.LiveStream, engine=engine, **QUICK)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return live.plain(tmp_path_factory.mktemp("live") / "plain.mp4")


@pytest.fixture
def peers(tmp_path, caplog):
    caplog.set_level(logging.INFO, "unburn.live")
    with live.Peers(tmp_path) as peers:
        yield peers
    assert not any(KEY in record.getMessage() for record in caplog.get_records("call"))


def bound_addresses(port):
    return {c.laddr.ip for c in psutil.Process().net_connections("inet") if c.laddr and c.laddr.port == port}


def test_rtmp_pull_and_push_outlive_the_sender_and_the_server(stream, clip, peers):
    port = free_port()
    source, sink = (f"rtmp://127.0.0.1:{port}/live/{name}-{KEY}" for name in ("in", "out"))
    with stream(source, sink) as running:  # Before the server is there.
        server, sender = peers.nginx(port), peers.send(clip, source)
        first = peers.record(sink)
        kill(server)
        kill(sender)
        until(lambda: not running.stats.source_up)
        peers.nginx(port)
        peers.send(clip, source)
        second = peers.record(sink)
    assert running.stats.source_reconnects >= 1 and running.stats.sink_reconnects >= 1
    for recording in (first, second):
        clips.assert_plays(recording)
        assert clips.sound(recording).std() > 0.05


def test_rtsp_pull_and_push_with_a_password_outlive_the_server(stream, clip, peers):
    port = free_port()
    source, sink = (f"rtsp://studio:{KEY}@127.0.0.1:{port}/{name}" for name in ("in", "out"))
    server, sender = peers.mediamtx(port, "studio", KEY), peers.send(clip, source)
    with stream(source, sink) as running:
        until(lambda: running.stats.sink_up)
        kill(server)
        kill(sender)
        until(lambda: not running.stats.source_up)
        peers.mediamtx(port, "studio", KEY)
        peers.send(clip, source)
        until(lambda: running.stats.sink_reconnects)
        recording = peers.record(sink)
    assert clips.sound(recording).std() > 0.05


def test_a_listener_takes_one_sender_after_another_whatever_they_send(stream, clip, peers, tmp_path):
    port, out = free_port(), tmp_path / "out.mkv"
    other = live.plain(tmp_path / "other.flv", size="192x96", audio="libmp3lame -ar 44100 -ac 2")

    def push(clip):
        sender = None

        def is_received():
            nonlocal sender
            if not sender or sender.poll() is not None:
                sender = peers.send(clip, f"rtmp://127.0.0.1:{port}/live/{KEY}")
            return running.stats.source_up

        until(is_received)
        more(running, 15)
        return sender

    with stream(f"rtmp://:{port}/live/{KEY}", out, listen=True, timeout=2) as running:
        assert until(lambda: bound_addresses(port)) == {"127.0.0.1"}
        live.freeze(push(clip))
        until(lambda: not running.stats.source_up)
        kill(push(other))
        until(lambda: not running.stats.source_up)
    until(lambda: not bound_addresses(port), "the port to be free")
    assert {planes[0].shape for _, planes in clips.frames(out)} == {(96, 128)}
    live.assert_one_clock(out)
    sound = clips.sound(out)[-24000:-4800]
    assert abs(abs(np.fft.rfft(sound)).argmax() * 48000 / len(sound) - 440) < 10


def test_udp_to_udp_and_a_sender_that_starts_again(stream, clip, peers):
    port = free_port()
    source, sink = f"udp://127.0.0.1:{port}", f"udp://127.0.0.1:{free_port()}"
    with stream(f"udp://@:{port}", sink) as running:
        assert until(lambda: bound_addresses(port)) == {"127.0.0.1"}
        sender = peers.send(clip, source)
        more(running)
        kill(sender)
        peers.send(clip, source, "-mpegts_start_pid 600")
        more(running, 25)
        recording = peers.record(f"{sink}?localaddr=127.0.0.1", frames=15)
    live.assert_one_clock(recording, longest_step=10)


def test_tcp_from_one_stream_to_another(stream, clip, tmp_path):
    port = free_port()
    url, out = f"tcp://127.0.0.1:{port}", tmp_path / "out.mkv"
    with stream(url, out, listen=True, reconnect=False, timeout=60) as second:
        until(lambda: bound_addresses(port))
        stream(clip, url, codec="hevc", timeout=60).run()
        assert second.wait().frames_out == 20


def test_a_frozen_server_holds_up_nothing(stream, clip, peers):
    port, source = free_port(), f"udp://127.0.0.1:{free_port()}"
    server = peers.nginx(port)
    live.freeze(server)
    peers.send(clip, source)
    with stream(source, f"rtmp://127.0.0.1:{port}/live/{KEY}", timeout=1) as running:
        until(lambda: running.stats.frames_unsent)
        more(running)
        kill(server)
        peers.nginx(port)
        until(lambda: running.stats.sink_up)


def test_live_hls_over_http(stream, clip, peers, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = peers.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    peers.callback(server.shutdown)
    peers.send(clip, tmp_path / "in.m3u8", "-hls_time 1 -hls_list_size 0")
    with stream(f"http://127.0.0.1:{server.server_port}/in.m3u8?token={KEY}", tmp_path / "out.ts") as running:
        more(running, 25)
    live.assert_one_clock(tmp_path / "out.ts")


def test_a_playlist_that_is_left_behind_is_not_played_again(stream, clip, tmp_path, monkeypatch, caplog):
    def broadcast(seconds):
        options = f"-t {seconds} -c copy -hls_time 1 -hls_flags omit_endlist+temp_file"
        clips.ffmpeg("-stream_loop", "-1", "-i", clip, *options.split(), tmp_path / "in.m3u8")

    monkeypatch.setattr("unburn.live.connection._SEGMENT_SECONDS", 1)
    broadcast(2)
    with stream(tmp_path / "in.m3u8", tmp_path / "out.ts", timeout=1) as running:
        until(lambda: ("trying again" in caplog.text and running.stats.frames_out) or running.stats.source_reconnects)
        assert running.stats.source_reconnects == 0
        broadcast(4)
        until(lambda: running.stats.source_reconnects)
        more(running)
    live.assert_one_clock(tmp_path / "out.ts", longest_step=3)


def test_without_reconnecting_a_refusal_is_an_error_that_keeps_the_secret(stream, clip, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"rtmp://me:{KEY}@127.0.0.1:{closed.getsockname()[1]}/{KEY}/{KEY}?key={KEY}"
        for ends in ((url, tmp_path / "out.ts"), (clip, url)):
            with pytest.raises(unburn.UnburnError, match="refused") as failure:
                stream(*ends, reconnect=False).run()
            assert KEY not in str(failure.value)
            assert failure.value.__cause__ is None and failure.value.__suppress_context__
    assert clips.names(tmp_path) == []
