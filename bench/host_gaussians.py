"""Milliseconds for a Gaussian model on the host: uhmm's C API and command, and hmmlearn.

Each is timed through the calls that its users make, from the readings to the answer. hmmlearn gets
the faster of its two implementations, and of the two orders of an array in memory. The command's
time includes reading the CSV file.
"""

import ctypes
import json
import logging
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from binding import Array, Model, Training, call, convert, floats, handle, storage
from hmmlearn.hmm import GaussianHMM
from timing import best, fastest, in_both_orders, timed

STATES, FEATURES, ROWS, ITERATIONS = 8, 6, 200_000, 20
Tables = tuple[Array, Array, Array, Array]  # start, transitions, means and variances
Jobs = dict[str, Callable[[], float]]  # Each returns its log-probability.

score_rows = ctypes.CDLL("build/bench/host_scores.so").score_rows


def make_log() -> tuple[Tables, Array]:
    """Readings of states that last and overlap, and a rough guess at their model."""
    rng = np.random.default_rng(0)
    moves = rng.random((STATES, STATES)) ** 2 + 0.01
    transition = 0.95 * np.eye(STATES) + 0.05 * moves / moves.sum(axis=1, keepdims=True)
    means = rng.normal(0, 2, (STATES, FEATURES))
    variances = rng.uniform(0.5, 2, (STATES, FEATURES))
    path, ends = [0], transition.cumsum(axis=1)[:, :-1]
    for draw in rng.random(ROWS - 1):
        path.append(int(ends[path[-1]].searchsorted(draw)))
    readings = rng.normal(means[path], np.sqrt(variances[path])).round(4)
    guess = means + rng.normal(0, 0.5, means.shape)
    return (np.full(STATES, 1 / STATES), transition, guess, 2 * variances), readings


def by_c_api(tables: Tables, log: Array) -> Jobs:
    start, transition, means, variances = map(floats, tables)
    readings, scores = floats(log), floats(np.zeros((ROWS, STATES)))
    path, posteriors, score = np.zeros(ROWS, np.uint8), np.zeros_like(scores), floats([0])

    def build(steps: int) -> tuple[Model, Array]:
        gaussians = handle(8 * (STATES + 1) * (FEATURES + 1))
        call("gaussians_init", gaussians, STATES, FEATURES, means, variances, *storage(gaussians))
        return Model(start, transition, np.zeros((STATES, 0)), steps), gaussians

    model, gaussians = build(ROWS)

    def infer(name: str, *results: Array) -> float:
        if score_rows(*map(convert, (gaussians, readings, ROWS, scores))):
            raise RuntimeError("a reading was refused")
        call(f"{name}_scores", model.pointer, scores, ROWS, *model.work, *results, score)
        return float(score[0])

    def train() -> float:
        (chain, emission), result = build(0), np.zeros(4, np.uint32)
        training = Training((0, 0, 0), 0, 0, 1e-12, ITERATIONS, 0)
        data = (readings, None, np.array([ROWS], np.uintp), 1)
        call("fit_readings", chain.pointer, emission, training, *data, *model.work, None, result)
        assert result[1] == ITERATIONS
        return float(result.view(np.float32)[2])

    return {
        "likelihood": lambda: infer("log_likelihood"),
        "viterbi": lambda: infer("viterbi", path),
        "posteriors": lambda: infer("posteriors", posteriors),
        "training": train,
    }


def by_hmmlearn(tables: Tables, log: Array, implementation: str) -> Jobs:
    def build() -> Any:
        settings = {"n_iter": ITERATIONS, "tol": -np.inf, "implementation": implementation}
        model = GaussianHMM(STATES, "diag", init_params="", **settings)
        model.startprob_, model.transmat_, model.means_, model.covars_ = map(np.copy, tables)
        return model

    def train() -> float:
        monitor = build().fit(log).monitor_
        assert monitor.iter == ITERATIONS
        return float(monitor.history[-1])

    model = build()
    return {
        "likelihood": lambda: float(model.score(log)),
        "viterbi": lambda: float(model.decode(log)[0]),
        "posteriors": lambda: float(model.score_samples(log)[0]),
        "training": train,
    }


def by_command(tables: Tables, log: Array, folder: Path) -> Callable[[], object]:
    start, transition, means, variances = (table.tolist() for table in tables)
    columns = [f"c{feature}" for feature in range(FEATURES)]
    emission = {"kind": "gaussian", "columns": columns, "means": means, "variances": variances}
    model = {"format": 1, "states": [f"s{state}" for state in range(STATES)], "start": start}
    model |= {"transition": transition, "emission": emission}
    (folder / "guess.json").write_text(json.dumps(model))
    np.savetxt(folder / "log.csv", log, "%.4f", ",", header=",".join(columns), comments="")
    command = [str(Path("build/uhmm").resolve()), "train", "log.csv", "--from", "guess.json"]
    command += ["--iterations", str(ITERATIONS), "--tolerance", "0", "-o", "trained.json"]
    return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)


def main() -> None:
    # Once it has converged, it warns of each loss to rounding.
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    tables, log = make_log()
    rivals = [
        by_hmmlearn(tables, own, implementation)
        for own in in_both_orders(log)
        for implementation in ("scaling", "log")
    ]
    for name, job in by_c_api(tables, log).items():
        np.testing.assert_allclose(job(), rivals[0][name](), rtol=1e-5)
        rival = fastest(jobs[name] for jobs in rivals)
        print(f"gaussian {name},uhmm,{1e3 * best(timed(job)):.1f}")
        print(f"gaussian {name},hmmlearn,{1e3 * best(rival):.1f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        seconds = best(timed(by_command(tables, log, Path(folder))))
    print(f"gaussian training,command,{1e3 * seconds:.1f}")


if __name__ == "__main__":
    main()
