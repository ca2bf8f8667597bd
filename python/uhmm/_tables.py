"""DataFrames and arrays, on their way to the log reader and back. Numbers are not copied."""

import csv
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhmm import _native
from uhmm._options import Names

if TYPE_CHECKING:
    from uhmm._native import Result

Path: TypeAlias = str | os.PathLike[str]
Log: TypeAlias = Any
"""A DataFrame, a dict of columns, an array with a row for each reading, or the path of a log."""
Table: TypeAlias = Any
"""A DataFrame if the log was one, and otherwise a dict of arrays."""

# The options that name a column, and so may hold its values instead.
_LABELS = ("state", "class_", "sequence", "truth")
_SECOND = np.timedelta64(1, "s")


class Column(NamedTuple):
    name: str
    cells: NDArray[Any] | list[Any]
    is_index: bool = False


def _is_pandas(value: Any, kind: str) -> bool:
    """Whoever has such an object has imported pandas."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _has_index(value: Any) -> bool:
    return _is_pandas(value, "DataFrame") or _is_pandas(value, "Series")


def _array(values: Any) -> NDArray[Any]:
    """Numbers have NaN for whatever is missing, and times NaT."""
    if np.ma.isMaskedArray(values):
        missing = np.array(np.nan if values.dtype.kind in "iuf" else None)
        return np.asarray(np.where(values.mask, missing, values.data))
    if not (_is_pandas(values, "Series") or _is_pandas(values, "Index")):
        return np.asarray(values)
    if values.dtype.kind == "M":
        return np.asarray(values.to_numpy("datetime64[us]"))
    if values.dtype.kind in "iuf" and not isinstance(values.dtype, np.dtype):
        return np.asarray(values.to_numpy(float, na_value=np.nan))
    if values.dtype.kind in "iufm":
        # Given the Series itself, numpy takes several times as long.
        return np.asarray(values.values)
    return np.asarray(values.to_numpy(object))


def with_none(objects: NDArray[Any]) -> NDArray[Any]:
    """With None for each of pandas's own marks of a missing value."""
    if "pandas" not in sys.modules:
        return objects
    return np.where(sys.modules["pandas"].isna(objects), np.array(None), objects)


def _column(name: Any, values: Any, is_index: bool = False) -> Column:
    name, array = str(name), _array(values)
    kind = array.dtype.kind
    if array.ndim != 1 or kind in "cV":
        raise ValueError(
            f"{name!r} must have a number or a label for each row, "
            f"and has shape {array.shape} and type {array.dtype}"
        )
    if kind == "M":
        return Column(name, (array - np.datetime64(0, "s")) / _SECOND, is_index=True)
    if kind == "m":
        return Column(name, array / _SECOND, is_index)
    if kind == "O":
        return Column(name, with_none(array).tolist(), is_index)
    if kind not in "iuf":
        return Column(name, (array.astype(str) if kind == "S" else array).tolist(), is_index)
    wanted = np.int64 if kind != "f" else np.float32 if array.itemsize <= 4 else np.float64
    return Column(name, np.require(array, wanted, "A"), is_index)


def default_names(width: int) -> list[str]:
    """Those that the command gives the columns of a log with no header."""
    return [f"column{place}" for place in range(1, width + 1)]


