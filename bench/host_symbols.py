"""Nanoseconds a step for symbols on the host: uhmm's default archive, hmmlearn's kernels, and bio.

hmmlearn is timed on its compiled kernels alone, in their faster, scaling form. Its table of each
step's emissions is made beforehand, and its NumPy work after the kernels is left out. uhmm is timed
on whole calls.
"""

import ctypes
from collections.abc import Callable

import numpy as np
from binding import Array, Model, Training, call, convert, floats, handle, storage
from hmmlearn import _hmmc
from timing import best, timed

STEPS, SYMBOLS = 10_000, 16
JOBS = ("likelihood", "viterbi", "posteriors", "baum-welch")

bio = ctypes.CDLL("target/bio/release/libuhmm_bench_bio.so").time_bio
bio.restype = ctypes.c_double


def ours(tables: list[Array], symbols: Array, score: Array) -> list[Callable[[], object]]:
    start, transition, emission = tables
    model, trained = (Model(start, transition, emission, STEPS) for _ in range(2))
    # ctypes takes over a microsecond to pass an array, which no C caller pays.
    data = tuple(map(convert, (model.pointer, symbols.astype(np.uint8), STEPS, *model.work)))
    path, posteriors = np.zeros(STEPS, np.uint8), floats(np.zeros((STEPS, model.states)))
    path_at, posteriors_at, score_at = map(convert, (path, posteriors, score))
    counts = handle(2 * model.states * (model.states + SYMBOLS + 6))
    call("counts_init", counts, model.states, SYMBOLS, 0, *storage(counts))
    training = Training((0.1, 0.1, 0.1), 0, 0, 1e-12, 1, 0)

    def baum_welch() -> None:
        call("counts_add_expected", counts, *data, score_at)
        call("counts_commit", counts, training, trained.pointer, None, None)

    return [
        lambda: call("log_likelihood", *data, score_at),
        lambda: call("viterbi", *data, path_at, score_at),
        lambda: call("posteriors", *data, posteriors_at, score_at),
        baum_welch,
    ]


def theirs(tables: list[Array], symbols: Array) -> list[Callable[[], float]]:
    start, transition, emission = tables
    frames = np.ascontiguousarray(emission[:, symbols].T)
    logs = np.log(frames)

    def smooth(count: bool) -> float:
        score, alpha, scales = _hmmc.forward_scaling(start, transition, frames)
        beta = _hmmc.backward_scaling(start, transition, frames, scales)
        if count:
            _hmmc.compute_scaling_xi_sum(alpha, transition, beta, frames)
        return float(score)

    return [
        lambda: float(_hmmc.forward_scaling(start, transition, frames)[0]),
        lambda: float(_hmmc.viterbi(start, transition, logs)[0]),
        lambda: smooth(False),
        lambda: smooth(True),
    ]


def measure(states: int) -> None:
    rng = np.random.default_rng(states)
    weights = [rng.random(states), rng.random((states, states)), rng.random((states, SYMBOLS))]
    tables = [table / table.sum(axis=-1, keepdims=True) for table in weights]
    symbols = rng.integers(SYMBOLS, size=STEPS).astype(np.uintp)
    addresses = np.array([table.ctypes.data for table in tables], np.uintp)
    score, bio_score = floats([0]), np.zeros(1)
    pairs = zip(ours(tables, symbols, score), theirs(tables, symbols), strict=True)
    for index, (our_job, their_job) in enumerate(pairs):
        arguments = (index, states, SYMBOLS, addresses, symbols, STEPS, bio_score)

        def bio_job(arguments: tuple[object, ...] = arguments) -> float:
            return float(bio(*map(convert, arguments)))

        runs = {"uhmm": timed(our_job), "hmmlearn": timed(their_job), "bio": bio_job}
        for library, run in runs.items():
            print(f"symbols {JOBS[index]} {states},{library},{best(run) / STEPS * 1e9:.2f}")
        np.testing.assert_allclose(score, their_job(), rtol=1e-6)
        if index < 2:
            np.testing.assert_allclose(score, bio_score, rtol=1e-3)


if __name__ == "__main__":
    for size in (2, 4, 8, 16, 32, 64):
        measure(size)
