"""`unburn bench latency` accounts for each frame's time, hides no stall, and tells a regression from noise."""

import json
import sys
import time
from dataclasses import asdict
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from support import clips
from support.orin import write_board

from unburn.bench.latency.compare import regressions
from unburn.bench.latency.figures import STAGES, TO_CLEANED, TO_PACKET, spread, summarise
from unburn.bench.latency.sweep import MOST_STREAMS, backends, most_that_hold, write_feed
from unburn.bench.latency.trial import TrialOptions, run_trial
from unburn.cli import main
from unburn.errors import UsageError
from unburn.kernels.cpu import CpuKernels
from unburn.networks import open_backend

BRIEF = ["bench", "latency", "--device", "cpu", "--seconds", "0.4", "--warm-up", "0", "--streams", "1"]


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    write_feed(path := tmp_path_factory.mktemp("feed") / "feed.mp4", 320, 180, 0.5)
    return path


def test_the_report_the_plot_and_the_timeline(tmp_path, capsys, monkeypatch):
    write_board(tmp_path, monkeypatch, VDD_IN=6)
    assert main([*BRIEF, "--size", "320x180", "--streams", "2", "-o", str(tmp_path / "out")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[2:8]] == list(STAGES)
    assert lines[-1].endswith("in real time")

    report = json.loads((tmp_path / "out/latency.json").read_text())
    (case,) = report["cases"]
    assert report["machine"]["board"]["power_mode"] == "15W" and report["machine"]["versions"]["av"]
    assert (case["width"], [run["streams"] for run in case["runs"]]) == (320, [1, 2])
    for run in case["runs"]:
        ms = run["ms"]
        assert run["frames"] + run["dropped"] == 12 * run["streams"]
        assert all(0 <= one["p50"] <= one["p95"] <= one["p99"] <= one["max"] > 0 for one in ms.values())
        assert sum(ms[stage]["mean"] for stage in STAGES) <= ms[TO_PACKET]["mean"] > ms[TO_CLEANED]["mean"]
        assert (run["watts"], run["joules_per_frame"] > 0, run["peak_host_mb"] > 50) == (6, True, True)

    words = [element.text for element in ElementTree.parse(tmp_path / "out/latency.svg").iter()]
    assert {*STAGES, "1 stream", "2 streams"} <= set(words)
    events = json.loads((tmp_path / "out/timeline.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert {event["name"] for event in slices} == set(STAGES)
    assert len({event["pid"] for event in slices}) == 3
    assert min(min(event["ts"], event["dur"]) for event in slices) >= 0
    assert main([*BRIEF, "-o", str(tmp_path / "out")]) == 2, "the report is not replaced unasked"


def test_a_stall_shows_in_its_stage_and_in_the_frames_that_waited_behind_it(engine, feed, monkeypatch):
    stalls, composite = [0.3], CpuKernels.composite

    def stall_once(*arguments):
        time.sleep(stalls.pop() if stalls else 0)
        composite(*arguments)

    monkeypatch.setattr(CpuKernels, "composite", staticmethod(stall_once))
    trial = run_trial(engine.backend, feed, 1, TrialOptions(seconds=0.5, warm_up=0, budget_ms=200))
    run = summarise(trial, 200)
    assert run.ms["composite"].max >= 300 and not run.real_time
    assert sum(one.times.encoded - one.times.arrived > 0.1 for one in trial.streams[0]) + run.dropped >= 6


def test_the_warm_up_and_what_follows_the_measured_time_are_left_out(engine, feed):
    trial = run_trial(engine.backend, feed, 1, TrialOptions(seconds=0.2, warm_up=0.09, budget_ms=200))
    shown = [round(30 * one.times.time) for one in trial.streams[0]]
    assert shown == [3, 4, 5, 6, 7, 8] or trial.dropped


def test_a_gpu_is_timed_by_events_metered_by_nvml_and_marked_for_nsight(machine, feed, monkeypatch):
    ranges = []
    nvtx = SimpleNamespace(push_range=ranges.append, pop_range=lambda: ranges.append(None))
    nvml = SimpleNamespace(
        nvmlInit=lambda: None, nvmlDeviceGetHandleByPciBusId=str, nvmlDeviceGetPowerUsage=lambda card: 70_000
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    trial = run_trial(open_backend("cuda"), feed, 1, TrialOptions(seconds=0.2, warm_up=0, budget_ms=200, nvtx=nvtx))
    run = summarise(trial, 200)
    assert (run.watts, run.peak_gpu_mb > 0, run.ms["fill"].max > 0) == (70, True, True)
    assert all(
        one.times.cleaning <= one.laps[0].start <= one.laps[-1].end <= one.times.cleaned for one in trial.streams[0]
    )
    assert set(ranges[::2]) == set(STAGES[1:-1]) and set(ranges[1::2]) == {None}


def test_a_sweep_takes_what_works_and_a_named_choice_has_to():
    assert [backend.precision for backend in backends("cpu", (), (), None, everything=True)] == ["int8", "fp32"]
    for precisions, runners, everything in ((["fp16"], [], False), (["fp16"], [], True), ([], ["torch"], False)):
        with pytest.raises(UsageError):
            list(backends("cpu", precisions, runners, None, everything))


@pytest.mark.parametrize("limit", [0, 1, 2, 3, 7, 8, 37, MOST_STREAMS, 1000])
def test_the_search_finds_the_limit_in_few_trials(limit):
    tried = []
    assert most_that_hold(lambda count: tried.append(count) or count <= limit) == min(limit, MOST_STREAMS)
    assert len(tried) == len(set(tried)) <= 14


def report_of(frames_ms, held=8, fails_at=9):
    runs = [
        {"streams": 1, "real_time": True, "ms": {TO_PACKET: asdict(spread(frames_ms))}},
        {"streams": fails_at, "real_time": False, "ms": {}},
    ]
    case = {"width": 320, "height": 180, "fps": 30, "runner": "onnxruntime", "precision": "int8"}
    return {"version": 1, "cases": [{**case, "runs": runs, "streams_held": held, "engine_fps": 100}]}


@pytest.mark.parametrize("seed", range(8))
def test_noise_is_no_regression_but_a_slowdown_is(seed):
    first, second = np.random.default_rng(seed).lognormal(3, 0.3, (2, 240))
    old = report_of(first)
    assert regressions(old, report_of(second), 0.1) == regressions(old, report_of(second / 2), 0.1) == []
    assert "p50" in regressions(old, report_of(1.4 * second), 0.1)[0]
    assert regressions(old, report_of(second, held=7, fails_at=8), 0.1) == []
    assert "held 8 streams" in regressions(old, report_of(second, held=5, fails_at=6), 0.1)[0]


def test_compare_fails_the_command(feed, tmp_path, capsys):
    old = tmp_path / "old.json"
    old.write_text(json.dumps(report_of(np.full(30, 1e-3))))
    assert main([*BRIEF, "-i", str(feed), "--precision", "int8", "--compare", str(old), "--json"]) == 1
    printed = capsys.readouterr()
    assert "worse than" in printed.err and json.loads(printed.out)["input"] == str(feed)


def test_what_cannot_be_measured_is_refused(feed, tmp_path, capsys):
    (tmp_path / "other.json").write_text('{"version": 1, "cases": [{}]}')
    (tmp_path / "later.json").write_text('{"version": 2}')
    for arguments, cause in (
        (["--compare", str(tmp_path / "other.json")], "is not a report"),
        (["--compare", str(tmp_path / "later.json")], "another version"),
        (["--compare", str(tmp_path / "none.json")], "cannot be read"),
        (["--size", "8k"], "--size 8k"),
        (["--size", "720p", "-i", str(feed)], "its own size"),
        (["-i", str(tmp_path / "none.mp4")], "none.mp4"),
        (["-i", str(clips.make(tmp_path / "a.mp4", seconds=0.2)), "--warm-up", "5"], "before the warm-up"),
    ):
        assert main([*BRIEF, *arguments]) == 2
        assert cause in capsys.readouterr().err
