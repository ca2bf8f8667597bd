"""Lays figures out as the Markdown tables of docs/performance.md, by the name of each."""

import statistics
from collections.abc import Iterable, Sequence

import device
import field
import memory
import worst
from workload import Case

HostFigures = dict[str, dict[str, float]]  # By job, and then by library.
EMISSIONS = {"gaussian": "Gaussians", "classifier": "int8 classifier", "symbols": "symbols"}
PARTS = {
    "poisson": "Poisson counts",
    "mixture": "mixtures of 2",
    "full": "full covariance",
    "mixed": "mixed sensors",
}
LIBRARIES = ("uhmm", "hmmlearn", "bio")
HOST_JOBS = ("likelihood", "viterbi", "posteriors")
SPOTTER = ("cycles", "worst", "flash", "tables", "stream", "stack")
WORST_PUSHES = {
    "first": "First",
    "ambiguous": "Ambiguous",
    "outlier or merge": "Outlier or merge",
    "missing": "Feature missing",
}
FRONT_END = "activity:front end"
HOST_STATES = (2, 4, 8, 16, 32, 64)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell or "") for cell in cells)
        return "| " + " | ".join(texts) + " |"

    return "\n".join([line(heads), "|---|" + "--:|" * (len(heads) - 1), *map(line, rows)])


def title(name: str) -> str:
    if name.endswith(":pump"):
        return f"The pump's {name.partition(':')[0]}"
    case = Case.parse(name)
    size = f"{case.states} × {case.features}" if case.has_readings else str(case.states)
    job = f"Bank of {case.models}" if case.job == "bank" else case.job.capitalize()
    notes = ["left-to-right"] * ("left-right" in name) + [f"lag {case.lag}"] * ("lag" in name)
    notes += ["ring"] * case.ring
    if case.zeros:
        notes.append("1 zero" if case.zeros == 1 else f"{case.zeros} zeros")
    return ", ".join([job, (EMISSIONS | PARTS)[case.emission], size, *notes])


def ratio(theirs: float, ours: float, digits: int = 2) -> str:
    """Bold where uhmm is the slower."""
    text = f"{theirs / ours:.{digits}f}"
    return f"**{text}**" if theirs < ours else text


def by_core(figures: device.Figures, job: str) -> str:
    cores = {"m4f": "Cortex-M4F", "m0": "Cortex-M0+, in fixed point"}
    rows = [
        [name, *map(figures[f"{job}:{core}"].get, SPOTTER[:-1])] for core, name in cores.items()
    ]
    return table(
        ["Core", "Average push", "Worst push", "Flash", "Of which tables", "Stream's RAM"], rows
    )


def worst_row(name: str, found: dict[str, int]) -> list[object]:
    average, pushes = found["push"], [found[kind] for kind in WORST_PUSHES]
    return [title(name), average, *pushes, f"{max(pushes) / average:.2f}"]


