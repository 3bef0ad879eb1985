import pytest

from unburn.api.engine import Engine

pytest_plugins = ["support.gpu.plugin", "support.orin"]


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNBURN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def engine():
    return Engine(device="cpu")
