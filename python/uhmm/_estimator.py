"""What the stand-ins for hmmlearn's estimators share."""

import copy
import inspect
import json
import math
import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhmm import _native
from uhmm._conversion import Array, Emission, as_numbers, emission_of, model_of, width_of
from uhmm._model import Model
from uhmm._options import Exporting, errors_in_keywords
from uhmm._tables import Path, checked_lengths, default_names, with_none

if TYPE_CHECKING:
    from uhmm._native import Settings, Shape

Rows: TypeAlias = NDArray[np.float32]
States: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_DISTRIBUTIONS = ("startprob_", "transmat_", "emissionprob_", "weights_")


@dataclass
class Monitor:
    """How the last `fit` went."""

    tol: float
    n_iter: int
    converged: bool = False
    """Whether it stopped before `n_iter`."""
    history: list[float] = field(default_factory=list)
    """The log-likelihood before each iteration."""

    @property
    def iter(self) -> int:
        return len(self.history)


class _Compiled(NamedTuple):
    key: list[Any]
    """What it was compiled from. The user may change any table, even in place."""
    calls: _native.Textbook
    width: int


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, and is {value!r}")
    return int(value)


def pseudocount(name: str, prior: Any, least: float = 1) -> float:
    """What a prior adds to each count."""
    values = np.unique(prior)
    if len(values) != 1 or values.dtype.kind not in "iuf" or not least <= values[0] <= 1e30:
        raise ValueError(f"{name}={prior!r} is not supported: give one number, at least {least}")
    return float(values[0] - least)


def _seed(random_state: Seed) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return whole("random_state", random_state, 0, 2**64 - 1)


