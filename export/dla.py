"""The detector as an engine for a Jetson's deep learning accelerator. Needs no PyTorch, which a Jetson may lack."""

from __future__ import annotations

from pathlib import Path

import av
import numpy as np
import onnx

from unburn.errors import UnburnError, UsageError
from unburn.kernels.cache import write_whole
from unburn.kernels.cuda import CudaError, CudaKernels, open_gpu
from unburn.kernels.picture import Box
from unburn.media.pixels import view
from unburn.networks import open_backend
from unburn.networks.checks import TOLERANCES, disagreement, outputs_of
from unburn.networks.graphs.precision import to_fp16, to_fp32
from unburn.networks.interface import Backend
from unburn.networks.models import SIGNATURES, Models
from unburn.networks.tensorrt_library import TensorRt, open_tensorrt
from unburn.pipeline.detect.working_size import WorkingSize
from unburn.sample import SAMPLE_CLIP

_SIGNATURE = SIGNATURES["detector"]


def export_for_dla(
    folder: Path, models: Path | None, width: int, height: int, overwrite: bool = False
) -> tuple[Path, float]:
    """For whole frames of one size, since a DLA takes no other. Gives the file, and its difference from the CPU."""
    path = folder / f"detector.{width}x{height}.dla.engine"
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists. Pass --overwrite to replace it.")
    try:
        library, queue = open_tensorrt("tensorrt"), CudaKernels(open_gpu())
    except (ImportError, CudaError) as error:
        raise UsageError(f"A DLA engine is built on the Jetson that will run it, with its TensorRT: {error}") from error
    cpu = open_backend("cpu", "fp32", models)
    if "detector" in cpu.from_paper:
        raise UsageError(f"{models}: CTPN is not exported for a DLA; only unburn's own detector is")
    source = _sample_frame(cpu, Box(0, 0, width, height))
    expected = outputs_of(cpu.network("detector"), "detector", cpu.kernels, source)
    with queue.gpu:
        plan = _build(library, Models.open(models).file("detector"), source.shape)
        difference = disagreement("detector", expected, _run(library, plan, queue, source))
    if difference > TOLERANCES["fp16"]:
        raise UnburnError(f"{path} would differ from the CPU by {difference:.1%}, so it was not written")
    try:
        write_whole(path, plan)
    except OSError as error:
        raise UnburnError(f"{path}: cannot be written: {error.strerror}") from error
    return path, difference


def _sample_frame(cpu: Backend, picture: Box) -> np.ndarray:
    """A frame with a subtitle, scaled and packed as the pipeline does it."""
    small = WorkingSize(picture).small
    padded = small.aligned(16)
    with av.open(str(SAMPLE_CLIP)) as clip:
        frame = next(clip.decode(video=0)).reformat(small.width, small.height, "yuv420p")
    packed = np.zeros((1, 6, padded.height // 2, padded.width // 2), np.float32)
    cpu.kernels.pack(view(frame), padded, packed[0])
    return packed


def _build(library: TensorRt, model: Path, shape: tuple[int, ...]) -> bytes:
    trt = library.module
    builder = trt.Builder(library.logger)
    if not builder.num_DLA_cores:
        raise UsageError(
            f"{library.title} finds no DLA here. Orin NX and AGX Orin have one; Orin Nano and Thor do not."
        )
    # TensorRT 10 keeps typed networks off the DLA and goes by a flag; 11 has no such flag.
    by_flag = hasattr(trt.BuilderFlag, "FP16")
    graph = (to_fp32 if by_flag else to_fp16)(onnx.load(model))
    for dimension, size in zip(graph.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = size
    network = builder.create_network(0 if by_flag else 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse(graph.SerializeToString()):
        raise UnburnError(f"{library.title} cannot read {model}: {parser.get_error(0).desc()}")
    config = builder.create_builder_config()
    config.default_device_type, config.DLA_core = trt.DeviceType.DLA, 0
    config.set_flag(trt.BuilderFlag.GPU_FALLBACK)
    if by_flag:
        config.set_flag(trt.BuilderFlag.FP16)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise library.failure("could not build the detector for the DLA")
    return bytes(plan)


def _run(library: TensorRt, plan: bytes, queue: CudaKernels, source: np.ndarray) -> list[np.ndarray]:
    runtime = library.module.Runtime(library.logger)
    runtime.DLA_core = 0
    engine = runtime.deserialize_cuda_engine(plan)
    context = None if engine is None else engine.create_execution_context()
    if context is None:
        raise library.failure("could not load the detector on the DLA")
    given = queue.zeros(source.shape, np.float32)
    queue.upload(source, given)
    outputs = _SIGNATURE.new_outputs(queue, given)
    for name, array in zip((_SIGNATURE.source, *_SIGNATURE.outputs), (given, *outputs), strict=True):
        context.set_tensor_address(name, array.address)
    if not context.execute_async_v3(queue.handle):
        raise library.failure("could not run the detector on the DLA")
    return [queue.download(output) for output in outputs]
