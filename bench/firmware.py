"""Exports a model and builds a program around it, as a user would. Paths start at the root."""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

from workload import Case, Json

CORES = {
    "m4f": ("thumbv7em-none-eabihf", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    "m0": ("thumbv6m-none-eabi", "-mcpu=cortex-m0plus"),
    "m33": ("thumbv8m.main-none-eabihf", "-mcpu=cortex-m33 -mfloat-abi=hard"),
    "pico2": ("thumbv8m.main-none-eabi+fpu", "-march=armv8-m.main+fp+dsp -mfloat-abi=softfp"),
    "m55": ("thumbv8m.main-none-eabihf+helium", "-mcpu=cortex-m55 -mfloat-abi=hard"),
}
TRACED = "bench/start.c --specs=rdimon.specs -lm -Wl,--section-start=.vectors=0,-u,vectors"


def call(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def archive(variant: str, core: str = "m4f") -> Path:
    return Path(f"build/{variant}/{CORES[core][0]}.a")


def export(case: Case, models: list[Json], output: Path, *options: str) -> None:
    bank = {"classes": [f"class{index}" for index in range(len(models))], "models": models}
    file = output.with_suffix(".json")
    file.write_text(json.dumps({"format": 2} | (bank if case.job == "bank" else models[0])))
    if case.job == "decoder":
        options += ("--lag", str(case.lag))
    if case.emission == "classifier":
        options += ("--input", "int8")
    call("build/uhmm", "export", file, "-o", output, *options)


def c_value(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ",".join(map(c_value, value)) + "}"
    if isinstance(value, int):
        return str(value)
    return "NAN" if math.isnan(value) else "-INFINITY" if value == -math.inf else f"{value:.9e}f"


def write_case(folder: Path, macros: dict[str, object], tables: dict[str, Any]) -> None:
    """Writes case.h. Each table is a nested list, under its type and name."""
    lines = ["#include <math.h>", "#include <stdint.h>"]
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    for name, table in tables.items():
        shape, part = "", table
        while isinstance(part, list):
            shape, part = f"{shape}[{len(part)}]", part[0]
        # Not const, so that the compiler cannot fold the input or one model's numbers into code.
        lines.append(f"{name}{shape} = {c_value(table)};")
    (folder / "case.h").write_text("\n".join(lines) + "\n")


def build(source: str, folder: Path, library: Path, flags: str, core: str = "m4f") -> Path:
    """Compiles a program in bench/ with the headers in `folder`."""
    common = f"-mthumb {CORES[core][1]} -Wall -Wextra -Werror -Wl,--gc-sections,-z,noexecstack"
    inputs = ("-Iinclude", f"-I{folder}", f"bench/{source}", library)
    call("arm-none-eabi-gcc", *common.split(), *inputs, *flags.split(), "-o", folder / "program")
    return folder / "program"
