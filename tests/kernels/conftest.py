import numpy as np
import pytest
from support.gpu.host_build import build_kernels

from unburn.kernels.cpu import CpuKernels


@pytest.fixture(scope="session")
def sanitised_kernels(native_folder):
    return build_kernels(native_folder, sanitised=True)


@pytest.fixture
def agree(request, cuda):
    """Run `scene(kernels, put)` on both devices and compare the arrays it gives. `put` uploads an array."""
    if "machine" in request.fixturenames:
        machine = request.getfixturevalue("machine")
        machine.whole_blocks, machine.kernels = True, request.getfixturevalue("sanitised_kernels")

    def results(kernels, scene):
        def put(values):
            array = kernels.zeros(values.shape, values.dtype)
            kernels.upload(values, array)
            return array

        return [kernels.download(array).copy() for array in scene(kernels, put)]

    def compare(scene, within=0.0, on_average=np.inf):
        expected = results(CpuKernels(), scene)
        for wanted, given in zip(expected, results(cuda, scene), strict=True):
            assert given.dtype == wanted.dtype
            np.testing.assert_allclose(given, wanted, rtol=1e-4 if wanted.dtype == np.float32 else 0, atol=within)
            assert np.abs(given - wanted.astype(float)).mean() < on_average
        return expected

    return compare
