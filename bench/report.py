"""Measures the device or the host, and prints the tables of docs/performance.md."""

import argparse
import csv
import re
import sys
from pathlib import Path

import budgets
import cores
import device
import real_jobs
from firmware import call
from tables import HostFigures, device_tables, host_tables

PAGE = Path("docs/performance.md")


def measure_host() -> HostFigures:
    figures: HostFigures = {}
    for part in ("gaussians", "parts", "symbols", "python"):
        lines = call(sys.executable, "-B", f"bench/host_{part}.py").splitlines()
        for job, library, figure in csv.reader(lines):
            figures.setdefault(job, {})[library] = float(figure)
    return figures


def rewrite(tables: dict[str, str]) -> None:
    """Each table stands between <!-- NAME --> and <!-- end -->."""
    page = PAGE.read_text()
    for name, text in tables.items():
        place = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if not place:
            sys.exit(f"{PAGE} has no place for the table {name}")
        page = f"{page[: place.start(1)]}{text}\n{page[place.end(1) :]}"
    PAGE.write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=("device", "cores", "host", "real"))
    parser.add_argument("--states", required=True, help="those of the sized archives")
    parser.add_argument("--write", action="store_true", help="rewrite the page and the budgets")
    given = parser.parse_args()
    if given.machine == "host":
        tables = host_tables(measure_host())
    elif given.machine == "real":
        tables = real_jobs.tables()
    elif given.machine == "cores":
        tables = cores.tables()
    else:
        figures = device.measure(with_c=True)
        tables = device_tables(figures, given.states)
        if given.write:
            budgets.write(figures)
    print(*tables.values(), sep="\n\n")
    if given.write:
        rewrite(tables)


if __name__ == "__main__":
    main()
