"""TensorRT and TensorRT-RTX, computed by ONNX Runtime."""

import enum
import pickle
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx

from unburn.networks.onnxruntime_runner import open_session

from .machine import POISON

Strategy = enum.Enum("Strategy", "STATIC USER_MANAGED")
Specialisation = enum.Enum("Specialisation", "LAZY EAGER NONE")
STRONGLY_TYPED = 1
_MAGIC = b"stand-in engine"
_TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32}


class Logger:
    INTERNAL_ERROR, ERROR, WARNING = range(3)


class Parser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        onnx.checker.check_model(model, full_check=True)  # A strongly typed network takes no mixed types.
        self._network.model = model
        return True


class Profile(dict):
    def set_shape(self, name, min, opt, max):
        assert all(low <= usual <= high for low, usual, high in zip(min, opt, max, strict=True))
        self[name] = min, max


class Config:
    def __init__(self):
        self.profiles = []
        self.add_optimization_profile = self.profiles.append

    def set_memory_pool_limit(self, pool, size):
        pass

    def set_flag(self, flag):
        pass

    def set_compute_capability(self, capability, index):
        assert index < self.num_compute_capabilities


class Builder:
    create_optimization_profile = Profile
    create_builder_config = Config

    def __init__(self, machine, module):
        self._machine, self._module = machine, module

    def create_network(self, flags):
        self._machine.require(flags == 1 << STRONGLY_TYPED, "the network is not strongly typed")
        return SimpleNamespace()

    def build_serialized_network(self, network, config):
        self._machine.require_context()
        self._machine.require(len(config.profiles) == 1, "dynamic shapes need an optimisation profile")
        self._machine.counts["engines built"] += 1
        return memoryview(_MAGIC + pickle.dumps((self._module.plan_version, network.model, dict(config.profiles[0]))))


class RuntimeCache(set):
    """The shapes that kernels have been compiled for."""

    def serialize(self):
        return memoryview(pickle.dumps(sorted(self)))

    def deserialize(self, content):
        self.update(pickle.loads(content))
        return True


class RuntimeConfig:
    create_runtime_cache = RuntimeCache
    dynamic_shapes_kernel_specialization_strategy = Specialisation.LAZY

    def set_execution_context_allocation_strategy(self, strategy):
        self.strategy = strategy

    def set_runtime_cache(self, cache):
        self.cache = cache
        return True


class Engine:
    create_runtime_config = RuntimeConfig

    def __init__(self, machine, module, logger, model, profile):
        self.machine, self.module, self.logger, self.profile = machine, module, logger, profile
        self.session = open_session(model)

    def create_execution_context(self, settings):
        self.machine.require_context()
        self.machine.require(getattr(settings, "strategy", settings) is Strategy.USER_MANAGED, "memory per context")
        self.machine.counts["contexts"] += 1
        return Context(self, settings if isinstance(settings, RuntimeConfig) else None)


class Context:
    def __init__(self, engine, rtx_settings=None):
        self._engine, self._machine, self._rtx = engine, engine.machine, rtx_settings
        self._addresses, self._shape, self._scratch = {}, None, (0, 0)
        self._state = self._settled = object()

    def set_input_shape(self, name, shape):
        low, high = self._engine.profile[name]
        if not all(first <= size <= last for first, size, last in zip(low, shape, high, strict=True)):
            self._engine.logger.log(Logger.ERROR, f"{shape} does not satisfy any optimization profile")
            return False
        self._shape, self._state = shape, object()
        return True

    def set_tensor_address(self, name, address):
        self._machine.require(address % 256 == 0, f"`{name}` is not aligned")
        self._addresses[name], self._state = address, object()
        return True

    def update_device_memory_size_for_shapes(self):
        self._machine.require(self._shape, "the input shape is not set")
        return 4 * int(np.prod(self._shape))

    def set_device_memory(self, address, size):
        self._scratch, self._state = (address, size), object()

    def is_stream_capturable(self, handle):
        return self._engine.module.is_capturable

    def execute_async_v3(self, handle):
        machine, session, stream = self._machine, self._engine.session, self._machine.stream(handle)
        (source,), outputs = session.get_inputs(), session.get_outputs()
        machine.require({source.name, *(out.name for out in outputs)} == set(self._addresses), "an address is not set")
        needed = self.update_device_memory_size_for_shapes()
        machine.require(self._scratch[1] >= needed, "too little device memory")
        captured = stream.recording is not None
        machine.require(not captured or self._settled is self._state, "run once with these shapes before a capture")
        if self._rtx:
            machine.counts["shapes compiled"] += self._shape not in self._rtx.cache
            self._rtx.cache.add(self._shape)
            machine.require(not captured or self.is_stream_capturable(handle), "this context cannot be captured")
            is_lazy = self._rtx.dynamic_shapes_kernel_specialization_strategy is Specialisation.LAZY
            machine.counts["fallback kernels captured"] += captured and is_lazy
        state = self._settled = self._state
        addresses, shape, scratch = dict(self._addresses), self._shape, self._scratch[0]

        def run():
            machine.array(scratch, needed, np.uint8).fill(POISON)
            results = session.run(None, {source.name: machine.array(addresses[source.name], shape, np.float32)})
            for out, result in zip(outputs, results, strict=True):
                machine.array(addresses[out.name], result.shape, _TYPES[out.type])[...] = self._engine.module.spoil(
                    result
                )

        run.at_launch = lambda: machine.require(self._state is state, "the context has changed since the capture")
        stream.enqueue(run)
        return True


def tensorrt_module(machine, name):
    """Tests may change its `plan_version`, and `spoil` its results."""
    module = ModuleType(name)

    def runtime(logger):
        def deserialize_cuda_engine(plan):
            machine.require_context()
            machine.require(plan.startswith(_MAGIC), "a damaged plan can crash TensorRT")
            version, model, profile = pickle.loads(plan[len(_MAGIC) :])
            if version != module.plan_version:
                return logger.log(Logger.ERROR, "The engine plan file is not compatible with this version")
            return Engine(machine, module, logger, model, profile)

        return SimpleNamespace(deserialize_cuda_engine=deserialize_cuda_engine)

    vars(module).update(
        __version__="10.3.0" if name == "tensorrt" else "1.7.0",
        plan_version=1,
        spoil=lambda result: result,
        ILogger=Logger,
        Builder=lambda logger: Builder(machine, module),
        OnnxParser=Parser,
        Runtime=runtime,
        ExecutionContextAllocationStrategy=Strategy,
        NetworkDefinitionCreationFlag=SimpleNamespace(STRONGLY_TYPED=STRONGLY_TYPED),
        MemoryPoolType=SimpleNamespace(WORKSPACE=0),
    )
    if name == "tensorrt_rtx":
        module.DynamicShapesKernelSpecializationStrategy, module.is_capturable = Specialisation, True
        module.BuilderFlag = SimpleNamespace(REQUIRE_USER_ALLOCATION=0)
        module.ComputeCapability = enum.Enum("ComputeCapability", "CURRENT SM89")
    return module
