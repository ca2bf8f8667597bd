"""Times whole firmware jobs in estimated cycles a step, by uhmm and by hand-written C."""

import argparse
import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cycles import Region, measure
from firmware import TRACED, archive, build, call, export, write_case
from workload import Case, Json, cholesky, make_models, sample

CASES = [
    *(f"filter:gaussian:{size}" for size in ("3x2", "8x3", "16x6")),
    *("filter:classifier:4", "filter:classifier:12", "filter:symbols:4", "filter:symbols:8"),
    *(f"decoder:gaussian:{size}" for size in ("3x2", "8x3", "16x6")),
    *("bank:symbols:8", "bank:gaussian:5x6"),
    *(f"{job}:symbols:{states}" for job in ("likelihood", "viterbi") for states in (4, 8, 16)),
]
INPUTS = {
    "gaussian": "float readings",
    "classifier": "int8_t outputs",
    "symbols": "uint8_t symbols",
}
INT32_NAT = 4096


@dataclass(frozen=True)
class Setup:
    """How uhmm does a job. By default, streams use the `any` archive and the rest `sized`."""

    core: str = "m4f"
    seed: str = "0"
    calls: bool = False
    fixed_point: bool = False
    rust: bool = False
    inline_exp: bool = False  # The C has its own polynomial in place of newlib's expf.
    variant: str | None = None
    flags: str = ""

    def has_streams(self, case: Case) -> bool:
        return case.is_stream and not self.calls

    def library(self, case: Case) -> Path:
        if self.rust:
            return Path("build/bench/typed.a")
        return archive(self.variant or ("any" if self.has_streams(case) else "sized"), self.core)


def each(function: Callable[[float], float], value: Any) -> Any:
    return [each(function, item) for item in value] if isinstance(value, list) else function(value)


def transposed(rows: list[list[float]]) -> list[list[float]]:
    return list(map(list, zip(*rows, strict=True)))


def gaussian_tables(means: Any, variances: Any) -> dict[str, Any]:
    logs = each(lambda variance: math.log(math.tau * variance), variances)
    peaks = [[-0.5 * sum(row) for row in rows] for rows in logs]
    return {
        "means": means,
        "weights": each(lambda variance: 0.5 / variance, variances),
        "peaks": peaks,
    }


def part_tables(kind: str, emission: Any) -> dict[str, Any]:
    """A mixture's tables have a row for each component of each state."""
    if kind == "poisson":
        return {
            "log_rates": each(math.log, emission["rates"]),
            "peaks": [[-sum(row) for row in emission["rates"]]],
        }
    if kind == "mixed":
        switch = each(math.log, transposed(emission[1]["probabilities"]))
        return gaussian_tables([emission[0]["means"]], [emission[0]["variances"]]) | {
            "log_switch": switch
        }
    means, weights = (
        [[own for row in emission[name] for own in row]] for name in ("means", "weights")
    )
    if kind == "mixture":
        tables = gaussian_tables(means, [[own for row in emission["variances"] for own in row]])
        peaks = zip(tables["peaks"][0], weights[0], strict=True)
        return tables | {"peaks": [[peak + math.log(weight) for peak, weight in peaks]]}
    # With L·D·Lᵀ, a reading less what the earlier features explain has the variances D.
    lowers = [cholesky(own[0]) for own in emission["covariances"]]
    units = [
        [[entry / lower[j][j] for j, entry in enumerate(row)] for row in lower] for lower in lowers
    ]
    variances = [[row[i] ** 2 for i, row in enumerate(lower)] for lower in lowers]
    return gaussian_tables(means, [variances]) | {"lower": units}


def float_tables(case: Case, models: list[Json]) -> dict[str, Any]:
    """The tables for by_hand.h, laid out in its favour."""
    emissions = [model["emission"] for model in models]
    tables: dict[str, Any] = {"start": [model["start"] for model in models]}
    tables["into"] = [transposed(model["transition"]) for model in models]
    if case.emission == "symbols":
        tables["emission"] = [transposed(emission["probabilities"]) for emission in emissions]
    for name, table in list(tables.items()):
        tables[f"log_{name}"] = each(lambda p: math.log(p) if p else -math.inf, table)
    if case.emission == "gaussian":
        tables |= gaussian_tables(
            *([own[name] for own in emissions] for name in ("means", "variances"))
        )
    elif case.has_readings:
        tables |= part_tables(case.emission, emissions[0])
    return {f"float {name}": table for name, table in tables.items()}


