"""What a model with a front end takes on a device: estimated cycles a reading, and bytes."""

import argparse
import csv
import re
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from cycles import measure
from firmware import TRACED, archive, build, call, write_case
from memory import depths, sizes

MADE_UP = ("awk", "-v", "seed=1", "-f", "ffi-examples/activity.awk")
TRAINING = ("--state", "activity", "--sequence", "person")
# What front_end.c computes by hand.
FEATURES = ("--features", "+magnitude,mean,spread,roughness,correlation", "--block", "24")
MACROS: dict[str, object] = {"FILTER": 0, "JOB": 0, "GAUSSIAN": 1, "RUNS": 1}
ROWS = 960


def export(folder: Path, log: Path, core: str) -> None:
    """Writes m.h, and the log's first readings: in floats, or for a core with no FPU in fixed point."""
    is_fixed = core == "m0"
    call(
        "build/uhmm",
        "export",
        folder / "m.json",
        "-o",
        folder / "m.h",
        *["--fixed-point"] * is_fixed,
    )
    first = islice(csv.DictReader(log.read_text().splitlines()), ROWS)
    readings = [[(int if is_fixed else float)(row[axis]) for axis in "xyz"] for row in first]
    number = "int32_t" if is_fixed else "float"
    names = re.search(r"(uhmm_front_end_[fi]32_\d\w+)\((m_\w+)", (folder / "m.h").read_text())
    calls = dict(zip(("FRONT_END", "SECTION"), names.groups(), strict=True)) if names else {}
    write_case(
        folder, MACROS | {"T": ROWS, "NUMBER": number} | calls, {f"{number} readings": [readings]}
    )


def filter_figures(folder: Path, log: Path, core: str, profile: bool = False) -> dict[str, int]:
    export(folder, log, core)
    program = build("pushes.c", folder, archive("any", core), f"-O2 {TRACED}", core)
    regions = measure(program, core)
    for function, cycles in sum((own.by_function for own in regions), Counter[str]()).items():
        if profile:
            print(f"{cycles // ROWS:7}  {function[:90]}")
    each = [region.cycles for region in regions]
    found = {"cycles": sum(each) // ROWS, "worst": max(each)}
    stack = {"stack": max(depths(program))} if profile else {}
    return found | stack | sizes(folder, "filter", core=core)


def figures(log: Path | None = None, profile: bool = False) -> dict[str, dict[str, int]]:
    """On a made-up log with given features, or on a real one with those that training chooses."""
    with tempfile.TemporaryDirectory() as path:
        folder, flags = Path(path), () if log else (*FEATURES, "--covariance", "full")
        if not log:
            log = folder / "log.csv"
            log.write_text(call(*MADE_UP))
        call("build/uhmm", "train", log, *TRAINING, *flags, "-o", folder / "m.json")
        found = {core: filter_figures(folder, log, core, profile) for core in ("m0", "m4f")}
        if flags:
            program = build("front_end.c", folder, archive("any"), f"-O2 -fno-math-errno {TRACED}")
            ours, theirs = (region.cycles // ROWS for region in measure(program, "m4f"))
            found["front end"] = {"cycles": ours, "c": theirs}
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="with person, x, y, z and activity")
    log = parser.parse_args().log
    for what, own in figures(log, profile=True).items():
        print(what, *(f"{name} {size}" for name, size in own.items()))


if __name__ == "__main__":
    main()
