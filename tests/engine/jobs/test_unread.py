"""A line that cannot be read keeps its cue, and its picture is saved."""

import cv2
import pytest
from support.burning import burn, panning

import unburn
from unburn.pipeline.read.interface import Reading
from unburn.pipeline.read.reader import LineReader

SPEECH = [(3, 9, r"{\c&H00FFFF&}Where did you leave the keys?"), (44, 50, "On the table.")]


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """Its two lines are so far apart that the second is sought."""
    for way in ("read", "read_clean"):
        monkeypatch.setattr(LineReader, way, lambda *_: Reading("nonsense", 0.1))
    return burn(tmp_path, panning(52), SPEECH, rate=1).path


def test_cues_are_marked_and_their_pictures_saved(clip, engine, tmp_path):
    result = unburn.run(clip, engine=engine, write_video=False, regions=["0,70%,100%,30%"])
    assert result.subtitles[0].read_text() == (
        "1\n00:00:03,000 --> 00:00:09,000\n[unread]\n\n2\n00:00:44,000 --> 00:00:50,000\n[unread]\n\n"
    )
    folder = tmp_path / "burned.clean.unread"
    assert result.unread_pictures == (folder / "00-00-03.000_1.png", folder / "00-00-44.000_1.png")
    assert str(folder) in result.warnings[0]
    yellow, white = (cv2.imread(str(path)) for path in result.unread_pictures)
    assert yellow.shape[1] > 1.5 * white.shape[1] > 4 * white.shape[0]
    assert cv2.inRange(yellow, (0, 190, 190), (120, 255, 255)).mean() > 5
    assert cv2.inRange(white, (200,) * 3, (255,) * 3).mean() > 5


def test_pictures_are_replaced_only_on_request_and_other_files_never(clip, engine, tmp_path):
    (folder := tmp_path / "burned.clean.unread").mkdir()
    for name in ("00-00-01.000_1.png", "mine.png"):
        (folder / name).touch()
    with pytest.raises(unburn.UsageError, match="already exists"):
        unburn.run(clip, engine=engine)
    unburn.run(clip, engine=engine, overwrite=True, start=5, end=12, regions=["0,70%,100%,30%"])
    assert sorted(path.name for path in folder.iterdir()) == ["00-00-00.000_1.png", "mine.png"]


def test_a_marker_is_not_burned_in(tmp_path, engine):
    (cues := tmp_path / "cues.srt").write_text("1\n00:00:00,000 --> 00:00:09,000\n[unread]\n")
    with pytest.raises(unburn.UsageError, match="holds no cues"):
        unburn.run(burn(tmp_path, panning(2), []).path, engine=engine, replace=cues)
