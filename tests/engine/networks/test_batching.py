"""Streams that run their networks together get what they would alone, wait within a bound, and fail alone."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, takewhile

import numpy as np
import pytest
from support.live import PATIENCE

import unburn
from unburn.bench.latency.sweep import write_feed
from unburn.bench.scenes import pictures
from unburn.cli import main
from unburn.kernels.interface import RESTORE_ANSWERS, RESTORE_PLANES
from unburn.networks import batching, open_backend
from unburn.networks.backend import GPU_RUNNERS
from unburn.networks.batching import batched
from unburn.networks.checks import disagreement, outputs_of


def turns(until):
    give_up = time.monotonic() + PATIENCE
    for turn in takewhile(lambda _: not until(), count()):
        assert time.monotonic() < give_up
        yield turn


def in_threads(work, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


def together(backend, name="restorer"):
    return sum(runs for size, runs in backend.batches[name].items() if size > 1)


def caller(backend, columns=16):
    """One stream's binding: from its input to its answer."""
    kernels = backend.kernels.fork()
    staged, source, answer = (
        kernels.zeros((1, planes, 16, columns), np.float32)
        for planes in (RESTORE_PLANES, RESTORE_PLANES, RESTORE_ANSWERS)
    )
    run = backend.network("restorer").bind(kernels, source, [answer])

    def call(values):
        kernels.upload(np.asarray(values, np.float32), staged)
        kernels.copy(staged, source)  # Still queued when the batch is.
        run()
        return kernels.download(answer).copy()

    return call


class Echo:
    """Answers with its first planes, and fails on a negative input."""

    def bind(self, kernels, source, outputs):
        def run():
            if source.min() < 0:
                raise RuntimeError("negative")
            outputs[0][...] = source[:, :RESTORE_ANSWERS]

        return run


@pytest.fixture
def echoing(engine):
    networks = engine.backend.network
    return replace(engine.backend, network=lambda name: Echo() if name == "restorer" else networks(name))


def cleaned(engine, *videos):
    """Each on a thread of its own. They meet after two frames, so that none is over before another has begun."""
    meeting = threading.Barrier(len(videos))

    def clean(frames):
        with engine.cleaner(delay=0, read=False) as cleaner:
            for number, frame in enumerate(frames):
                if number == 2:
                    meeting.wait(PATIENCE)
                yield cleaner.push(frame, number / 30)[0].array

    return in_threads(lambda frames: np.stack(list(clean(frames))), videos)


def clips(length):
    frames = list(pictures(320, 180, 2 * length))
    return frames[:length], frames[length:]


def test_pictures_on_the_cpu_are_the_same_in_batches(engine):
    videos, shared = clips(10), engine.batched(2, wait_ms=500)
    for video, result in zip(videos, cleaned(shared, *videos), strict=True):
        np.testing.assert_array_equal(result, cleaned(engine, video)[0])
        assert (result != video).any()
    assert together(shared.backend)


def test_pictures_on_a_gpu_are_the_same_in_batches(gpu, caplog, monkeypatch):
    monkeypatch.setattr(batching, "_LONGEST_BEAT_SECONDS", PATIENCE)  # A frame on the mock may take seconds.
    videos, engine = clips(8), unburn.Engine("cuda")
    shared = engine.batched(2, wait_ms=1000)
    for _ in turns(until=lambda: together(shared.backend)):  # Whether two calls meet is up to the scheduler.
        results = cleaned(shared, *videos)
    for video, result in zip(videos, results, strict=True):
        assert np.abs(result.astype(int) - cleaned(engine, video)[0]).mean() < 0.05
        assert np.abs(result.astype(int) - video).mean() > 0.5
    assert "could not be captured" not in caplog.text and "without batches" not in caplog.text


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_each_runner_gives_each_stream_its_own_answer(only_runner, runner, caplog):
    only_runner(runner)
    plain = open_backend("cuda")
    backend = batched(plain, 3, 200)
    inputs = np.random.default_rng(1).random((3, 2, 1, RESTORE_PLANES, 16, 16), np.float32)
    answers = [[outputs_of(plain.network("restorer"), "restorer", plain.kernels, one) for one in own] for own in inputs]

    def stream(number):
        call = caller(backend)
        for turn in turns(lambda: backend.batches["restorer"][3] >= 3):  # Run plainly, captured, and replayed.
            assert disagreement("restorer", answers[number][turn % 2], [call(inputs[number, turn % 2])]) < 0.02

    in_threads(stream, range(3))
    assert "could not be captured" not in caplog.text


