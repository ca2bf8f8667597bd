#!/usr/bin/env python3
"""Writes a uhmm model file from a CategoricalHMM, GaussianHMM, GMMHMM or PoissonHMM of hmmlearn.

Run it on a model that joblib or pickle saved, or import `save`. Loading such a file can run any
code, so use only your own.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np


def spreads(hmm: Any, states: int, components: int, width: int) -> dict[str, Any]:
    """The variances or the covariances of each component of each state."""
    kind, shape = hmm.covariance_type, (states, components, width)
    if hasattr(hmm, "weights_"):
        table = np.asarray(hmm.covars_, float)
        table = table[:, None] if kind == "tied" else table
    else:
        # Whatever its type, a GaussianHMM gives a square for each state. A spherical one that has been
        # fitted repeats it for each column.
        table = np.asarray(hmm.covars_, float).reshape(states, -1, width, width)[:, :1]
        table = table if kind in ("full", "tied") else table.diagonal(axis1=2, axis2=3)
    if kind in ("full", "tied"):
        return {"covariances": np.broadcast_to(table, (*shape, width))}
    return {"variances": np.broadcast_to(table.reshape(states, components, -1), shape)}


def emission(hmm: Any) -> tuple[dict[str, Any], int]:
    """An emission without its columns, and their number."""
    if hasattr(hmm, "lambdas_"):
        return {"kind": "poisson", "rates": np.maximum(hmm.lambdas_, 1e-30)}, hmm.lambdas_.shape[1]
    if hasattr(hmm, "emissionprob_") and not hasattr(hmm, "n_trials"):
        symbols = [str(symbol) for symbol in range(hmm.emissionprob_.shape[1])]
        return {"kind": "categorical", "symbols": symbols, "probabilities": hmm.emissionprob_}, 1
    if not hasattr(hmm, "means_"):
        raise ValueError("this takes a fitted CategoricalHMM, GaussianHMM, GMMHMM or PoissonHMM")
    states, width = hmm.n_components, hmm.means_.shape[-1]
    hmm.n_features = width
    weights = np.asarray(getattr(hmm, "weights_", np.ones((states, 1))))
    tables = spreads(hmm, states, weights.shape[1], width)
    tables["means"] = hmm.means_.reshape(states, -1, width)
    if weights.shape[1] == 1 and "variances" in tables:
        return {"kind": "gaussian"} | {name: table[:, 0] for name, table in tables.items()}, width
    return {"kind": "mixture", "weights": weights} | tables, width


def save(hmm: Any, columns: Sequence[str], path: str | Path) -> None:
    """`columns` are the log's names for the model's features, in order."""
    tables, width = emission(hmm)
    if len(columns) != width:
        raise ValueError(f"the model has {width} columns, and {len(columns)} are named")
    model = {"format": 2, "states": [str(state) for state in range(hmm.n_components)]}
    model |= {"start": hmm.startprob_, "transition": hmm.transmat_}
    model["emission"] = tables | {"columns": list(columns)}
    Path(path).write_text(json.dumps(model, default=np.ndarray.tolist, allow_nan=False) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="from joblib.dump or pickle.dump")
    parser.add_argument("columns", nargs="+", help="the log's name for each feature, in order")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.json")
    given = parser.parse_args()
    try:
        if given.output.exists() and given.output.samefile(given.model):
            raise ValueError("the output would replace the model")
        save(joblib.load(given.model), given.columns, given.output)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{given.model}: {error}\n")


if __name__ == "__main__":
    main()
