"""PyTorch modules go to ONNX and back, and every export is what PyTorch computes."""

from functools import partial

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from unburn.errors import UnburnError, UsageError
from unburn.networks import open_backend
from unburn.networks.checks import disagreement, outputs_of
from unburn.networks.graphs import precision
from unburn.networks.graphs.engines import build_engine
from unburn.networks.models import SIGNATURES, Models
from unburn.networks.onnxruntime_runner import open_session
from unburn.networks.tensorrt_library import open_tensorrt


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def real_inputs():
    from unburn.export.samples import gather_inputs

    return gather_inputs(count=1, seconds=0.4)


@pytest.fixture
def bundle(torch, real_inputs, monkeypatch):
    from unburn.export import bundle

    monkeypatch.setattr(bundle, "gather_inputs", lambda **_: real_inputs)
    return bundle


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_network_of_other_widths_is_saved_run_and_loaded(torch, tmp_path, name):
    from unburn.export.networks import DetectorNet, MatteNet, ReaderNet, RestorerNet
    from unburn.export.weights import load_network, save_network

    torch.manual_seed(0)
    widths = (4, 8, 12, 16)
    network = {
        "detector": DetectorNet,
        "reader": partial(ReaderNet, "a \r界"),
        "matte": MatteNet,
        "restorer": RestorerNet,
    }[name](widths)
    source = torch.rand(2, SIGNATURES[name].smallest[1], 32, 48)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    network(source)  # Moves the batch norms' statistics off their defaults.
    save_network(network, tmp_path)
    assert network.training, "saving leaves the module as it was"

    backend = open_backend("cpu", models=tmp_path)
    with torch.no_grad():
        expected, loaded = (
            [out.numpy() for out in net.infer(source)] for net in (network.eval(), load_network(name, tmp_path))
        )
    assert disagreement(name, expected, loaded) < 0.005
    assert disagreement(name, loaded, outputs_of(backend.network(name), name, backend.kernels, source.numpy())) < 1e-4
    assert name != "reader" or backend.alphabet == "a \r界"


def test_diverged_weights_are_not_saved(torch, tmp_path):
    from unburn.export.networks import RestorerNet
    from unburn.export.weights import save_network

    network = RestorerNet((4, 4, 4, 4))
    network.stem[0].bias.data[0] = np.nan
    with pytest.raises(ValueError, match="does not fit FP16"):
        save_network(network, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", SIGNATURES)
def test_tensorrt_builds_the_engine_with_no_gpu(name):
    pytest.importorskip("tensorrt_rtx")
    library, model = open_tensorrt("tensorrt-rtx"), Models.open().file(name)
    half, full = (build_engine(library, name, model, kind, 89) for kind in ("fp16", "fp32"))
    assert model.stat().st_size < len(half) < len(full)
    with pytest.raises(UsageError, match="compute capability 90: choose 75, 80"):
        build_engine(library, name, model, "fp16", 90)


def test_the_command_writes_checked_graphs_and_replaces_nothing(bundle, tmp_path):
    from unburn.cli.app import app

    arguments = ["export", "-o", str(tmp_path), "--no-engines"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.output.count("of PyTorch") == 8
    for kind, element in (("fp16", onnx.TensorProto.FLOAT16), ("fp32", onnx.TensorProto.FLOAT)):
        for name in SIGNATURES:
            graph = onnx.load(tmp_path / f"{name}.{kind}.onnx").graph
            assert {weight.data_type for weight in graph.initializer} == {element}
    with pytest.raises(UsageError, match="Pass --overwrite"):
        list(bundle.export_all(tmp_path, Models.open(), ["fp16"], None))


def test_an_export_that_differs_is_not_written(bundle, tmp_path, monkeypatch):
    def careless(model):
        model = precision.to_fp32(model)
        next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Identity"
        return model

    monkeypatch.setitem(precision.CONVERSIONS, "fp32", careless)
    with pytest.raises(UnburnError, match="would differ from PyTorch"):
        list(bundle.export_all(tmp_path, Models.open(), ["fp32"], None))
    assert not list(tmp_path.iterdir())


def test_engines_are_run_before_they_are_written(bundle, gpu, tmp_path):
    done = list(bundle.export_all(tmp_path, Models.open(), ["fp16"], bundle.engine_builder(None)))
    engines = [export for export in done if export.path.suffix == ".engine"]
    assert len(engines) == 4
    assert all(export.path.stat().st_size and export.difference is not None for export in engines)


def test_a_reader_takes_on_new_letters_and_reads_as_before(torch):
    from unburn.export.networks import ReaderNet

    network, line = ReaderNet("abc", (4, 4, 4, 8)).eval(), torch.rand(1, 1, 32, 48)
    before = network(line)
    network.add_letters("cdde")
    assert network.alphabet == "abcde"
    assert torch.allclose(network(line)[..., :4], before, atol=1e-6)


def test_an_exported_reader_gives_one_class_for_each_step(bundle, tmp_path):
    list(bundle.export_all(tmp_path, Models.open(), ["fp32"], None))
    session = open_session(tmp_path / "reader.fp32.onnx")
    outputs = session.run(None, {"line": np.zeros((1, 1, 32, 64), np.float32)})
    assert [(output.shape, output.dtype) for output in outputs] == [((1, 16), np.int32), ((1, 16), np.float32)]
