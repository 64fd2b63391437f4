"""The compiled interpreter against NumPy, SciPy and finite differences."""

import pickle

import numpy as np
import pytest
from scipy import special

from sasweave.numerics import expressions as e
from sasweave.numerics.expressions import Column, External, Loop, Variable, evaluate
from sasweave.numerics.system import Formula, System

approx = np.testing.assert_allclose
X = np.r_[np.geomspace(1e-9, 3e4, 700), 0.4 + np.linspace(-1, 1, 9) / 1e9, np.linspace(9, 15, 300)]


def run(formula, size, values):
    (curve,), (jacobian,) = System([Formula(formula, size)], list(values)).jacobians(
        np.array(list(values.values()), float)
    )
    return curve, jacobian


def differences(formula, values):
    return [
        (evaluate(formula, values | {v: at + 1e-6}) - evaluate(formula, values | {v: at - 1e-6}))
        / 2e-6
        for v, at in values.items()
    ]


@pytest.mark.parametrize(
    ("function", "value", "slope", "tolerance"),
    [
        (e.sin, np.sin, np.cos, 1e-14),
        (e.cos, np.cos, lambda x: -np.sin(x), 1e-14),
        (e.sinc, lambda x: np.sin(x) / x, lambda x: -special.spherical_jn(1, x), 1e-14),
        (
            e.sphere,
            lambda x: 3 * special.spherical_jn(1, x) / x,
            lambda x: -3 * special.spherical_jn(2, x) / x,
            1e-13,
        ),
        (e.jinc, lambda x: 2 * special.j1(x) / x, lambda x: -2 * special.jv(2, x) / x, 2e-11),
    ],
)
@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_waves_and_their_slopes(function, value, slope, tolerance, order):
    x = np.sort(X)[:: -1 if order == "falling" else 1]
    x = np.random.default_rng(0).permutation(x) if order == "shuffled" else x
    for sign in (1, -1):
        shift = Variable()
        curve, (derivative,) = run(function(Column(sign * x) + shift), len(x), {shift: 0})
        approx(curve, value(sign * x), atol=tolerance, rtol=0)
        approx(derivative, slope(sign * x), atol=tolerance, rtol=0)


@pytest.mark.parametrize("function", [e.sinc, e.jinc, e.sphere, e.debye, e.exp])
@pytest.mark.parametrize("at", [0.0, 0.3, 5.0, 40.0])
def test_functions_of_single_numbers(function, at):
    x = Variable()
    curve, jacobian = run(function(x), 3, {x: at})
    approx(curve, function(at), rtol=1e-10)
    approx(jacobian, differences(function(x), {x: at})[0], rtol=1e-6, atol=1e-8)


def test_exponential_over_its_whole_range():
    x, shift = np.r_[np.linspace(-707, 708, 2001), -800, -np.inf, 800, np.inf, np.nan], Variable()
    curve, (slope,) = run(e.exp(Column(x) + shift), len(x), {shift: 0})
    with np.errstate(over="ignore"):
        approx(curve, np.exp(x), rtol=1e-14)
    approx(slope, curve)


def test_debye_function_on_both_sides_of_zero():
    x, shift = np.r_[-X[X < 30], X], Variable()
    curve, (slope,) = run(e.debye(Column(x) + shift), len(x), {shift: 0})
    approx(curve, special.hyp1f1(1, 3, -x), rtol=1e-11)
    approx(slope, -special.hyp1f1(2, 4, -x) / 3, rtol=1e-10)


@pytest.mark.parametrize("exponent", [2, 3, 8, 9, -1, -8, 0.5, -0.5, 1 / 3, 2.5])
def test_powers(exponent):
    x, factor = np.linspace(0.1, 3, 20), Variable()
    curve, (slope,) = run((Column(x) * factor) ** exponent, len(x), {factor: 2})
    approx(curve, (2 * x) ** exponent, rtol=1e-14)
    approx(slope, exponent * curve / 2, rtol=1e-14)


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_with_nested_loops(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 7, 64, 513, 1100]))
    values = {Variable(): at for at in rng.uniform(0.5, 1.5, 4)}
    steps = [
        lambda a, b: a + b,
        lambda a, b: 0.3 * a - b,
        lambda a, b: a * e.sinc(b),
        lambda a, b: e.sphere(a * b),
        lambda a, b: e.jinc(a) ** 2 + b,
        lambda a, b: e.cos(a) / (1 + b**2),
        lambda a, b: e.exp(-(a**2)) * b,
    ]

    def grown(nodes, depth):
        for _ in range(4):
            a, b = (nodes[k] for k in rng.integers(len(nodes), size=2))
            nodes = [*nodes, steps[rng.integers(len(steps))](a, b)]
            if depth and rng.random() < 0.5:
                loop = Loop(int(rng.integers(1, 5)))
                inner = grown([*nodes[-4:], loop.sample(rng.random(loop.count))], depth - 1)
                nodes += [term / loop.count for term in loop.sums(*inner[-2:], nodes[0], 1.0)]
        return nodes

    q = Column(rng.uniform(0, 3, size))
    formula = e.total([q, *grown([*values, q], 3)])
    curve, jacobian = run(formula, size, values)
    approx(curve, evaluate(formula, values), rtol=1e-9, atol=1e-9)
    approx(jacobian, differences(formula, values), rtol=1e-6, atol=1e-6)


def test_external_functions_see_their_whole_grid_inside_and_outside_loops():
    q, a, b = np.linspace(0, 1, 1200), Variable(), Variable()

    def running(rate, height):
        return np.cumsum(height * np.exp(-rate * q))

    loop = Loop(3)
    factor = loop.sample(np.array([1.0, 2, 3]))
    formula = loop.sums(External(running, [a * factor, a + b]) * b)[0] + External(running, [b, b])

    def expected(a, b):
        return sum(running(a * k, a + b) * b for k in (1, 2, 3)) + running(b, b)

    curve, jacobian = run(formula, len(q), {a: 2, b: 3})
    approx(curve, expected(2, 3), rtol=1e-13)
    slopes = [expected(2 + 1e-30j, 3).imag * 1e30, expected(2, 3 + 1e-30j).imag * 1e30]
    approx(jacobian, slopes, rtol=1e-5, atol=1e-3)


def test_an_external_function_raises_its_own_error():
    x = Variable()
    with pytest.raises(ZeroDivisionError):
        run(External(lambda at: np.ones(2) * (1 / at), [x]), 2, {x: 0})


def test_formulas_survive_pickling():
    x = Variable()
    x, formula = pickle.loads(pickle.dumps((x, 1 + e.exp(2 * x))))
    assert run(formula, 1, {x: 1})[0] == pytest.approx(1 + np.e**2)


def test_a_sample_outside_its_loop_is_an_error():
    with pytest.raises(ValueError, match="outside its sums"):
        run(Loop(2).sample(np.ones(2)) * (x := Variable()), 1, {x: 1})