def _rows(X: ArrayLike) -> Rows:
    """An array that is float32 and contiguous is used where it lies."""
    array = np.asarray(X)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            f"X must have shape (n_samples, n_features) with at least one of each, and has "
            f"{array.shape}. For one feature, use X.reshape(-1, 1)"
        )
    if array.dtype.kind not in "biufO":
        raise ValueError(f"X must hold real numbers, and has type {array.dtype}")
    try:
        # A masked reading is a missing one.
        array = np.where(X.mask, np.nan, array) if isinstance(X, np.ma.MaskedArray) else array
        array = with_none(array) if array.dtype.kind == "O" else array
        return np.require(array, np.float32, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must hold real numbers: {error}") from None


def _lengths(lengths: ArrayLike | None, rows: Rows) -> list[int]:
    return [len(rows)] if lengths is None else checked_lengths(lengths, len(rows))


class Estimator:
    """A subclass has hmmlearn's constructor, and says how its emission is learnt."""

    _EMISSION: ClassVar[dict[str, str]]
    """Each table's letter in `params`, and its attribute. The first is what sets states apart."""
    _NO_PRIOR: ClassVar[dict[str, tuple[Any, ...]]] = {}
    """The parameters that have no counterpart in the core, with the values that ask for none."""
    _SAMPLE_TYPE: ClassVar[type] = np.float64

    n_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: str
    random_state: Seed
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str

    n_features: int | None
    startprob_: Array
    transmat_: Array
    monitor_: Monitor
    feature_names_in_: NDArray[np.object_]
    _compiled: _Compiled | None = None

    # What a subclass provides.

    def _shape(self, rows: Rows) -> "Shape":
        return {
            "states": self._check_states(),
            "symbols": 0,
            "has_counts": False,
            "mixtures": 1,
            "is_full": False,
        }

    def _emission_pseudocount(self) -> float:
        return 0.0

    def _tables(self, emission: Emission) -> dict[str, Array]:
        """Its attributes, from a model file's emission."""
        raise NotImplementedError

    def _free_parameters(self, width: int) -> int:
        """Those of the emission, as hmmlearn counts them."""
        raise NotImplementedError

    # scikit-learn's protocol.

    def _keep(self, arguments: dict[str, Any]) -> None:
        vars(self).update({name: own for name, own in arguments.items() if own is not self})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    # Inference.

    def _attributes(self) -> dict[str, str]:
        return {"s": "startprob_", "t": "transmat_"} | self._EMISSION

    def _check_states(self) -> int:
        return whole("n_components", self.n_components, 1, 256)

    def _compile(self) -> _Compiled:
        own = vars(self)
        key = [self.n_components, own.get("covariance_type"), own.get("n_mix")]
        for name in self._attributes().values():
            table = as_numbers(name, own.get(name))
            key.append((table.shape, table.tobytes()))
        if self._compiled is None or self._compiled.key != key:
            self._check_states()
            emission = emission_of(self)
            calls = _native.Textbook(model_of(self, emission, None))
            self._compiled = _Compiled(key, calls, width_of(emission))
        return self._compiled

    def _prepare(
        self, X: ArrayLike, lengths: ArrayLike | None
    ) -> tuple[_native.Textbook, Rows, list[int]]:
        compiled, rows = self._compile(), _rows(X)
        if rows.shape[1] != compiled.width:
            raise ValueError(f"X has {rows.shape[1]} columns, and the model has {compiled.width}")
        return compiled.calls, rows, _lengths(lengths, rows)

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences."""
        calls, rows, each = self._prepare(X, lengths)
        return calls.log_likelihood(rows, each)

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Array]:
        """The log-likelihood, and each state's probability at each row."""
        calls, rows, each = self._prepare(X, lengths)
        posteriors = np.empty((len(rows), self.n_components))
        return calls.posteriors(rows, each, posteriors), posteriors

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Array:
        """Each state's probability at each row."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, States]:
        """The best path's log-probability, and that path.

        "map" gives each row's most probable state, after the sum of their probabilities.
        """
        algorithm = algorithm or self.algorithm
        if algorithm == "map":
            posteriors = self.predict_proba(X, lengths)
            path = posteriors.argmax(axis=1)
            return float(np.take_along_axis(posteriors, path[:, None], axis=1).sum()), path
        if algorithm != "viterbi":
            raise ValueError(f"algorithm must be 'viterbi' or 'map', and is {algorithm!r}")
        calls, rows, each = self._prepare(X, lengths)
        path = np.empty(len(rows), np.int64)
        return calls.viterbi(rows, each, path), path

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> States:
        """The state at each row, by `algorithm`."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], States]:
        """Rows that the model draws, and their states. The first is `currstate`, if that is given."""
        source = self
        if currstate is not None:
            source, states = copy.copy(self), self.n_components
            source.startprob_ = np.eye(states)[whole("currstate", currstate, 0, states - 1)]
        compiled, count = source._compile(), whole("n_samples", n_samples, 1, 2**40)
        rows, path = np.empty((count, compiled.width), np.float32), np.empty(count, np.int64)
        seed = _seed(self.random_state if random_state is None else random_state)
        compiled.calls.sample(seed, rows, path)
        return rows.astype(self._SAMPLE_TYPE), path

    def get_stationary_distribution(self) -> Array:
        """The share of its time that the chain spends in each state, in the long run."""
        return np.array(self._compile().calls.stationary())

    def _count_parameters(self) -> int:
        of_chain = (self.n_components + 1) * (self.n_components - 1)
        return of_chain + self._free_parameters(self._compile().width)

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Less is better."""
        return -2 * self.score(X, lengths) + 2 * self._count_parameters()

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Less is better."""
        return -2 * self.score(X, lengths) + self._count_parameters() * math.log(np.shape(X)[0])

    # Training.

    def _settings(self, rows: int) -> "Settings":
        """Refuses what the core cannot do."""
        for name, harmless in self._NO_PRIOR.items():
            if not any(np.all(getattr(self, name) == value) for value in harmless):
                raise ValueError(f"{name}={getattr(self, name)!r} is not supported")
        for name in ("params", "init_params"):
            if not isinstance(getattr(self, name), str):
                raise ValueError(f"{name} must be a string of letters")  # noqa: TRY004
        learns = {letter in self.params for letter in self._EMISSION}
        if len(learns) > 1:
            letters = "".join(self._EMISSION)
            raise ValueError(
                f"params={self.params!r} is not supported: give all {letters!r} or none"
            )
        if not isinstance(self.tol, numbers.Real) or math.isnan(self.tol):
            raise ValueError(f"tol must be a number, and is {self.tol!r}")
        least = getattr(self, "min_covar", None)
        if least is not None and not (
            isinstance(least, int | float | np.number) and 0 <= least <= 1e36
        ):
            raise ValueError(f"min_covar must be from 0 to 1e36, and is {least!r}")
        return {
            "pseudocounts": [
                pseudocount("startprob_prior", self.startprob_prior),
                pseudocount("transmat_prior", self.transmat_prior),
                self._emission_pseudocount(),
            ],
            "frozen": ["s" not in self.params, "t" not in self.params, not any(learns)],
            "least_variance": max(least, 1e-36) if least else 0,
            "iterations": whole("n_iter", self.n_iter, 0, 2**32 - 1),
            "tolerance": min(max(self.tol, 0) / rows, 1e30),
        }

    def _take(self, model: _native.Model, names: Sequence[str]) -> None:
        """Takes on some of a model's tables."""
        file = json.loads(model.to_json())
        chain = {"startprob_": np.array(file["start"]), "transmat_": np.array(file["transition"])}
        tables = chain | self._tables(file["emission"])
        for name in names:
            table = tables[name]
            # numpy's `choice` needs a sum that is nearer to 1 than f32 comes.
            total = table.sum(axis=-1, keepdims=True) if name in _DISTRIBUTIONS else 1
            setattr(self, name, table / total)

    def _initialise(self, rows: Rows, lengths: list[int]) -> None:
        """Sets the tables of `init_params`, and those that are missing."""
        shape = self._shape(rows)
        names = [
            name
            for letter, name in self._attributes().items()
            if letter in self.init_params or name not in vars(self)
        ]
        if not names:
            return
        with errors_in_keywords({"covariance": "covariance_type", "observe": "X"}):
            blank = _native.blank(shape, default_names(rows.shape[1]), rows)
        self._take(blank, names)
        if next(iter(self._EMISSION.values())) in names:
            self._take(self._compile().calls.guess(rows, lengths, _seed(self.random_state)), names)

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Learns by Baum-Welch. If it fails or is interrupted, the estimator is as it was."""
        rows, new = _rows(X), copy.copy(self)
        each, settings = _lengths(lengths, rows), self._settings(len(rows))
        new._initialise(rows, each)
        fitted = new._prepare(rows, each)[0].fit(rows, each, settings)
        learnt = [name for letter, name in self._attributes().items() if letter in self.params]
        new._take(fitted["model"], learnt)
        new.monitor_ = Monitor(
            self.tol, self.n_iter, fitted["has_converged"], fitted["history"][: self.n_iter]
        )
        new.n_features = np.shape(getattr(new, next(iter(self._EMISSION.values()))))[-1]
        vars(new).pop("feature_names_in_", None)
        if hasattr(X, "columns"):
            new.feature_names_in_ = np.array([str(name) for name in X.columns], object)
        self.__dict__ = vars(new)
        for iteration, log_likelihood in enumerate(self.monitor_.history if self.verbose else []):
            print(f"{iteration + 1:10} {log_likelihood:16.8f}", file=sys.stderr)
        return self

    # On to firmware.

    def to_model(self, columns: Sequence[str] | None = None) -> Model:
        """As a `uhmm.Model`. Its `columns` are by default those of the DataFrame that `fit` had."""
        known = getattr(self, "feature_names_in_", None)
        return Model(model_of(self, emission_of(self), known if columns is None else columns))

    def export(
        self, path: Path, columns: Sequence[str] | None = None, **options: Unpack[Exporting]
    ) -> None:
        """See `uhmm.Model.export`."""
        self.to_model(columns).export(path, **options)
