"""Milliseconds through the Python package, and through hmmlearn, for the same calls.

Both get the same arrays of float64 or int64. `fit` makes its own starting point and then ten
iterations, and the other calls use the tables that it gave. hmmlearn gets the faster of its two
implementations, and of the two orders of an array in memory. Times are CPU seconds on all threads.
"""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import hmmlearn.hmm
import numpy as np
import pandas as pd
from timing import best, in_both_orders, timed

import uhmm

ROWS = (100_000, 100)
# Each with its estimator, its states, its columns or symbols, and its settings.
MODELS: dict[str, tuple[str, int, int, dict[str, Any]]] = {
    "2 states, 6 symbols": ("CategoricalHMM", 2, 6, {"n_features": 6}),
    "8 states, 16 symbols": ("CategoricalHMM", 8, 16, {"n_features": 16}),
    "3 states, 2 Gaussians": ("GaussianHMM", 3, 2, {}),
    "8 states, 6 Gaussians": ("GaussianHMM", 8, 6, {}),
    "4 states, full covariance of 4": ("GaussianHMM", 4, 4, {"covariance_type": "full"}),
    "4 states, 3 columns, 2 components": ("GMMHMM", 4, 3, {"n_mix": 2}),
    "4 states, 2 counts": ("PoissonHMM", 4, 2, {}),
}


def draw(kind: str, states: int, width: int, rows: int) -> Any:
    """States that overlap, and last for about 20 rows."""
    rng = np.random.default_rng(0)
    path = np.repeat(rng.integers(states, size=rows), rng.geometric(0.05, rows))[:rows]
    if kind == "CategoricalHMM":
        ends = rng.dirichlet(np.full(width, 0.7), states).cumsum(axis=1)[path, :-1]
        return (rng.random((rows, 1)) > ends).sum(axis=1, keepdims=True)
    if kind == "PoissonHMM":
        return rng.poisson(rng.uniform(1, 20, (states, width))[path])
    return rng.normal(rng.normal(0, 1.5, (states, width))[path])


def milliseconds(call: Callable[..., object], *arguments: Any) -> float:
    return 1e3 * best(timed(lambda: call(*arguments)))


def compare(name: str, kind: str, states: int, width: int, settings: dict[str, Any]) -> None:
    data = draw(kind, states, width, max(ROWS))
    settings = settings | {"n_components": states, "tol": -np.inf, "random_state": 0}
    ours = getattr(uhmm.hmm, kind)(**settings).fit(data)
    rivals = [
        getattr(hmmlearn.hmm, kind)(implementation=own, **settings) for own in ("scaling", "log")
    ]
    for rival in rivals:
        for table in ("startprob_", "transmat_", "emissionprob_", "lambdas_", "means_", "weights_"):
            if hasattr(ours, table):
                setattr(rival, table, getattr(ours, table))
        if hasattr(ours, "covars_"):
            rival.covars_ = vars(ours)["covars_"]
    np.testing.assert_allclose(ours.score(data), rivals[0].score(data), rtol=1e-5)

    def fit(estimator: Any, rows: Any) -> None:
        type(estimator)(**estimator.get_params()).fit(rows)

    def report(call: str, rows: int, own: float, others: list[float]) -> None:
        print(f'"python/{name}/{rows}/{call}",uhmm,{own:.4f}')
        print(f'"python/{name}/{rows}/{call}",hmmlearn,{min(others):.4f}', flush=True)

    model = ours.to_model()
    for rows in ROWS:
        x = data[:rows]
        orders = in_both_orders(x)
        for call in ("score", "predict", "predict_proba"):
            others = [milliseconds(getattr(rival, call), own) for rival in rivals for own in orders]
            report(call, rows, milliseconds(getattr(ours, call), x), others)
        others = [milliseconds(fit, rival, own) for rival in rivals for own in orders]
        report("fit", rows, milliseconds(fit, ours, x), others)
        frame = pd.DataFrame(x, columns=model.columns)
        others = [milliseconds(rival.predict, frame) for rival in rivals]
        report("Model.decode", rows, milliseconds(model.decode, frame), others)


def main() -> None:
    # It warns that 100 rows are few, and of each loss to rounding.
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for name, model in MODELS.items():
        compare(name, *model)


if __name__ == "__main__":
    main()
