"""The INT8 forms of the shipped networks, and when they are used."""

import json
import shutil
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from unburn.calibration.activations import measure_limits
from unburn.cli import main
from unburn.errors import UsageError
from unburn.export.samples import gather_inputs
from unburn.networks import open_backend
from unburn.networks.checks import TOLERANCES, disagreement, outputs_of
from unburn.networks.graphs.cpu_graph import to_cpu_int8
from unburn.networks.graphs.engines import build_engine
from unburn.networks.graphs.layers import layers_of
from unburn.networks.graphs.precision import converted
from unburn.networks.graphs.qdq import to_qdq
from unburn.networks.models import SHIPPED, SIGNATURES, Models
from unburn.networks.onnxruntime_runner import open_session
from unburn.networks.ranges import Ranges
from unburn.networks.tensorrt_library import open_tensorrt


@pytest.fixture(scope="module")
def inputs():
    """For each network, a small part of a real input."""
    whole = {name: found[0] for name, found in gather_inputs(count=1, seconds=0.4).items()}
    return {name: source[..., -48:, 128:256].copy() for name, source in whole.items()}


@pytest.fixture(scope="module")
def exact():
    return open_backend("cpu", "fp32")


@pytest.fixture
def folder(tmp_path):
    """Holds the shipped restorer and its ranges."""
    for name in ("restorer.onnx", "restorer.int8.json"):
        shutil.copy(SHIPPED / name, tmp_path)
    return tmp_path


def run(backend, name, source):
    return outputs_of(backend.network(name), name, backend.kernels, source)


def assert_close(name, expected, given):
    assert 0 < disagreement(name, expected, given, "int8") < TOLERANCES["int8"] / 2


def run_graph(graph, name, source):
    return open_session(graph.SerializeToString()).run(None, {SIGNATURES[name].source: source})


def edit_ranges(folder, **changes):
    path = folder / "restorer.int8.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_shipped_ranges_are_those_of_the_shipped_weights(name):
    """If not, remake them as docs/calibration.md says."""
    model = Models.open().file(name)
    assert {layer.source for layer in layers_of(converted(model, "fp32").graph).values()} <= set(
        Ranges.of(model).limits
    )


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_cpu_runs_int8_by_default_and_alike_for_any_batch(engine, exact, inputs, name):
    assert (engine.backend.precision, exact.precision) == ("int8", "fp32")
    alone = run(engine.backend, name, inputs[name])
    assert_close(name, run(exact, name, inputs[name]), alone)
    together = run(engine.backend, name, np.concatenate((inputs[name] / 2, inputs[name])))
    assert disagreement(name, alone, [output[1:] for output in together]) < 1e-4


@pytest.mark.parametrize("form", [to_cpu_int8, to_qdq])
@pytest.mark.parametrize("name", ["detector", "matte", "restorer"])
def test_any_layers_can_stay_in_floating_point(exact, inputs, name, form):
    path, random = Models.open().file(name), np.random.default_rng(0)
    model, limits, expected = converted(path, "fp32"), Ranges.of(path).limits, run(exact, name, inputs[name])
    layers = list(layers_of(model.graph))
    for share in (0.1, 0.4, 0.8):
        kept = [layer for layer in layers if random.random() < share]
        assert_close(name, expected, run_graph(form(model, limits, kept), name, inputs[name]))
    assert disagreement(name, expected, run_graph(form(model, limits, layers), name, inputs[name])) < 1e-4


@pytest.mark.parametrize("name", ["detector", "matte", "restorer"])
def test_networks_of_awkward_widths_can_be_quantised(inputs, tmp_path, name):
    torch = pytest.importorskip("torch")
    from unburn.export.networks import DetectorNet, MatteNet, RestorerNet
    from unburn.export.weights import save_network

    torch.manual_seed(0)
    network = {"detector": DetectorNet, "matte": MatteNet, "restorer": RestorerNet}[name]((5, 8, 20, 18))
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model = converted(save_network(network, tmp_path), "fp32")
    limits, expected = measure_limits(model, [inputs[name]], "minmax"), run_graph(model, name, inputs[name])
    for form in (to_cpu_int8, to_qdq):
        assert_close(name, expected, run_graph(form(model, limits), name, inputs[name]))


