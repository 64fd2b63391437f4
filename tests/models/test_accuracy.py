"""Every shape against sasmodels, or against integrals that share no code with it."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from sasweave import Uniform
from sasweave import models as m
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.system import Formula, System

Q = np.geomspace(1e-4, 0.6, 45)
WATER = {"solvent_sld": 6.3}
approx = np.testing.assert_allclose


def ball(x):
    return 3 * special.spherical_jn(1, x) / x


def disc(x):
    return 2 * special.j1(x) / x


def panels(low, high, count):
    """Composite 12-point Gauss rule."""
    x, w = np.polynomial.legendre.leggauss(12)
    edges = np.linspace(low, high, count + 1)
    half = (high - low) / count / 2
    return (edges[:-1, None] + half * (1 + x)).ravel(), np.tile(half * w, count)


def over_directions(amplitude, q, size, width=0):
    """Return <F> and <|F|^2> of amplitude(qx, qy, qz), over a quarter of the sphere."""
    moments = []
    for one in q:
        theta, by_theta = panels(0, np.pi, 2 + int(one * size / 3))
        phi, by_phi = (
            panels(0, np.pi / 2, 1 + int(one * width / 5)) if width else ([0], [np.pi / 2])
        )
        across = one * np.sin(theta)[:, None]
        f = amplitude(across * np.cos(phi), across * np.sin(phi), one * np.cos(theta)[:, None])
        weights = np.outer(by_theta * np.sin(theta), by_phi) / np.pi
        moments.append([(weights * f).sum().real, (weights * abs(f) ** 2).sum()])
    return np.transpose(moments)


def solids(*pieces):
    """The amplitude of elliptical cylinders (contrast, a, b, bottom, top)."""

    def amplitude(x, y, z):
        return sum(
            rho * np.pi * a * b * disc(np.hypot(a * x, b * y))
            * (np.exp(1j * z * top) - np.exp(1j * z * bottom)) / (1j * z)
            for rho, a, b, bottom, top in pieces
        )  # fmt: skip

    return amplitude


TWINS = {
    "sphere": (m.Sphere(60, sld=1, **WATER), {"radius": 60, "sld": 1}),
    "core_shell_sphere": (
        m.CoreShell(40, 12, sld=[1, 2], **WATER),
        {"radius": 40, "thickness": 12, "sld_core": 1, "sld_shell": 2},
    ),
    "core_multi_shell": (
        m.Multishell([20, 35, 60], sld=[1, 7, 3], **WATER),
        {"radius": 20, "n": 2, "thickness1": 15, "thickness2": 25}
        | {"sld_core": 1, "sld1": 7, "sld2": 3},
    ),
    "fuzzy_sphere": (
        m.Sphere(60, sld=1, roughness=4, **WATER),
        {"radius": 60, "fuzziness": 4, "sld": 1},
    ),
    "cylinder": (m.Cylinder(20, 120, sld=4, **WATER), {"radius": 20, "length": 120, "sld": 4}),
    "elliptical_cylinder": (
        m.Cylinder(15, 70, axis_ratio=1.8, sld=4, **WATER),
        {"radius_minor": 15, "axis_ratio": 1.8, "length": 70, "sld": 4},
    ),
    "core_shell_cylinder": (
        m.CoreShellCylinder(20, 70, 8, sld=[1, 4], **WATER),
        {"radius": 20, "length": 70, "thickness": 8, "sld_core": 1, "sld_shell": 4},
    ),
    "hollow_cylinder": (
        m.StackedCylinders(30, [90], hole_radius=20, sld=2, **WATER),
        {"radius": 20, "thickness": 10, "length": 90, "sld": 2},
    ),
    "core_shell_bicelle": (
        m.StackedCylinders(40, [8, 30, 8], thickness=10, sld=[4, 1, 4, 3], **WATER),
        {"radius": 40, "thick_rim": 10, "thick_face": 8, "length": 30}
        | {"sld_core": 1, "sld_face": 4, "sld_rim": 3},
    ),
    "ellipsoid": (
        m.Ellipsoid(25, 70, sld=4, **WATER),
        {"radius_equatorial": 25, "radius_polar": 70, "sld": 4},
    ),
    "core_shell_ellipsoid": (
        m.Ellipsoid(30, 15, 10, 5, sld=[2, 1], **WATER),
        {"radius_equat_core": 30, "x_core": 0.5, "thick_shell": 10, "x_polar_shell": 0.5}
        | {"sld_core": 2, "sld_shell": 1},
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_absolute_intensity_matches_sasmodels(name, sasmodels_curve):
    model, parameters = TWINS[name]
    approx(model(Q), sasmodels_curve(name, Q, sld_solvent=6.3, **parameters), rtol=1e-5)


@pytest.mark.parametrize("size", [0.1, 30, 1e5])
def test_spheres_chains_and_power_laws_of_any_size(size, sasmodels_curve):
    approx(m.Sphere(size)(Q), ball(Q * size) ** 2, rtol=1e-8)
    chain = sasmodels_curve("mono_gauss_coil", Q, rg=size, i_zero=1)
    approx(m.GaussianChain(size)(Q), chain, rtol=1e-7)
    approx(m.PowerLaw(3.3)(Q), sasmodels_curve("power_law", Q, power=3.3), rtol=1e-12)


@pytest.mark.parametrize(
    ("a", "c"), [(1, 1.5), (20, 50), (10, 2000), (2000, 8), (1500, 1400), (300, 9000)]
)
def test_cylinders_and_ellipsoids_from_small_to_very_large(a, c):
    size = 2 * np.hypot(a, c)
    _, cylinder = over_directions(solids((1 / (2 * np.pi * a * a * c), a, a, -c, c)), Q, size)
    approx(m.Cylinder(a, 2 * c)(Q), cylinder, rtol=1e-5)
    _, ellipsoid = over_directions(lambda x, y, z: ball(np.hypot(a * x, c * z)), Q, size)
    approx(m.Ellipsoid(a, c)(Q), ellipsoid, rtol=1e-5)


def test_random_sizes_at_every_q_max():
    rng = np.random.default_rng(1)
    for _ in range(60):
        a, c, t = 10 ** rng.uniform(0, 2.5, 3)
        ratio, q = 10 ** rng.uniform(-0.5, 0.5), np.array([10 ** rng.uniform(-2.5, -0.3)])
        b, width = a * ratio, 2 * max(a, a * ratio) + 2 * t
        pieces = solids((-1, a, b, -c, c), (2, a + t, b + t, -c - t, c + t))
        _, square = over_directions(pieces, q, width + 2 * (c + t), width)
        model = m.CoreShellCylinder(a, 2 * c, t, axis_ratio=ratio, sld=[1, 2], solvent_sld=0)
        approx(model(q), 1e-4 * square / (2 * np.pi * (a + t) * (b + t) * (c + t)), rtol=1e-4)

        def layered(x, y, z, a=a, c=c, t=t):
            shell = (a + t) ** 2 * (c + 2 * t) * ball(np.hypot((a + t) * x, (c + 2 * t) * z))
            return 2 * shell - a * a * c * ball(np.hypot(a * x, c * z))

        _, (forward, square) = over_directions(layered, [1e-9, *q], 2 * (a + c) + 4 * t)
        approx(m.Ellipsoid(a, c, t, 2 * t, contrasts=[1, 2])(q), square / forward, rtol=1e-4)


@pytest.mark.parametrize("grow", [0.1, 1, 30])
def test_lopsided_stack_with_holes_and_shells(grow):
    r, hole, t = grow * np.array([20, 35, 10]), grow * np.array([5, 0, 4]), 6 * grow
    z, rho = grow * np.array([-60, -40, 10, 60]), [1, -0.5, 3]
    pieces = [(2, r[k] + t, r[k] + t, z[k], z[k + 1]) for k in range(3)]
    pieces += [(rho[k] - 2, r[k], r[k], z[k], z[k + 1]) for k in range(3)]
    pieces += [(-rho[k], hole[k], hole[k], z[k], z[k + 1]) for k in (0, 2)]
    mean, square = over_directions(solids(*pieces), Q, 150 * grow)
    volume = np.pi * ((r + t) ** 2 - hole**2) @ np.diff(z)
    model = m.StackedCylinders(
        r, np.diff(z), hole_radius=hole, thickness=t, sld=[*rho, 2], solvent_sld=0
    )
    approx(model(Q), 1e-4 * square / volume, rtol=1e-5)

    spheres = m.HardSpheres(0.3, radius=50 * grow)
    s = m.Sphere(1e-3, structure=spheres)(Q)
    expected = 1e-4 * (square + mean**2 * (s - 1)) / volume
    approx(model.replace(structure=spheres)(Q), expected, rtol=1e-5)


@pytest.mark.parametrize("belt", [10, 24, 60])
@pytest.mark.parametrize("lengths", [[7, 22, 7], [7, 11, 11, 7]])
def test_nanodisc(belt, lengths):
    a, b = 30, 45
    pieces = [(2, a, b, -18, 18), (-3, a, b, -11, 11)]
    pieces += [(1.5, a + 10, b + 10, -belt / 2, belt / 2), (-1.5, a, b, -belt / 2, belt / 2)]
    mean, square = over_directions(solids(*pieces), [1e-7, *Q], 140, 110)
    spheres = m.HardSpheres(0.1, radius=50)
    contrasts = [2, *[-1] * (len(lengths) - 2), 2, 1.5]
    model = m.StackedCylinders(
        a, lengths, thickness=10, shell_length=belt, axis_ratio=1.5, contrasts=contrasts
    )
    approx(model(Q), square[1:] / square[0], rtol=1e-5)
    interference = mean[1:] ** 2 * (m.Sphere(1e-3, structure=spheres)(Q) - 1)
    approx(model.replace(structure=spheres)(Q), (square[1:] + interference) / square[0], rtol=1e-5)


@pytest.mark.parametrize("grow", [0.1, 1, 100])
def test_raspberry_is_the_mean_over_placements(grow):
    radii, small, count = grow * np.array([30.0, 50]), grow * 8.0, 12
    large = (1 - 2) * radii[0] ** 3 * ball(Q * radii[0]) + 2 * radii[1] ** 3 * ball(Q * radii[1])
    bead, ring = 3 * small**3 * ball(Q * small), radii[1] + small
    # Debye's sum. Two random points on a sphere lie at a distance d with the density d / 2 ring^2.
    d, w = panels(0, 2 * ring, 1000)
    pair = np.sinc(np.outer(Q, d) / np.pi) @ (w * d / (2 * ring**2))
    square = large**2 + count * bead**2 * (1 + (count - 1) * pair)
    square += 2 * count * large * bead * np.sinc(Q * ring / np.pi)
    forward = -(radii[0] ** 3) + 2 * radii[1] ** 3 + count * 3 * small**3
    model = m.Raspberry(radii, small, count, contrasts=[1, 2, 3])
    approx(model(Q), square / forward**2, rtol=1e-6)
    default = model.replace(count=np.pi * ring / small)
    approx(model.replace(count=None)(Q), default(Q), rtol=1e-12)


DENSITIES = {
    m.GaussianSizes: lambda w: stats.truncnorm(-1 / w, np.inf, 1, w),
    m.LogNormalSizes: lambda w: stats.lognorm(w),
    m.SchulzSizes: lambda w: stats.gamma(w**-2, scale=w**2),
}


def over_sizes(kind, width, phase):
    """Return factors on a size and their weights."""
    density = DENSITIES[kind](width)
    low, high = np.log(density.ppf(1e-9)), np.log(density.isf(1e-22))
    near, by = panels(low, 0, 30 + int(phase * min(width, 0.2) * 8))
    far, by_far = panels(1, np.exp(high), 30 + int(np.expm1(high) * max(phase / 10, 1)))
    x = np.r_[np.exp(near), far]
    return x, np.r_[by * np.exp(near), by_far] * density.pdf(x)


@pytest.mark.parametrize("kind", DENSITIES)
@pytest.mark.parametrize(
    ("radius", "width"),
    [(2, 0.3), (50, 0.002), (50, 0.1), (50, 0.19), (50, 0.21), (30, 0.5), (3, 0.8), (5000, 0.05)],
)
def test_dispersity_of_a_radius_and_of_a_thickness(kind, radius, width):
    x, w = over_sizes(kind, width, 2 * radius * Q.max())
    for q in (Q[:20], Q[:33], Q):
        r = radius * x
        square = (r**3 * ball(np.outer(q, r))) ** 2 @ w
        model = m.Sphere(radius, dispersity={"radius": kind(width)})
        approx(model(q), square / (r**6 @ w), rtol=1e-4)
        absolute = 1e-4 * 4 * np.pi / 3 * 2**2 * square / (r**3 @ w)
        approx(model.replace(sld=3, solvent_sld=1)(q), absolute, rtol=1e-4)

        r = 40 + radius * x
        f = r**3 * ball(np.outer(q, r)) + 40**3 * ball(q * 40)[:, None]
        shelled = m.CoreShell(40, radius, contrasts=[2, 1], dispersity={"thickness": kind(width)})
        approx(shelled(q), f**2 @ w / ((r**3 + 40**3) ** 2 @ w), rtol=1e-4)


@pytest.mark.parametrize("kind", DENSITIES)
@pytest.mark.parametrize("key", ["radius", "thickness[0]", "thickness[1]"])
@pytest.mark.parametrize(("width", "widest"), [(0.01, 0.01), (0.15, 0.15), (0.3, 0.3), (0.01, 0.3)])
def test_large_shells_on_both_sides_of_where_fringes_fade(kind, key, width, widest):
    q, falls = np.geomspace(1e-4, 0.3, 120), np.array([-3, 1, 2])
    x, w = over_sizes(kind, width, 900)
    layers = np.full((3, len(x)), 1500.0)
    layers[["radius", "thickness[0]", "thickness[1]"].index(key)] *= x
    radii = layers.cumsum(0)
    f = sum(fall * r**3 * ball(np.outer(q, r)) for fall, r in zip(falls, radii, strict=True))
    spheres, free = m.HardSpheres(0.3, radius=4000), Uniform(0, 1)
    s = m.Sphere(1e-3, structure=spheres)(q)
    expected = (f**2 @ w + (f @ w) ** 2 * (s - 1)) / ((falls @ radii**3) ** 2 @ w)

    model = m.CoreShell(
        1500, [1500, 1500], contrasts=[0, 3, 2], dispersity={key: kind(free)}, structure=spheres
    )
    formula = model.intensity(Grid(q, Plan({free: widest})))
    approx(System([Formula(formula, len(q))], [free]).curves(np.array([width]))[0], expected, 1e-4)


@pytest.mark.parametrize("kind", DENSITIES)
def test_huge_disperse_spheres_follow_porods_law_with_exact_derivatives(kind, check_derivatives):
    model = m.Sphere(1e6, sld=1, solvent_sld=0, dispersity={"radius": kind(0.1)})
    area_over_volume = 3e-6 * DENSITIES[kind](0.1).moment(2) / DENSITIES[kind](0.1).moment(3)
    approx(model(Q[10:]), 1e-4 * 2 * np.pi * area_over_volume / Q[10:] ** 4, rtol=1e-5)
    sizes = {"radius": Uniform(start=3000), "dispersity": {"radius": kind(Uniform(start=0.08))}}
    check_derivatives(model.replace(**sizes), Q)
    check_derivatives(m.CoreShell(thickness=Uniform(start=40), contrasts=[1, 2], **sizes), Q)


@pytest.mark.parametrize("kind", DENSITIES)
def test_zero_width_is_monodisperse(kind):
    for width in (0, Uniform(0, 1, start=0)):
        approx(m.Sphere(50, dispersity={"radius": kind(width)})(Q), m.Sphere(50)(Q), rtol=1e-10)


@pytest.mark.parametrize("kind", DENSITIES)
def test_dispersity_follows_the_conventions_of_sasmodels(kind, sasmodels_curve):
    spread = {"_pd": 0.12, "_pd_type": kind.name, "_pd_n": 70, "_pd_nsigma": 8}
    twin = {f"{size}{key}": v for size in ("radius", "length") for key, v in spread.items()}
    q = Q[:-4:3]
    expected = sasmodels_curve("cylinder", q, radius=20, length=90, sld=4, sld_solvent=6.3, **twin)
    both = {"radius": kind(0.12), "length": kind(0.12)}
    approx(m.Cylinder(20, 90, sld=4, dispersity=both, **WATER)(q), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "key", "scaled"),
    [
        (m.Multishell([20, 50], contrasts=[1, 2]), "size", lambda x: {"radii": [20 * x, 50 * x]}),
        (m.Multishell([20, 50], contrasts=[1, 2]), "radii", lambda x: {"radii": [20 * x, 50 * x]}),
        (m.Multishell([20, 90], contrasts=[1, 2]), "radii[0]", lambda x: {"radii": [20 * x, 90]}),
        (m.Cylinder(10, 50, axis_ratio=3), "radius", lambda x: {"radius": 10 * x}),
        (m.Raspberry([40], 9, contrasts=[1, 2]), "small_radius", lambda x: {"small_radius": 9 * x}),
        (m.Ellipsoid(20, 60), "polar_radius", lambda x: {"polar_radius": 60 * x}),
    ],
)
def test_any_size_can_be_disperse(model, key, scaled):
    model = model.replace(contrasts=None, sld=model.contrasts or 1, solvent_sld=0)
    x, w = panels(0.35, 1.75, 12)
    w = w * stats.gamma(100, scale=0.01).pdf(x)
    each = [model.replace(**scaled(factor)) for factor in x]
    w = w * [one.volume() for one in each]
    expected = w @ [one(Q) for one in each] / w.sum()
    approx(model.replace(dispersity={key: m.SchulzSizes(0.1)})(Q), expected, rtol=1e-4)


def test_disperse_chains_have_masses_that_go_as_rg_squared():
    x, w = over_sizes(m.LogNormalSizes, 0.4, 0)
    y = np.outer(Q, 60 * x) ** 2
    square = 2 * (np.expm1(-y) + y) / y**2 * x**4 @ w
    model = m.GaussianChain(60, dispersity={"rg": m.LogNormalSizes(0.4)})
    approx(model(Q), square / (x**4 @ w), rtol=1e-4)
    absolute = model.replace(sld=1, solvent_sld=3, chain_volume=5000)
    approx(absolute(Q), 1e-4 * 4 * 5000 * square / (x**2 @ w), rtol=1e-4)


@pytest.mark.parametrize("eta", [1e-4, 0.2, 0.55])
def test_hard_spheres_are_accurate_down_to_zero_q(eta):
    a, b = (1 + 2 * eta) ** 2 / (1 - eta) ** 4, 6 * eta * (1 + eta / 2) ** 2 / (1 - eta) ** 4
    q = np.r_[0, np.geomspace(1e-12, 1e-4, 9), Q]

    def direct_correlation(r, k):
        return -(a - b * r + eta * a * r**3 / 2) * r**2 * np.sinc(k * r / np.pi)

    transforms = [integrate.quad(direct_correlation, 0, 1, (k,), limit=200)[0] for k in 100 * q]
    model = m.Sphere(1e-6, structure=m.HardSpheres(eta, radius=50))
    approx(model(q), 1 / (1 - 24 * eta * np.array(transforms)), rtol=1e-9)


def test_sticky_spheres_match_sasmodels(sasmodels_curve):
    given = {"radius_effective": 50, "volfraction": 0.15, "perturb": 0.04, "stickiness": 0.18}
    model = m.Sphere(1e-6, structure=m.StickySpheres(0.15, 0.18, 0.04, radius=50))
    approx(model(Q), sasmodels_curve("stickyhardsphere", Q, **given), rtol=1e-6)
    approx(model([0, 1e-9]), model([1e-6, 1e-6]), rtol=1e-6)


@pytest.mark.parametrize("decoupling", [True, False])
def test_disperse_interacting_ellipsoids_match_sasmodels(decoupling, sasmodels_curve):
    twin = {"radius_equatorial": 25, "radius_polar": 60, "sld": 4, "sld_solvent": 6.3}
    twin |= {"radius_polar_pd": 0.1, "radius_polar_pd_n": 60, "radius_polar_pd_nsigma": 7}
    twin |= {"volfraction": 0.2, "radius_effective": 40, "radius_effective_mode": 0}
    expected = sasmodels_curve("ellipsoid@hardsphere", Q, structure_factor_mode=decoupling, **twin)
    model = m.Ellipsoid(
        25,
        60,
        sld=4,
        dispersity={"polar_radius": m.GaussianSizes(0.1)},
        structure=m.HardSpheres(0.2, radius=40),
        decoupling=decoupling,
        **WATER,
    )
    approx(0.2 * model(Q), expected, rtol=1e-4)


def test_absolute_models_stay_finite_at_the_match_point():
    model = m.Multishell([10, 20], sld=[7, -1], solvent_sld=0)
    curve = model(np.r_[0, Q])
    assert curve[0] < 1e-25
    expected = (8e3 * ball(10 * Q) - 8e3 * ball(20 * Q)) ** 2 * 1e-4 * 4 * np.pi / 3 / 8e3
    approx(curve[1:], expected, rtol=1e-6)