def _of_array(log: ArrayLike, observed: Sequence[str]) -> list[Column]:
    array = np.asanyarray(log)
    if array.dtype.names:
        return [_column(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise ValueError(f"an array has a row for each reading, and this has shape {array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    names: Sequence[str] = default_names(array.shape[1])
    # A model that was trained on an array finds its columns by these names, in any order.
    if not set(observed) <= set(names):
        if len(observed) != len(names):
            raise ValueError(f"the model reads {list(observed)}, and the array is {array.shape}")
        names = observed
    return [_column(name, cells) for name, cells in zip(names, array.T, strict=True)]


def _columns(log: Log, observed: Sequence[str]) -> list[Column]:
    if _is_pandas(log, "Series"):
        has_name = log.name is not None and (not observed or str(log.name) in observed)
        return [_column(log.name if has_name else [*observed, "column1"][0], log)]
    if hasattr(log, "items"):
        return [_column(name, cells) for name, cells in log.items()]
    if hasattr(log, "columns"):
        return [_column(name, log[name]) for name in log.columns]
    return _of_array(log, observed)


def _renamed(columns: list[Column], names: Names) -> list[Column]:
    names = next(csv.reader([names], skipinitialspace=True)) if isinstance(names, str) else names
    if len(names) != len(columns):
        raise ValueError(f"columns has {len(names)} names, and the data has {len(columns)} columns")
    return [own._replace(name=str(name).strip()) for own, name in zip(columns, names, strict=True)]


def _index(log: Log, taken: Sequence[str]) -> list[Column]:
    """The levels of a pandas index that are times, or that have a name."""
    columns = []
    for place, name in enumerate(log.index.names if _has_index(log) else ()):
        level = log.index.get_level_values(place)
        name = "time" if name is None and level.dtype.kind in "Mm" else name
        if name is not None and str(name) not in taken:
            columns.append(_column(name, level, is_index=True))
    return columns


def checked_lengths(lengths: ArrayLike, rows: int) -> list[int]:
    """The rows of each sequence."""
    array = np.asarray(lengths)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or np.any((array < 1) | (array % 1 != 0)):
        raise ValueError("lengths must be a list of positive whole numbers")
    if array.sum() != rows:
        raise ValueError(f"lengths sum to {array.sum()}, and there are {rows} rows")
    return list(array.astype(int).tolist())


def _is_list_of_logs(data: Any) -> bool:
    """Any other list holds rows."""
    if not isinstance(data, list | tuple) or not data:
        return False
    if all(isinstance(own, np.ndarray) and own.ndim == 1 for own in data):
        if len(data) > 1 and len({len(own) for own in data}) == 1:
            raise ValueError(
                "these arrays could be rows or recordings: give rows as one array, "
                "and each recording the shape (n, 1)"
            )
        return True
    first = data[0]
    is_table = hasattr(first, "columns") or _is_pandas(first, "Series") or np.ndim(first) == 2
    return is_table or isinstance(first, str | os.PathLike | Mapping)


def _frame(name: str, columns: list[Column], given: dict[str, Any]) -> _native.Frame:
    """`given` has more columns, each with a value for every row or one for all."""
    rows = len(columns[0].cells) if columns else 0
    for keyword, values in given.items():
        if keyword == "lengths":
            lengths = checked_lengths(values, rows)
            values = np.repeat(np.arange(len(lengths)), lengths)
        columns.append(_column(f"({keyword})", [values] * rows if np.isscalar(values) else values))
    return _native.Frame(name, rows, columns)


def _labels_apart(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that hold labels, and all the options with a column's name in place of each."""
    labels, named = {}, dict(options)
    for keyword in _LABELS:
        values = named.get(keyword)
        if values is not None and not np.isscalar(values):
            labels[keyword], named[keyword] = values, f"({keyword})"
    if (lengths := named.pop("lengths", None)) is not None:
        if named.get("sequence") is not None:
            raise ValueError("give either lengths or sequence")
        labels["lengths"], named["sequence"] = lengths, "(lengths)"
    return labels, named


def as_logs(
    data: Any, options: Mapping[str, Any], observed: Sequence[str] = ()
) -> tuple[list[_native.Frame | Path], dict[str, Any]]:
    """The logs, and the options for them. An option that holds labels has become a column.

    An array has no names, so its columns are the option `columns`, or else those `observed`.
    """
    given, options = _labels_apart(options)
    names = options.get("columns")

    def convert(log: Log, name: str, labels: dict[str, Any]) -> _native.Frame | Path:
        if isinstance(log, str | os.PathLike):
            if labels:
                raise ValueError(f"the labels of {log} must be in a column of that file")
            return log
        columns = _columns(log, observed) if names is None else _renamed(_columns(log, ()), names)
        return _frame(name, columns + _index(log, [own.name for own in columns]), labels)

    if not _is_list_of_logs(data):
        return [convert(data, "data", given)], options
    for keyword, values in given.items():
        if len(values) != len(data):
            raise ValueError(f"{keyword} needs an entry for each of the {len(data)} logs")
    each = {keyword: list(values) for keyword, values in given.items()}
    logs = [
        convert(log, f"data[{place}]", {keyword: own[place] for keyword, own in each.items()})
        for place, log in enumerate(data)
    ]
    return logs, options


def typed(labels: Sequence[str]) -> list[Any]:
    """Labels as booleans or numbers, if they all spell those, so that they equal the user's."""
    if all(label in ("False", "True") for label in labels):
        return [label == "True" for label in labels]
    for kind in (int, float):
        with suppress(ValueError):
            numbers = [kind(label) for label in labels]
            if [str(number).removesuffix(".0") for number in numbers] == list(labels):
                return numbers
    return list(labels)


def _values(result: "Result", labels: Sequence[str]) -> NDArray[Any]:
    array: NDArray[Any] = np.frombuffer(result["bytes"], result["dtype"])
    if not result["words"]:
        return array
    labels = result["words"] if result["name"] == "sequence" else labels
    meanings = dict(zip(labels, typed(labels), strict=True)) | {"": None}
    words = [meanings.get(word, word) for word in result["words"]]
    are_numbers = all(isinstance(word, int | float) for word in words)
    return np.take(np.array(words, None if are_numbers else object), array)


def as_table(
    results: Sequence["Result"], labels: Mapping[str, Sequence[str]], data: Any, by_row: bool
) -> Table:
    """`labels` has all that some columns could hold. Results `by_row` keep the data's index."""
    table = {own["name"]: _values(own, labels.get(own["name"], ())) for own in results}
    first = data[0] if _is_list_of_logs(data) else data
    if not _has_index(first):
        return table
    index = first.index if by_row and first is data else None
    return sys.modules["pandas"].DataFrame(table, index=index, copy=False)
