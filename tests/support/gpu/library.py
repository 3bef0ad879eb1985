"""Python methods as the functions of a shared library."""

import ctypes
import inspect
import re
import struct
import traceback
from functools import partial
from pathlib import Path

from .host_build import build
from .machine import DriverError

_UNKNOWN_ERROR = 999


def read(address, form):
    """A value of a `struct` format, or a tuple of several."""
    values = struct.unpack(form, ctypes.string_at(address, struct.calcsize(form)))
    return values[0] if len(values) == 1 else values


def write(address, form, *values):
    packed = struct.pack(form, *values)
    ctypes.memmove(address, packed, len(packed))


def c_function(machine, method):
    """It returns a status. Parameters are 64 bits wide, but for those that are annotated as `int`."""

    def call(*arguments):
        try:
            return method(*arguments) or 0
        except DriverError as error:
            return error.status
        except BaseException:
            machine.refusals.append(traceback.format_exc())
            return _UNKNOWN_ERROR

    parameters = inspect.signature(method).parameters.values()
    types = [ctypes.c_int if parameter.annotation is int else ctypes.c_uint64 for parameter in parameters]
    return ctypes.CFUNCTYPE(ctypes.c_int, *types)(call)


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


class Library:
    """Once it is loaded, whoever asks for `soname` gets it. Of the functions whose names match `pattern`, it has the
    `model`'s methods; any other that one of the `clients` names refuses every call."""

    def __init__(self, machine, folder, soname, model, pattern, clients=()):
        names = {name for name in dir(model) if re.fullmatch(pattern, name)}
        for client in clients:
            names |= {name.decode() for name in re.findall(rf"\0({pattern})(?=\0)".encode(), client.read_bytes())}
        self.names = sorted(names)
        exports = "-DEXPORTS=" + " ".join(f"RELAY({name})" for name in self.names)
        source = Path(__file__).with_name("relay.cpp").read_text()
        self.native = build(folder, source, exports, f"-Wl,-soname,{soname}")
        self._functions = {
            name: c_function(machine, getattr(model, name, partial(machine.require, False, f"{name} is not mocked")))
            for name in self.names
        }
        for name, function in self._functions.items():
            self.redirect(name, function, in_python=True)

    def redirect(self, name, function, in_python=False):
        """With `None`, the call does nothing and succeeds."""
        target = ctypes.addressof(ctypes.c_char.in_dll(self.native, f"to_{name}"))
        write(target, "P?", address_of(function) or 0, in_python)
