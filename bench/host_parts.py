"""Milliseconds for counts, mixtures, full covariance and mixed sensors on the host.

Both libraries are timed from the readings to the answer, hmmlearn in the faster of its two
implementations and of an array's two orders. It has no mixed sensors, so there it gets only the
measurements.
"""

import copy
import ctypes
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from binding import Array, Model, Training, call, convert, floats, handle, storage
from hmmlearn.hmm import GMMHMM, GaussianHMM, PoissonHMM
from timing import best, fastest, in_both_orders, timed

STATES, FEATURES, ROWS, ITERATIONS = 8, 4, 20_000, 5
PART_WORDS = 5  # The size of a uhmm_part on a 64-bit host.
Part = tuple[str, tuple[int, ...], list[Array]]  # Its kind, its sizes and its parameters.

score_rows = ctypes.CDLL("build/bench/host_scores.so").score_part_rows


def make(kind: str) -> tuple[Any, list[Part]]:
    """The same model for hmmlearn and for uhmm."""
    rng, settings = (
        np.random.default_rng(0),
        {"init_params": "", "n_iter": ITERATIONS, "tol": -np.inf},
    )
    size = 2 if kind == "mixture" else 1
    weights, sizes = np.full((STATES, size), 1 / size), (FEATURES, size)
    means = rng.normal(0, 2, (STATES, size, FEATURES))
    variances = rng.uniform(0.5, 2, means.shape)
    parts: list[Part] = [("mixture", sizes, [weights, means, variances])]
    if kind == "poisson":
        model = PoissonHMM(STATES, **settings)
        model.lambdas_ = rng.uniform(1, 20, (STATES, FEATURES))
        parts = [("poisson", (FEATURES,), [model.lambdas_])]
    elif kind == "mixture":
        model = GMMHMM(STATES, size, **settings)
        model.weights_, model.means_, model.covars_ = weights, means, variances
    elif kind == "full":
        model = GaussianHMM(STATES, "full", **settings)
        squares = means[:, 0, :, None] * means[:, 0, None, :] / 8 + np.eye(FEATURES)
        model.means_, model.covars_ = means[:, 0], squares
        parts = [("full_mixture", sizes, [weights, means, squares])]
    else:
        model = GaussianHMM(STATES, "diag", **settings)
        model.means_, model.covars_ = means[:, 0], variances[:, 0]
        parts += [("categorical", (2,), [np.full((STATES, 2), 0.5)])] * 2
    model.n_features, model.startprob_ = FEATURES, np.full(STATES, 1 / STATES)
    model.transmat_ = 0.95 * np.eye(STATES) + 0.05 / STATES
    return model, parts


def ours(theirs: Any, parts: list[Part], log: Array) -> dict[str, Callable[[], float]]:
    switches = np.random.default_rng(1).integers(2, size=(ROWS, len(parts) - 1))
    readings, scores, score = (
        floats(np.hstack([log, switches])),
        floats(np.zeros((ROWS, STATES))),
        floats([0]),
    )
    built, memory = np.zeros((len(parts), PART_WORDS), np.uint64), [handle(4096) for _ in parts]

    def build(steps: int) -> Model:
        for (kind, sizes, tables), part, own in zip(parts, built, memory, strict=True):
            parameters = floats(np.concatenate([table.ravel() for table in tables]))
            call(f"{kind}_init", part, STATES, *sizes, parameters, *storage(own))
        return Model(theirs.startprob_, theirs.transmat_, np.zeros((STATES, 0)), steps)

    model = build(ROWS)

    def infer(name: str, *results: Array) -> float:
        if score_rows(*map(convert, (built, len(parts), readings, ROWS, scores))):
            raise RuntimeError("a reading was refused")
        call(f"{name}_scores", model.pointer, scores, ROWS, *model.work, *results, score)
        return float(score[0]) + switches.size * float(np.log(2))

    def train() -> float:
        chain, result, training = (
            build(0),
            np.zeros(4, np.uint32),
            Training((0, 0, 0), 0, 0, 1e-12, ITERATIONS, 0),
        )
        data = (readings, np.array([ROWS], np.uintp), 1, *model.work)
        call("parts_fit", built, len(parts), chain.pointer, training, *data, None, result)
        assert result[1] == ITERATIONS
        return float(result.view(np.float32)[2])

    path = np.zeros(ROWS, np.uint8)
    return {
        "likelihood": lambda: infer("log_likelihood"),
        "viterbi": lambda: infer("viterbi", path),
        "training": train,
    }


def rival(model: Any, log: Array, implementation: str) -> dict[str, Callable[[], float]]:
    model = copy.deepcopy(model)
    model.implementation = implementation
    # It would otherwise run k-means, and then throw that away.
    model._init = lambda *_: None
    return {
        "likelihood": lambda: float(model.score(log)),
        "viterbi": lambda: float(model.decode(log)[0]),
        "training": lambda: float(copy.deepcopy(model).fit(log).monitor_.history[-1]),
    }


def main() -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    for kind in ("poisson", "mixture", "full", "mixed"):
        model, parts = make(kind)
        log = model.sample(ROWS, random_state=0)[0]
        rivals = [
            rival(model, own, implementation)
            for own in in_both_orders(log)
            for implementation in ("scaling", "log")
        ]
        for name, job in ours(model, parts, log).items():
            if name != "training":
                np.testing.assert_allclose(job(), rivals[0][name](), rtol=1e-5)
            theirs = fastest(jobs[name] for jobs in rivals)
            print(f"{kind} {name},uhmm,{1e3 * best(timed(job)):.2f}")
            print(f"{kind} {name},hmmlearn,{1e3 * best(theirs):.2f}", flush=True)


if __name__ == "__main__":
    main()
