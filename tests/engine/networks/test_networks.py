"""Every runner computes the same networks, and `auto` finds one that works."""

import gc
import shutil
import subprocess
import sys

import numpy as np
import pytest

from unburn.errors import UsageError
from unburn.kernels.cuda import CudaKernels, open_gpu
from unburn.networks import open_backend
from unburn.networks.backend import GPU_RUNNERS
from unburn.networks.checks import TOLERANCES, disagreement, outputs_of
from unburn.networks.models import SHIPPED, SIGNATURES, Models
from unburn.networks.tensorrt_library import open_tensorrt
from unburn.networks.tensorrt_runner import TensorRtNetwork

SHAPES = {"detector": (1, 6, 24, 40), "reader": (1, 1, 32, 52), "matte": (1, 33, 16, 48), "restorer": (1, 64, 16, 48)}


@pytest.fixture(scope="module")
def cpu():
    return open_backend("cpu", "fp32")


def source_for(name, seed=0):
    return np.random.default_rng(seed).random(SHAPES[name], np.float32)


def run(backend, name, source):
    return outputs_of(backend.network(name), name, backend.kernels, source)


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_batch_gives_what_its_items_give(cpu, name):
    items = [source_for(name, seed) for seed in range(2)]
    together = run(cpu, name, np.concatenate(items))
    for index, item in enumerate(items):
        assert disagreement(name, run(cpu, name, item), [output[index, None] for output in together]) < 1e-4


def test_the_alphabet_fits_the_reader(cpu):
    assert len(set(cpu.alphabet)) == len(cpu.alphabet)
    assert set("aZ9 ñЖλ中國あ한") <= set(cpu.alphabet)


def test_the_shipped_files_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 40_000_000


def test_the_cpu_needs_neither_onnx_nor_torch_with_a_warm_cache():
    open_backend("cpu").network("restorer")
    code = "import sys, unburn.networks as n; n.open_backend('cpu').network('restorer'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"numba", "onnx", "torch", "pycuda", "tensorrt", "cuda"} & set(loaded)


def test_buffers_that_a_runner_would_overrun_are_refused(cpu):
    source, network = source_for("restorer"), cpu.network("restorer")
    for answer in (np.zeros((1, 14, 16, 32), np.float32), np.zeros((1, 14, 16, 96), np.float32)[..., ::2]):
        with pytest.raises(ValueError, match="`answer` must be contiguous float32"):
            network.bind(cpu.kernels, source, [answer])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"device": "gpu"}, "Unknown device 'gpu'"),
        ({"device": "cuda:x"}, "Unknown device"),
        ({"precision": "fp8"}, "Unknown precision 'fp8'"),
        ({"device": "cpu", "precision": "fp16"}, "FP16 needs a GPU"),
        ({"models": "no such folder"}, "no such folder: holds none of"),
    ],
)
def test_a_choice_that_cannot_be_met_is_an_error(arguments, message):
    with pytest.raises(UsageError, match=message):
        open_backend(**arguments)


def test_a_models_folder_replaces_only_what_it_holds(cpu, tmp_path):
    shutil.copy(SHIPPED / "restorer.onnx", tmp_path / "detector.onnx")
    (tmp_path / "restorer.onnx").write_text("not a model")
    backend = open_backend("cpu", models=tmp_path)
    with pytest.raises(UsageError, match="its tensors are planes, answer; expected packed"):
        backend.network("detector")
    with pytest.raises(UsageError, match=r"restorer\.onnx: not a usable ONNX model"):
        backend.network("restorer")
    assert backend.network("reader")
    assert backend.alphabet == cpu.alphabet


@pytest.mark.parametrize("others", [[], ["detector.onnx", "detector.int8.json"]])
def test_a_folder_with_the_retired_filler_works_and_warns_once(tmp_path, caplog, others):
    for name in ("filler.onnx", "filler.int8.json"):
        (tmp_path / name).write_text("never opened")
    for name in others:
        shutil.copy(SHIPPED / name, tmp_path)
    for _ in range(2):
        assert open_backend("cpu", models=tmp_path).network("restorer")
    assert caplog.text.count("filler.onnx is no longer used") == 1


