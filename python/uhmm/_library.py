"""The C library that an exported header needs."""

import argparse
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

# backend.py fills this.
_LIBRARY = Path(__file__).with_name("library")


def _prebuilt() -> list[str]:
    return sorted(archive.stem for archive in _LIBRARY.glob("*.a"))


def _build(target: str, archive: Path) -> None:
    """As `make lib` does, from the source that the package holds."""
    with tempfile.TemporaryDirectory() as root, tarfile.open(_LIBRARY / "source.tar.gz") as source:
        source.extractall(root, filter="data")
        command = ["bash", f"{root}/packaging/build-archive", target, str(archive)]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        problem = f"the package has no archive for {target!r}"
        if _prebuilt():
            problem += f". It has these: {', '.join(_prebuilt())}"
        raise ValueError(f"{problem}.\nBuilding one failed: {done.stderr.strip()}")


def copy_library(target: str, folder: str | os.PathLike[str]) -> None:
    """Puts `uhmm.h`, `uhmm.hpp`, `libuhmm.a` and their licences in a folder of a firmware project.

    `target` names the core: "thumbv7em-none-eabihf" is a Cortex-M4F, and "host" is this computer.
    A released wheel holds the archives. Any other is built now, which takes Rust and a minute or so.
    """
    with tempfile.TemporaryDirectory() as work:
        archive = _LIBRARY / f"{target}.a"
        if target not in _prebuilt():
            archive = Path(work, "libuhmm.a")
            _build(target, archive)
        # Not `copytree`, which would give an old date to a header that a build then misses.
        Path(folder).mkdir(parents=True, exist_ok=True)
        for file in (_LIBRARY / "common").iterdir():
            shutil.copyfile(file, Path(folder, file.name))
        shutil.copyfile(archive, Path(folder, "libuhmm.a"))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="uhmm-library", description="Put uhmm's C headers and archive in a folder."
    )
    prebuilt = ", ".join(_prebuilt()) or "none"
    parser.add_argument("target", help=f"such as thumbv7em-none-eabihf. Prebuilt: {prebuilt}")
    parser.add_argument("folder")
    given = parser.parse_args()
    try:
        copy_library(given.target, given.folder)
    except (OSError, ValueError) as error:
        parser.exit(1, f"uhmm-library: {error}\n")
