"""Exports the models that the crate in typed/ includes, which are those that speed.py gives the C."""

from pathlib import Path

from firmware import export
from speed import rust_name
from workload import Case, make_models

CASES = ("filter:gaussian:3x2", "filter:gaussian:8x3", "decoder:gaussian:8x3")

if __name__ == "__main__":
    folder = Path("build/bench/typed")
    folder.mkdir(parents=True, exist_ok=True)
    for name in CASES:
        export(Case.parse(name), make_models(name), folder / f"{rust_name(name)}.rs")
