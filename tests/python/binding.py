"""The few calls of libuhmm that the comparisons with hmmlearn need, through ctypes."""

import ctypes
import os
from ctypes import c_float, c_size_t, c_uint32
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

library = ctypes.CDLL(os.environ["UHMM_LIBRARY"])
library.uhmm_status_message.restype = ctypes.c_char_p


class Training(ctypes.Structure):
    _fields_ = (
        ("pseudocounts", c_float * 3),
        ("frozen", c_uint32),
        ("variance_fraction", c_float),
        ("least_variance", c_float),
        ("iterations", c_uint32),
        ("tolerance", c_float),
    )


def convert(argument: object) -> object:
    """Passes an array by its address, and an integer as a size_t."""
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data_as(ctypes.c_void_p)
    if isinstance(argument, ctypes.Structure):
        return ctypes.byref(argument)
    return c_size_t(argument) if isinstance(argument, int) else argument


def call(name: str, *arguments: object) -> None:
    """Calls uhmm_NAME, and raises its status if it fails."""
    status = getattr(library, f"uhmm_{name}")(*map(convert, arguments))
    if status:
        raise RuntimeError(library.uhmm_status_message(status).decode())


def floats(values: object) -> Array:
    return np.ascontiguousarray(values, dtype=np.float32)


def handle(storage_floats: int = 0) -> Array:
    """Room for any of the library's structs, and then for its storage, which lives as long."""
    return np.zeros(32 + storage_floats // 2 + 1, np.uint64)


def storage(handle: Array) -> tuple[Array, int]:
    return handle[32:], handle[32:].nbytes


class Model:
    """A uhmm_model, with work memory for any call on up to `steps` observations."""

    def __init__(self, start: Array, transition: Array, emission: Array, steps: int) -> None:
        self.states, self.symbols = emission.shape
        self.pointer = handle(self.states * (4 * self.states + 2 * self.symbols + 10) + 3)
        work = np.zeros(self.states * (3 * (steps + self.states + self.symbols) + 64), np.float32)
        self.work = (work, work.nbytes)
        tables = map(floats, (start, transition, emission))
        sizes = (self.states, self.symbols)
        call("model_init", self.pointer, *sizes, *tables, *storage(self.pointer))

    def probabilities(self) -> list[Array]:
        shapes = [(self.states,), (self.states, self.states), (self.states, self.symbols)]
        tables = [np.zeros(shape, np.float32) for shape in shapes]
        call("model_probabilities", self.pointer, *tables)
        return tables
