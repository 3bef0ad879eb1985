"""The spotter beside PP-OCR's detector: `python -m unburn.bench.quality.spotters PACK [IMAGE...]`.

It needs the `train` extra and the `rapidocr` package.
"""

from __future__ import annotations

import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from rapidfuzz.distance import LCSseq

from unburn.api.engine import Engine
from unburn.export.weights import load_network
from unburn.text.files import opaque_rgb, read_text
from unburn.text.geometry import OrientedBox
from unburn.text.outlines import Outline
from unburn.training.data.pack import Pack
from unburn.training.data.views import Placed, View
from unburn.training.loop import describe
from unburn.training.tasks.spotter import SpotterTask, box_of

from .cases import as_frame

_SURE = 0.9


def compare(pack: Path, images: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    """Score both on drawn signs. On IMAGEs, count how much of what PP-OCR reads `unburn text` finds and reads."""
    from rapidocr import RapidOCR

    ocr: Any = RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1})
    network = load_network("spotter")
    task = SpotterTask(Pack(pack), network, rounds=3)

    def detect(view: View) -> list[Outline]:
        corners = ocr(as_frame(view.picture).to_ndarray(format="bgr24"), use_cls=False, use_rec=False).boxes
        return [Outline(_box(each), 1, 0) for each in (() if corners is None else corners)]

    print("spotter:", describe(task.validate(network)))
    print("PP-OCR:", describe(task.judge(detect)))
    if images:
        print("images:", dict(_agreement(ocr, images)))


def _agreement(ocr: Any, images: list[Path]) -> Counter[str]:
    engine, counts = Engine("cpu"), Counter[str]()
    for path in images:
        began = time.process_time()
        lines = read_text(path, engine=engine).lines
        between = time.process_time()
        theirs = ocr(cv2.cvtColor(opaque_rgb(path), cv2.COLOR_RGB2BGR), use_cls=True, use_rec=True)
        counts.update(our_ms=round(1000 * (between - began)), their_ms=round(1000 * (time.process_time() - between)))
        boxes = [_box(corners) for corners in (theirs.boxes if theirs.txts else ())]
        counts.update(our_lines=len(lines), only_ours=sum(not any(map(line.box.shared_area, boxes)) for line in lines))
        for box, text, confidence in zip(boxes, theirs.txts or (), theirs.scores or (), strict=True):
            if confidence > _SURE and len(text) > 1:
                near = [line for line in lines if line.box.shared_area(box) > 0.4 * min(box.area, line.box.area)]
                ours = "".join(line.text for line in sorted(near, key=lambda line: line.box.x))
                read = LCSseq.similarity(letters := text.replace(" ", ""), ours) >= 0.8 * len(letters)
                counts.update(their_lines=1, found=int(bool(near)), read=int(read))
    return counts


def _box(corners: np.ndarray) -> OrientedBox:
    return box_of(Placed(corners.astype(float), overlay=False, clear=True))


if __name__ == "__main__":
    typer.run(compare)