def test_no_pair_of_products_overflows_sixteen_bits_as_on_a_cpu_without_vnni():
    path = Models.open().file("restorer")
    graph = to_cpu_int8(converted(path, "fp32"), Ranges.of(path).limits).graph
    weights = [numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.data_type == TensorProto.INT8]
    assert 2**14 < 2 * 255 * max(int(np.abs(values).max()) for values in weights) < 2**15


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_qdq_graph_keeps_to_what_tensorrt_takes_and_computes_the_network(exact, inputs, name):
    model = converted(Models.open().file(name), "int8")
    onnx.checker.check_model(model, full_check=True)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    rounding = [node for node in model.graph.node if node.op_type.endswith("uantizeLinear")]
    assert rounding
    for scale, zero in ([constants[name] for name in node.input[1:]] for node in rounding):
        assert (scale.dtype, zero.dtype) == (np.float16, np.int8)
        assert (scale > 0).all() and not zero.any()
    assert {constants[node.input[2]].dtype.name for node in model.graph.node if node.op_type == "Conv"} == {"float16"}
    assert_close(name, run(exact, name, inputs[name]), run_graph(model, name, inputs[name]))


@pytest.mark.parametrize("name", SIGNATURES)
def test_tensorrt_builds_the_int8_engine_with_no_gpu(name):
    pytest.importorskip("tensorrt_rtx")
    model = Models.open().file(name)
    assert len(build_engine(open_tensorrt("tensorrt-rtx"), name, model, "int8", 89)) > model.stat().st_size / 2


def test_the_export_command_writes_int8(tmp_path):
    pytest.importorskip("torch")
    assert main(["export", "-o", str(tmp_path), "--precision", "int8", "--no-engines"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(f"{name}.int8.onnx" for name in SIGNATURES)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "restorer.int8.json").unlink(), "has no INT8 ranges"),
        (lambda folder: edit_ranges(folder, weights_sha256="0" * 64), "for other weights"),
        (lambda folder: edit_ranges(folder, limits={"planes": [0, float("nan")]}), "must be finite"),
        (lambda folder: edit_ranges(folder, limits=[]), "not usable as INT8 ranges"),
        (lambda folder: (folder / "restorer.int8.json").write_bytes(b'{"torn\xff'), "not usable as INT8 ranges"),
    ],
)
def test_without_matching_ranges_auto_is_floating_point_and_int8_an_error(exact, inputs, folder, spoil, message):
    spoil(folder)
    backend = open_backend("cpu", models=folder)
    assert backend.precision == "mixed"
    assert "FP32 for the restorer" in backend.reason
    assert np.array_equal(run(backend, "restorer", inputs["restorer"]), run(exact, "restorer", inputs["restorer"]))
    with pytest.raises(UsageError, match=f"{message}.*unburn calibrate"):
        open_backend("cpu", "int8", folder)


def test_the_cached_graph_follows_the_ranges_and_survives_damage(inputs, folder, monkeypatch):
    monkeypatch.setenv("UNBURN_CACHE", str(folder / "cache"))

    def answer():
        return run(open_backend("cpu", "int8", folder), "restorer", inputs["restorer"])

    first = answer()
    (entry,) = (folder / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert np.array_equal(answer(), first)
    edit_ranges(folder, float_on_cpu=["lift1", "up1", "lift2"])
    assert not np.array_equal(answer(), first)


@pytest.mark.parametrize("runner", ["tensorrt", "tensorrt-rtx"])
def test_tensorrt_runs_int8(exact, inputs, only_runner, runner):
    only_runner(runner)
    backend = open_backend("cuda", "int8")
    assert (backend.runner, backend.precision) == (runner, "int8")
    for name, source in inputs.items():
        assert_close(name, run(exact, name, source), run(backend, name, source))


def test_an_int8_engine_that_computes_wrongly_gives_way(machine):
    sys.modules["tensorrt"].spoil = lambda result: result * 0
    assert open_backend("cuda", "int8").runner == "tensorrt-rtx"


def test_new_ranges_get_a_new_engine(machine, folder):
    open_backend("cuda", "int8", folder)
    before = machine.counts["engines built"]
    edit_ranges(folder, float_on_gpu=["lift1"])
    open_backend("cuda", "int8", folder)
    assert machine.counts["engines built"] == before + 1


def test_int8_on_a_gpu_needs_tensorrt(machine, monkeypatch):
    for module in ("tensorrt", "tensorrt_rtx"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match="PyTorch does not run INT8; not installed: TensorRT"):
        open_backend("cuda", "int8")
