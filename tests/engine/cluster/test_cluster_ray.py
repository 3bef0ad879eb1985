"""`unburn run --cluster` on real Ray nodes, all on loopback."""

import ipaddress
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from support import clips

import unburn
from unburn.cli import main
from unburn.cluster.nodes import local_settings, loopback_node

pytest.importorskip("ray")

RATE, SEAMS = 8, (96, 192)
CUES = [
    (20, 44, "One more word"),
    (84, 108, "Across the seam"),
    (170, 192, "Up to a seam"),
    (192, 215, "And on"),
]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """36 seconds, so that the later parts start from a seek, with nothing remembered of the first."""
    folder = tmp_path_factory.mktemp("film")
    drawn = clips.make_subtitled(folder / "drawn.mp4", CUES, [1000 // RATE * n for n in range(288)], size=(288, 160))
    tone = ["-f", "lavfi", "-i", "sine=r=8000:d=36"]
    clips.ffmpeg("-i", drawn, *tone, *f"{clips.X264} -crf 14 -g 16 -sc_threshold 0 -r {RATE}".split(), folder / "a.mp4")
    return folder / "a.mp4"


class Run:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "unburn", "run", "--device", "cpu", "--json", *map(str, arguments)]
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
            self.process.communicate()

    def wait_for(self, find):
        while not (found := find()):
            assert self.process.poll() is None, self.process.communicate()
            time.sleep(0.05)
        return found

    def end(self):
        output, self.messages = self.process.communicate()
        return self.process.returncode, [json.loads(line) for line in output.splitlines()]


def sockets(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += process.net_connections("inet")
    return found


def is_loopback(address):
    return ipaddress.ip_address(address.ip.removeprefix("::ffff:")).is_loopback


def assert_on_loopback(processes):
    found = sockets(processes)
    assert sum(one.status == psutil.CONN_LISTEN for one in found) >= 4
    assert all(is_loopback(end) for one in found for end in (one.laddr, one.raddr) if end), found
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # This one would ask cloud metadata services where it runs.
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())


def stopped_while_writing_a_part(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith("ray::Actor"):
                process.suspend()  # Or it might finish between this look and its death.
                if any(".unburn-parts-" in file.path for file in process.open_files()):
                    return process
                process.resume()
    return None


def looks_outside(address):
    pytest.fail("Ray would have asked the way to a public DNS server")


def test_two_nodes_give_what_a_single_run_gives_though_one_dies_in_mid_job(film, engine, tmp_path, monkeypatch):
    monkeypatch.setattr("ray._private.services.node_ip_address_from_perspective", looks_outside)
    single = unburn.run(film, tmp_path / "single.mp4", lossless=True, preset="ultrafast", engine=engine)
    assert [(cue.start * RATE, cue.end * RATE) for cue in single.cues] == [cue[:2] for cue in CUES]
    options = "-o", tmp_path / "out", "--lossless", "--preset", "ultrafast", "--part-length", 12
    with (
        local_settings(),
        loopback_node(num_cpus=1, num_gpus=0) as head,
        loopback_node(head.gcs_address, num_cpus=1, num_gpus=0) as second,
        Run(film, *options, "--cluster", head.gcs_address) as run,
    ):
        raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
        worker = run.wait_for(lambda: stopped_while_writing_a_part(raylet.children(recursive=True)))
        assert_on_loopback([run.process, *psutil.Process().children(recursive=True)])
        worker.kill()
        second.kill_raylet()
        status, (summary,) = run.end()

    assert status == 0, run.messages
    assert "of 3" in run.messages and "was lost; trying again" in run.messages
    assert (summary["frames"], summary["cues"], summary["warnings"]) == (288, 4, [])
    assert clips.names(tmp_path / "out") == ["a.clean.mp4", "a.clean.srt"]
    video = tmp_path / "out" / "a.clean.mp4"
    assert video.with_suffix(".srt").read_text() == single.subtitles[0].read_text()
    assert clips.packets(video, "audio") == clips.packets(film, "audio")
    joined, whole = clips.frames(video), clips.frames(single.video)
    assert [time for time, _ in joined] == [time for time, _ in whole] == clips.times(film)
    assert clips.least_psnr(joined, whole) > 45
    for seam in SEAMS:
        assert step(joined, seam) <= 1.05 * step(whole, seam)


def step(frames, number):
    """How much the subtitles' rows change from one frame to the next."""
    before, after = (frames[index][1][0][-40:].astype(float) for index in (number - 1, number))
    return np.abs(after - before).mean()


def test_a_local_cluster_stays_on_loopback_and_an_interruption_keeps_only_finished_parts(film, tmp_path):
    with Run(film, "-o", tmp_path, "--no-video", "--part-length", 2, "--cluster", "local") as run:
        run.wait_for(lambda: list(tmp_path.glob(".unburn-parts-*/*.zip")))
        children = run.process.children(recursive=True)
        assert_on_loopback([run.process, *children])
        run.process.send_signal(signal.SIGTERM)
        assert run.end() == (143, [])
    assert "goes on from the finished parts" in run.messages and "Traceback" not in run.messages
    assert [name[:14] for name in clips.names(tmp_path)] == [".unburn-parts-"]
    assert sockets(psutil.wait_procs(children, 10)[1]) == []


def test_wrong_cluster_options_are_refused(film, tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        refusals = {
            ("--cluster", "ray://me:secret@127.0.0.1:10001"): "write local, or the head node's HOST:PORT",
            ("--cluster", f"127.0.0.1:{deaf.getsockname()[1]}"): "no Ray cluster answers",
            ("--part-length", "60"): "goes with --cluster",
        }
        for options, message in refusals.items():
            assert main(["run", str(film), "-o", str(tmp_path), *options]) == 2
            assert message in (said := capsys.readouterr().err)
            assert "secret" not in said
    assert clips.names(tmp_path) == []


def test_there_is_a_worker_for_each_gpu_or_else_for_every_four_cores():
    from unburn.cluster.pool import shares

    nodes = [{"CPU": 9.0, "GPU": 2.0}, {"CPU": 2.0}, {"memory": 1.0}]
    assert shares(nodes, "auto") == shares(nodes, "cuda") == [{"num_gpus": 1}] * 2
    assert [share["num_cpus"] for share in shares(nodes, "cpu")] == [4, 4, 2]
    with pytest.raises(unburn.UsageError, match="no GPU"):
        shares(nodes[1:], "cuda")
    with pytest.raises(unburn.UsageError, match="Ray gives each worker its GPU"):
        shares(nodes, "cuda:1")
