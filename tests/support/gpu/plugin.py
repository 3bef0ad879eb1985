"""Fixtures for tests of the GPU path.

`gpu` runs a test on the mock driver and again on real hardware, where there is some. `machine` is the mock alone, for
tests that look inside it. With UNBURN_REQUIRE_GPU=1, missing hardware is a failure and not a skip.
"""

import os
import sys

import pytest

from unburn.kernels.cuda import CudaError, CudaKernels, open_gpu
from unburn.kernels.cuda import gpu as gpu_module

from .host_build import build_kernels
from .rig import Rig, obstacle
from .tensorrt import tensorrt_module


def lacking(reason):
    """Real hardware, or a library for it, is missing."""
    if os.environ.get("UNBURN_REQUIRE_GPU") == "1":
        pytest.fail(f"UNBURN_REQUIRE_GPU is set, but {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def gpu_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("gpu-cache")


@pytest.fixture(scope="session")
def native_folder(pytestconfig):
    """All workers share it, and later runs."""
    if obstacle():
        pytest.skip(obstacle())
    return pytestconfig.cache.mkdir("mock-gpu")


@pytest.fixture(scope="session")
def rig(native_folder):
    return Rig(native_folder)


@pytest.fixture(scope="session")
def host_kernels(native_folder):
    return build_kernels(native_folder)


@pytest.fixture
def machine(rig, host_kernels, gpu_cache, monkeypatch):
    machine = rig.machine
    machine.reset(host_kernels)
    for name in ("tensorrt", "tensorrt_rtx"):
        monkeypatch.setitem(sys.modules, name, tensorrt_module(machine, name))
    monkeypatch.setattr(gpu_module, "_opened", {})
    monkeypatch.setenv("UNBURN_CACHE", str(gpu_cache / "mock"))
    yield machine
    machine.finish()
    for gpu in gpu_module._opened.values():
        with gpu:
            gpu.device_memory.trim()
    refusals = machine.refusals
    machine.reset(None)
    assert refusals == []
    assert machine.contexts == []


@pytest.fixture
def real_gpu(gpu_cache, monkeypatch):
    monkeypatch.setenv("UNBURN_CACHE", str(gpu_cache / "hardware"))
    try:
        return open_gpu()
    except CudaError as error:
        lacking(f"there is no usable GPU: {error}")


@pytest.fixture(params=["mock", "hardware"])
def gpu(request):
    request.getfixturevalue("machine" if request.param == "mock" else "real_gpu")
    return open_gpu()


@pytest.fixture
def cuda(gpu):
    return CudaKernels(gpu)


@pytest.fixture
def only_runner(request, gpu, monkeypatch):
    """Call it to hide the other GPU runners' libraries, as if they were not installed."""

    def choose(runner):
        mocked = "machine" in request.fixturenames
        if runner == "torch":
            pytest.importorskip("torch")
        if runner == "torch" and mocked:
            from .torch_cuda import install_torch

            install_torch(request.getfixturevalue("machine"), monkeypatch)
        if not mocked:
            pytest.importorskip(runner.replace("-", "_"))
        for other in {"tensorrt", "tensorrt-rtx"} - {runner}:
            monkeypatch.setitem(sys.modules, other.replace("-", "_"), None)

    return choose
