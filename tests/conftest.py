import os
from tempfile import TemporaryDirectory

import pytest

from unburn.api.engine import Engine
from unburn.kernels.cache import cache_folder
from unburn.media.software import _scheduling_kept
from unburn.networks.warm_up import warm_up
from unburn.pipeline.renderer import Renderer

pytest_plugins = ["support.gpu.plugin", "support.orin"]


def pytest_sessionstart(session):
    """Compile once, so that no test depends on being the first, whatever cache folder it has."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
    if not hasattr(session.config, "workerinput"):
        with TemporaryDirectory() as cache, pytest.MonkeyPatch.context() as patch:
            patch.setenv("UNBURN_CACHE", cache)
            warm_up(Engine(device="cpu").backend)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNBURN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _usual_priority():
    """Tests that make AV1 clips call SVT-AV1 themselves, and a worker left at real-time priority starves the others."""
    with _scheduling_kept():
        yield


@pytest.fixture(scope="session")
def engine():
    return Engine(device="cpu")


@pytest.fixture
def efforts(monkeypatch):
    """That of each renderer made since."""
    noted, make = [], Renderer.__init__

    def noting(self, backend, kernels, options, *rest, **named):
        noted.append(options.effort)
        make(self, backend, kernels, options, *rest, **named)

    monkeypatch.setattr(Renderer, "__init__", noting)
    return noted
