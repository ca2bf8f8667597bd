"""From attributes as hmmlearn has them to a model file. It serves its estimators, and ours."""

import copy
import json
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from uhmm import _native
from uhmm._model import Model
from uhmm._tables import default_names

Array: TypeAlias = NDArray[np.float64]
Emission: TypeAlias = dict[str, Any]
"""As in a model file, with arrays for its tables."""

COVARIANCE_TYPES = ("spherical", "diag", "full", "tied")
_LEAST_RATE = 1e-30
# The least standard deviation, as a share of the readings' size, that an f32 mean can be within.
_LEAST_DEVIATION = 1e-6
# The least eigenvalue of a component's correlations that f32 factorises with room to spare.
_LEAST_EIGENVALUE = 1e-5


def as_numbers(name: str, table: Any) -> Array:
    try:
        return np.asarray(table, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None


def _table(hmm: Any, name: str, *shape: int | None) -> Array:
    """An attribute, which must have a `shape`. None stands for any size."""
    if getattr(hmm, name, None) is None:
        raise ValueError(f"this {type(hmm).__name__} has no {name}: call fit, or set it")
    table = as_numbers(name, getattr(hmm, name)).copy()
    fits = all(size in (None, own) for size, own in zip(shape, table.shape, strict=False))
    if table.ndim != len(shape) or not fits or not table.size:
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{name} must have shape ({wanted}), and has {table.shape}")
    return table


def _gaussians(hmm: Any) -> Emission:
    states, kind = hmm.n_components, hmm.covariance_type
    means = _table(hmm, "means_", states, None)
    # hmmlearn gives `covars_` as squares whatever their type, but only once it knows their size.
    hmm = copy.copy(hmm)
    hmm.n_features = width = means.shape[1]
    if kind == "spherical" and np.ndim(getattr(hmm, "covars_", ())) == 3:
        # Once fitted, it repeats each square for every column.
        squares = _table(hmm, "covars_", None, width, width)
        squares = squares[:: max(1, len(squares) // states)]
    else:
        squares = _table(hmm, "covars_", states, width, width)
    if kind in ("spherical", "diag"):
        return {"kind": "gaussian", "means": means, "variances": squares.diagonal(0, 1, 2).copy()}
    tables = {"means": means[:, None], "covariances": squares[:, None]}
    return {"kind": "mixture", "weights": np.ones((states, 1))} | tables


def _mixtures(hmm: Any) -> Emission:
    states, size, kind = hmm.n_components, hmm.n_mix, hmm.covariance_type
    means = _table(hmm, "means_", states, size, None)
    width = means.shape[2]
    if kind == "spherical":
        spreads = _table(hmm, "covars_", states, size)[..., None].repeat(width, axis=2)
    elif kind == "diag":
        spreads = _table(hmm, "covars_", states, size, width)
    elif kind == "tied":
        spreads = _table(hmm, "covars_", states, width, width)[:, None].repeat(size, axis=1)
    else:
        spreads = _table(hmm, "covars_", states, size, width, width)
    tables = {"weights": _table(hmm, "weights_", states, size), "means": means}
    return {
        "kind": "mixture",
        "covariances" if spreads.ndim == 4 else "variances": spreads,
    } | tables


def emission_of(hmm: Any) -> Emission:
    """Without its columns."""
    kinds = {own.__name__ for own in type(hmm).__mro__}
    if "CategoricalHMM" in kinds:
        table = _table(hmm, "emissionprob_", hmm.n_components, None)
        symbols = [str(symbol) for symbol in range(table.shape[1])]
        return {"kind": "categorical", "symbols": symbols, "probabilities": table}
    if "PoissonHMM" in kinds:
        rates = _table(hmm, "lambdas_", hmm.n_components, None)
        return {"kind": "poisson", "rates": np.where(rates < 0, rates, rates.clip(_LEAST_RATE))}
    if not kinds & {"GaussianHMM", "GMMHMM"}:
        raise ValueError(
            f"{type(hmm).__name__} is not supported: "
            "this takes a fitted CategoricalHMM, GaussianHMM, GMMHMM or PoissonHMM"
        )
    if hmm.covariance_type not in COVARIANCE_TYPES:
        raise ValueError(f"covariance_type must be one of {COVARIANCE_TYPES}")
    return _mixtures(hmm) if "GMMHMM" in kinds else _gaussians(hmm)


def width_of(emission: Emission) -> int:
    table = emission.get("means", emission.get("rates"))
    return 1 if table is None else int(table.shape[-1])


def model_of(hmm: Any, emission: Emission, columns: Sequence[str] | None) -> _native.Model:
    """The core checks its numbers."""
    states, width = hmm.n_components, width_of(emission)
    columns = [columns] if isinstance(columns, str) else columns
    names = default_names(width) if columns is None else [str(name) for name in columns]
    if len(names) != width:
        raise ValueError(f"the model has {width} columns, and {len(names)} are named")
    file = {
        "format": 2,
        "states": [str(state) for state in range(states)],
        "start": _table(hmm, "startprob_", states),
        "transition": _table(hmm, "transmat_", states, states),
        "emission": emission | {"columns": names},
    }
    for name, table in (file | emission).items():
        if isinstance(table, np.ndarray) and not np.isfinite(table).all():
            raise ValueError(f"the table of {name} has NaN or infinity")
    return _native.Model(json.dumps(file, default=np.ndarray.tolist))


def _check_narrow(means: Array, variances: Array, least: Array) -> None:
    """Refuses the Gaussians that widening to the `least` variances would hide a fault in, or merge."""
    if (variances < -least).any():
        raise ValueError("covars_ has a negative variance")
    # Means that differ by more than f64's rounding, but by few of the widened deviations.
    spans = np.ptp(means, axis=0) / np.sqrt(least.max(axis=0))
    would_merge = (variances < least).all(axis=0) & (spans > 1e-6) & (spans < 100)
    if would_merge.any():
        raise ValueError(
            f"column {would_merge.argmax()} varies too little for a 32-bit float: "
            "subtract its offset or change its unit, and fit again"
        )


def _mend(emission: Emission) -> int:
    """Makes collapsed components such that f32 holds them. Returns how many there were.

    One that EM has left with no readings has NaN, and gets no weight. One that has shrunk onto a
    point, a line or a plane is widened by as little as will do.
    """
    width, is_full = width_of(emission), "covariances" in emission
    means = emission["means"].reshape(-1, width)
    spreads = emission["covariances" if is_full else "variances"]
    spreads = spreads.reshape(len(means), *[width] * (1 + is_full))
    variances = np.einsum("kii->ki", spreads) if is_full else spreads
    is_lost = ~np.isfinite(np.column_stack([means, spreads.reshape(len(means), -1)])).all(axis=1)
    if "weights" not in emission or is_lost.reshape(emission["weights"].shape).all(axis=1).any():
        is_lost[:] = False  # A state with nothing left is for the check to refuse.
    elif is_lost.any():
        weights = emission["weights"]
        weights[is_lost.reshape(weights.shape)] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        means[is_lost], spreads[is_lost] = means[~is_lost][0], spreads[~is_lost][0]
    if not np.isfinite(spreads).all():
        return 0
    sizes = np.maximum(np.abs(means), np.sqrt(variances.max(axis=0).clip(1e-12)))
    least = (_LEAST_DEVIATION * sizes) ** 2
    _check_narrow(means, variances, least)
    is_narrow = (variances < least).any(axis=1)
    variances[:] = np.maximum(variances, least)
    if is_full:
        deviations = np.sqrt(variances)
        correlations = spreads / deviations[:, :, None] / deviations[:, None, :]
        lacking = (_LEAST_EIGENVALUE - np.linalg.eigvalsh(correlations)[:, 0]).clip(0)
        variances *= 1 + lacking[:, None]
        is_narrow |= lacking > 0
    return int((is_lost | is_narrow).sum())


def from_hmmlearn(hmm: Any, columns: Sequence[str] | None = None) -> Model:
    """The model of a `CategoricalHMM`, `GaussianHMM`, `GMMHMM` or `PoissonHMM` of hmmlearn's.

    `columns` are the log's names for its features, in order. Its states are 0, 1 and so on.
    """
    emission = emission_of(hmm)
    if "means" in emission and (mended := _mend(emission)):
        warnings.warn(f"Mended {mended} of the Gaussians, which had collapsed.", stacklevel=2)
    return Model(model_of(hmm, emission, columns))
