"""Measures every device figure that docs/performance.md gives. They repeat exactly."""

import activity
import export_rust
import field
import memory
import monitor
import speed
import spotter
import worst
from speed import Setup
from workload import Case

Figures = dict[str, dict[str, int]]  # By job, and then by what was measured.

M0_VITERBI = ("viterbi:symbols:4", "viterbi:symbols:8", "viterbi:symbols:16")
M0_STREAMS = (
    "filter:gaussian:3x2",
    "filter:gaussian:8x3",
    "filter:classifier:4",
    "filter:symbols:8",
    "decoder:gaussian:8x3",
)
PARTS = tuple(f"filter:{kind}:8x3" for kind in ("poisson", "mixture", "full", "mixed"))
LARGE_OR_SPARSE = (
    "filter:full:6x15",
    "filter:gaussian:8x3:zeros=1",
    "filter:gaussian:16x3:ring",
    "filter:gaussian:32x3:ring",
)
SIZED_FLASH = "viterbi:symbols:8"


def measure(with_c: bool) -> Figures:
    """uhmm's figures, and `with_c` those of the hand-written C, whose names end in "c"."""
    figures: Figures = {}

    def note(name: str, found: dict[str, int]) -> None:
        figures.setdefault(name, {}).update(found)

    def time(name: str, figure: str, setup: Setup, c_figure: str | None = None) -> None:
        steps, c, uhmm = speed.time_case(name, setup, tune_c=with_c and bool(c_figure))
        note(name, {figure: uhmm.cycles // steps})
        if with_c and c_figure:
            note(name, {c_figure: c.cycles // steps})

    def race(name: str) -> None:
        """A job of the streams or sequences table."""
        time(name, "cycles", Setup(), "c")
        if with_c and Case.parse(name).c_calls_exp:
            steps, c, _ = speed.time_case(name, Setup(inline_exp=True))
            note(name, {"own exp c": c.cycles // steps})

    for name in speed.CASES:
        race(name)
        if Case.parse(name).is_stream:
            time(name, "general calls", Setup(calls=True))
        else:
            time(name, "default archive", Setup(variant="any"))
    for name in PARTS + LARGE_OR_SPARSE:
        race(name)
    for name in worst.SKIPPED:
        note(name, {"skip": worst.skip(name)})
    for name in export_rust.CASES:
        time(name, "rust", Setup(rust=True))
    for name in worst.CASES:
        if name not in speed.CASES:
            race(name)
        pushes = {kind: push.cycles for kind, push in worst.worst_pushes(name).items()}
        pushes["outlier or merge"] = max(pushes.pop("outlier"), pushes.pop("merge"))
        pushes["push"] = figures[name]["cycles"] * Case.parse(name).models
        note(name, dict(sorted(pushes.items())))
    for name in M0_VITERBI:
        time(name, "m0", Setup("m0", fixed_point=True), "m0 c")
        time(name, "m0 default archive", Setup("m0", fixed_point=True, variant="any"))
    for name in M0_STREAMS:
        time(name, "m0", Setup("m0", fixed_point=True), "m0 c")
    for name in memory.CASES:
        note(name, memory.footprint(name) | {"stack": memory.stack(name)})
    note(SIZED_FLASH, {"sized flash": memory.footprint(SIZED_FLASH, "sized")["flash"]})
    note("spotter", spotter.figures())
    for what, own in activity.figures().items():
        note(f"activity:{what}", own)
    for core, own in monitor.figures().items():
        note(f"monitor:{core}", own)
    for program, own in field.figures().items():
        note(f"field:{program}", own)
    return figures
