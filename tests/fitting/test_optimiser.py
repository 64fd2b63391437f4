"""The bounded optimiser against SciPy's, on seeded random problems."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import least_squares, lsq_linear

from sasweave.numerics.expressions import Column, Variable, exp, total
from sasweave.numerics.system import Formula, System


def flat(size):
    return {"mean": np.zeros(size), "precision": np.zeros(size)}


@pytest.mark.parametrize("seed", range(25))
def test_bounded_linear_problems(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 12)
    design = (
        rng.standard_normal((40, size)) + 3 * rng.standard_normal((40, 1))
    ) * 10 ** rng.uniform(-4, 4, size)
    reach = 1 / np.linalg.norm(design, axis=0)
    lower, upper = -rng.random(size) * reach * 5, rng.random(size) * reach * 5
    y, unknowns = 3 * rng.standard_normal(40), [Variable() for _ in range(size)]
    formula = total([x * Column(column) for x, column in zip(unknowns, design.T, strict=True)])
    system = System([Formula(formula, 40)], unknowns)
    found = system.minimise(upper, y, np.ones(40), **flat(size), lower=lower, upper=upper)
    expected = lsq_linear(
        design * reach, y, (lower / reach, upper / reach), method="bvls", tol=1e-14
    )
    assert found.converged[0]
    assert found.objective[0] == pytest.approx(2 * expected.cost, rel=1e-7)
    assert ((lower <= found.x) & (found.x <= upper)).all()


@pytest.fixture(scope="module")
def decays():
    t = np.linspace(0, 5, 700)
    a, j, b, k = unknowns = [Variable() for _ in range(4)]
    system = System([Formula(a * exp(Column(-t) * j) + b * exp(Column(-t) * k), len(t))], unknowns)

    def curve(x):
        return x[0] * np.exp(-t * x[1]) + x[2] * np.exp(-t * x[3])

    y = curve([1, 0.5, 2, 3]) + 0.05 * np.random.default_rng(0).standard_normal((12, len(t)))
    return system, curve, y, {"lower": np.zeros(4), "upper": np.array([5, 1, 5, 3])}


def test_batch_of_bounded_nonlinear_problems(decays):
    system, curve, y, bounds = decays
    start = np.array([3, 0.1, 0.5, 1.5])
    found = system.minimise(start, y, np.full(700, 20.0), **flat(4), **bounds)
    for row, x in zip(y, found.x, strict=True):
        expected = least_squares(
            lambda x, row=row: curve(x) - row,
            start,
            bounds=tuple(bounds.values()),
            ftol=1e-14,
            gtol=1e-14,
        )
        np.testing.assert_allclose(x, expected.x, rtol=1e-4)
    assert 0 < (found.x[:, 3] > 3 - 1e-6).sum() < len(y)


def test_threads_can_share_a_system(decays):
    system, _, y, bounds = decays

    def fit(_):
        return system.minimise(np.array([3, 0.1, 0.5, 1.5]), y, np.ones(700), **flat(4), **bounds).x

    with ThreadPoolExecutor(4) as pool:
        for x in pool.map(fit, range(12)):
            np.testing.assert_array_equal(x, fit(0))


def test_a_start_that_is_not_finite_fails_alone(decays):
    system, _, y, _ = decays
    starts = np.array([[1, -1e3, 1, 1], [1, 0.4, 1, 2]])
    open_range = {"lower": np.full(4, -np.inf), "upper": np.full(4, np.inf)}
    found = system.minimise(starts, y[0], np.ones(700), **flat(4), **open_range)
    assert found.converged.tolist() == [False, True]
    assert found.objective[0] == np.inf
