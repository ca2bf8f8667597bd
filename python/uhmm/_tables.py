"""DataFrames and arrays, on their way to the log reader and back. Numbers are not copied."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhmm import _native

if TYPE_CHECKING:
    from uhmm._native import Result

Path: TypeAlias = str | os.PathLike[str]
Log: TypeAlias = Any
"""A DataFrame, a dict of columns, an array with a row for each reading, or the path of a log."""
Table: TypeAlias = Any
"""A DataFrame if the log was one, and otherwise a dict of arrays."""

# The options that name a column, and so may hold its values instead.
_LABELS = ("state", "class_", "sequence", "truth")


class Column(NamedTuple):
    name: str
    cells: NDArray[Any] | list[Any]
    is_index: bool = False


def _is_pandas(value: Any, kind: str) -> bool:
    """Whoever has such an object has imported pandas."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _array(values: Any) -> NDArray[Any]:
    """With NaN, NaT or None for whatever is missing."""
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
        return np.asarray(values)
    return np.asarray(values.astype(object).to_numpy(na_value=None))


def _column(name: Any, values: Any, is_index: bool = False) -> Column:
    name, array = str(name), _array(values)
    kind = array.dtype.kind
    if array.ndim != 1 or kind in "cV":
        raise ValueError(
            f"{name!r} must have a number or a label for each row, "
            f"and has shape {array.shape} and type {array.dtype}"
        )
    if kind in "Mm":
        since = array - np.datetime64(0, "s") if kind == "M" else array
        return Column(name, since / np.timedelta64(1, "s"), is_index=True)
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
    if not set(observed) <= set(names):
        if len(observed) != len(names):
            raise ValueError(f"the model reads {list(observed)}, and the array is {array.shape}")
        names = observed
    return [_column(name, cells) for name, cells in zip(names, array.T, strict=True)]


def _columns(log: Log, observed: Sequence[str]) -> list[Column]:
    if _is_pandas(log, "Series"):
        has_name = log.name is not None and (not observed or str(log.name) in observed)
        log = log.to_frame(log.name if has_name else [*observed, "column1"][0])
    if _is_pandas(log, "DataFrame"):
        columns = [_column(name, cells) for name, cells in log.items()]
        taken = {column.name for column in columns}
        for place, name in enumerate(log.index.names):
            level = log.index.get_level_values(place)
            name = "time" if name is None and level.dtype.kind in "Mm" else name
            if name is not None and str(name) not in taken:
                columns.append(_column(name, level, is_index=True))
        return columns
    if isinstance(log, Mapping) or hasattr(log, "columns"):
        names = log if isinstance(log, Mapping) else log.columns
        return [_column(name, log[name]) for name in names]
    return _of_array(log, observed)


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


def as_logs(
    data: Any, options: dict[str, Any], observed: Sequence[str] = ()
) -> list[_native.Frame | Path]:
    """An option that holds labels becomes a column, and is changed to name that.

    An array has no names, so its columns are those that a model has `observed`.
    """
    given = {own: options.pop(own, None) for own in (*_LABELS, "lengths")}
    options |= {own: given.pop(own) for own in _LABELS if np.isscalar(given[own])}
    given = {keyword: values for keyword, values in given.items() if values is not None}
    if "lengths" in given and ("sequence" in given or "sequence" in options):
        raise ValueError("give either lengths or sequence")
    options |= {"sequence" if own == "lengths" else own: f"({own})" for own in given}

    def convert(log: Log, name: str, labels: dict[str, Any]) -> _native.Frame | Path:
        if not isinstance(log, str | os.PathLike):
            return _frame(name, _columns(log, observed), labels)
        if labels:
            raise ValueError(f"the labels of {log} must be in a column of that file")
        return log

    if not _is_list_of_logs(data):
        return [convert(data, "data", given)]
    for keyword, values in given.items():
        if len(values) != len(data):
            raise ValueError(f"{keyword} needs an entry for each of the {len(data)} logs")
    each = {keyword: list(values) for keyword, values in given.items()}
    return [
        convert(log, f"data[{place}]", {keyword: own[place] for keyword, own in each.items()})
        for place, log in enumerate(data)
    ]


def typed(labels: Sequence[str]) -> list[Any]:
    """Labels as integers or as booleans, if they all spell those, so that they equal the user's."""
    if all(label in ("False", "True") for label in labels):
        return [label == "True" for label in labels]
    try:
        numbers = [int(label) for label in labels]
    except ValueError:
        return list(labels)
    return numbers if list(map(str, numbers)) == list(labels) else list(labels)


def _values(result: "Result", labels: Sequence[str]) -> NDArray[Any]:
    array: NDArray[Any] = np.frombuffer(result["bytes"], result["dtype"])
    if not result["words"]:
        return array
    meanings = dict(zip(labels, typed(labels), strict=True)) | {"": None}
    words = [meanings.get(word, word) for word in result["words"]]
    are_numbers = all(isinstance(word, int) for word in words)
    return np.take(np.array(words, None if are_numbers else object), array)


def as_table(
    results: Sequence["Result"], labels: Mapping[str, Sequence[str]], data: Any, by_row: bool
) -> Table:
    """`labels` has all that some columns could hold. Results `by_row` keep the data's index."""
    table = {own["name"]: _values(own, labels.get(own["name"], ())) for own in results}
    first = data[0] if _is_list_of_logs(data) else data
    if not (_is_pandas(first, "DataFrame") or _is_pandas(first, "Series")):
        return table
    index = first.index if by_row and first is data else None
    return sys.modules["pandas"].DataFrame(table, index=index, copy=False)
