"""Training as the command does it, and the model that it gives."""

import json
import pathlib
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from uhmm import _native, _options
from uhmm._options import Labels, errors_in_keywords, flags, in_keywords
from uhmm._tables import Log, Path, Table, as_logs, as_table, typed

if TYPE_CHECKING:
    from uhmm._native import Answer


def _warn(messages: list[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(in_keywords(message), stacklevel=stacklevel)


@dataclass(frozen=True, repr=False)
class Plot:
    """A drawing, which a notebook shows."""

    svg: str

    def save(self, path: Path) -> None:
        pathlib.Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Model:
    """A trained model. It is what a model file holds, and gives a device's answers to the bit.

    Each method takes `data` as `train` does, and has the options of the command of its name.
    Results have that command's columns: in a DataFrame if `data` is one, and otherwise in a dict of
    arrays. Anything odd in the data gives a warning.
    """

    report: str
    """What training had to say."""

    def __init__(self, text: str | _native.Model, report: str = "") -> None:
        """`text` is that of a model file."""
        self._model = _native.Model(text) if isinstance(text, str) else text
        self.report = report

    @property
    def columns(self) -> list[str]:
        """Those of a reading, in the order in which firmware passes them."""
        return self._model.columns

    @property
    def states(self) -> list[Any]:
        """In the order of firmware's numbers."""
        return typed(self._model.states)

    @property
    def classes(self) -> list[Any]:
        """Those of a bank or a spotter, likewise."""
        return typed(self._model.classes)

    def decode(
        self, data: Log, *, class_: str | int | None = None, **options: Unpack[_options.Decoding]
    ) -> Table:
        """The `state` at each row. The methods "posterior" and "filter" add each `p_STATE`."""
        return self._table("decode", data, {**options, "class": class_})

    def score(self, data: Log, **options: Unpack[_options.Scoring]) -> Table:
        """Each `sequence` with its `log_likelihood`, and for a bank its `class`."""
        return self._table("score", data, options)

    def spot(self, data: Log, **options: Unpack[_options.Spotting]) -> Table:
        """Each gesture's `class`, rows from `start` to before `end`, `decided` row and `score`."""
        return self._table("spot", data, options)

    def watch(self, data: Log, **options: Unpack[_options.Watching]) -> Table:
        """A monitor's `score`, `alarm` and `cause` at each row."""
        return self._table("watch", data, options)

    def evaluate(
        self, data: Log, truth: Labels, **options: Unpack[_options.AnyJob]
    ) -> dict[str, Any]:
        """How well it does the job that it was trained for: the figures of `--report`."""
        if truth is None:
            raise ValueError("truth must be the name of a column, or its values")
        answer = self._run(self._model.job, data, {**options, "truth": truth})
        _warn(answer["warnings"])
        return dict(json.loads(answer["figures"] or "{}"))

    def plot(
        self, data: Log, truth: Labels | None = None, **options: Unpack[_options.AnyJob]
    ) -> Plot:
        """The readings with their states, gestures or alarms, and any true ones."""
        job = self._model.job
        if job == "score":
            raise ValueError("a bank gives one class for each sequence, and has no plot")
        answer = self._run(job, data, {**options, "truth": truth}, plots=True)
        _warn(answer["warnings"])
        return Plot(answer["svg"] or "")

    def export(
        self,
        path: Path,
        *,
        replaces: "Model | Path | None" = None,
        **options: Unpack[_options.Exporting],
    ) -> None:
        """Writes `NAME.h` for C or C++, `NAME.rs` for Rust, or the image `NAME.uhmm`."""
        with errors_in_keywords():
            old = _loaded(replaces)._model if replaces else None
            messages = self._model.export(path, flags(options), old)
        for message in messages:
            print(in_keywords(message), file=sys.stderr)

    def save(self, path: Path) -> None:
        """Writes the model file, which the command reads too."""
        self._model.save(path)

    def to_json(self) -> str:
        """The text of that file."""
        return self._model.to_json()

    def __str__(self) -> str:
        """Its tables, dwell times and memory needs, as `uhmm show` prints them."""
        return self._model.show()

    def __repr__(self) -> str:
        labels = f"classes={self.classes}" if self.classes else f"states={self.states}"
        return f"<uhmm.Model {labels}, columns={self.columns}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.to_json(), self.report)

    def _run(
        self, job: str, data: Log, options: Mapping[str, Any], plots: bool = False
    ) -> "Answer":
        with errors_in_keywords():
            logs, others = as_logs(data, options, self.columns)
            return self._model.run(job, flags(others), logs, plots)

    def _table(self, job: str, data: Log, options: Mapping[str, Any]) -> Table:
        answer = self._run(job, data, options)
        _warn(answer["warnings"], stacklevel=4)
        labels = {"state": self._model.states, "class": self._model.classes}
        return as_table(answer["columns"], labels, data, by_row=job in ("decode", "watch"))


def load(path: Path) -> Model:
    """Reads a model file of any release."""
    model, messages = _native.Model.load(path)
    _warn(messages)
    return Model(model)


def _loaded(model: Model | Path) -> Model:
    return model if isinstance(model, Model) else load(model)


def train(
    data: Log,
    *,
    from_: Model | Path | None = None,
    verbose: bool = True,
    **options: Unpack[_options.Training],
) -> Model:
    """Learns a model, with the choices and the defaults of `uhmm train`.

    `data` is a DataFrame, a dict of columns, an array with a row for each reading, or the path of a
    log. In a list of those, each starts a sequence. NaN is a missing reading.

    Each flag of the command is a keyword: `--left-right` is `left_right=True`. `state`, `class_`
    and `sequence` take the name of a column, or else its values. `lengths` gives the rows of each
    sequence. The model's `report` tells of anything odd in the data, and is printed to standard
    error unless `verbose` is false.

        model = uhmm.train(frame, state="state")     # From labelled rows
        model = uhmm.train(X, states=range(2, 6))    # Finds 2 to 5 states
        model = uhmm.train(healthy, normal=True)     # A monitor
    """
    start = None if from_ is None else _loaded(from_)
    given = {**options, "from": "model" if start else None}
    with errors_in_keywords():
        observed = start.columns if start and "observe" not in given else ()
        logs, others = as_logs(data, given, observed)
        model, messages = _native.train(flags(others), logs, start._model if start else None)
    report = in_keywords("\n".join(messages))
    if verbose:
        print(report, file=sys.stderr)
    return Model(model, report)
