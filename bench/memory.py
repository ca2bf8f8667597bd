"""The flash, RAM and stack that a job takes on a Cortex-M4F, in bytes."""

import argparse
import json
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from cycles import address_of_mark, disassemble, trace
from firmware import archive, build, call, export, write_case
from speed import Setup, build_jobs
from workload import Case, Json, make_models
from worst import build_pushes, hard_input, make_ambiguous

MODELS = ("pump", "gaussian:8x3", "gaussian:16x6")
CASES = [
    *(f"{job}:{model}" for model in MODELS for job in ("filter", "decoder")),
    *("bank:gaussian:8x3:models=26", "viterbi:symbols:8", "likelihood:symbols:8"),
]


def load(name: str, folder: Path) -> tuple[Case, list[Json]]:
    """JOB:pump is the README's model."""
    if not name.endswith(":pump"):
        return Case.parse(name), make_models(name)
    columns = ("--observe", "current,vibration", "--state", "state")
    call("build/uhmm", "train", "ffi-examples/pump.csv", *columns, "-o", folder / "pump.json")
    pump = json.loads((folder / "pump.json").read_text())
    return Case.parse(name.replace("pump", f"gaussian:{len(pump['states'])}x2")), [pump]


def sizes(
    folder: Path, stream: str | None, variant: str = "any", core: str = "m4f"
) -> dict[str, int]:
    """The flash of a program that does only one job, the tables' part of that, and the stream."""
    program = build(
        "footprint.c", folder, archive(variant, core), "-Os -nostdlib -lc -lgcc -e entry", core
    )
    text, data = map(int, call("arm-none-eabi-size", program).splitlines()[1].split()[:2])
    rows = map(str.split, call("arm-none-eabi-nm", "--print-size", program).splitlines())
    each = {row[3]: int(row[1], 16) for row in rows if len(row) == 4}
    tables = sum(size for symbol, size in each.items() if symbol.startswith("m_"))
    return {"flash": text + data, "tables": tables} | ({"stream": each[stream]} if stream else {})


def footprint(name: str, variant: str = "any") -> dict[str, int]:
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        case, models = load(name, folder)
        export(case, models, folder / "m.h")
        write_case(folder, case.macros, {})
        return sizes(folder, case.job if case.is_stream else None, variant)


def depths(program: Path) -> list[int]:
    """How far the stack pointer falls in each region. Painting would miss words left unwritten."""
    mark, inside = address_of_mark(disassemble(program)), False
    found, top, bottom = [], 0, 0
    is_recent = "one-insn-per-tb" in call("qemu-system-arm", "-help")
    stepping = ("-accel", "tcg,one-insn-per-tb=on") if is_recent else ("-singlestep",)
    for line in trace(program, *stepping, "-d", "cpu,nochain"):
        if line.startswith(b"R12="):
            _, pointer, _, address = (int(word[4:], 16) for word in line.split())
            bottom = min(bottom, pointer)
            if address == mark:
                if inside:
                    found.append(top - bottom)
                top, bottom, inside = pointer, pointer, not inside
    return found


def stack(name: str) -> int:
    """The deepest of any push on hard input, or of a call on a whole sequence."""
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        case, models = load(name, folder)
        if not case.is_stream:
            return depths(next(build_jobs(name, Setup(variant="any"), folder)))[1]
        random.seed(name)
        if not name.endswith(":pump"):
            for model in models:
                make_ambiguous(model)
        # Registers are slow to trace. The depth depends on neither the lag nor the size of a bank.
        case = replace(case, lag=4)
        return max(depths(build_pushes(case, models[:2], hard_input(case), folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=Case.__doc__)
    cases = parser.parse_args().cases
    call("make", "-s", "build/uhmm", archive("any"))
    for name in cases:
        found = footprint(name) | {"stack": stack(name)}
        print(f"{name:30}", *(f"{what} {size:6}" for what, size in found.items()), sep="  ")


if __name__ == "__main__":
    main()
