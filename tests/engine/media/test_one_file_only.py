"""An input is opened as one media file, whatever other files or addresses it names."""

import socket

import av
import pytest
from support import clips, references

import unburn


def test_what_an_input_names_is_not_opened(tmp_path, engine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for name, content in references.naming(tmp_path, f"http://127.0.0.1:{listener.getsockname()[1]}").items():
            (path := tmp_path / name).write_bytes(content)
            with pytest.raises(unburn.UsageError, match=name):
                unburn.run(path, engine=engine)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("name", ["concat.mp4", "local.m3u8", "private%d.png", "reference.mov"])
def test_those_inputs_do_lead_ffmpeg_to_other_files(tmp_path, name):
    (path := tmp_path / name).write_bytes(references.naming(tmp_path)[name])
    with av.open(str(path), options={"enable_drefs": "1"}) as container:
        assert next(container.decode(video=0)).width == 64


@pytest.mark.parametrize("name", ["a.mpg", "a.wmv", "a.ogv", "a.y4m", "a.3gp", "a.h264", "a.gif", "a.nut", "a%d.mp4"])
def test_self_contained_formats_still_open(tmp_path, engine, name):
    path = clips.make(tmp_path / name, "-pix_fmt yuv420p", seconds=0.2)
    assert unburn.run(path, write_video=False, engine=engine).frames == 5
