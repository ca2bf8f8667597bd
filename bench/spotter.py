"""What a spotter takes on a Cortex-M4F: estimated cycles a push, and bytes."""

import argparse
import csv
import tempfile
from collections import Counter
from itertools import islice
from json import loads
from pathlib import Path

from cycles import measure
from firmware import TRACED, archive, build, call, write_case
from memory import depths, sizes

# As many gestures, states and features as a tennis player's hand needs.
MADE_UP = ("awk", "-v", "seed=1", "-v", "gestures=11", "-f", "ffi-examples/hand.awk")
TRAINING = ("--class", "gesture", "--background", "none")
MACROS: dict[str, object] = {"FILTER": 0, "DECODER": 1, "BANK": 2, "SPOTTER": 3, "JOB": 3}


def figures(log: Path | None = None, rows: int = 600, profile: bool = False) -> dict[str, int]:
    """Trains on a log, and pushes its first rows."""
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        if not log:
            log = folder / "log.csv"
            log.write_text(call(*MADE_UP))
        call("build/uhmm", "train", log, *TRAINING, "-o", folder / "m.json")
        call("build/uhmm", "export", folder / "m.json", "-o", folder / "m.h")
        columns = loads((folder / "m.json").read_text())["models"][0]["emission"]["columns"]
        first = islice(csv.DictReader(log.read_text().splitlines()), rows)
        readings = [[float(row[name]) for name in columns] for row in first]

        def pushes(readings: list[list[float]]) -> Path:
            macros = MACROS | {"GAUSSIAN": 1, "RUNS": 1, "T": len(readings)}
            write_case(folder, macros, {"float readings": [readings]})
            return build("pushes.c", folder, archive("any"), f"-O2 {TRACED}")

        regions = measure(pushes(readings), "m4f")
        for function, cycles in sum((r.by_function for r in regions), Counter[str]()).items():
            if profile:
                print(f"{cycles // len(regions):7}  {function[:90]}")
        each = [region.cycles for region in regions]
        stack = max(depths(pushes([*readings[:2], [float("nan"), *readings[0][1:]]])))
        found = {"cycles": sum(each) // len(each), "worst": max(each), "stack": stack}
        return found | sizes(folder, "spotter")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="with a column `gesture`, and `none`")
    parser.add_argument("--rows", type=int, default=3000, help="how many to push")
    given = parser.parse_args()
    call("make", "-s", "build/uhmm", archive("any"))
    print(*(f"{what} {size}" for what, size in figures(given.log, given.rows, True).items()))


if __name__ == "__main__":
    main()
