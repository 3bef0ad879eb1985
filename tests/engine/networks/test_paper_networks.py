"""CTPN, CRNN and EdgeConnect have the paper's layers, and plug into the pipeline."""

import json
import shutil
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from support import clips
from typer.testing import CliRunner

pytest.importorskip("torch")

import torch
from torch import nn

from unburn.bench import baseline
from unburn.calibration.accuracy import measure_of
from unburn.calibration.activations import measure_limits
from unburn.calibration.calibrate import calibrate
from unburn.calibration.folder import write_network
from unburn.calibration.recording import Recording
from unburn.calibration.trial import Trial
from unburn.cli import main
from unburn.cli.app import app
from unburn.errors import UsageError
from unburn.export import bundle
from unburn.export.paper.networks import Crnn, Ctpn, EdgeConnect
from unburn.export.paper.published import load_published
from unburn.export.samples import gather_inputs
from unburn.export.weights import load_network, save_network
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Box, Picture
from unburn.networks import open_backend
from unburn.networks.backend import GPU_RUNNERS
from unburn.networks.batching import batched
from unburn.networks.checks import outputs_of
from unburn.networks.graphs.engines import build_engine
from unburn.networks.graphs.precision import to_fp32
from unburn.networks.hosted import paper_graph
from unburn.networks.models import PAPER_STEMS, Models, signature_of
from unburn.networks.onnxruntime_runner import OnnxRuntimeNetwork
from unburn.networks.paper.contours import contour_mask
from unburn.networks.paper.ctpn import ctpn_input
from unburn.networks.paper.edgeconnect import edgeconnect_input
from unburn.networks.paper.proposals import ANCHOR_HEIGHTS, linked_lines
from unburn.networks.ranges import Ranges, weights_digest
from unburn.networks.rgb import packed_yuv, unpacked_rgb
from unburn.networks.tensorrt_library import open_tensorrt
from unburn.pipeline.detect.open import open_detector
from unburn.pipeline.erase.holes import Holes
from unburn.pipeline.erase.interface import Surroundings
from unburn.pipeline.erase.matte import solid_matte
from unburn.pipeline.erase.open import open_inpainter
from unburn.pipeline.plan.mask import Mask
from unburn.sample import SAMPLE_CLIP

NARROW = (4, 4, 8, 8)
HOLE = Box(24, 8, 104, 26)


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


