"""Builds the wheel with maturin, once the C library has been put in the package.

The library's source is always there. UHMM_DIST may name the tree that `make dist` installs, whose
archives then go in too.
"""

import os
import shutil
import tarfile
import tomllib
from pathlib import Path
from typing import Any

import maturin

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
LIBRARY = HERE / "uhmm" / "library"

get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
get_requires_for_build_editable = maturin.get_requires_for_build_editable


def pack_source(output: Path) -> None:
    """Cargo reads every member of the workspace, even to build one."""
    members = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
    files = {ROOT / name for name in ("Cargo.toml", "Cargo.lock", "build.rs")}
    files.update(*((ROOT / folder).rglob("*") for folder in ("src", "packaging")))
    files.update(*((ROOT / own).rglob(kind) for own in members for kind in ("Cargo.toml", "*.rs")))
    with tarfile.open(output, "w:gz") as source:
        for file in sorted(own for own in files if own.is_file() and not own.is_symlink()):
            source.add(file, file.relative_to(ROOT))


def stage(library: Path = LIBRARY) -> None:
    shutil.rmtree(library, ignore_errors=True)
    common = shutil.copytree(ROOT / "include", library / "common")
    for licence in ROOT.glob("LICENSE-*"):
        shutil.copy(licence, common / f"uhmm-{licence.name}")
    pack_source(library / "source.tar.gz")
    if dist := os.environ.get("UHMM_DIST"):
        documents = Path(dist, "share", "doc", "uhmm")
        shutil.copy(documents / "NOTICES-firmware.txt", common / "uhmm-NOTICES.txt")
        shutil.copy(documents / "NOTICES-python.txt", library / "NOTICES.txt")
        for archive in Path(dist, "lib").rglob("libuhmm.a"):
            target = "host" if archive.parent.name == "lib" else archive.parent.name
            shutil.copy(archive, library / f"{target}.a")


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    stage()
    try:
        return str(maturin.build_wheel(*arguments, **keywords))
    finally:
        shutil.rmtree(LIBRARY)


def build_editable(*arguments: Any, **keywords: Any) -> str:
    stage()
    return str(maturin.build_editable(*arguments, **keywords))


def build_sdist(*_: Any, **__: Any) -> str:
    raise NotImplementedError("uhmm has no source distribution: install a wheel, or from git")
