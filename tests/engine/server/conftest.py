import pytest
from support import clips


@pytest.fixture(scope="session")
def subtitled(tmp_path_factory):
    from support.server import film

    return film(tmp_path_factory.mktemp("film") / "film.mp4")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return clips.make(tmp_path_factory.mktemp("tiny") / "tiny.mp4", size="64x48", seconds=0.2)
