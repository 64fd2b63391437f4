"""The examples in the README, the manual and the notebooks run."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return [text for language, text in found if language in languages]


def python(code, folder):
    (folder / "page.py").write_text(code, encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "examples"
    shutil.copytree(ROOT / "examples", folder, ignore=shutil.ignore_patterns("data"))
    subprocess.run([sys.executable, folder / "simulate.py"], check=True)
    return folder


@pytest.fixture
def scratch(examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, scratch, cli):
    """Python blocks run in order, as do commands on the example files. TOML blocks parse."""
    for text in blocks(page, "toml"):
        assert tomllib.loads(text)
    for line in "".join(blocks(page, "sh", "bash", "console")).replace("\\\n", "").splitlines():
        if line.startswith("sasweave ") and "examples/" in line and "--scheduler" not in line:
            done = cli(*shlex.split(line, comments=True)[1:], cwd=scratch)
            assert done.returncode == 0, f"{line}\n{done.stderr}"
    if code := blocks(page, "python"):
        python("\n".join(code), scratch)


@pytest.mark.parametrize(
    "notebook", sorted((ROOT / "examples").glob("*.ipynb")), ids=lambda p: p.name
)
def test_notebook(notebook, scratch):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    python("\n".join(code), scratch / "examples")
