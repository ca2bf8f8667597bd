"""The models and inputs that the firmware benchmarks run, drawn from `random`."""

import math
import random
from dataclasses import dataclass
from typing import Any

JOBS = ("filter", "decoder", "bank", "viterbi", "likelihood")
SYMBOLS = 16
UNIT = 100  # A sensor's counts to a standard deviation, roughly. Readings are whole numbers.
Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """JOB:EMISSION:STATES[xFEATURES][:lag=K][:models=K][:left-right], as in filter:gaussian:8x3."""

    job: str
    emission: str
    states: int
    features: int
    lag: int
    models: int
    left_right: bool

    @classmethod
    def parse(cls, name: str) -> "Case":
        job, emission, sizes, *rest = name.split(":")
        states, _, features = sizes.partition("x")
        options = dict(option.partition("=")[::2] for option in rest)
        lag, models = int(options.get("lag", 32)), int(options.get("models", 4))
        chain = (models, True) if job == "bank" else (1, "left-right" in options)
        return cls(job, emission, int(states), int(features or 1), lag, *chain)

    @property
    def is_stream(self) -> bool:
        return self.job in JOBS[:3]

    @property
    def macros(self) -> dict[str, object]:
        """The case, for a C program."""
        macros: dict[str, object] = {job.upper(): number for number, job in enumerate(JOBS)}
        macros |= {"JOB": self.job.upper(), "N": self.states, "D": self.features, "LAG": self.lag}
        macros |= {"MODELS": self.models, "LEFT_RIGHT": int(self.left_right)}
        return macros | {k.upper(): int(self.emission == k) for k in ("gaussian", "classifier")}


def distribution(size: int, skew: int) -> list[float]:
    weights = [random.random() ** skew + 0.01 for _ in range(size)]
    return [weight / sum(weights) for weight in weights]


def make_model(case: Case) -> Json:
    """A model like a trained one: states that last, and emissions that overlap."""
    n, columns = case.states, [f"c{d}" for d in range(case.features)]
    states = range(n)
    if case.left_right:
        start = [1.0] + [0.0] * (n - 1)
        rows = [[0.8 * (k == i) + 0.2 * (k == min(i + 1, n - 1)) for k in states] for i in states]
    else:
        start = distribution(n, 1)
        moves = [distribution(n, 2) for _ in states]
        rows = [[0.95 * (k == i) + 0.05 * moves[i][k] for k in states] for i in states]
    emission: Json = {"kind": case.emission, "columns": columns}
    if case.emission == "gaussian":
        emission["means"] = [[random.gauss(0, 2 * UNIT) for _ in columns] for _ in states]
        emission["variances"] = [
            [random.uniform(0.5, 2) * UNIT**2 for _ in columns] for _ in states
        ]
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


def observe(emission: Json, state: int) -> int | list[int]:
    if emission["kind"] == "gaussian":
        sensors = zip(emission["means"][state], emission["variances"][state], strict=True)
        return [round(random.gauss(mean, variance**0.5)) for mean, variance in sensors]
    if emission["kind"] == "categorical":
        return random.choices(range(SYMBOLS), emission["probabilities"][state])[0]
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
