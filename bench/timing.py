"""Times jobs on the host in CPU seconds, so that other work on the machine matters little."""

import resource
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Run = Callable[[], float]


def in_both_orders(array: Any) -> list[Any]:
    """By rows and by columns. numpy is up to four times faster on a few long columns."""
    return [np.ascontiguousarray(array), np.asfortranarray(array)]


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(job: Callable[[], object]) -> Run:
    def run() -> float:
        begun = cpu_seconds()
        job()
        return cpu_seconds() - begun

    return run


def mean(run: Run) -> float:
    """Over 30 ms at least. A virtual machine's CPU clock can stand still for one short run."""
    total, runs = 0.0, 0
    while total < 0.03:
        total, runs = total + run(), runs + 1
    return total / runs


def best(run: Run) -> float:
    return min(mean(run) for _ in range(3))


def fastest(jobs: Iterable[Callable[[], object]]) -> Run:
    """One trial each tells them apart, at a third of the cost."""
    return min(map(timed, jobs), key=mean)
