"""PaddlePaddle's PP-OCR recognisers as the reader: by name from their own repositories, or from a folder."""

from __future__ import annotations

import hashlib
from pathlib import Path

from unburn.errors import UsageError
from unburn.kernels.cache import cache_folder

BUILT_IN = "built-in"
REPOSITORIES = {
    "ppocr": ("PP-OCRv6_small_rec_onnx", "b8f84f0b80c529de40b4fbb3544b84fa7233a513"),
    "ppocr-tiny": ("PP-OCRv6_tiny_rec_onnx", "2612ab37152ae0a677521bae4e1e3d4fb4cf7c30"),
    "ppocr-medium": ("PP-OCRv6_medium_rec_onnx", "50c7eacafc52fa7bcf4194e8cd08e46f8558504b"),
    "arabic": ("arabic_PP-OCRv5_mobile_rec_onnx", "14aaedcd75825982689ecf5cd64ab33ee083215a"),
    "cyrillic": ("cyrillic_PP-OCRv5_mobile_rec_onnx", "2cef88145434beb8afa9dd82d77d799eb1ad7b29"),
    "korean": ("korean_PP-OCRv5_mobile_rec_onnx", "5c6f574b8e2230adf4287b33e736d71b9fabd28e"),
    "thai": ("th_PP-OCRv5_mobile_rec_onnx", "1d4adbbafb1034a2fd6618498575b81ea7b69f69"),
}
"""Under PaddlePaddle/ on Hugging Face, each with its pinned revision."""
_FILES = ("inference.yml", "inference.onnx")
_ADAPTER_VERSION = b"1"


def ppocr_model(reader: str | Path) -> Path:
    """The recogniser with the reader's tensors, made once and cached. A `Path` is always a folder."""
    named = isinstance(reader, str) and reader in REPOSITORIES
    settings, graph = _downloaded(str(reader)) if named else _in_folder(Path(reader))
    try:
        digest = hashlib.sha256(_ADAPTER_VERSION + settings.read_bytes() + graph.read_bytes()).hexdigest()
        model = cache_folder() / f"ppocr-{digest[:24]}" / "ppocr.onnx"
        if not (model.is_file() and model.with_suffix(".json").is_file()):
            from .graphs.ppocr import adapt

            adapt(graph, settings, model)
    except OSError as error:
        raise UsageError(f"Cannot set up the reader {reader}: {error}") from error
    return model


def _in_folder(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UsageError(f"Unknown reader {str(folder)!r}: choose {BUILT_IN}, {', '.join(REPOSITORIES)} or a folder")
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise UsageError(f"{folder}: lacks {' and '.join(missing)}, so it is no PP-OCR recogniser in ONNX form")
    return [folder / name for name in _FILES]


def _downloaded(name: str) -> list[Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, revision = REPOSITORIES[name]
    # `hf_hub_download` calls the hub even for a pinned file that it has.
    held = [try_to_load_from_cache(f"PaddlePaddle/{repository}", file, revision=revision) for file in _FILES]
    if len(paths := [Path(path) for path in held if isinstance(path, str)]) == len(_FILES):
        return paths
    try:
        return [Path(hf_hub_download(f"PaddlePaddle/{repository}", file, revision=revision)) for file in _FILES]
    except Exception as error:  # Those of the hub's HTTP library share no base with its own.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UsageError(
            f"Cannot download the reader {name!r}: {cause}\n"
            f"Get {' and '.join(_FILES)} from https://huggingface.co/PaddlePaddle/{repository}/tree/{revision}, "
            "put them in a folder, and pass that folder to --reader."
        ) from error
