"""TensorRT engines from a network's shipped form, through what TensorRT 10, 11 and TensorRT-RTX share."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from unburn.errors import UnburnError, UsageError

from ..interface import NetworkName
from ..models import Signature, signature_of
from ..tensorrt_library import TensorRt
from .precision import converted
from .ranking import ranked

_WORKSPACE_BYTES = 1 << 30


def build_engine(
    library: TensorRt,
    name: NetworkName,
    model: Path,
    precision: str,
    target: int | Literal["current"] = "current",
    signature: Signature | None = None,
) -> bytes:
    """For the current GPU, or with TensorRT-RTX and no GPU, for a compute capability such as 89. A `signature`
    gives other shapes than the model's own."""
    if target != "current" and not library.is_rtx:
        raise UsageError("Only TensorRT-RTX builds for a GPU that is not there: pip install tensorrt-rtx")
    trt, signature = library.module, signature or signature_of(name, model)
    builder = trt.Builder(library.logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, library.logger)
    graph = converted(model, precision)
    if not parser.parse((ranked(graph) if signature.is_ranked else graph).SerializeToString()):
        raise UnburnError(f"{library.title} cannot read {model}: {parser.get_error(0).desc()}")

    profile = builder.create_optimization_profile()
    profile.set_shape(signature.source, signature.smallest, signature.usual, signature.largest)
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    if library.is_rtx:
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # Or it allocates as it runs, which no graph can hold.
        config.num_compute_capabilities = 1
        config.set_compute_capability(_compute_capability(library, target), 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise library.failure(f"could not build the {name}")
    return bytes(engine)


def _compute_capability(library: TensorRt, target: int | str) -> object:
    known = library.module.ComputeCapability.__members__
    name = "CURRENT" if target == "current" else f"SM{target}"
    if name not in known:
        choices = ", ".join(name[2:] for name in known if name.startswith("SM"))
        raise UsageError(f"{library.title} cannot build for compute capability {target}: choose {choices}")
    return known[name]
