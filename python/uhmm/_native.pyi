from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = ["VERSION", "Frame", "Model", "Textbook", "blank", "main", "train"]

_Path: TypeAlias = str | PathLike[str]
_Rows: TypeAlias = NDArray[np.float32]

VERSION: str

def main(arguments: Sequence[str]) -> int: ...

@type_check_only
class _Column(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def cells(self) -> NDArray[Any] | list[Any]: ...
    @property
    def is_index(self) -> bool: ...

@final
class Frame:
    def __new__(cls, name: str, rows: int, columns: Sequence[_Column]) -> Frame: ...

@type_check_only
class Result(TypedDict):
    name: str
    dtype: str
    bytes: bytearray
    words: list[str]

@type_check_only
class Answer(TypedDict):
    columns: list[Result]
    figures: str | None
    svg: str | None
    warnings: list[str]

@final
class Model:
    def __new__(cls, json: str) -> Model: ...
    @staticmethod
    def load(path: _Path) -> tuple[Model, list[str]]: ...
    def save(self, path: _Path) -> None: ...
    def to_json(self) -> str: ...
    def show(self) -> str: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def states(self) -> list[str]: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def job(self) -> Literal["decode", "score", "spot", "watch"]: ...
    def run(
        self, job: str, flags: Sequence[str], logs: Sequence[Frame | _Path], plots: bool
    ) -> Answer: ...
    def export(self, path: _Path, flags: Sequence[str], replaces: Model | None) -> list[str]: ...

def train(
    flags: Sequence[str], logs: Sequence[Frame | _Path], start: Model | None
) -> tuple[Model, list[str]]: ...

@type_check_only
class Shape(TypedDict):
    states: int
    symbols: int
    has_counts: bool
    mixtures: int
    is_full: bool

def blank(shape: Shape, columns: Sequence[str], x: _Rows) -> Model: ...

@type_check_only
class Settings(TypedDict):
    pseudocounts: Sequence[float]
    frozen: Sequence[bool]
    least_variance: float
    iterations: int
    tolerance: float

@type_check_only
class Fitted(TypedDict):
    model: Model
    history: list[float]
    has_converged: bool

@final
class Textbook:
    def __new__(cls, model: Model) -> Textbook: ...
    def log_likelihood(self, x: _Rows, lengths: Sequence[int]) -> float: ...
    def viterbi(self, x: _Rows, lengths: Sequence[int], path: NDArray[np.int64]) -> float: ...
    def posteriors(
        self, x: _Rows, lengths: Sequence[int], posteriors: NDArray[np.float64]
    ) -> float: ...
    def sample(self, seed: int, x: _Rows, path: NDArray[np.int64]) -> None: ...
    def stationary(self) -> list[float]: ...
    def guess(self, x: _Rows, lengths: Sequence[int], seed: int) -> Model: ...
    def fit(self, x: _Rows, lengths: Sequence[int], settings: Settings) -> Fitted: ...
