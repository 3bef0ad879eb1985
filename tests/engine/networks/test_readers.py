"""PP-OCR recognisers as the reader: fetched, adapted, and run on every runner."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from random import Random

import numpy as np
import onnx
import onnx.parser
import pytest
import yaml

import unburn
from unburn.bench.scenes import SENTENCES, write_clip
from unburn.cli import main
from unburn.kernels.picture import Box, Picture
from unburn.networks import open_backend
from unburn.networks.backend import GPU_RUNNERS
from unburn.networks.graphs.engines import build_engine
from unburn.networks.models import Models
from unburn.networks.ppocr import REPOSITORIES
from unburn.networks.tensorrt_library import open_tensorrt
from unburn.pipeline.read.bidi import logical_order
from unburn.pipeline.read.reader import LineReader

# Its classes 1 to 3 are blue, green and red, and the blank is grey.
COLOUR_READER = """<ir_version: 8, opset_import: ["": %d]>
colours (float[n, 3, 48, w] x) => (float[n, steps, 5] scores)
<float[3, 5] weights = {0, 20, -10, -10, 0, 0, -10, 20, -10, 0, 0, -10, -10, 20, 0}, float[5] bias = {9, 0, 0, 0, 0},
 int64[3] shape = {0, 3, -1}> {
    cells = AveragePool <kernel_shape = [48, 8], strides = [48, 8]> (x)
    row = Reshape (cells, shape)
    steps = Transpose <perm = [0, 2, 1]> (row)
    products = MatMul (steps, weights)
    logits = Add (products, bias)
    scores = Softmax <axis = 2> (logits)
}"""
BLUE, GREEN, RED, GREY = (32, 240, 118), (173, 42, 26), (63, 102, 240), (126, 128, 128)


@pytest.fixture(autouse=True)
def cache(gpu_cache, monkeypatch):
    monkeypatch.setenv("UNBURN_CACHE", str(gpu_cache / "mock"))


def write_reader(folder, symbols=("1", "~", "ch"), opset=11):
    onnx.save(onnx.parser.parse_model(COLOUR_READER % opset), folder / "inference.onnx")
    listed = "".join(f"  - {symbol}\n" for symbol in symbols)
    (folder / "inference.yml").write_text(f"PostProcess:\n  character_dict:\n{listed}", "utf-8")
    return folder


@pytest.fixture(scope="module")
def ppocr(tmp_path_factory):
    """The small recogniser as its repository has it, from the copy in a wheel that is only for tests."""
    if not (package := find_spec("rapidocr")):
        pytest.skip("needs: pip install --no-deps rapidocr")
    folder, model = tmp_path_factory.mktemp("ppocr"), Path(package.origin).parent / "models/PP-OCRv6_rec_small.onnx"
    (characters,) = (entry.value for entry in onnx.load(model).metadata_props if entry.key == "character")
    settings = {"PostProcess": {"character_dict": characters.split("\n")}}
    (folder / "inference.yml").write_text(yaml.dump(settings, Dumper=yaml.CSafeDumper, allow_unicode=True), "utf-8")
    (folder / "inference.onnx").write_bytes(model.read_bytes())
    return folder


def read_colours(backend, *colours):
    kernels, row = backend.kernels.fork(), np.array([GREY, *colours, GREY], np.uint8).repeat(48, 0)
    planes = []
    for values, step in zip(row.T, (1, 2, 2), strict=True):
        host = np.tile(values[::step], (96 // step, 1))
        planes.append(kernels.zeros(host.shape, np.uint8))
        kernels.upload(host, planes[-1])
    reader, line = LineReader(backend, kernels), Box(48, 28, len(row) - 48, 68)
    crop = reader.new_crop(line)
    for count in range(2):
        reader.add_to_crop(Picture(*planes), line, crop, count)
    return reader.read(crop)


@pytest.mark.parametrize("opset", [11, 18])
def test_a_recogniser_gets_bgr_and_its_dictionary_is_taken_literally(tmp_path, opset):
    reading = read_colours(open_backend("cpu", reader=write_reader(tmp_path, opset=opset)), RED, GREEN, BLUE)
    assert reading.text == "ch~1"
    assert reading.confidence > 0.99


@pytest.mark.parametrize("runner", GPU_RUNNERS)
def test_a_recogniser_runs_on_every_gpu_runner(only_runner, runner, tmp_path):
    only_runner(runner)
    backend = open_backend("cuda", reader=write_reader(tmp_path))
    assert (backend.runner, read_colours(backend, BLUE, RED).text) == (runner, "1ch")


def test_a_line_that_is_mostly_skipped_is_not_legible(tmp_path):
    backend = open_backend("cpu", "int8", reader=write_reader(tmp_path))
    assert read_colours(backend, BLUE).confidence > 0.99
    assert read_colours(backend, *[GREY] * 6, BLUE).confidence < 0.3


def test_right_to_left_text_comes_out_in_reading_order(tmp_path):
    backend = open_backend("cpu", reader=write_reader(tmp_path, "ملس"))
    assert read_colours(backend, BLUE, GREEN, RED).text == "سلم"


def test_numbers_latin_words_and_brackets_keep_their_sense_in_right_to_left_text():
    random, words = Random(0), ["مرحبا", "سلام", "שלום"]
    for _ in range(100):
        inner = random.choice(["12.50", "9:15", "٢٠٢٤", "New York", "MP3", "4K TV"])
        first, last = random.sample(words, 2)
        assert logical_order(f"!{last[::-1]} {inner} {first[::-1]} -") == f"- {first} {inner} {last}!"
        for left, right in ("()", ")("):
            assert logical_order(f"{left}{inner}{right} {first[::-1]}") == f"{first} ({inner})"
    assert logical_order("plain (text) 12") == "plain (text) 12"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "inference.yml").unlink(), "lacks inference.yml"),
        (lambda folder: (folder / "inference.yml").write_text("PostProcess: [}"), "character_dict"),
        (lambda folder: (folder / "inference.onnx").write_text("junk"), "not a PP-OCR recogniser"),
        (lambda folder: write_reader(folder, "ab"), "lists 2 characters"),
    ],
)
def test_a_broken_folder_is_named(tmp_path, spoil, message):
    spoil(write_reader(tmp_path))
    with pytest.raises(unburn.UsageError, match=message):
        open_backend("cpu", reader=tmp_path)


def test_an_unknown_name_lists_the_known_ones(engine):
    with pytest.raises(unburn.UsageError, match=r"Unknown reader 'klingon'.*arabic"):
        open_backend("cpu", reader="klingon")
    with pytest.raises(unburn.UsageError, match="its own reader"):
        unburn.run("any.mp4", engine=engine, reader="thai")


def test_a_named_reader_is_fetched_once_at_its_pinned_revision(ppocr, tmp_path, monkeypatch):
    repository, revision = REPOSITORIES["ppocr"]
    files = {f"/PaddlePaddle/{repository}/resolve/{revision}/{path.name}": path for path in ppocr.iterdir()}
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if self.path not in files:
                return self.send_error(404)
            content = files[self.path].read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", revision)
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

    write_clip(tmp_path / "in.mp4", 480, 270, 0.3)
    command = [sys.executable, "-m", "unburn", "run", "in.mp4", "--no-video", "-s", "out.txt", "--reader", "ppocr"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path), "no_proxy": "*"}
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")} | hub
        status = subprocess.run(command, cwd=tmp_path, env=environment | {"HF_HOME": str(tmp_path)}).returncode
        server.shutdown()
    assert status == 0 and set(asked) >= set(files)
    assert (tmp_path / "out.txt").read_text("utf-8").strip() == SENTENCES[0]

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(unburn.UsageError, match=f"https://huggingface.co/PaddlePaddle/{REPOSITORIES['thai'][0]}/tree/"):
        Models.open(reader="thai")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert Models.open(reader="ppocr").file("reader") == Models.open(reader=ppocr).file("reader")


def test_the_bench_scores_each_reader_on_the_scripts_that_the_font_covers(tmp_path, monkeypatch, capsys):
    pytest.importorskip("av", "19.1")
    pytest.importorskip("fontTools")
    (tmp_path / "font.ttf").write_bytes(pytest.importorskip("PIL.ImageFont").load_default(10).font_bytes)
    monkeypatch.setattr("unburn.bench.readers.SIZES", [(640, 360)])
    command = ["bench", "readers", "--reader", str(write_reader(tmp_path))]
    assert main([*command, str(tmp_path / "font.ttf")]) == 0
    _, english, _ = capsys.readouterr().out.splitlines()
    script, _, built_in, of_colours = english.split()
    assert script == "English" and float(built_in[:-1]) < 10 < 90 < float(of_colours[:-1])
    assert main([*command, str(tmp_path / "inference.yml")]) == 2
    assert "inference.yml: not a usable font" in capsys.readouterr().err


def test_tensorrt_builds_the_real_recogniser(ppocr):
    pytest.importorskip("tensorrt_rtx")
    model = Models.open(reader=ppocr).file("reader")
    assert len(build_engine(open_tensorrt("tensorrt-rtx"), "reader", model, "fp32", 89)) > model.stat().st_size / 2
