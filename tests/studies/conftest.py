from pathlib import Path

import numpy as np
import pytest

import sasweave as sw
from sasweave.studies import Condition, Measurement, RelativeNoise

QUICK = {"errors": "as_given", "starts": 1, "intervals": "gaussian"}
SPHERE_JOB = """
task = "{task}"
{top}
[parameters]
solvent = 1.0
[model]
name = "sphere"
radius = {{ mean = 40, sd = 4 }}
sld = 3
solvent_sld = "solvent"
[datasets.saxs]
q_range = [0.01, 0.2]
points = 30
noise = {{ relative = 0.05, absolute = 1e-3 }}
scale = 0.01
{rest}
"""


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def sphere():
    """A quick, nearly linear experiment: a sphere of 40 A with a free scale and background."""
    model = sw.models.Sphere(sw.Uniform(20, 60))
    noise = RelativeNoise(0.05, 0.005)
    curve = Measurement(np.linspace(0.01, 0.2, 40), model, scale=sw.Uniform(0, 4), noise=noise)
    return Condition({"saxs": curve}, **QUICK)


@pytest.fixture
def job(tmp_path):
    """Load a small job, with keys added at its top and text at its end."""

    def load(rest="", top="", task="study"):
        if task == "study":
            top += '\nerrors = "as_given"\nstarts = 1\nintervals = "gaussian"\nreplicates = 20'
        path = tmp_path / "job.toml"
        path.write_text(SPHERE_JOB.format(task=task, top=top, rest=rest))
        return sw.load_job(path)

    return load