def device_tables(figures: device.Figures, states: str) -> dict[str, str]:
    def rows(names: Iterable[str], *columns: str | tuple[str, str]) -> list[list[object]]:
        """A column is a figure, or the ratio of two."""

        def cell(found: dict[str, int], column: str | tuple[str, str]) -> object:
            if isinstance(column, str):
                return found.get(column)
            return ratio(*(found[name] for name in column)) if column[0] in found else None

        return [[title(name), *(cell(figures[name], each) for each in columns)] for name in names]

    timed = [name for name, own in figures.items() if "c" in own and name != FRONT_END]
    streams = [name for name in timed if Case.parse(name).is_stream]
    race, heads = ("c", "cycles", ("c", "cycles")), ("Job", "C", "uhmm", "Speed-up")
    own_exp = ("own exp c", ("own exp c", "cycles"))
    raced = [figures[name] for name in timed]
    mean = statistics.geometric_mean(job["c"] / job["cycles"] for job in raced)
    mean_over_best = statistics.geometric_mean(
        job.get("own exp c", job["c"]) / job["cycles"] for job in raced
    )
    return {
        "streams": table(
            [*heads, "C, own exp", "Speed-up", "In Rust", "General calls"],
            rows(streams, *race, *own_exp, "rust", "general calls"),
        ),
        "sequences": table(
            [*heads, "Without `STATES`"],
            rows((name for name in timed if name not in streams), *race, "default archive"),
        ),
        "mean": f"Over all {len(timed)} jobs of these two tables, the geometric mean of the "
        f"speed-ups is {mean:.2f} against the C with\nnewlib's `expf`, and {mean_over_best:.2f} "
        "against the best C, which has its own `exp` wherever it calls one.\n"
        f'Here `STATES` is "{states}".',
        "worst": table(
            ["Stream", "Average", *WORST_PUSHES.values(), "Worst / average"],
            (worst_row(name, figures[name]) for name in worst.CASES),
        ),
        "m0": table(
            ["Job", "C in `int32`", *heads[2:], "Without `STATES`"],
            rows(device.M0_VITERBI, "m0 c", "m0", ("m0 c", "m0"), "m0 default archive"),
        ),
        "m0 streams": table(
            ["Job", "C in floats", *heads[2:]],
            rows(device.M0_STREAMS, "m0 c", "m0", ("m0 c", "m0")),
        ),
        "skip": f"Skipping {worst.SLEEP:,} steps takes {figures[worst.SKIPPED[0]]['skip']:,} cycles with 3 states, and "
        f"{figures[worst.SKIPPED[1]]['skip']:,} with 8.",
        "memory": table(
            ["Job", "Flash", "Of which tables", "Stream's RAM", "Stack"],
            rows(memory.CASES, "flash", "tables", "stream", "stack"),
        ),
        "spotter": table(
            ["Average push", "Worst push", "Flash", "Of which tables", "Stream's RAM", "Stack"],
            [[figures["spotter"][each] for each in SPOTTER]],
        ),
        "field": table(
            ["The pump's filter", "Cycles a push", "Flash"],
            [[name.capitalize(), *figures[f"field:{name}"].values()] for name in field.PROGRAMS],
        ),
        "monitor": by_core(figures, "monitor"),
        "activity": by_core(figures, "activity")
        + "\n\nOn the Cortex-M4F the front end alone takes {cycles} cycles, and the same features"
        " by hand, in floats,\ntake {c} (`bench/front_end.c`).".format(**figures[FRONT_END]),
        "archives": "A general call links its code for every count in `STATES`: with those above, "
        f"Viterbi takes\n{figures[device.SIZED_FLASH]['sized flash']:,} bytes.",
    }


def python_table(figures: HostFigures) -> str:
    """Its jobs are called python/MODEL/ROWS/CALL."""
    speed_ups: dict[str, dict[str, list[str]]] = {}
    for job, times in figures.items():
        if job.startswith("python/"):
            _, model, _, call = job.split("/")
            cell = speed_ups.setdefault(model, {}).setdefault(call, [])
            cell.append(ratio(times["hmmlearn"], times["uhmm"], digits=1))
    calls = next(iter(speed_ups.values()))
    return table(
        ["Model", *(f"`{call}`" for call in calls)],
        ([model, *map(" / ".join, own.values())] for model, own in speed_ups.items()),
    )


def host_tables(figures: HostFigures) -> dict[str, str]:
    def gaussian(name: str, job: str, library: str = "uhmm") -> list[object]:
        theirs, ours = (figures[f"gaussian {job}"][each] for each in ("hmmlearn", library))
        return [name, f"{theirs:,.0f}", f"{ours:,.1f}", f"{theirs / ours:.1f}"]

    def symbols(job: str, states: int) -> str:
        ours, hmmlearn, bio = map(figures[f"symbols {job} {states}"].__getitem__, LIBRARIES)
        return f"{ours:,.{int(ours < 100)}f} / {hmmlearn / ours:.1f}× / {bio / ours:.0f}×"

    def parts(kind: str, job: str) -> str:
        theirs, ours = (figures[f"{kind} {job}"][each] for each in ("hmmlearn", "uhmm"))
        return f"{ours:,.1f} / {theirs / ours:.1f}×"

    jobs = ("likelihood", "viterbi", "training")
    return {
        "python": python_table(figures),
        "host parts": table(
            ["Emission", *map(str.title, jobs)],
            (
                [name[0].upper() + name[1:], *(parts(kind, job) for job in jobs)]
                for kind, name in PARTS.items()
            ),
        ),
        "host gaussians": table(
            ["Milliseconds", "hmmlearn", "uhmm", "Speed-up"],
            [gaussian(job.capitalize(), job) for job in HOST_JOBS]
            + [gaussian("20 iterations of training", "training")]
            + [gaussian("The same by `uhmm train`", "training", "command")],
        ),
        "host symbols": table(
            ["States", *map(str, HOST_STATES)],
            (
                [job.title(), *(symbols(job, states) for states in HOST_STATES)]
                for job in (*HOST_JOBS, "baum-welch")
            ),
        ),
    }
