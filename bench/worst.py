"""Finds the costliest single push of an exported Gaussian stream, on input that is made to be hard.

Every state of the model explains a reading of 0 equally well, whichever features it has. Near 0, no
state falls behind, so no row of the chain is skipped and a decoder's survivors stay apart until the
lag forces them. The leader keeps changing, so a trace back cannot stop early. Then an outlier makes
the survivors merge, and the next push gives out the whole ring.
"""

import argparse
import math
import random
import tempfile
from pathlib import Path

from cycles import Region, measure
from firmware import TRACED, archive, build, call, export, write_case
from workload import UNIT, Case, Json, make_models

SIZES = ("3x2", "8x3", "16x6", "8x3:left-right")
CASES = [
    *(f"{job}:gaussian:{size}" for job in ("filter", "decoder") for size in SIZES),
    *("decoder:gaussian:8x3:lag=256", "bank:gaussian:5x6"),
]
SKIPPED = ("filter:gaussian:3x2", "filter:gaussian:8x3")
SLEEP = 8 * 3600
OUTLIER = 100  # standard deviations, roughly
Push = tuple[str, list[float]]  # Its kind, and its reading.


def make_ambiguous(model: Json) -> None:
    """Leaves nothing to choose between the states while the readings are 0."""
    emission, rows = model["emission"], model["transition"]
    for means, variances in zip(emission["means"], emission["variances"], strict=True):
        for feature in range(len(means)):
            # A Gaussian that is further from 0 is narrower, so that its density there is the same.
            distance = random.choice((-1, 1)) * random.uniform(0.8, 1.6)
            deviation = UNIT * math.exp(-(distance**2) / 2)
            means[feature], variances[feature] = distance * deviation, deviation**2
    if all(map(all, rows)):
        model["start"] = [1 / len(rows)] * len(rows)
        for state, row in enumerate(rows):
            scale = 0.05 / (sum(row) - row[state])
            row[:] = [0.95 if k == state else scale * entry for k, entry in enumerate(row)]


def hard_input(case: Case) -> list[list[Push]]:
    """Runs of one length, each for a fresh stream."""

    def draw(size: float) -> list[float]:
        return [random.gauss(0, size * UNIT) for _ in range(case.features)]

    def run(nudge: float, last: float, missing: int) -> list[Push]:
        pushes = []
        for _ in range(case.lag // 2 + 6 if case.job == "decoder" else 10):
            # The second takes back what the first gave, so the lead changes and nobody trails.
            reading = draw(nudge)
            pushes += [("ambiguous", reading), ("ambiguous", [-value for value in reading])]
        pushes[0] = ("first", pushes[0][1])
        pushes += [("outlier", draw(OUTLIER)), ("merge", draw(last)), ("merge", draw(nudge))]
        gaps = [("missing", [math.nan] * missing + reading[missing:]) for _, reading in pushes]
        return gaps if missing else pushes

    # The larger nudges let several sources take a destination from each other within one step.
    kinds = ((0.003, 0.003), (0.003, OUTLIER), (0.3, OUTLIER))
    return [run(nudge, last, missing) for missing in (0, 1) for nudge, last in kinds]


def build_pushes(case: Case, models: list[Json], runs: list[list[Push]], folder: Path) -> Path:
    export(case, models, folder / "m.h")
    readings = [[reading for _, reading in run] for run in runs]
    sizes = {"RUNS": len(runs), "T": len(runs[0])}
    write_case(folder, case.macros | sizes, {"float readings": readings})
    return build("pushes.c", folder, archive("any"), f"-O2 {TRACED}")


def worst_pushes(name: str, seed: str = "0") -> dict[str, Region]:
    """The costliest push of each kind."""
    case, models = Case.parse(name), make_models(name, seed)
    for model in models:
        make_ambiguous(model)
    runs = hard_input(case)
    with tempfile.TemporaryDirectory() as folder:
        regions = measure(build_pushes(case, models, runs, Path(folder)), "m4f")
    pushes = zip((kind for run in runs for kind, _ in run), regions, strict=True)
    # Of each kind, the last one stays.
    return dict(sorted(pushes, key=lambda push: push[1].cycles))


def skip(name: str) -> int:
    """The cycles of a filter's skip over a long sleep."""
    case = Case.parse(name)
    with tempfile.TemporaryDirectory() as path:
        export(case, make_models(name), Path(path) / "m.h")
        macros = case.macros | {"RUNS": 1, "T": 1, "SLEEP": SLEEP}
        write_case(Path(path), macros, {"float readings": [[[0.0] * case.features]]})
        return measure(build("pushes.c", Path(path), archive("any"), f"-O2 {TRACED}"), "m4f")[
            1
        ].cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=Case.__doc__)
    parser.add_argument("--seed", default="0", help="another model and input")
    parser.add_argument("--profile", action="store_true", help="list each push's functions")
    given = parser.parse_args()
    call("make", "-s", "build/uhmm", archive("any"))
    kinds = ("first", "ambiguous", "outlier", "merge", "missing")
    print(f"{'cycles of the worst push':32}", *(f"{kind:>9}" for kind in kinds))
    for name in given.cases:
        pushes = worst_pushes(name, given.seed)
        print(f"{name:32}", *(f"{pushes[kind].cycles:9}" for kind in kinds), flush=True)
        for kind in kinds if given.profile else ():
            for function, cycles in pushes[kind].by_function.most_common(3):
                print(f"{kind:>14} {cycles:7}  {function[:80]}")


if __name__ == "__main__":
    main()
