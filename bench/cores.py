"""Counts instructions, not cycles, on Armv8-M: Helium beside our scalar code and CMSIS-DSP."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from cycles import trace
from speed import Setup, build_jobs, steps_of
from tables import table, title
from workload import Case

FILTERS = tuple(f"filter:gaussian:{size}" for size in ("8x3", "12x4", "16x6", "24x6"))
DECODERS = ("decoder:gaussian:8x3", "decoder:gaussian:16x6")
VITERBI = tuple(f"viterbi:{size}" for size in ("symbols:8", "symbols:16", "symbols:32"))
PUMP = "filter:gaussian:3x2"
CMSIS = Path("build/cmsisdsp")
ROUTINES = ("mat_vec_mult", "max_no_idx", "offset", "vexp", "mult", "accumulate", "scale")


def regions(program: Path) -> list[Counter[str]]:
    """The instructions of each function, between each pair of marks."""
    found: list[Counter[str]] = []
    marks, before = 0, b""
    for line in trace(program, "-singlestep", "-d", "exec,nochain", machine="mps3-an547"):
        function = line.split()[-1]
        if function == b"mark" and before != b"mark":
            marks += 1
            if marks % 2:
                found.append(Counter())
        elif marks % 2:
            found[-1][function.decode()] += 1
        before = function
    return found


def count(name: str, setup: Setup) -> list[Counter[str]]:
    """The C's instructions and uhmm's."""
    with tempfile.TemporaryDirectory() as folder:
        return regions(next(build_jobs(name, setup, Path(folder))))


def a_step(name: str, setup: Setup, side: int = 1) -> int:
    return count(name, setup)[side].total() // steps_of(Case.parse(name), setup)


def by_cmsis(name: str) -> int:
    """With Arm's advised flags, and the better of with and without link-time optimisation."""
    files = [next(CMSIS.glob(f"Source/*/arm_{own}_f32.c")) for own in ROUTINES]
    files.append(CMSIS / "Source/CommonTables/arm_common_tables.c")
    flags = f"-Ofast -DCMSIS -D__GNUC_PYTHON__ -DARM_MATH_HELIUM -DARM_MATH_LOOPUNROLL -w -I{CMSIS}/Include"
    flags += (
        f" -I{CMSIS}/PrivateInclude -flax-vector-conversions -include arm_mve.h -fdata-sections "
    )
    flags += " ".join(map(str, files))
    return min(a_step(name, Setup("m55", flags=flags + more), 0) for more in ("", " -flto"))


def pico2() -> tuple[int, int]:
    """The pump's size of filter in softfp and in hard float. It fails if the first is not as good."""
    ran = count(PUMP, Setup("pico2"))[1]
    soft = ran.total() // steps_of(Case.parse(PUMP), Setup("pico2"))
    hard = a_step(PUMP, Setup("m33"))
    helpers = [name for name in ran if name.startswith(("__aeabi_f", "__addsf", "__mulsf"))]
    if helpers or soft > 1.1 * hard:
        sys.exit(f"softfp takes {soft} instructions for {hard}, and calls {helpers}")
    return soft, hard


def tables() -> dict[str, str]:
    def row(name: str) -> list[object]:
        variant = "any" if Case.parse(name).is_stream else "few"
        scalar, helium = (a_step(name, Setup(core, variant=variant)) for core in ("m33", "m55"))
        theirs = by_cmsis(name) if name in FILTERS else None
        return [title(name), scalar, helium, f"{helium / scalar:.2f}", theirs]

    heads = ("Job", "Scalar", "Helium", "Share", "C on CMSIS-DSP")
    soft, hard = pico2()
    return {
        "helium": table(heads, map(row, FILTERS + DECODERS + VITERBI)),
        "pico2": f"With a Pico 2's `softfp` flags, a 3 × 2 Gaussian filter takes {soft} instructions "
        f"a push, and in hard float {hard}.",
    }


if __name__ == "__main__":
    print("pico2: {} instructions in softfp, and {} in hard float".format(*pico2()))
