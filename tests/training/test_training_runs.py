import json
import pickle
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")
pytest.importorskip("fontTools")
pytest.importorskip("rapidfuzz")
pytest.importorskip("av", "19.1")

import torch
from support.training_sources import make_pack

from unburn.errors import UsageError
from unburn.export.networks import DetectorNet, MatteNet, ReaderNet, RestorerNet, SpotterNet
from unburn.export.weights import load_network, save_network
from unburn.kernels.constants import EASED_LIMIT
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cpu.packed import SPREAD
from unburn.kernels.cpu.restore.planes import COARSE, TEXTURE
from unburn.kernels.interface import Memory
from unburn.networks import open_backend
from unburn.networks.models import SHIPPED, Models
from unburn.training.cli import app
from unburn.training.loop import TrainingOptions, train
from unburn.training.optimiser import Optimiser
from unburn.training.pool import SamplePool
from unburn.training.tasks import TASKS
from unburn.training.tasks.detector import line_map
from unburn.training.tasks.reader import own_class_ctc
from unburn.training.tasks.restorer import blend

CPU = torch.device("cpu")
BRIEF = TrainingOptions(steps=4, batch=1, bfloat16=False, validations=2, validation_rounds=1)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return make_pack(tmp_path_factory.mktemp("training"))


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def small(name):
    torch.manual_seed(0)
    widths = (8, 16, 16, 16)
    return {
        "detector": DetectorNet(widths),
        "reader": ReaderNet(Models.open().alphabet[:95], widths),
        "matte": MatteNet(widths),
        "restorer": RestorerNet(widths),
        "spotter": SpotterNet(widths),
    }[name]


@pytest.fixture(scope="module")
def small_reader(tmp_path_factory):
    return save_network(small("reader"), tmp_path_factory.mktemp("start")).parent


def weights(folder):
    return torch.load(folder / "reader.checkpoint.pt")["network"]["head.weight"]


def logged(folder, name="reader"):
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", TASKS)
def test_each_network_learns_a_few_samples(pack, name):
    network = small(name).to(memory_format=torch.channels_last)
    task = TASKS[name](pack, network)
    batch = SamplePool(task, CPU, batch=2, reuse=1, seed=0, first_draw=0, workers=0).batch()
    optimiser, losses = Optimiser(network), []

    def run(source):
        outputs = network(source.contiguous(memory_format=torch.channels_last))
        return outputs if isinstance(outputs, tuple) else (outputs,)

    for _ in range(40):
        torch.manual_seed(0)  # The same variations each time.
        loss = task.loss(run, batch)
        optimiser.step(loss, 0.03)
        losses.append(loss.item())
    assert np.mean(losses[-4:]) < losses[0] - 0.05


@pytest.mark.parametrize("name", ["detector", "matte", "restorer", "spotter"])
def test_validation_prefers_the_shipped_weights_to_untrained_ones(pack, name):
    shipped = load_network(name)
    task = TASKS[name](pack, shipped, rounds=1)
    assert task.validate(shipped)["error"] < task.validate(small(name).eval())["error"]


def test_the_command_trains_from_the_shipped_weights_and_keeps_the_best(pack, tmp_path):
    arguments = ["detector", str(pack.folder), "--validation-rounds", "1"]
    options = ["--steps", "2", "--batch", "1", "--no-bfloat16", "--validations", "1", "--rate", "20"]
    assert CliRunner().invoke(app, ["train", *arguments, str(tmp_path), *options]).exit_code == 0
    before, ruined = (entry["error"] for entry in logged(tmp_path, "detector"))
    assert ruined > before
    assert f"error {before:.4f}" in CliRunner().invoke(app, ["validate", *arguments, "--models", str(tmp_path)]).output


@pytest.mark.parametrize("name", ["matte", "restorer"])
def test_a_brief_run_writes_weights_that_a_backend_loads(pack, tmp_path, monkeypatch, name):
    monkeypatch.setattr("unburn.training.pool._FIRST_BATCHES", 1)
    start, out = save_network(small(name), tmp_path / "start").parent, tmp_path / "out"
    train(name, pack, out, replace(BRIEF, start=start, steps=2, validations=1), print)
    before, after = logged(out, name)
    assert (before["step"], after["step"]) == (0, 2) and np.isfinite(list(after.values())).all()
    assert torch.load(out / f"{name}.checkpoint.pt")["network"]["answer.weight"].any(), "it starts at zero"
    assert Models.open(out).file(name).parent == out and open_backend("cpu", models=out).network(name)


