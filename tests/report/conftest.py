import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from sasweave import report

_SAMPLES = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("samples.py"))))


@pytest.fixture(scope="session")
def samples():
    """The names in samples.py."""
    return _SAMPLES


@pytest.fixture(scope="session", params=_SAMPLES.SAMPLES)
def result(request):
    """A result of each task in turn."""
    return _SAMPLES.SAMPLES[request.param]()


@pytest.fixture(scope="session")
def written(result, tmp_path_factory):
    """The output folder of `result`. Do not change it."""
    folder = tmp_path_factory.mktemp(result.task)
    report.write_results(result, folder, job_text=f"# </pre>{_SAMPLES.MARKUP}\n")
    return folder
