"""The code of the manual's page and of the package's README, as it is typed."""

import re
import runpy
from pathlib import Path

import pytest

import uhmm

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["docs/python.md", "python/README.md"])
def test_a_page_runs_and_exports_the_pump(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    Path("ffi-examples").symlink_to(ROOT / "ffi-examples")
    Path("pump.csv").symlink_to("ffi-examples/pump.csv")
    # Only an installed package has the library: tests/dist/python.sh runs the real call.
    monkeypatch.setitem(vars(uhmm), "copy_library", lambda _, folder: Path(folder).mkdir())
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    Path("page.py").write_text("".join(blocks))
    runpy.run_path("page.py")
    assert "PUMP_STATE_JAMMED" in Path("firmware/pump.h").read_text()
