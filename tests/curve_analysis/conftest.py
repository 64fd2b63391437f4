import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def shapes():
    """Particles with known sizes, and `measure`, which adds noise."""
    script = Path(__file__).resolve().parents[2] / "benchmarks" / "ift_shapes.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def globule(shapes):
    return shapes.ellipsoid(24, 40)


@pytest.fixture
def curve(shapes, globule, rng):
    return shapes.measure(globule.intensity, rng, noise=0.01)