def test_batches_are_the_default_only_for_several_streams_on_a_gpu(machine, engine):
    on_gpu = open_backend("cuda")
    assert batched(engine.backend, 4) is engine.backend
    assert batched(on_gpu, 1) is batched(on_gpu, 1, 5) is batched(on_gpu, 4, 0) is on_gpu
    assert set(batched(on_gpu, 4).batches) == {"detector", "restorer"}


def test_a_call_waits_only_for_a_stream_that_is_due_and_only_within_the_bound(echoing, monkeypatch):
    clock, waits = [0.0], []

    class Noting(threading.Condition):
        def wait_for(self, predicate, timeout):
            waits.extend([] if predicate() else [timeout])

    monkeypatch.setattr(batching, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(threading, "Condition", Noting)
    backend = batched(echoing, 2, 3)
    mine, narrow, theirs = caller(backend), caller(backend, 32), caller(backend)

    def waited(call, milliseconds):
        clock[0] = milliseconds / 1000
        waits.clear()
        assert (call(milliseconds) == milliseconds).all()
        return list(waits)

    with ThreadPoolExecutor(1) as other:
        assert [other.submit(waited, theirs, moment).result() for moment in (0, 40, 80)] == [[], [], []]
        assert waited(mine, 100) == [], "the other's next frame is 20 ms away"
        assert waited(narrow, 118) == [], "it has another shape"
        assert waited(mine, 118) == [0.003]
        assert waited(mine, 170) == [], "it has stopped"
    assert backend.batches["restorer"] == {1: 7, 2: 0}


def test_an_error_or_a_stop_in_one_stream_leaves_the_others_alone(echoing, caplog):
    backend, ended = batched(echoing, 4, 100), []

    def stream(number):
        call = caller(backend)

        def go_on(until):
            for turn in turns(until):
                assert (call(4 * turn + number) == 4 * turn + number).all()

        go_on(lambda: backend.batches["restorer"][4])
        if number == 0:
            with pytest.raises(RuntimeError, match="negative"):
                call(-1)
        if number < 2:
            return ended.append(together(backend))
        go_on(lambda: len(ended) == 2 and together(backend) > max(ended) + 3)

    in_threads(stream, range(4))
    assert caplog.text == ""


def test_when_batches_keep_failing_the_streams_go_on_singly(echoing, monkeypatch, caplog):
    backend, bind = batched(echoing, 2, 100), Echo.bind
    monkeypatch.setattr(Echo, "bind", lambda *given: bind(*given) if len(given[2]) == 1 else lambda: 1 / 0)

    def stream(number):
        call = caller(backend)
        for _ in turns(lambda: "without batches from now on: division by zero" in caplog.text):
            assert (call(number) == number).all()

    in_threads(stream, range(2))
    assert not together(backend)


def test_a_network_that_is_wrong_in_batches_runs_without(engine, caplog):
    class Mixing:
        def bind(self, kernels, source, outputs):
            return lambda: np.copyto(outputs[0], source[:1, :RESTORE_ANSWERS] * len(source))

    networks = engine.backend.network
    backend = replace(engine.backend, network=lambda name: Mixing() if name == "restorer" else networks(name))
    assert set(batched(backend, 2, 3).batches) == {"detector"}
    assert "The restorer runs without batches" in caplog.text


def test_the_latency_report_counts_batches(tmp_path, capsys):
    write_feed(feed := tmp_path / "feed.mp4", 320, 180, 0.4)
    arguments = f"bench latency --device cpu --seconds 0.4 --warm-up 0 --streams 2 --json -i {feed}".split()
    assert main([*arguments, "--batch-wait-ms", "nan"]) == 2
    assert main([*arguments, "--batch-wait-ms", "20"]) == 0
    batches = json.loads(capsys.readouterr().out)["cases"][0]["runs"][0]["batches"]
    assert list(batches["restorer"]) == ["1", "2"] and sum(batches["restorer"].values())
