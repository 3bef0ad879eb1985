"""What `unburn calibrate` writes: a folder that `--models` takes."""

from __future__ import annotations

from pathlib import Path

from unburn.errors import UnburnError, UsageError
from unburn.kernels.cache import write_whole
from unburn.networks.graphs.precision import converted
from unburn.networks.interface import NetworkName
from unburn.networks.models import SHIPPED, SIGNATURES, Models
from unburn.networks.ranges import Ranges, ranges_path


def check_folder(folder: Path, models: Models, overwrite: bool) -> None:
    """Raise now what would stop the writing later."""
    if folder.resolve() == SHIPPED.resolve() or (folder.exists() and not folder.is_dir()):
        raise UsageError(f"{folder}: choose another folder to write to")
    for name in SIGNATURES:
        model = folder / models.file(name).name
        others = [path for path, content in _copies(folder, models, name).items() if _differs(path, content)]
        if others:  # They may be the only copy of someone's training.
            raise UsageError(f"{others[0]} belongs to another network: choose another folder to write to")
        for path in (ranges_path(model), _qdq_path(model)):
            if path.exists() and not overwrite:
                raise UsageError(f"{path} exists. Pass --overwrite to replace it.")


def write_network(folder: Path, models: Models, name: NetworkName, ranges: Ranges) -> None:
    """The weights, their ranges, and the Q/DQ graph."""
    model = folder / models.file(name).name
    try:
        for path, content in _copies(folder, models, name).items():
            if not path.exists():
                write_whole(path, content)
        write_whole(ranges_path(model), ranges.serialised())
        write_whole(_qdq_path(model), converted(model, "int8").SerializeToString())
    except OSError as error:
        raise UnburnError(f"{folder}: cannot be written: {error.strerror}") from error


def _copies(folder: Path, models: Models, name: NetworkName) -> dict[Path, bytes]:
    alphabet = {Models(folder).alphabet_path: models.alphabet.encode()} if name == "reader" else {}
    return {**alphabet, folder / models.file(name).name: models.file(name).read_bytes()}


def _differs(path: Path, content: bytes) -> bool:
    return path.exists() and (not path.is_file() or path.read_bytes() != content)


def _qdq_path(model: Path) -> Path:
    return model.with_suffix(".int8.onnx")
