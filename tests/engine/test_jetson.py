"""A Jetson is recognised, checked from end to end, and given an engine for its DLA."""

import json
import pickle
import shutil
import sys

import pytest
from support.orin import add_dla, write_board
from typer.testing import CliRunner

from unburn.cli import main
from unburn.cli.app import app
from unburn.jetson import board_watts
from unburn.media.gstreamer import elements
from unburn.networks import open_backend
from unburn.networks.models import SHIPPED

NANO = "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super"


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", "--json", *arguments], catch_exceptions=False)
    return result.exit_code, {finding["topic"]: finding for finding in json.loads(result.stdout)}


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr("unburn.self_test.SECONDS", 0.4)


@pytest.mark.parametrize(
    ("mode", "said"), [(0, "15W; the fastest is MAXN_SUPER: sudo nvpmodel -m 2"), (2, "MAXN_SUPER")]
)
def test_doctor_names_the_board_and_its_power_mode(tmp_path, monkeypatch, mode, said):
    write_board(tmp_path, monkeypatch, NANO, mode)
    _, findings = doctor("--device", "cpu")
    assert findings["Board"]["detail"] == f"{NANO}, Jetson Linux 36.4.3"
    assert findings["Power mode"]["detail"] == said
    assert not findings["Board's encoder"]["works"]


def test_a_container_hides_the_model_and_another_machine_is_no_board(tmp_path, monkeypatch):
    write_board(tmp_path, monkeypatch)
    (tmp_path / "proc/device-tree/model").unlink()
    (tmp_path / "var/lib/nvpmodel/status").unlink()
    _, findings = doctor("--device", "cpu")
    assert (findings["Power mode"]["detail"], "Board's encoder" in findings) == ("unknown", False)
    (tmp_path / "etc/nv_tegra_release").unlink()
    (tmp_path / "proc/device-tree/model").write_text("Raspberry Pi 5 Model B\0")
    assert "Board" not in doctor("--device", "cpu")[1]


@pytest.mark.parametrize(
    ("rails", "watts"),
    [
        ({"VDD_IN": 7, "VDD_CPU_GPU_CV": 3, "VDD_SOC": 2}, 7),
        ({"VDD_GPU_SOC": 9, "VDD_CPU_CV": 3, "VIN_SYS_5V0": 5, "NC": 0, "VDDQ_VDD2_1V8AO": 2}, 17),
        ({}, None),
    ],
)
def test_no_rail_is_counted_twice(tmp_path, monkeypatch, rails, watts):
    write_board(tmp_path, monkeypatch, **rails)
    assert board_watts() == watts


def test_the_self_test_passes_on_the_cpu_and_notices_subtitles_left_in(brief, monkeypatch):
    status, findings = doctor("--self-test", "--device", "cpu")
    assert (status, findings["Self-test"]["detail"]) == (0, "passed")
    monkeypatch.setattr("unburn.kernels.cpu.CpuKernels.composite", lambda *_: None)
    status, findings = doctor("--self-test", "--device", "cpu")
    assert (status, findings["Self-test"]["detail"]) == (1, "failed: erasing")


def test_the_self_test_takes_an_orin_through_its_whole_path(orin, brief, tmp_path, monkeypatch):
    write_board(tmp_path, monkeypatch)
    status, findings = doctor("--self-test")
    assert (status, findings["Self-test"]["detail"]) == (0, "passed")
    assert [findings[topic]["detail"] for topic in ("NVDEC", "NVENC")] == ["h264, hevc"] * 2
    assert [findings[topic]["detail"] for topic in ("Decoder", "Encoder")] == ["h264_nvv4l2"] * 2
    assert findings["Networks"]["detail"].endswith("TensorRT 10.3.0, INT8")
    assert findings["Picture"]["works"]


def test_the_self_test_fails_when_an_orin_falls_back(orin, brief, tmp_path, monkeypatch):
    write_board(tmp_path, monkeypatch)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(elements, "encoding", lambda *_: "nvv4l2h264enc")
    status, findings = doctor("--self-test")
    assert (status, findings["Self-test"]["detail"]) == (1, "failed: networks, decoder, encoder")
    assert "--system-site-packages" in findings["TensorRT"]["remedy"]
    assert "nvidia-l4t-gstreamer" in findings["NVENC"]["remedy"]


def test_weights_without_ranges_run_in_fp16_on_an_orin(orin, tmp_path):
    shutil.copy(SHIPPED / "restorer.onnx", tmp_path)
    assert open_backend(models=tmp_path).precision == "fp16"


@pytest.mark.parametrize("has_precision_flags", [True, False], ids=["TensorRT 10", "TensorRT 11"])
def test_the_detector_is_exported_for_the_dla_without_torch(machine, tmp_path, monkeypatch, has_precision_flags):
    monkeypatch.setitem(sys.modules, "torch", None)
    add_dla(machine, has_precision_flags)
    command = ["export", "-o", str(tmp_path), "--dla", "320x180"]
    assert main(command) == 0
    assert pickle.loads((tmp_path / "detector.320x180.dla.engine").read_bytes())[1] == (1, 6, 96, 160)
    assert main(command) == 2, "it is not replaced unasked"


def test_no_dla_or_a_wrong_engine_writes_nothing(machine, tmp_path, capsys):
    builder, command = add_dla(machine, True), ["export", "-o", str(tmp_path), "--dla", "320x180"]
    sys.modules["tensorrt"].spoil = lambda result: -result
    assert main(command) == 1
    builder.num_DLA_cores = 0
    assert main(command) == 2
    assert "finds no DLA here" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