def int32_tables(model: Json, source_bits: int) -> dict[str, Any]:
    """The tables for by_hand_int32.h."""

    def costs(table: Any) -> Any:
        return each(lambda p: round(-math.log(p) * INT32_NAT) << source_bits, table)

    into = costs(transposed(model["transition"]))
    return {
        "uint32_t cost_start": costs(model["start"]),
        "uint32_t cost_into": [[cost | source for source, cost in enumerate(row)] for row in into],
        "uint32_t cost_emission": costs(transposed(model["emission"]["probabilities"])),
    }


def steps_of(case: Case, setup: Setup) -> int:
    """Fewer where a step is slow to trace, and more where a long lag has to fill."""
    if setup.core == "m0" and not (setup.fixed_point and case.job == "viterbi"):
        return 64
    return 40 if case.job == "bank" else max(200, 2 * case.lag)


def build_jobs(name: str, setup: Setup, folder: Path) -> Iterator[Path]:
    """Builds the program that times the C and uhmm, and then the C alone with each other flag."""
    case, models = Case.parse(name), make_models(name, setup.seed)
    steps = steps_of(case, setup)
    macros = case.macros | {"T": steps, "STREAMS": int(setup.has_streams(case))}
    macros |= {"FIXED": int(setup.fixed_point), "RUST": int(setup.rust)}
    macros["INLINE_EXP"] = int(setup.inline_exp)
    macros["RUST_JOB"] = f"uhmm_bench_{rust_name(name)}"
    tables = float_tables(case, models) | {
        INPUTS.get(case.emission, INPUTS["gaussian"]): sample(models[0], steps)
    }
    if case.emission == "gaussian":
        tables["int32_t integers"] = tables[INPUTS["gaussian"]]
    others = ["-O3", "-O3 -ffp-contract=off"] if setup.core == "m4f" else ["-O3"]
    if setup.fixed_point and case.job == "viterbi":
        source_bits = (case.states - 1).bit_length()
        macros |= {"INT32_NAT": INT32_NAT, "SOURCE_BITS": source_bits}
        tables |= int32_tables(models[0], source_bits)
        others += [f"-O{level} -DUNROLL={loops}" for level in "123s" for loops in (1, 2)]
    export(case, models, folder / "m.h", *["--fixed-point"] * setup.fixed_point)
    write_case(folder, macros, tables)
    for flags in ["-O2 -DBOTH=1"] + [f"{flags} -DBOTH=0" for flags in others]:
        yield build(
            "jobs.c", folder, setup.library(case), f"{flags} {setup.flags} {TRACED}", setup.core
        )


def time_case(name: str, setup: Setup, tune_c: bool = True) -> tuple[int, Region, Region]:
    """Returns the steps, the C and uhmm. The C gets its best flags if `tune_c`, and else -O2."""
    with tempfile.TemporaryDirectory() as folder:
        programs = islice(build_jobs(name, setup, Path(folder)), None if tune_c else 1)
        regions = [region for program in programs for region in measure(program, setup.core)]
    case, uhmm = Case.parse(name), regions.pop(1)
    c = min(regions, key=lambda region: region.cycles)
    return steps_of(case, setup) * case.models, c, uhmm


def rust_name(name: str) -> str:
    return name.replace(":", "_")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", default=CASES, help=Case.__doc__)
    add("--core", choices=("m4f", "m0"), default="m4f")
    add("--seed", default="0", help="another model and input")
    add("--calls", action="store_true", help="stream through the general calls")
    add("--fixed-point", action="store_true", help="only Viterbi's C is then in integers")
    add("--inline-exp", action="store_true", help="give the C a polynomial in place of expf")
    add("--variant", help="the Makefile's archive to link: any or sized")
    add("--profile", action="store_true", help="list uhmm's costliest functions")
    given = parser.parse_args()
    setup = Setup(
        given.core,
        given.seed,
        given.calls,
        given.fixed_point,
        inline_exp=given.inline_exp,
        variant=given.variant,
    )
    libraries = {setup.library(Case.parse(name)) for name in given.cases}
    call("make", "-s", "build/uhmm", *libraries)
    print(f"{'a step':32} {'C cycles':>9} {'uhmm':>7} {'speed-up':>9} {'C instr.':>9} {'uhmm':>7}")
    ratios = []
    for name in given.cases:
        steps, c, uhmm = time_case(name, setup)
        ratios.append(c.cycles / uhmm.cycles)
        print(f"{name:32} {c.cycles // steps:9} {uhmm.cycles // steps:7} {ratios[-1]:9.2f}", end="")
        print(f" {c.instructions // steps:9} {uhmm.instructions // steps:7}", flush=True)
        for function, cycles in uhmm.by_function.most_common(8 if given.profile else 0):
            print(f"{cycles // steps:50}  {function[:70]}")
    mean = statistics.geometric_mean(ratios)
    print(f"speed-up: least {min(ratios):.2f}, geometric mean {mean:.2f}")


if __name__ == "__main__":
    main()
