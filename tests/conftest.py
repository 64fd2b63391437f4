import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference jobs, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared, which is not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def cli():
    """Run the command line in a new process."""

    def run(*arguments, cwd=None):
        command = [sys.executable, "-m", "sasweave", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)

    return run
