"""`unburn doctor` says what works, what does not and why."""

import json
import sys
from pathlib import Path

from typer.testing import CliRunner

from unburn.cli import doctor_report, main
from unburn.cli.app import app
from unburn.diagnosis import GPU_INSTALL


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", "--json", *arguments], catch_exceptions=False)
    return result.exit_code, {finding["topic"]: finding for finding in json.loads(result.stdout)}


def test_without_a_gpu_auto_works_and_cuda_does_not(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    monkeypatch.setattr("unburn.kernels.cuda.gpu._opened", {})
    status, findings = doctor()
    assert (status, findings["GPU"]["works"]) == (0, False)
    assert findings["Device auto"]["detail"] == "CPU, ONNX Runtime, INT8 (no usable GPU: PyCUDA is not installed)"
    assert "libx264" in findings["Software encoders"]["detail"]
    status, findings = doctor("--device", "cuda")
    assert (status, findings["Device cuda"]["detail"]) == (1, "PyCUDA is not installed")
    assert "GPU" not in doctor("--device", "cpu")[1]


def test_each_runner_and_codec_is_tried(machine, monkeypatch):
    machine.has_nvenc = False
    sys.modules["tensorrt"].spoil = lambda result: -result
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "unburn.networks.torch_runner", raising=False)
    status, findings = doctor()
    assert status == 0
    assert [findings[topic]["works"] for topic in ("TensorRT", "TensorRT-RTX", "PyTorch")] == [False, True, False]
    assert "fails the self-check" in findings["TensorRT"]["detail"]
    assert findings["PyTorch"]["remedy"] == "pip install torch"
    assert findings["NVDEC"]["detail"] == "h264, hevc, av1, vp9"
    assert "no usable NVENC" in findings["NVENC"]["detail"]
    assert findings["Device auto"]["detail"].startswith("Mock GPU, TensorRT-RTX")


def test_with_only_a_driver_it_names_the_install_command_of_the_manual(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    monkeypatch.setattr("unburn.diagnosis._version", lambda name: None)
    findings = doctor()[1]
    assert findings["NVIDIA driver"]["detail"] == "supports CUDA 13.0"
    assert GPU_INSTALL in findings["pycuda"]["remedy"]
    assert GPU_INSTALL in (Path(__file__).parents[2] / "docs" / "gpu.md").read_text("utf-8")


def test_a_report_holds_every_step_whatever_came_of_it(tmp_path, monkeypatch, capsys):
    for command in doctor_report.STEPS.values():
        assert main([*command.split(), "--device", "cpu", "--help"]) == 0
    steps = {"findings": "doctor --json", "host": doctor_report.STEPS["host"], "speed": "bench -i missing.mp4"}
    monkeypatch.setattr(doctor_report, "STEPS", steps)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("UNBURN_CACHE", str(tmp_path / "cache"))
    command = ["doctor", "--device", "cpu", "--report", str(tmp_path / "report.json")]
    assert main(command) == 1
    text = (tmp_path / "report.json").read_text()
    findings, _, speed = done = json.loads(text)["steps"].values()
    assert [step["result"] for step in done] == ["passed", "skipped", "failed"]
    assert findings["output"][-1]["topic"] == "Device cpu" and "missing.mp4" in speed["messages"][-1]
    assert "~/cache" in text and str(tmp_path) not in text
    assert main(command) == 2 and "already exists" in capsys.readouterr().err


def test_the_plain_form_ends_with_the_path():
    lines = CliRunner().invoke(app, ["doctor", "--device", "cpu"]).stdout.splitlines()
    assert lines[-1].split(None, 3) == ["ok", "Device", "cpu", "CPU, ONNX Runtime, INT8 (as asked)"]
