import numpy as np
import pytest

from sasweave.models.grid import Grid, Plan
from sasweave.numerics.system import Formula, System


@pytest.fixture(scope="session")
def sasmodels_curve():
    """The curve of a sasmodels model, in 1/cm at scale 1 and without background."""
    core = pytest.importorskip("sasmodels.core")
    from sasmodels.direct_model import call_kernel

    def curve(name, q, **parameters):
        kernel = core.load_model(name, dtype="double", platform="dll").make_kernel([q])
        return call_kernel(kernel, {"background": 0, **parameters})

    return curve


@pytest.fixture(scope="session")
def check_derivatives():
    """Compare a model's derivatives with central differences."""

    def check(model, q, tolerance=1e-5):
        start = model.start()
        assert start
        formula = Formula(model.intensity(Grid(q, Plan(start))), len(q))
        system = System([formula], list(start))
        x = np.array([np.log(at) if free.logarithmic else at for free, at in start.items()])
        (curve,), (jacobian,) = system.jacobians(x)
        for k, step in enumerate(np.diag(1e-6 * np.maximum(abs(x), 0.1))):
            difference = (system.curves(x + step) - system.curves(x - step))[0] / (2 * step[k])
            size = abs(difference) + abs(curve) / max(abs(x[k]), 0.1)
            np.testing.assert_array_less(abs(jacobian[k] - difference), tolerance * size)

    return check
