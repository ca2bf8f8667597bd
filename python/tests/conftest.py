"""UHMM_COMMAND is the path of the command that Cargo built, which the package must agree with."""

import io
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def command(tmp_path):
    """Runs it in the test's folder, and returns any CSV that it writes."""

    def run(*arguments):
        line = [
            ROOT / "ffi-examples/board/limit",
            "60",
            os.environ["UHMM_COMMAND"],
            *map(str, arguments),
        ]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return pd.read_csv(io.StringIO(done.stdout)) if done.stdout else None

    return run


@pytest.fixture
def pump():
    return pd.read_csv(ROOT / "ffi-examples" / "pump.csv")
