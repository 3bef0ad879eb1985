"""`unburn calibrate` finds ranges, checks them on other frames, and writes only what is within the budget."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import clips

from unburn.calibration.accuracy import MEASURES
from unburn.calibration.activations import measure_limits
from unburn.calibration.calibrate import calibrate
from unburn.calibration.recording import record
from unburn.cli import main
from unburn.kernels.cpu.restore.planes import MEMORIES, REACH
from unburn.networks import open_backend
from unburn.networks.graphs.precision import converted
from unburn.networks.models import SHIPPED, SIGNATURES
from unburn.networks.onnxruntime_runner import open_session
from unburn.networks.ranges import Ranges

CUES = [(4, 34, "The ferry leaves at nine"), (40, 70, "Nobody saw the harbour")]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "two cues.mkv"
    clips.make_subtitled(path, CUES, range(0, 74 * 40, 40))
    return path


@pytest.fixture(scope="module")
def recordings(video):
    return list(record([video], open_backend("cpu", "fp32"), 24))


@pytest.fixture
def quick(recordings, monkeypatch):
    monkeypatch.setattr("unburn.calibration.recording.record", lambda *_: recordings)


def runner(name):
    session = open_session(converted(SHIPPED / f"{name}.onnx", "fp32").SerializeToString())
    return lambda source: session.run(None, {SIGNATURES[name].source: source})


def test_the_command_writes_a_folder_that_cleans_and_reads_in_int8(video, tmp_path, capsys):
    folder = tmp_path / "calibrated"
    assert main(["calibrate", str(video), "-o", str(folder), "--method", "minmax"]) == 0
    table = capsys.readouterr().out
    assert "1 to calibrate on, 1 to check on" in table
    for name, measure in MEASURES.items():
        assert table.count(measure.title) == 2
        assert Ranges.of(folder / f"{name}.onnx").method == "minmax"
        assert "QuantizeLinear" in {node.op_type for node in onnx.load(folder / f"{name}.int8.onnx").graph.node}

    options = ["--device", "cpu", "--precision", "int8", "--models", str(folder)]
    assert main(["run", str(video), "-o", str(tmp_path / "out.mkv"), "-s", str(tmp_path / "out.txt"), *options]) == 0
    assert all(text in (tmp_path / "out.txt").read_text() for _, _, text in CUES)

    assert main(["calibrate", str(video), "-o", str(folder)]) == 2
    assert "Pass --overwrite" in capsys.readouterr().err


def test_the_restorer_is_recorded_with_its_memory_on_runs_that_share_no_frame(recordings):
    first, second = recordings
    for recording in recordings:
        trust = [planes[0, MEMORIES + 6][planes[0, REACH] > 0.5].mean() for planes in recording.inputs["restorer"]]
        assert max(trust) > 0.5
    assert not any(np.array_equal(a, b) for a in first.inputs["restorer"] for b in second.inputs["restorer"])


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("detector", lambda strokes, lines: (strokes - 100, lines)),
        ("detector", lambda strokes, lines: (strokes + 100, lines)),
        ("detector", lambda strokes, lines: (strokes, np.roll(lines, 3, 2))),
        ("reader", lambda classes, sure: (np.where(classes == classes.max(), 0, classes), sure)),
        ("matte", lambda answer: (answer - 100,)),
        ("matte", lambda answer: (np.roll(answer, 1, 3),)),
        ("restorer", lambda answer: (answer - 1,)),
    ],
)
def test_a_measure_passes_the_network_itself_and_fails_a_spoilt_one(recordings, name, spoil):
    run, measure = runner(name), MEASURES[name]
    loss = measure.against(run, recordings[1:])
    assert loss(run) == 0
    assert loss(lambda source: spoil(*run(source))) > measure.budget


def test_sensitive_layers_are_found_and_kept_in_floating_point(recordings, tmp_path):
    model = converted(SHIPPED / "detector.onnx", "fp32")
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    # The same function, but a few channels between two layers dwarf the rest.
    gains = np.float32([4096, 1]).repeat((3, 13))[:, None, None]
    for name, factor in (
        ("up1.0.weight", gains[..., None]),
        ("up1.0.bias", gains[:, 0, 0]),
        ("strokes.weight", 1 / gains),
    ):
        tensor = weights[f"network.{name}"]
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * factor, tensor.name))
    onnx.save(model, tmp_path / "detector.onnx")
    result = calibrate("detector", tmp_path / "detector.onnx", recordings, "minmax")
    assert result.within_budget
    assert set(result.ranges.float_on_cpu) == {"up1/up1.0", "strokes"}
    assert result.ranges.float_on_gpu == ["strokes"]


def test_a_result_outside_the_budget_is_refused(quick, video, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(MEASURES, "reader", replace(MEASURES["reader"], budget=-1))
    monkeypatch.delitem(MEASURES, "matte")
    monkeypatch.delitem(MEASURES, "restorer")
    assert main(["calibrate", str(video), "-o", str(tmp_path)]) == 1
    assert "outside the budget for the reader" in capsys.readouterr().err
    assert clips.names(tmp_path) == []


def test_bad_input_is_named_and_nothing_is_lost(video, tmp_path, capsys):
    clips.make(tmp_path / "plain.mp4")
    shutil.copy(SHIPPED / "detector.onnx", tmp_path / "restorer.onnx")
    for arguments, message in [
        ([tmp_path / "plain.mp4", "-o", tmp_path / "out"], "Too few subtitles"),
        ([video, tmp_path / "absent.mp4", "-o", tmp_path / "out"], "absent.mp4"),
        ([video, "-o", tmp_path, "--overwrite"], "restorer.onnx belongs to another network"),
        ([video, "-o", tmp_path / "plain.mp4"], "choose another folder"),
    ]:
        assert main(["calibrate", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert clips.names(tmp_path) == ["plain.mp4", "restorer.onnx"]


@pytest.mark.parametrize("seed", range(3))
def test_only_minmax_gives_up_its_range_to_an_outlier(seed):
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 1, None, None)) for name in "xy"]
    one = numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "w")
    graph = helper.make_graph([helper.make_node("Conv", ["x", "w"], ["y"])], "g", values[:1], values[1:], [one])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    source = np.random.default_rng(seed).normal(size=(1, 1, 512, 512)).astype(np.float32)
    source[0, 0, 0, 0] = 40
    assert measure_limits(model, [source], "minmax")["x"] == pytest.approx((source.min(), 40), 1e-4)
    for method in ("entropy", "percentile"):
        low, high = measure_limits(model, [source], method)["x"]
        assert -6 < low < -3 and 3 < high < 11
