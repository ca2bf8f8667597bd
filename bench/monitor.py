"""What a monitor of 8 sensors takes on a device: estimated cycles a reading, and bytes."""

import random
import tempfile
from pathlib import Path

from cycles import measure
from firmware import TRACED, archive, build, call, write_case
from memory import sizes

SENSORS, MODES, ROWS = 8, 4, 300
MACROS: dict[str, object] = {"FILTER": 0, "DECODER": 1, "BANK": 2, "MONITOR": 4, "JOB": 4}


def readings() -> list[list[int]]:
    """A machine with a few modes."""
    draw = random.Random(1)
    means = [[draw.uniform(0, 3000) for _ in range(SENSORS)] for _ in range(MODES)]
    return [[round(draw.gauss(mean, 30)) for mean in means[t // 50 % MODES]] for t in range(2000)]


def figures() -> dict[str, dict[str, int]]:
    found, rows = {}, readings()
    with tempfile.TemporaryDirectory() as path:
        folder, header = Path(path), [f"sensor{index}" for index in range(SENSORS)]
        log, model = folder / "log.csv", folder / "m.json"
        lines = [header, *(list(map(str, row)) for row in rows)]
        log.write_text("".join(",".join(line) + "\n" for line in lines))
        call("build/uhmm", "train", log, "--normal", "--states", MODES, "-o", model)
        for core, number, flags in (("m4f", "float", ()), ("m0", "int32_t", ("--fixed-point",))):
            call("build/uhmm", "export", model, "-o", folder / "m.h", *flags)
            macros = MACROS | {"RUNS": 1, "T": ROWS, "NUMBER": number}
            write_case(folder, macros, {f"{number} readings": [rows[:ROWS]]})
            program = build("pushes.c", folder, archive("any", core), f"-O2 {TRACED}", core)
            each = [region.cycles for region in measure(program, core)]
            found[core] = {"cycles": sum(each) // ROWS, "worst": max(each)}
            found[core] |= sizes(folder, "monitor", core=core)
    return found


if __name__ == "__main__":
    print(figures())
