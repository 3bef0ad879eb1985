"""CTPN, CRNN and EdgeConnect have the paper's layers, and serve the pipeline as its own networks do."""

import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")

import torch
from torch import nn

from unburn.bench import baseline
from unburn.calibration.activations import measure_limits
from unburn.calibration.folder import write_network
from unburn.cli.app import app
from unburn.errors import UsageError
from unburn.export import bundle
from unburn.export.engines import build_engine
from unburn.export.paper.networks import Crnn, Ctpn, EdgeConnect
from unburn.export.paper.published import load_published
from unburn.export.precision import to_fp32
from unburn.export.samples import gather_inputs
from unburn.export.weights import load_network, save_network
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Box, Picture
from unburn.networks import open_backend
from unburn.networks.backend import GPU_RUNNERS
from unburn.networks.checks import outputs_of
from unburn.networks.models import PAPER_STEMS, Models, signature_of
from unburn.networks.onnxruntime_runner import OnnxRuntimeNetwork
from unburn.networks.paper.contours import contour_mask
from unburn.networks.paper.proposals import ANCHOR_HEIGHTS, linked_lines
from unburn.networks.paper.steps import EdgeConnectSteps
from unburn.networks.ranges import Ranges, weights_digest
from unburn.networks.rgb import packed_yuv, unpacked_rgb
from unburn.networks.tensorrt_library import open_tensorrt
from unburn.pipeline.detect import Detector

