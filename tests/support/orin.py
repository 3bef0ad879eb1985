"""A Jetson Orin: the mock GPU, its files, and GStreamer's software elements in the place of NVIDIA's."""

import pickle
import re
import shlex
import sys
from types import SimpleNamespace

import onnx
import pytest

from unburn.kernels.cuda import open_gpu
from unburn.media.gstreamer import elements
from unburn.media.gstreamer.library import gstreamer
from unburn.media.nvidia.library import Unavailable

from .gpu.tensorrt import Context, Engine

SOFTWARE = "appsrc", "videoconvert", "h264parse", "avdec_h264", "x264enc", "x265enc"
POWER_MODES = """\
# < POWER_MODEL ID=id_num NAME=mode_name >
< POWER_MODEL ID=0 NAME=15W >
< POWER_MODEL ID=1 NAME=25W >
< POWER_MODEL ID=2 NAME=MAXN_SUPER >
"""


def need_gstreamer():
    if sys.platform != "linux":
        pytest.skip("the GStreamer route is for Linux")
    try:
        factory = gstreamer().Gst.ElementFactory
    except Unavailable as reason:
        pytest.skip(str(reason))
    if missing := [name for name in SOFTWARE if not factory.find(name)]:
        pytest.skip(f"needs GStreamer's {', '.join(missing)}")


def write_board(root, monkeypatch, model="NVIDIA Jetson Orin NX Engineering Reference Developer Kit", mode=0, **rails):
    """`rails` are in watts."""
    files = {
        "proc/device-tree/model": f"{model}\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n",
        "etc/nvpmodel.conf": POWER_MODES,
        "var/lib/nvpmodel/status": f"pmode:{mode:04}",
    }
    for index, (rail, watts) in enumerate(rails.items()):
        monitor, channel = f"sys/bus/i2c/drivers/ina3221/1-004{index // 3}/hwmon/hwmon{index // 3}", index % 3 + 1
        files[f"{monitor}/in{channel}_label"] = f"{rail}\n"
        files[f"{monitor}/in{channel}_input"] = "5000\n"
        files[f"{monitor}/curr{channel}_input"] = f"{round(watts * 200)}\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.setattr("unburn.jetson.ROOT", root)


def software_decoding(codec, prompt=False):
    return f"avdec_{elements.MEDIA_TYPES[codec]} max-threads=1 ! videoconvert"


def in_software(description):
    """What NVIDIA's encoder was asked for, asked of x264 or x265."""
    name, *listed = shlex.split(description.rpartition("!")[2])
    asked = dict(item.split("=") for item in listed)
    common = f"tune=zerolatency speed-preset=ultrafast key-int-max={asked['idrinterval']}"
    if asked["control-rate"] == "constant_bitrate":
        return f"videoconvert ! x{name[7:10]}enc {common} bitrate={int(asked['bitrate']) // 1000}"
    (level,) = set(re.split("[,:]", asked["qp-range"]))
    if name == "nvv4l2h264enc":
        return f"x264enc {common} pass=quant quantizer={level}"
    return f"videoconvert ! x265enc {common} qp={level} log-level=none"


@pytest.fixture
def orin(machine, monkeypatch):
    need_gstreamer()
    encoding = elements.encoding
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", None)
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "unburn.networks.torch_runner", raising=False)
    monkeypatch.setattr(elements, "decoding", software_decoding)
    monkeypatch.setattr(elements, "encoding", lambda *job: in_software(encoding(*job)))
    open_gpu().architecture = 87
    return machine


def add_dla(machine, has_precision_flags):
    """Teach the stand-in TensorRT what NVIDIA's guide says of building for a DLA."""
    trt = sys.modules["tensorrt"]
    trt.DeviceType = SimpleNamespace(DLA="DLA")
    trt.BuilderFlag = SimpleNamespace(GPU_FALLBACK="fallback", **({"FP16": "fp16"} if has_precision_flags else {}))

    def new_config():
        flags = set()
        return SimpleNamespace(flags=flags, set_flag=flags.add)

    def build(network, config):
        graph = onnx.load_from_string(network.model).graph
        shape = tuple(side.dim_value for side in graph.input[0].type.tensor_type.shape.dim)
        in_half = any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in graph.initializer)
        machine.require(all(shape), "a DLA takes no dynamic shapes")
        machine.require(config.default_device_type == "DLA" and "fallback" in config.flags, "not placed on the DLA")
        machine.require(network.typed != has_precision_flags, "TensorRT 10 keeps typed networks off the DLA")
        machine.require(in_half if network.typed else "fp16" in config.flags, "a DLA has no FP32")
        return pickle.dumps((network.model, shape))

    def load(plan):
        model, shape = pickle.loads(plan)
        context = Context(Engine(machine, trt, None, model, {"packed": (shape, shape)}))
        context.set_input_shape("packed", shape)
        size = context.update_device_memory_size_for_shapes()
        context.set_device_memory(machine.allocate(size), size)
        return SimpleNamespace(create_execution_context=lambda: context)

    builder = SimpleNamespace(
        num_DLA_cores=2,
        create_network=lambda flags: SimpleNamespace(typed=bool(flags)),
        create_builder_config=new_config,
        build_serialized_network=build,
    )
    trt.Builder, trt.Runtime = lambda logger: builder, lambda logger: SimpleNamespace(deserialize_cuda_engine=load)
    return builder
