"""EdgeConnect's checkpoints in their published layout, as the restorer."""

from __future__ import annotations

import hashlib
from importlib.util import find_spec
from pathlib import Path

from unburn.errors import UsageError
from unburn.kernels.cache import cache_folder

CHECKPOINTS = ("EdgeModel_gen.pth", "InpaintingModel_gen.pth")


def published_edgeconnect(folder: Path) -> Path | None:
    """The checkpoints in `folder`, if it has any, converted once and cached."""
    edges, completion = paths = [folder / name for name in CHECKPOINTS]
    missing = [path.name for path in paths if not path.is_file()]
    if len(missing) == len(paths):
        return None
    if missing:
        raise UsageError(f"{folder}: EdgeConnect needs {missing[0]} too")
    try:
        digest = hashlib.sha256(edges.read_bytes() + completion.read_bytes()).hexdigest()
        model = cache_folder() / f"edgeconnect-{digest[:24]}" / "edgeconnect.onnx"
        if not model.is_file():
            if not find_spec("torch"):
                raise UsageError(f"{folder}: reading its checkpoints needs PyTorch, once: pip install torch")
            from unburn.export.paper.published import load_published
            from unburn.export.weights import save_network

            save_network(load_published(edges, completion), model.parent)
    except (OSError, ValueError) as error:
        raise UsageError(f"{folder}: cannot convert its EdgeConnect checkpoints: {error}") from error
    return model