NARROW = (4, 4, 8, 8)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Untrained, but CTPN proposes its second anchor everywhere."""
    torch.manual_seed(0)
    folder, ctpn = tmp_path_factory.mktemp("paper"), Ctpn(NARROW)
    ctpn.heads.weight.data *= 0.01
    ctpn.heads.bias.data = 3 * (torch.arange(50) == 11).float()
    for network in (ctpn, Crnn("abc", NARROW), EdgeConnect(NARROW[:3])):
        save_network(network, folder)
    return folder


def lettered(rows=32, columns=128):
    luma = np.full((rows, columns), 90, np.uint8)
    cv2.putText(luma, "Text", (30, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (235,), 2)
    return luma


def filled(backend, remembered=0.0):
    kernels = backend.kernels.fork()
    step, hole = kernels.fill_step(16, 32), np.zeros((16, 32), np.uint8)
    hole[6:10, 8:24] = 1
    kernels.upload(hole, step.hole)
    kernels.upload(np.random.default_rng(0).uniform(0.4, 0.6, (6, 16, 32)).astype(np.float32), step.now)
    kernels.assign(remembered, step.memory)
    network = backend.network("filler").bind(kernels, step.planes, (step.answer,))
    run = kernels.replayable(lambda: (step.prepare(), network(), step.blend()))
    run(), run()
    return kernels.download(step.result)[:6].copy(), kernels.download(step.planes).copy(), hole > 0


def test_the_layers_are_the_papers():
    with torch.device("meta"):
        networks = Ctpn(), Crnn("0123456789abcdefghijklmnopqrstuvwxyz"), *EdgeConnect().children()
    millions = [round(sum(weights.numel() for weights in network.parameters()) / 1e6, 1) for network in networks]
    assert millions == [17.9, 8.7, 10.8, 10.8]


def test_near_and_level_proposals_link_and_sides_are_refined():
    proposals = np.zeros((5, 10, 4, 16), np.float32)
    proposals[1, 2, 1, [1, 2, 3, 5, 10, 11]] = 4  # A gap of one column is bridged, and one of four is not.
    proposals[1, 3, 1, 2] = 2  # Suppressed by the surer one in its place.
    proposals[1, 2, 3, 6] = 4  # Alone on its row.
    proposals[1, 2, 3, 12:15] = 0.8  # Under 0.7.
    proposals[4, 2, 1, [1, 5]] = -0.25, 0.5
    top, bottom = (round(24 + side * ANCHOR_HEIGHTS[2] / 2) for side in (-1, 1))
    assert linked_lines(proposals.reshape(50, 4, 16)) == [Box(20, top, 96, bottom), Box(168, top, 184, bottom)]
    assert linked_lines(np.zeros((50, 4, 16), np.float32)) == []


def test_the_contour_mask_covers_the_glyphs_and_little_else():
    luma = lettered()
    mask = contour_mask(luma / np.float32(255), Box(10, 6, 120, 28))
    assert mask[luma > 110].all()
    assert mask.sum() < 4 * (luma > 90).sum()


def test_packed_yuv_survives_rgb():
    packed = np.random.default_rng(0).random((2, 6, 4, 6), np.float32)
    assert np.abs(packed_yuv(unpacked_rgb(packed)) - packed).max() < 1e-5


def test_the_pipeline_gets_ctpns_lines_and_the_contour_mask(models):
    backend, luma, grey = open_backend("cpu", models=models), lettered(), np.full((16, 64), 128, np.uint8)
    picture = Picture(luma, grey, grey)
    sighting = Detector(backend, CpuKernels(), picture.box).look_afresh(picture, picture.box)
    assert [line & Box(8, 0, 120, 32) for line in sighting.lines] == [Box(8, 0, 120, 16), Box(8, 16, 120, 32)]
    assert (sighting.logits[luma > 110] > 0).mean() > 0.9  # These boxes cut through glyphs, and open their contours.
    assert (sighting.logits[:, :20] < 0).all()


def test_the_pipeline_fills_with_edgeconnects_picture_whatever_it_remembers(models):
    network = load_network("filler", models).requires_grad_(False)
    for remembered in (0, 0.5):
        result, planes, hole = filled(open_backend("cpu", models=models), remembered)
        wanted = packed_yuv(network(torch.from_numpy(EdgeConnectSteps().before(planes))).numpy())[0]
        assert np.abs(result - wanted)[:, hole].max() < 1e-3


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_a_gpu_runner_fills_as_the_cpu_does(models, only_runner, runner, caplog):
    only_runner(runner)
    on_gpu, on_cpu = (filled(open_backend(device, models=models))[0] for device in ("cuda", "cpu"))
    assert np.abs(on_gpu - on_cpu).max() < 0.03
    assert "could not be captured" not in caplog.text


def test_they_are_exported_under_their_own_names(models, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "gather_inputs", lambda: gather_inputs(count=1, seconds=0.4))
    done = list(bundle.export_all(tmp_path, Models.open(models), ["fp16"], None))
    assert [export.path.name for export in done] == [f"{stem}.fp16.onnx" for stem in PAPER_STEMS.values()]


@pytest.mark.parametrize("name", PAPER_STEMS)
def test_in_int8_the_cpu_runs_them_and_tensorrt_builds_them(models, name, tmp_path):
    model = Models.open(models).file(name)
    count, planes = signature_of(name, model).smallest[:2]
    source = np.random.default_rng(0).random((count, planes, 32, 64), np.float32)
    limits = measure_limits(to_fp32(onnx.load(model)), [source], "minmax")
    write_network(tmp_path, Models.open(models), name, Ranges(weights_digest(model), "minmax", limits, [], []))
    calibrated = tmp_path / model.name
    exact, rounded = (
        outputs_of(OnnxRuntimeNetwork(name, calibrated, ranges), name, CpuKernels(), source, model=model)[-1]
        for ranges in (None, Ranges.of(calibrated))
    )
    assert 0 < np.abs(exact - rounded).mean() < 0.1
    pytest.importorskip("tensorrt_rtx")
    assert build_engine(open_tensorrt("tensorrt-rtx"), name, calibrated, "int8", 89)  # What is not INT8 is FP16.


def test_the_baseline_says_that_its_weights_are_random(monkeypatch, models):
    def copy(folder):
        for path in models.iterdir():
            (folder / path.name).write_bytes(path.read_bytes())

    monkeypatch.setattr(baseline, "write_untrained", copy)
    arguments = ["bench", "baseline", "--device", "cpu", "--size", "256x144", "--seconds", "0", "--json"]
    figures = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert figures["paper_weights"] == "random, for timing only"
    assert [timing["size"] for timing in figures["timings"]] == ["256x160", "640x32", "192x32", "256x160"]


def published_generator(inputs, outputs, spectral):
    """A module whose state has the published keys, with padding and norms as numbered layers of their own."""
    wrap = nn.utils.spectral_norm if spectral else lambda layer: layer

    def unit(layer, padding=0):
        return [nn.ReflectionPad2d(padding)] * (padding > 0) + [wrap(layer), nn.InstanceNorm2d(4), nn.ReLU()]

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            first, second = (nn.Conv2d(4, 4, 3, dilation=dilation, bias=not spectral) for dilation in (2, 1))
            self.conv_block = nn.Sequential(*unit(first, 2), *unit(second, 1)[:-1])

        def forward(self, features):
            return features + self.conv_block(features)

    down, up = ([part for _ in "12" for part in unit(kind(4, 4, 4, 2, 1))] for kind in (nn.Conv2d, nn.ConvTranspose2d))
    generator = nn.Sequential()
    generator.encoder = nn.Sequential(*unit(nn.Conv2d(inputs, 4, 7), 3), *down)
    generator.middle = nn.Sequential(*(Block() for _ in range(8)))
    generator.decoder = nn.Sequential(*up, nn.ReflectionPad2d(3), nn.Conv2d(4, outputs, 7))
    for _ in range(5):
        generator(torch.rand(1, inputs, 16, 16))  # Settles the spectral norms.
    return generator.eval()


@pytest.fixture
def checkpoints(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("UNBURN_CACHE", str(tmp_path / "cache"))
    made = {"EdgeModel": published_generator(3, 1, True), "InpaintingModel": published_generator(4, 3, False)}
    for name, generator in made.items():
        torch.save({"iteration": 9, "generator": generator.state_dict()}, tmp_path / f"{name}_gen.pth")
    return {tmp_path / f"{name}_gen.pth": generator for name, generator in made.items()}


def test_published_checkpoints_compute_the_same_and_serve_as_the_filler(checkpoints, tmp_path):
    for ours, theirs in zip(load_published(*checkpoints).children(), checkpoints.values(), strict=True):
        source = torch.rand(1, ours[0].in_channels, 32, 32)
        assert torch.allclose(ours(source), theirs(source), atol=2e-3)
    assert Models.open(tmp_path).file("filler").name == "edgeconnect.onnx"


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_unfit_checkpoints_are_refused(checkpoints, tmp_path):
    (path, edges), (_, completion) = checkpoints.items()
    for content, message in (
        ({"iteration": 0, "generator": edges.state_dict()}, "no trained generator"),
        ({"iteration": 9, "generator": completion.state_dict()}, "layers are not those"),
        (_Trap(tmp_path / "ran"), "plain tensors"),
    ):
        torch.save(content, path)
        with pytest.raises(UsageError, match=message):
            Models.open(tmp_path)
    assert not (tmp_path / "ran").exists()
    path.unlink()
    with pytest.raises(UsageError, match=r"needs EdgeModel_gen\.pth"):
        Models.open(tmp_path)
