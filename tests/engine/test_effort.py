"""The effort reaches the renderer from every interface."""

import pytest
from support import clips

import unburn
from unburn.cli import main
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import list_jobs
from unburn.jobs.receipts import request_key
from unburn.live.config import read_streams
from unburn.pipeline.options import stream_options


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return clips.make(tmp_path / "a.mp4", size="64x48", seconds=0.2)


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("run a.mp4", {"standard"}),
        ("run a.mp4 --effort fast", {"fast"}),
        ("run . -o out --effort best", {"best"}),
        ("live a.mp4 b.ts", {"fast"}),
        ("live a.mp4 b.ts --delay 2", {"standard"}),
        ("live a.mp4 b.ts --delay 2 --effort best", {"best"}),
        ("bench -i a.mp4 --effort best", {"best", "fast"}),  # Single frames are timed as in a live stream.
    ],
)
def test_a_command_passes_it_on(video, efforts, command, wanted):
    assert main([*command.split(), "--device", "cpu"]) == 0
    assert set(efforts) == wanted


def test_the_python_api_passes_it_on(video, engine, efforts):
    unburn.run(video, effort="best", engine=engine)
    for options in ({}, {"delay": 0}, {"delay": 3}, {"delay": 0, "effort": "best"}):
        engine.cleaner(**options).close()
    assert efforts == ["best", "standard", "fast", "standard", "best"]


@pytest.mark.parametrize("command", ["run a.mp4", "live a.mp4 b.ts", "bench", "bench commands"])
def test_a_command_refuses_an_unknown_one(video, capsys, command):
    assert main([*command.split(), "--effort", "most"]) == 2
    assert "Unknown effort 'most': choose fast, standard, best" in capsys.readouterr().err
    assert clips.names(video.parent) == ["a.mp4"]


def test_the_python_api_refuses_an_unknown_one(video, engine):
    for call in (engine.cleaner, unburn.LiveOptions, lambda effort: unburn.run(video, effort=effort)):
        with pytest.raises(unburn.UsageError, match="Unknown effort ''"):
            call(effort="")


def test_each_of_many_streams_has_its_own(tmp_path):
    stream = '[[stream]]\nsource = "a.ts"\nsink = "b.ts"\n'
    (path := tmp_path / "streams.toml").write_text(f'effort = "best"\n{stream}{stream}effort = "fast"')
    assert [entry.options.effort for entry in read_streams(path, unburn.LiveOptions())[0]] == ["best", "fast"]


def test_a_cluster_does_not_mix_parts_of_different_efforts(video):
    fast, best = (RunOptions(stream_options(effort=effort)) for effort in ("fast", "best"))
    (job,) = list_jobs([video], None, None, fast)
    assert request_key(job, fast) != request_key(job, best)