def picture_on(kernels, luma):
    """A copy, with grey chroma."""
    grey = np.full((len(luma) // 2, luma.shape[1] // 2), 128, np.uint8)
    planes = [kernels.zeros(plane.shape, np.uint8) for plane in (luma, grey, grey)]
    for plane, out in zip((luma, grey, grey), planes, strict=True):
        kernels.upload(plane, out)
    return Picture(*planes)


def detected(backend, luma, rows=None):
    kernels = backend.kernels.fork()
    picture = picture_on(kernels, luma)
    return open_detector(backend, kernels).detect(picture, rows or picture.box)


def filled(backend, *frames):
    """The last frame's luma, with `HOLE` filled in each. One window covers the picture."""
    kernels = backend.kernels.fork()
    pictures = [picture_on(kernels, luma) for luma in frames]
    inpainter, holes = open_inpainter(backend, kernels), Holes(kernels, pictures[0].box)
    holes.draw([solid_matte(Mask.of(np.ones((HOLE.height, HOLE.width), bool), HOLE), 0)])
    for past, picture in pairwise([None, *pictures]):
        inpainter.fill(picture, holes, Surroundings(past, list, None, False, lambda stage: None))
    return kernels.download(pictures[-1].y).astype(int)


def packed(luma):
    out, kernels = np.zeros((6, len(luma) // 2, luma.shape[1] // 2), np.float32), CpuKernels()
    kernels.pack(picture_on(kernels, luma), Box(0, 0, *luma.shape[::-1]), out)
    return out


def half_size_hole():
    hole = np.zeros((16, 64), np.uint8)
    hole[HOLE.coarse(2, 2).slices] = 1
    return hole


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
    luma = lettered()
    found = detected(open_backend("cpu", models=models), luma)
    assert sorted(line.box & Box(8, 0, 120, 32) for line in found.lines) == [Box(8, 0, 120, 16), Box(8, 16, 120, 32)]
    logits = found.logits(Box(0, 0, 128, 32))
    assert (logits[luma > 110] > 0).mean() > 0.9  # These boxes cut through glyphs, and open their contours.
    assert (logits[:, :20] < 0).all()


def test_ctpn_looks_only_around_the_rows_asked_for(models):
    luma = np.vstack([lettered()] * 6)
    found = detected(open_backend("cpu", models=models), luma, Box(0, 100, 128, 108))
    assert [(line.box.top, line.box.bottom) for line in found.lines] == [(96, 112)]
    marked = np.flatnonzero((found.logits(Box(0, 0, 128, 192)) > 0).any(1))
    assert 0 < found.band.top <= marked[0] < 100 < marked[-1] < found.band.bottom < 192


def test_the_holes_get_edgeconnects_picture_whatever_came_before(models):
    backend, luma = open_backend("cpu", "fp32", models), lettered()
    network = load_network("restorer", models).requires_grad_(False)
    phases = packed_yuv(network(torch.from_numpy(edgeconnect_input(packed(luma), half_size_hole()))).numpy())[:, :4]
    wanted = luma.astype(float)
    wanted[HOLE.slices] = 255 * torch.pixel_shuffle(torch.from_numpy(phases), 2)[0, 0].numpy()[HOLE.slices]
    for frames in ([luma], [255 - luma, luma]):
        assert np.abs(filled(backend, *frames) - wanted).max() < 0.6


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_a_gpu_runner_detects_and_fills_as_the_cpu_does(models, only_runner, runner, caplog):
    only_runner(runner)
    gpu, cpu = (open_backend(device, models=models) for device in ("cuda", "cpu"))
    assert sorted(detected(gpu, lettered()).lines) == sorted(detected(cpu, lettered()).lines)
    assert np.abs(filled(gpu, lettered()) - filled(cpu, lettered())).max() < 8
    assert "could not be captured" not in caplog.text


@pytest.mark.parametrize(("stem", "in_batches"), [("ctpn", "restorer"), ("edgeconnect", "detector")])
def test_one_of_them_runs_beside_the_shipped_networks(models, tmp_path, stem, in_batches):
    shutil.copy(models / f"{stem}.onnx", tmp_path)
    assert list(batched(open_backend("cpu", "fp32", tmp_path), 2, 1).batches) == [in_batches]
    options = "--device", "cpu", "--models", tmp_path, "--erase", "10,10,60,20"
    clips.ffmpeg("-ss", 1, "-i", SAMPLE_CLIP, "-frames:v", 3, "-an", short := tmp_path / "short.mp4")
    assert main(list(map(str, ("run", short, "-o", tmp_path / "out.mp4", *options)))) == 0


@pytest.mark.parametrize("name", ["detector", "restorer"])
def test_calibration_judges_them_by_their_own_outputs(models, name):
    picture, hole, model = packed(lettered()), half_size_hole(), Models.open(models).file(name)
    inputs = {"detector": [ctpn_input(picture)], "restorer": [edgeconnect_input(picture, hole)]}
    recordings = [Recording(inputs, Trial(np.stack([picture] * 2), np.stack([hole] * 8), picture))] * 2
    run, measure = paper_graph(open_backend("cpu", "fp32", models), name, CpuKernels()), measure_of(name, model)
    loss = measure.against(run, recordings)
    assert loss(run) == 0
    assert loss(lambda source: [-run(source)[0]]) > measure.budget
    assert calibrate(name, model, recordings, "minmax").ranges.limits


def test_they_are_exported_under_their_own_names(models, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "gather_inputs", partial(gather_inputs, count=1, seconds=0.4))
    done = list(bundle.export_all(tmp_path, Models.open(models), ["fp16"], None))
    assert {export.path.name for export in done} == {f"{stem}.fp16.onnx" for stem in (*PAPER_STEMS.values(), "matte")}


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


def test_published_checkpoints_compute_the_same_and_serve_as_the_restorer(checkpoints, tmp_path):
    for ours, theirs in zip(load_published(*checkpoints).children(), checkpoints.values(), strict=True):
        source = torch.rand(1, ours[0].in_channels, 32, 32)
        assert torch.allclose(ours(source), theirs(source), atol=2e-3)
    assert Models.open(tmp_path).file("restorer").name == "edgeconnect.onnx"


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