def test_without_a_gpu_auto_says_why_and_cuda_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    monkeypatch.setattr("unburn.kernels.cuda.gpu._opened", {})
    backend = open_backend()
    assert backend.device == "cpu"
    assert "PyCUDA is not installed" in backend.reason
    with pytest.raises(UsageError, match="Cannot run on cuda: PyCUDA is not installed"):
        open_backend("cuda")


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_a_gpu_runner_matches_the_cpu_plainly_and_as_a_graph(cpu, only_runner, runner, caplog):
    only_runner(runner)
    backend = open_backend("cuda")
    assert (backend.device, backend.runner, backend.precision) == ("cuda:0", runner, "fp16")
    kernels = backend.kernels.fork()
    for name, signature in SIGNATURES.items():
        source = kernels.zeros(SHAPES[name], np.float32)
        outputs = signature.new_outputs(kernels, source)
        bound = backend.network(name).bind(kernels, source, outputs)
        replay = bound if name == "reader" else kernels.replayable(bound)
        for seed in range(3):
            kernels.upload(source_for(name, seed), source)
            replay()
            given = [kernels.download(output) for output in outputs]
            assert disagreement(name, run(cpu, name, source_for(name, seed)), given) < TOLERANCES["fp16"]
    assert "could not be captured" not in caplog.text


def test_dropped_bindings_leave_nothing_behind(machine):
    backend = open_backend("cuda")
    kernels, network = backend.kernels.fork(), backend.network("restorer")

    def churn():
        for columns in (16, 32, 48):
            step = kernels.restore_step(32, 2 * columns)
            replay = kernels.replayable(network.bind(kernels, step.planes, [step.answer]))
            for _ in range(2):
                replay(), kernels.flush()
        del step, replay
        gc.collect()
        return machine.allocated, machine.counts["contexts"], machine.counts["graphs"]

    churn()
    assert churn() == churn()


def test_tensorrt_rtx_is_captured_only_with_its_final_kernels_which_are_kept(machine, monkeypatch, tmp_path, caplog):
    open_gpu()
    monkeypatch.setenv("UNBURN_CACHE", str(tmp_path))

    def restore_twice():
        machine.counts.clear()
        network = TensorRtNetwork(open_tensorrt("tensorrt-rtx"), open_gpu(), "restorer", model, "fp32")
        kernels = CudaKernels(open_gpu())
        step = kernels.restore_step(32, 64)
        replay = kernels.replayable(network.bind(kernels, step.planes, [step.answer]))
        for _ in range(2):
            replay(), kernels.synchronize()
        return [machine.counts[what] for what in ("shapes compiled", "captures", "fallback kernels captured")]

    model = Models.open(None, None).file("restorer")
    assert (restore_twice(), restore_twice()) == ([1, 1, 0], [0, 1, 0])
    sys.modules["tensorrt_rtx"].is_capturable = False
    assert restore_twice() == [0, 0, 0]
    assert "cannot capture the restorer" in caplog.text


def test_engines_are_cached_and_rebuilt_when_damaged_or_stale(machine, monkeypatch, tmp_path):
    open_backend("cuda")  # Compiles the kernels into the shared cache.
    monkeypatch.setenv("UNBURN_CACHE", str(tmp_path))

    def builds():
        before = machine.counts["engines built"]
        assert open_backend("cuda").runner == "tensorrt"
        return machine.counts["engines built"] - before

    assert (builds(), builds()) == (4, 0)
    next(tmp_path.glob("restorer-*")).write_bytes(b"torn")
    assert builds() == 1
    sys.modules["tensorrt"].plan_version += 1
    assert builds() == 4


def test_a_runner_that_computes_wrongly_gives_way_and_is_named(machine, monkeypatch):
    sys.modules["tensorrt"].spoil = lambda result: result * 0
    backend = open_backend()
    assert backend.runner == "tensorrt-rtx"
    assert "TensorRT: its detector fails the self-check" in backend.reason

    sys.modules["tensorrt_rtx"].spoil = lambda result: result * np.nan if result.dtype == np.float32 else result
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "unburn.networks.torch_runner", raising=False)
    backend = open_backend()
    assert backend.device == "cpu"
    assert "TensorRT-RTX: its detector fails the self-check" in backend.reason
    assert "not installed: PyTorch" in backend.reason
    with pytest.raises(UsageError, match="self-check"):
        open_backend("cuda")


def test_a_gpu_that_is_not_there_is_an_error(machine):
    with pytest.raises(UsageError, match="there is no GPU 3: the driver sees 1"):
        open_backend("cuda:3")
