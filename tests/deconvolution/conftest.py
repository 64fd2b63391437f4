import runpy

import pytest

from sasweave.data import Series


@pytest.fixture(scope="session")
def aex(shared):
    """The synthetic ion-exchange run, and the truth that it was made from."""
    truth = runpy.run_path(str(shared / "tools" / "make_aex.py"))["make_aex"]()
    return Series(truth["q"], truth["intensity"], truth["sigma"], truth["x"]), truth
