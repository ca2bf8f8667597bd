"""What self-tests, updates and the learner add to the README's filter on a Cortex-M4F."""

import csv
import tempfile
from pathlib import Path

from cycles import measure
from firmware import TRACED, archive, build, call, write_case
from memory import load, sizes

ROWS = 200
MACROS: dict[str, object] = {"FILTER": 0, "DECODER": 1, "BANK": 2, "JOB": 0, "NUMBER": "float"}
# The flags of each export, and the calls that bench/footprint.c makes besides a push.
PROGRAMS: dict[str, tuple[list[str], list[str]]] = {
    "alone": ([], []),
    "with its self-test": (["--self-test"], ["SELF_TEST"]),
    "updatable": (["--updatable"], ["USE"]),
    "with a learner too": (["--updatable"], ["USE", "LEARN"]),
}


def figures() -> dict[str, dict[str, int]]:
    log = csv.DictReader(Path("ffi-examples/pump.csv").read_text().splitlines())
    rows = [[float(row["current"]), float(row["vibration"])] for row in log][:ROWS]
    found = {}
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        load("filter:pump", folder)
        for name, (flags, calls) in PROGRAMS.items():
            call("build/uhmm", "export", folder / "pump.json", "-o", folder / "m.h", *flags)
            macros = MACROS | {"RUNS": 1, "T": ROWS} | dict.fromkeys(calls, 1)
            write_case(folder, macros, {"float readings": [rows]})
            program = build("pushes.c", folder, archive("any"), f"-O2 {TRACED}")
            cycles = sum(region.cycles for region in measure(program, "m4f")) // ROWS
            found[name] = {"cycles": cycles, "flash": sizes(folder, None)["flash"]}
    return found


if __name__ == "__main__":
    print(figures())
