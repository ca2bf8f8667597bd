"""Times jobs on the host in CPU seconds, so that other work on the machine matters little."""

import resource
import time
from collections.abc import Callable

Run = Callable[[], float]


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(job: Callable[[], object]) -> Run:
    def run() -> float:
        begun = cpu_seconds()
        job()
        return cpu_seconds() - begun

    return run


def best(run: Run) -> float:
    """The fastest of at least three runs, which go on for a tenth of a second."""
    times = [run() for _ in range(3)]
    while sum(times) < 0.1:
        times.append(run())
    return min(times)
