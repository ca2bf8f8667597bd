"""The models and inputs that the firmware benchmarks run, drawn from `random`."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

JOBS = ("filter", "decoder", "bank", "viterbi", "likelihood")
CHAINS = {"left-right", "ring", "zeros"}
RING_FLOOR = 1e-4  # The probability that a ring's row spreads evenly over all the states.
SYMBOLS = 16
UNIT = 100  # A sensor's counts to a standard deviation, roughly. Readings are whole numbers.
Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """JOB:EMISSION:STATES[xFEATURES][:lag=K][:models=K][:CHAIN], as in filter:gaussian:8x3.

    The chain is dense unless CHAIN is left-right, ring (stay or move to the next state, over an even
    floor) or zeros=K (dense, but for K moves that never happen). A bank's are left-to-right.
    """

    job: str
    emission: str
    states: int
    features: int
    lag: int
    models: int
    left_right: bool
    ring: bool
    zeros: int

    @classmethod
    def parse(cls, name: str) -> "Case":
        job, emission, sizes, *rest = name.split(":")
        states, _, features = sizes.partition("x")
        options = dict(option.partition("=")[::2] for option in rest)
        if unknown := options.keys() - CHAINS - {"lag", "models"}:
            raise ValueError(f"{name}: there is no option {min(unknown)}")
        if job == "bank":
            options["left-right"] = ""
        if len(chains := options.keys() & CHAINS) > 1:
            raise ValueError(f"{name}: a chain cannot be {' and '.join(sorted(chains))}")
        return cls(
            job,
            emission,
            int(states),
            int(features or 1),
            lag=int(options.get("lag", 32)),
            models=int(options.get("models", 4)) if job == "bank" else 1,
            left_right="left-right" in options,
            ring="ring" in options,
            zeros=int(options.get("zeros", 0)),
        )

    @property
    def is_stream(self) -> bool:
        return self.job in JOBS[:3]

    @property
    def has_readings(self) -> bool:
        return self.emission not in ("symbols", "classifier")

    @property
    def c_calls_exp(self) -> bool:
        """The hand-written C's Viterbi and decoder stay in logarithms."""
        return self.has_readings and self.job not in ("decoder", "viterbi")

    @property
    def macros(self) -> dict[str, object]:
        """The case, for a C program."""
        macros: dict[str, object] = {job.upper(): number for number, job in enumerate(JOBS)}
        macros |= {"JOB": self.job.upper(), "N": self.states, "D": self.features, "LAG": self.lag}
        macros |= {"MODELS": self.models, "LEFT_RIGHT": int(self.left_right)}
        kinds = ("gaussian", "classifier", "poisson", "mixture", "full", "mixed")
        macros["READINGS"] = int(self.has_readings)
        return macros | {kind.upper(): int(self.emission == kind) for kind in kinds}


def distribution(size: int, skew: int) -> list[float]:
    weights = [random.random() ** skew + 0.01 for _ in range(size)]
    return [weight / sum(weights) for weight in weights]


def make_parts(case: Case, columns: list[str]) -> Json | list[Json]:
    """Counts, mixtures of two, full covariance, or Gaussians and then a switch."""

    def table(draw: Callable[[], Any], width: int = len(columns)) -> list[list[Any]]:
        return [[draw() for _ in range(width)] for _ in range(case.states)]

    def means() -> list[float]:
        return [random.gauss(0, 2 * UNIT) for _ in columns]

    def variances() -> list[float]:
        return [random.uniform(0.5, 2) * UNIT**2 for _ in columns]

    def square() -> list[list[float]]:
        shared = list(enumerate(random.gauss(0, UNIT / 2) for _ in columns))
        return [[a * b + (i == j) * UNIT**2 for j, b in shared] for i, a in shared]

    if case.emission == "poisson":
        return {
            "kind": "poisson",
            "columns": columns,
            "rates": table(lambda: random.uniform(1, 15)),
        }
    if case.emission == "mixed":
        switch = {"kind": "categorical", "columns": [columns.pop()], "symbols": ["0", "1"]}
        gaussian = {
            "kind": "gaussian",
            "columns": columns,
            "means": [means() for _ in range(case.states)],
        }
        gaussian["variances"] = [variances() for _ in range(case.states)]
        return [
            gaussian,
            switch | {"probabilities": [distribution(2, 2) for _ in range(case.states)]},
        ]
    size = 1 if case.emission == "full" else 2
    spreads = {"covariances": table(square, 1)} if size == 1 else {"variances": table(variances, 2)}
    weights = [distribution(size, 1) for _ in range(case.states)]
    return {
        "kind": "mixture",
        "columns": columns,
        "weights": weights,
        "means": table(means, size),
    } | spreads


