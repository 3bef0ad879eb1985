"""A season's folder: what is skipped, subfolders, and a translation for each episode."""

import json
import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from support import clips

import unburn
from unburn.cli import main


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    return clips.make(tmp_path_factory.mktemp("episode") / "a.mp4", size="160x96", seconds=0.2)


@pytest.fixture
def season(tmp_path, monkeypatch, episode, engine):
    """Makes the episodes that it is given the names of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("unburn.api.engine.open_backend", lambda *_, **__: engine.backend)

    def make(*names):
        for path in map(Path("in").joinpath, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(episode, path)

    return make


def run(capsys, *arguments):
    """The exit status, each input's JSON status, and the messages."""
    status = main(["run", "in", "--json", "--device", "cpu", *arguments])
    out, err = capsys.readouterr()
    records = map(json.loads, out.splitlines())
    return status, {Path(each["input"]).relative_to("in").as_posix(): each["status"] for each in records}, err


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("half", [[], ["--no-video"]])
def test_a_trial_is_not_taken_for_the_finished_episode(season, capsys, half):
    season("1.mp4", "2.mp4")
    assert main(["run", "in/1.mp4", "--end", "0.1", *half]) == 0
    status, statuses, told = run(capsys, *half)
    assert (status, statuses) == (1, {"1.mp4": "failed", "2.mp4": "done"})
    assert "is not known to be from this input with these options" in told
    for trial in Path("in").glob("1.clean.*"):
        trial.unlink()
    Path("in/2.clean.srt").write_text("proofread")
    assert run(capsys, *half)[:2] == (0, {"1.mp4": "done", "2.mp4": "skipped"})
    assert Path("in/2.clean.srt").read_text() == "proofread"


def test_only_the_same_request_is_skipped_even_after_a_move(season, capsys):
    season("1.mp4")
    assert run(capsys, "-o", "out")[0] == 0
    Path("out").rename("moved")
    assert run(capsys, "-o", "moved")[:2] == (0, {"1.mp4": "skipped"})
    for other in (["--effort", "fast"], ["--erase", "0,0,20,20"], ["--lang", "de"], ["--subtitle-track"]):
        assert run(capsys, "-o", "moved", *other)[1] == {"1.mp4": "failed"}
    os.utime("in/1.mp4")
    assert run(capsys, "-o", "moved")[1] == {"1.mp4": "failed"}


def test_subfolders_are_mirrored_or_else_told_of(season, capsys):
    season("0.mp4", "s1/1.mp4", "s2/extras/1.mp4", ".trash/1.mp4")
    Path("in/notes").mkdir()
    Path("in/s1/loop").symlink_to("..")
    _, statuses, told = run(capsys, "-o", "in/out")
    assert statuses == {"0.mp4": "done"}
    assert f"passed over the subfolder {Path('in/s1')} and 1 more; --recursive" in told
    status, statuses, told = run(capsys, "-o", "in/out", "--recursive")
    assert (status, statuses) == (0, {"0.mp4": "skipped", "s1/1.mp4": "done", "s2/extras/1.mp4": "done"})
    stems = "0", "s1/1", "s2/extras/1"
    assert files_in("in/out") == [f"{stem}.clean.{kind}" for stem in stems for kind in ("mp4", "srt")]
    assert "passed over" not in told


def test_a_folder_with_only_subfolders_names_the_option(season, capsys):
    season("s1/1.mp4")
    status, _, told = run(capsys)
    assert status == 2 and "--recursive" in told


def test_each_episode_takes_the_translation_with_its_name(season, capsys):
    season("Ép 1.mp4", "Ép 1.5.mp4", "Ép 10.mp4", "Ép 2.mp4", "s2/Ép 10.mp4")
    frames = {"ép 1.de.SRT": 0, "Ép 1.5.srt": 1, "Ép 10.srt": 2, "Ép 10.fr.srt": 3, "Ép 2.de.srt": 0, "Ép 2.fr.srt": 0}
    Path("de").mkdir()
    for name, frame in frames.items():
        cue = f"1\n00:00:00,{40 * frame:03} --> 00:00:00,{40 * frame + 39:03}\nHallo\n"
        Path("de", unicodedata.normalize("NFD", name)).write_text(cue)
    status, statuses, told = run(capsys, "--replace", "de", "--recursive", "--matte", "mkv")
    if "no installed font" in told:
        pytest.skip("needs an installed font")
    assert status == 1
    assert [name for name in statuses if statuses[name] == "failed"] == ["Ép 2.mp4", "s2/Ép 10.mp4"]
    assert "several translations" in told and "no translation" in told
    for stem, frame in (("Ép 1", 0), ("Ép 1.5", 1), ("Ép 10", 2)):
        matte = clips.frames(Path(f"in/{stem}.clean.matte.mkv"))
        assert [number for number, (_, planes) in enumerate(matte) if planes[0].max() > 128] == [frame]
    assert unburn.run("in/Ép 10.mp4", "one.mp4", replace="de").frames == 5