def test_the_commands_generate_a_corpus_and_fit_a_selector_to_it(pack, tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    for arguments in (("corpus", pack.folder, corpus, "--videos", 4), ("selector", corpus, out, "--steps", 4)):
        assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    assert [len(list((corpus / part).glob("*.mp4"))) for part in ("fit", "held-out")] == [4, 1]
    with np.load(out / "selector.npz") as fitted, np.load(SHIPPED / "selector.npz") as shipped:
        assert {name: fitted[name].shape for name in fitted} == {name: shipped[name].shape for name in shipped}
        assert all(np.isfinite(array).all() for array in fitted.values() if array.dtype.kind == "f")


def test_a_spotter_can_start_from_the_detector(pack, tmp_path):
    start, options = save_network(small("detector"), tmp_path / "start").parent, replace(BRIEF, from_detector=True)
    train("spotter", pack, tmp_path / "out", replace(options, start=start, steps=1, validations=1, rate=1e-6), print)
    detector, spotter = load_network("detector", start), load_network("spotter", tmp_path / "out")
    torch.testing.assert_close(spotter.up2[0].weight, detector.up2[0].weight)
    with pytest.raises(UsageError, match="makes a spotter"):
        train("restorer", pack, tmp_path / "other", options, print)


def test_the_seed_decides_the_weights(pack, small_reader, tmp_path):
    for folder, seed in (("first", 1), ("again", 1), ("other", 2)):
        train("reader", pack, tmp_path / folder, replace(BRIEF, start=small_reader, seed=seed), print)
    assert torch.equal(weights(tmp_path / "first"), weights(tmp_path / "again"))
    assert not torch.equal(weights(tmp_path / "first"), weights(tmp_path / "other"))


def test_an_interrupted_run_goes_on_from_its_checkpoint(pack, small_reader, tmp_path):
    def interrupt(line):
        if line.startswith("step 2, held out"):
            raise KeyboardInterrupt

    options = replace(BRIEF, start=small_reader)
    with pytest.raises(KeyboardInterrupt):
        train("reader", pack, tmp_path, options, interrupt)
    halfway = weights(tmp_path)
    train("reader", pack, tmp_path, options, print)
    assert [entry["step"] for entry in logged(tmp_path)] == [0, 2, 4]
    assert not torch.equal(weights(tmp_path), halfway)


def test_a_run_never_replaces_what_it_cannot_go_on_from(pack, small_reader, tmp_path):
    with pytest.raises(UsageError, match="no run there made"):
        train("reader", pack, small_reader, BRIEF, print)
    (tmp_path / "restorer.checkpoint.pt").write_bytes(b"damaged")
    with pytest.raises(UsageError, match="damaged"):
        train("restorer", pack, tmp_path, BRIEF, print)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"damaged"]


@pytest.mark.parametrize(
    ("change", "message"), [({"steps": None}, "how long"), ({"device": "cuda:99"}, "cuda:99"), ({"device": "x"}, "'x'")]
)
def test_a_plan_that_cannot_be_met_is_refused(pack, tmp_path, change, message):
    with pytest.raises(UsageError, match=message):
        train("restorer", pack, tmp_path, replace(BRIEF, **change), print)


def test_a_worker_draws_what_the_trainer_would(pack):
    task = TASKS["reader"](pack, small("reader"))

    def batch(workers):
        pool = SamplePool(task, CPU, batch=2, reuse=1, seed=3, first_draw=0, workers=workers)
        torch.manual_seed(0)
        return pool.batch()["luma"]

    assert torch.equal(batch(0), batch(1))
    assert len(pickle.dumps(pack)) < 1000, "footage must be mapped by each worker, not sent to it"


@pytest.mark.parametrize("spread", [0, 0.5, 5])
def test_the_restorers_blend_is_the_pipelines(spread):
    kernels, random = CpuKernels(), np.random.default_rng(0)
    step, memories = kernels.restore_step(64, 96), [Memory.empty(kernels, 64, 96) for _ in range(4)]
    for number, memory in enumerate(memories):
        step.now[...], step.matte[...] = random.uniform(0.45, 0.55, step.now.shape), 0
        step.matte[:, 20:40, 16 * number : 16 * number + 60] = 1
        step.observe()
        if number < 3:  # The fourth stays empty, and its frame is the one to restore.
            step.remember(memories[3], memory)
    step.prepare(memories)
    step.answer[...] = random.normal(0, spread, step.answer.shape)
    step.blend()

    planes, texture = step.planes[0], np.exp(step.planes[0, TEXTURE] + 2)
    smooth = (planes[COARSE:TEXTURE][SPREAD] + 2) * 64 + texture * planes[:6] / (1 - np.abs(planes[:6]) / EASED_LIMIT)
    added = blend(torch.from_numpy(step.planes), torch.from_numpy(step.answer))[0].numpy()
    assert np.abs(texture * added).mean() > 1
    assert np.abs((smooth + texture * added).clip(0, 255) - 255 * step.result).max() < 0.02


def test_ctc_over_a_lines_own_classes_equals_ctc_over_all():
    torch.manual_seed(0)
    logits = torch.randn(3, 12, 30, requires_grad=True)
    labels = torch.tensor([[4, 4, 9, 4, 0], [7, 0, 0, 0, 0], [1, 2, 3, 2, 29]])
    ours = own_class_ctc(logits.log_softmax(2), labels)
    whole = torch.nn.functional.ctc_loss(
        logits.log_softmax(2).transpose(0, 1), labels, [12] * 3, [4, 1, 5], reduction="none"
    )
    torch.testing.assert_close(ours, whole)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), logits)[0] for loss in (ours, whole)))


def test_tightly_stacked_lines_keep_cores_of_their_own():
    for seed in range(100):
        random = Random(seed)
        top, size = random.uniform(0, 20), random.uniform(10, 50)
        boxes = np.array([(10, top, 90, top + size), (10, top + 0.9 * size, 90, top + 1.9 * size)])
        core, above, below = line_map(boxes, 128, 128)[:, :, 10]
        rows = np.flatnonzero(core)
        first, second = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        for cells, box in zip((first, second), boxes, strict=True):
            assert (cells + 0.5) * 4 - 16 * above[cells] == pytest.approx(box[1], abs=0.05)
            assert (cells + 0.5) * 4 + 16 * below[cells] == pytest.approx(box[3], abs=0.05)
