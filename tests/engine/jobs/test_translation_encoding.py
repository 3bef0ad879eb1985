"""A translation that is not in Unicode is burned in as its UTF-8 twin is."""

import json

import pytest
from PIL import Image
from support import burning

import unburn
from unburn.cli import main

SRT = "1\n00:00:00,000 --> 00:00:01,000\nMusimy iść, oni są już blisko.\n"


@pytest.fixture
def right(engine, tmp_path, monkeypatch):
    burning.needs_font("DejaVu Sans")
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (384, 216), "grey").save("in.png")
    for encoding in ("utf-8", "iso-8859-2", "cp852"):
        (tmp_path / f"{encoding}.srt").write_text(SRT, encoding)
    return unburn.run("in.png", "right.png", replace="utf-8.srt", write_subtitles=False, engine=engine).video


@pytest.mark.parametrize(("saved", "named"), [("iso-8859-2", None), ("cp852", "cp852")])
def test_a_guess_is_told_of_and_a_name_is_obeyed(right, engine, capsys, saved, named):
    result = unburn.run("in.png", replace=f"{saved}.srt", encoding=named, write_subtitles=False, engine=engine)
    assert result.video.read_bytes() == right.read_bytes()
    assert ["ISO-8859-2: 'iść, są już'" in warning for warning in result.warnings] == ([] if named else [True])

    options = f"--replace {saved}.srt --no-subtitles --overwrite --json -q --device cpu"
    assert main(["run", "in.png", *options.split(), *(["--encoding", named] if named else [])]) == 0
    out, said = capsys.readouterr()
    assert result.video.read_bytes() == right.read_bytes()
    assert json.loads(out)["warnings"] == result.warnings
    assert said == "".join(f"unburn: {warning}\n" for warning in result.warnings)


def test_an_encoding_without_a_file_is_refused(capsys):
    assert main(["run", "in.mp4", "--encoding", "h264"]) == 2
    assert "--codec" in capsys.readouterr().err
