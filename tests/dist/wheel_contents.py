"""Checks what the wheel holds, against the package that the same `make dist` made.

Usage: wheel_contents.py WHEEL PACKAGE
"""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path


def tracked(folder: str) -> set[str]:
    command = ["git", "-C", folder, "ls-files"]
    return set(subprocess.check_output(command, text=True).splitlines())


def main(path: Path, package: Path) -> None:
    _, version, _, abi, platform = path.stem.split("-")
    # A plain linux_ tag does not say which C library the module needs, and PyPI refuses it.
    assert abi == "abi3" and platform.startswith("manylinux"), f"{path.name} is not portable"

    archives = {f"{own.parent.name}.a": own for own in package.glob("lib/*/libuhmm.a")}
    archives["host.a"] = package / "lib/libuhmm.a"
    licences = ("LICENSE-APACHE", "LICENSE-MIT")
    common = {*tracked("include"), *(f"uhmm-{name}" for name in (*licences, "NOTICES.txt"))}
    library = {*archives, "NOTICES.txt", "source.tar.gz", *(f"common/{name}" for name in common)}
    module = {*tracked("python/uhmm"), "_native.abi3.so", *(f"library/{name}" for name in library)}
    metadata = {"METADATA", "RECORD", "WHEEL", "entry_points.txt"}
    metadata |= {f"licenses/{name}" for name in licences}
    expected = {f"uhmm/{name}" for name in module}
    expected |= {f"uhmm-{version}.dist-info/{name}" for name in metadata}

    with zipfile.ZipFile(path) as wheel:
        names = set(wheel.namelist())
        assert names == expected, f"missing: {expected - names}, stray: {names - expected}"
        for name, archive in archives.items():
            assert wheel.read(f"uhmm/library/{name}") == archive.read_bytes(), name
        for name in licences:
            text = wheel.read(f"uhmm-{version}.dist-info/licenses/{name}")
            assert text == Path(name).read_bytes(), name
        with tarfile.open(fileobj=wheel.open("uhmm/library/source.tar.gz")) as source:
            stray = set(source.getnames()) - tracked(".")
            assert not stray, f"stray in the source: {stray}"
    print(f"wheel: ok, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