def cholesky(square: list[list[float]]) -> list[list[float]]:
    lower = [[0.0] * len(square) for _ in square]
    for i, row in enumerate(square):
        for j in range(i + 1):
            rest = row[j] - sum(lower[i][k] * lower[j][k] for k in range(j))
            lower[i][j] = math.sqrt(rest) if i == j else rest / lower[j][j]
    return lower


def ring_rows(n: int) -> list[list[float]]:
    def entry(source: int, target: int) -> float:
        on_ring = 0.95 * (target == source) + 0.05 * (target == (source + 1) % n)
        return (1 - RING_FLOOR) * on_ring + RING_FLOOR / n

    return [[entry(i, k) for k in range(n)] for i in range(n)]


def dense_rows(n: int, zeros: int) -> list[list[float]]:
    """A move that is set to 0 gives its probability to staying."""
    states = range(n)
    moves = [distribution(n, 2) for _ in states]
    rows = [[0.95 * (k == i) + 0.05 * moves[i][k] for k in states] for i in states]
    for i, k in random.sample(list(permutations(states, 2)), zeros):
        rows[i][i] += rows[i][k]
        rows[i][k] = 0.0
    return rows


def make_model(case: Case) -> Json:
    """A model like a trained one: states that last, and emissions that overlap."""
    n, columns = case.states, [f"c{d}" for d in range(case.features)]
    states = range(n)
    if case.left_right:
        start = [1.0] + [0.0] * (n - 1)
        rows = [[0.8 * (k == i) + 0.2 * (k == min(i + 1, n - 1)) for k in states] for i in states]
    else:
        start = distribution(n, 1)
        rows = ring_rows(n) if case.ring else dense_rows(n, case.zeros)
    emission: Any = {"kind": case.emission, "columns": columns}
    if case.emission == "gaussian":
        emission["means"] = [[random.gauss(0, 2 * UNIT) for _ in columns] for _ in states]
        emission["variances"] = [
            [random.uniform(0.5, 2) * UNIT**2 for _ in columns] for _ in states
        ]
    elif case.has_readings:
        emission = make_parts(case, columns)
    elif case.emission == "classifier":
        emission |= {"columns": [f"p{k}" for k in states], "priors": [1 / n] * n}
    else:
        emission |= {"kind": "categorical", "symbols": list(map(str, range(SYMBOLS)))}
        emission["probabilities"] = [distribution(SYMBOLS, 4) for _ in states]
    names = [f"s{k}" for k in states]
    return {"states": names, "start": start, "transition": rows, "emission": emission}


def make_models(name: str, seed: str = "0") -> list[Json]:
    """Also seeds what is drawn next, so that a case is the same whichever others run."""
    random.seed(seed + name)
    case = Case.parse(name)
    return [make_model(case) for _ in range(case.models)]


def count(rate: float) -> int:
    """The events in one unit of time."""
    events, time = 0, random.expovariate(rate)
    while time < 1:
        events, time = events + 1, time + random.expovariate(rate)
    return events


def observe(emission: Any, state: int) -> Any:
    if isinstance(emission, list):
        return [*observe(emission[0], state), observe(emission[1], state)]
    if emission["kind"] == "poisson":
        return [count(rate) for rate in emission["rates"][state]]
    if emission["kind"] == "mixture":
        weights = emission["weights"][state]
        component = random.choices(range(len(weights)), weights)[0]
        if "variances" in emission:
            own = {name: emission[name][state] for name in ("means", "variances")}
            return observe(own | {"kind": "gaussian"}, component)
        draws = [random.gauss(0, 1) for _ in emission["columns"]]
        rows = zip(
            emission["means"][state][0], cholesky(emission["covariances"][state][0]), strict=True
        )
        return [
            round(mean + sum(a * b for a, b in zip(row, draws, strict=True))) for mean, row in rows
        ]
    if emission["kind"] == "gaussian":
        sensors = zip(emission["means"][state], emission["variances"][state], strict=True)
        return [round(random.gauss(mean, variance**0.5)) for mean, variance in sensors]
    if emission["kind"] == "categorical":
        return random.choices(range(len(emission["symbols"])), emission["probabilities"][state])[0]
    odds = [math.exp(random.gauss(3 * (k == state), 1.5)) for k in range(len(emission["priors"]))]
    return [min(round(256 * odd / sum(odds)), 255) - 128 for odd in odds]


def sample(model: Json, steps: int) -> list[int | list[int]]:
    """Input that the model itself emits."""
    observations, row = [], model["start"]
    for _ in range(steps):
        state = random.choices(range(len(row)), row)[0]
        observations.append(observe(model["emission"], state))
        row = model["transition"][state]
    return observations
