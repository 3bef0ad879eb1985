"""Arrays in device memory."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

VIEW = struct.Struct("P8i")
"""`View` in common.cuh."""
TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int32), np.dtype(np.float32))
_KEPT = 1024

Sides = tuple[int, ...]


class DeviceArray:
    """A view of device memory that indexes as NumPy does, with integers, slices, `None` and `...`. It never changes."""

    def __init__(
        self, address: int, shape: Sequence[int], dtype: DTypeLike, owner: Any, strides: Sequence[int] | None = None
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
        parts = key if type(key) is tuple else (key,)
        # Slices are not hashable before Python 3.12.
        plain = tuple([(part.start, part.stop, part.step) if type(part) is slice else part for part in parts])
        offset, shape, strides = _indexed(self.shape, self.strides, plain)
        return DeviceArray(self.address + offset, shape, self.dtype, self.owner, strides)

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

    @cached_property
    def span(self) -> tuple[int, int]:
        """The address of its first byte, and of the one after its last."""
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return self.address + low, self.address + high + self.dtype.itemsize

    def overlaps(self, other: DeviceArray) -> bool:
        (low, high), (other_low, other_high) = self.span, other.span
        return low < other_high and other_low < high

    @cached_property
    def as_bytes(self) -> DeviceArray:
        """Of a contiguous array."""
        return DeviceArray(self.address, (self.nbytes,), np.uint8, self.owner, (1,))

    @cached_property
    def argument(self) -> bytes:
        """As a kernel takes it: planes, rows and columns."""
        return VIEW.pack(self.address, *_described(self.shape, self.strides, self.dtype))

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
    return _is_contiguous(array.shape, array.strides, array.dtype)


# Frame after frame brings the same shapes at other addresses, so what does not depend on the address is kept.


@lru_cache(_KEPT)
def _indexed(shape: Sides, strides: Sides, parts: tuple[Any, ...]) -> tuple[int, Sides, Sides]:
    """The offset, shape and strides of a view. A slice is given as a tuple."""
    offset, new_shape, new_strides, axis = 0, [], [], 0
    for part in parts:
        if part is None:
            new_shape.append(1)
            new_strides.append(0)
        elif part is ...:
            end = axis + len(shape) - sum(other is not None and other is not ... for other in parts)
            new_shape += shape[axis:end]
            new_strides += strides[axis:end]
            axis = end
        else:
            places = range(shape[axis])[slice(*part) if isinstance(part, tuple) else operator.index(part)]
            if isinstance(places, range):
                new_shape.append(len(places))
                new_strides.append(strides[axis] * places.step)
            offset += strides[axis] * (places.start if isinstance(places, range) else places)
            axis += 1
    return offset, (*new_shape, *shape[axis:]), (*new_strides, *strides[axis:])


@lru_cache(_KEPT)
def _described(shape: Sides, strides: Sides, dtype: np.dtype) -> Sides:
    if any(size != 1 for size in shape[:-3]):
        raise ValueError(f"A kernel cannot take shape {shape}")
    if dtype not in TYPES:
        raise TypeError(f"A kernel cannot take {dtype}")
    return *(1, 1, 1, *shape)[-3:], *(0, 0, 0, *strides)[-3:], TYPES.index(dtype), 0


@lru_cache(_KEPT)
def _is_contiguous(shape: Sides, strides: Sides, dtype: np.dtype) -> bool:
    steps = zip(shape, strides, contiguous_strides(shape, dtype), strict=True)
    return all(size == 1 or stride == expected for size, stride, expected in steps)


def expect_shape(array: DeviceArray, shape: tuple[int, ...], planes: int | None = None) -> None:
    """Kernels do not check their indices, and a stray write would fail far from its cause."""
    if array.shape[planes is not None :] != shape or (planes is not None and len(array) < planes):
        raise ValueError(f"Expected shape {shape if planes is None else (planes, *shape)}, not {array.shape}")
