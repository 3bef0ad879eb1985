"""Arrays in device memory."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

VIEW = struct.Struct("P8i")
"""`View` in common.cuh."""
TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int32), np.dtype(np.float32))
_TYPE_CODES = {dtype: code for code, dtype in enumerate(TYPES)}


class DeviceArray:
    """A view of device memory that indexes as NumPy does, with integers, slices, `None` and `...`."""

    __slots__ = ("address", "dtype", "owner", "shape", "strides")

    def __init__(
        self, address: int, shape: Sequence[int], dtype: DTypeLike, owner: object, strides: Sequence[int] | None = None
    ) -> None:
        """`strides` are in bytes; `owner` keeps the memory alive."""
        self.address, self.owner = address, owner
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self.strides = contiguous_strides(self.shape, self.dtype) if strides is None else tuple(strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> DeviceArray:
        return DeviceArray(self.address, self.shape[::-1], self.dtype, self.owner, self.strides[::-1])

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> DeviceArray:
        parts = key if isinstance(key, tuple) else (key,)
        address, shape, strides, axis = self.address, [], [], 0
        for part in parts:
            if part is None:
                shape.append(1)
                strides.append(0)
            elif part is ...:
                end = axis + self.ndim - sum(other is not None and other is not ... for other in parts)
                shape += self.shape[axis:end]
                strides += self.strides[axis:end]
                axis = end
            else:
                places = range(self.shape[axis])[part if isinstance(part, slice) else operator.index(part)]
                if isinstance(places, range):
                    shape.append(len(places))
                    strides.append(self.strides[axis] * places.step)
                address += self.strides[axis] * (places.start if isinstance(places, range) else places)
                axis += 1
        return DeviceArray(
            address, (*shape, *self.shape[axis:]), self.dtype, self.owner, (*strides, *self.strides[axis:])
        )

    def reshape(self, *shape: Any) -> DeviceArray:
        if not is_contiguous(self):
            raise ValueError("Only a contiguous device array can be reshaped")
        resolved = np.broadcast_to(False, self.size).reshape(*shape).shape
        return DeviceArray(self.address, resolved, self.dtype, self.owner)

    def broadcast_to(self, shape: tuple[int, ...]) -> DeviceArray:
        if shape == self.shape:
            return self
        padded = self[(None,) * (len(shape) - self.ndim)]
        while padded.ndim > len(shape) and len(padded) == 1:
            padded = padded[0]
        if np.broadcast_shapes(padded.shape, shape) != shape:
            raise ValueError(f"Shape {self.shape} does not fit {shape}")
        strides = [stride if size > 1 else 0 for size, stride in zip(padded.shape, padded.strides, strict=True)]
        return DeviceArray(self.address, shape, self.dtype, self.owner, strides)

    @property
    def span(self) -> tuple[int, int]:
        """The address of its first byte, and of the one after its last."""
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return self.address + low, self.address + high + self.dtype.itemsize

    @property
    def argument(self) -> bytes:
        """As a kernel takes it: planes, rows and columns."""
        if any(size != 1 for size in self.shape[:-3]):
            raise ValueError(f"A kernel cannot take shape {self.shape}")
        if self.dtype not in _TYPE_CODES:
            raise TypeError(f"A kernel cannot take {self.dtype}")
        shape, strides = (1, 1, 1, *self.shape)[-3:], (0, 0, 0, *self.strides)[-3:]
        return VIEW.pack(self.address, *shape, *strides, _TYPE_CODES[self.dtype], 0)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """It names no stream: order other work after the queue that writes this array."""
        return {
            "version": 3,
            "data": (self.address if self.size else 0, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": None if is_contiguous(self) else self.strides,
        }

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("This array is on the GPU: use `Kernels.download`")

    def __repr__(self) -> str:
        return f"DeviceArray({self.shape}, {self.dtype})"


def contiguous_strides(shape: tuple[int, ...], dtype: np.dtype) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))


def is_contiguous(array: DeviceArray | np.ndarray) -> bool:
    steps = zip(array.shape, array.strides, contiguous_strides(array.shape, array.dtype), strict=True)
    return all(size == 1 or stride == expected for size, stride, expected in steps)


def expect_shape(array: DeviceArray, shape: tuple[int, ...], planes: int | None = None) -> None:
    """Kernels do not check their indices, and a stray write would fail far from its cause."""
    if array.shape[planes is not None :] != shape or (planes is not None and len(array) < planes):
        raise ValueError(f"Expected shape {shape if planes is None else (planes, *shape)}, not {array.shape}")
