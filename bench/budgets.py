"""Fails if a device figure has grown beyond budgets.csv, which has each as it was published."""

import csv
import sys
from pathlib import Path

import device

TABLE = Path(__file__).with_name("budgets.csv")
SLACK = 0.03


def flat(figures: device.Figures) -> dict[tuple[str, str], int]:
    """uhmm's own figures."""
    pairs = {(job, name): value for job, row in figures.items() for name, value in row.items()}
    return {key: value for key, value in pairs.items() if key[1].split()[-1] != "c"}


def write(figures: device.Figures) -> None:
    rows = [f"{job},{name},{value}\n" for (job, name), value in flat(figures).items()]
    TABLE.write_text("job,figure,published\n" + "".join(rows))


def main() -> None:
    rows = csv.DictReader(TABLE.read_text().splitlines())
    published = {(row["job"], row["figure"]): int(row["published"]) for row in rows}
    measured = flat(device.measure(with_c=False))
    faults = [f"{key}: measured or published, but not both" for key in published.keys() ^ measured]
    for (job, name), value in measured.items():
        before = published.get((job, name), value)
        if value > before * (1 + SLACK):
            faults.append(f"{job}, {name}: {value} is over {SLACK:.0%} above {before}")
        elif value < before * (1 - SLACK):
            print(f"budgets: {job}, {name} has improved from {before} to {value}")
    if faults:
        sys.exit("\n".join([*faults, "If that is meant, run `make bench-device DOCS=1`."]))
    print(f"budgets: {len(measured)} figures hold")


if __name__ == "__main__":
    main()
