"""Each of the paper's networks learns a tiny set with its own loss and optimiser."""

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")
pytest.importorskip("fontTools")
pytest.importorskip("safetensors")
pytest.importorskip("av", "19.1")

import torch
from safetensors.torch import save_file
from support.training_sources import make_pack

from unburn.bench.quality.text_scores import iou
from unburn.errors import UnburnError
from unburn.export.paper.networks import Vgg16
from unburn.kernels.picture import Box
from unburn.networks.models import Models
from unburn.networks.paper.contours import edge_map
from unburn.networks.paper.proposals import linked_lines
from unburn.training.cli import app
from unburn.training.paper.crnn import CrnnLearner
from unburn.training.paper.ctpn import CtpnLearner, anchor_targets
from unburn.training.paper.edgeconnect import EdgeConnectLearner


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def pack_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper-training")
    make_pack(folder)
    return folder / "pack"


def page(text, left, baseline, rows, columns):
    return cv2.putText(np.zeros((rows, columns), np.uint8), text, (left, baseline), 0, 0.7, (255,), 2)


def assert_learns(learner, batch, has_learnt):
    """How many steps it takes varies with the processor's rounding."""
    for steps in range(0, 1000, 10):
        with torch.no_grad():
            learner.eval()
            if has_learnt():
                assert steps, "it had nothing to learn"
                return
        for _ in range(10):
            learner.train().step(batch, 0)
    pytest.fail("it has not learnt")


def test_perfect_proposals_link_into_the_true_lines():
    boxes = np.array([[21, 30, 250, 52], [100, 70, 301, 131]], np.float32)
    targets = anchor_targets(boxes, 160, 320)
    targets[1], targets[0] = 8 * (targets[0] == 1), 1
    assert linked_lines(targets.reshape(50, 10, 20)) == [Box(*box) for box in boxes.astype(int).tolist()]


def test_ctpn_learns_where_the_lines_are():
    pages = np.stack([page("Lines", 8, 22, 48, 96), page("Text", 40, 42, 48, 96)])
    boxes = [Box(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, pages)]
    anchors = np.stack([anchor_targets(np.array([box]), 48, 96) for box in boxes])
    batch = {"rgb": torch.tensor(pages / 255.0)[:, None].repeat(1, 3, 1, 1), "anchors": torch.tensor(anchors)}
    learner = CtpnLearner(Vgg16((8, 8, 16, 32)))
    learner.rate *= 10

    def finds_both():
        found = map(linked_lines, learner.network(batch["rgb"].float()).numpy())
        return all(len(lines) == 1 and iou(box, lines[0]) > 0.8 for box, lines in zip(boxes, found, strict=True))

    assert_learns(learner, batch, finds_both)


def test_crnn_learns_to_read():
    words = ["ab", "ca", "bc"]
    labels = [["abc".index(letter) + 1 for letter in word] for word in words]
    luma = np.stack([page(word, 2, 24, 32, 32) for word in words])[:, None]
    batch = {"luma": torch.tensor(luma), "labels": torch.tensor(labels)}
    learner = CrnnLearner("abc", (4, 8, 16, 32))

    def reads_all():
        classes = learner.network.infer(batch["luma"] / 255)[0][..., 0]
        return [[number for number in row.unique_consecutive().tolist() if number] for row in classes] == labels

    assert_learns(learner, batch, reads_all)


def test_both_of_edgeconnects_generators_learn_to_continue_a_picture():
    picture, hole = np.full((32, 32), 0.1, np.float32), np.zeros((32, 32), np.float32)
    picture[16:], hole[10:22, 12:20] = 0.9, 1
    source = torch.tensor(np.stack((picture, picture, picture, edge_map(picture), hole)))[None]
    learner, (rgb, edges, holes) = EdgeConnectLearner(Vgg16((2, 2, 2, 2)), (8, 8, 8)), source.split((3, 1, 1), 1)
    learner.rate *= 10
    for weights in learner.vgg.parameters():
        weights *= 0.3  # Or the styles of these random features would drown the other losses.

    def errors():
        with torch.no_grad():
            continued = learner.network.continue_edges(rgb, edges, holes)
            return np.array([(continued - edges).abs().mean(), ((learner.network(source) - rgb) * holes).abs().mean()])

    before = errors()
    assert_learns(learner, {"source": source}, lambda: (errors() < before / 3).all())


@pytest.mark.parametrize(
    ("network", "learner"), [("ctpn", CtpnLearner), ("crnn", CrnnLearner), ("edgeconnect", EdgeConnectLearner)]
)
def test_a_run_goes_on_and_writes_only_usable_weights(pack_folder, tmp_path, monkeypatch, network, learner):
    monkeypatch.setattr("unburn.training.pool._FIRST_BATCHES", 1)
    monkeypatch.setattr("unburn.training.paper.edgeconnect._VALIDATION_FRAMES", 4)
    vgg, out = tmp_path / "vgg.safetensors", tmp_path / "out"
    save_file({f"features.{key}": values for key, values in Vgg16((2, 2, 2, 4)).state_dict().items()}, vgg)

    def train(steps):
        options = "--vgg", vgg, "--width", 2, "--batch", 1, "--validation-rounds", 1, "--validate-every", 1
        arguments = "paper", network, pack_folder, out, "--steps", steps, *options
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    with pytest.raises(UnburnError, match="not yet fit for a video"):
        train(1)
    assert not list(out.glob("*.onnx"))
    monkeypatch.setattr(learner, "is_usable", staticmethod(lambda figures: True))
    assert train(2).startswith("step 2:")
    assert out / f"{network}.onnx" in map(Models.open(out).file, ("detector", "reader", "restorer"))
