"""Models beside sasmodels and bumps: Jacobians of averaged shapes, and two fits of measured data.

python benchmarks/models.py
"""

import sys
import tomllib
import warnings
from importlib.util import find_spec

import timing

import numpy as np  # isort: skip
import sasweave as sw  # isort: skip
from sasweave import models as m
from sasweave.jobs.loader import build_job
from sasweave.models.grid import Grid, Plan
from sasweave.numerics.system import Formula, System
from sasweave.resolution import smearing

SOLVENT = 6.3
LAYERS = {"sld_core": 1, "sld_shell": 3}

# For each shape: sasmodels' name, the free parameters, the same shape from them, and fixed settings
SHAPES = {
    "cylinder": (
        "cylinder",
        {"radius": 25, "length": 200, "sld": 1},
        lambda r, length, sld: m.Cylinder(r, length, sld=sld, solvent_sld=SOLVENT),
    ),
    "elliptical cylinder": (
        "elliptical_cylinder",
        {"radius_minor": 20, "axis_ratio": 1.5, "length": 200, "sld": 1},
        lambda r, e, length, sld: m.Cylinder(r, length, axis_ratio=e, sld=sld, solvent_sld=SOLVENT),
    ),
    "core-shell cylinder": (
        "core_shell_cylinder",
        {"radius": 25, "length": 200, "thickness": 10, **LAYERS},
        lambda r, length, t, *sld: m.CoreShellCylinder(r, length, t, sld=sld, solvent_sld=SOLVENT),
    ),
    "tube": (
        "hollow_cylinder",
        {"radius": 20, "thickness": 10, "length": 200, "sld": 1},
        lambda r, t, length, sld: m.StackedCylinders(
            r + t, [length], hole_radius=r, sld=sld, solvent_sld=SOLVENT
        ),
    ),
    "bicelle": (
        "core_shell_bicelle",
        {"radius": 40, "thick_rim": 10, "thick_face": 8, "length": 30}
        | {"sld_core": 1, "sld_face": 4, "sld_rim": 3},
        lambda r, t, f, length, core, face, rim: m.StackedCylinders(
            r, [f, length, f], thickness=t, sld=[face, core, face, rim], solvent_sld=SOLVENT
        ),
    ),
    "nanodisc": (
        "core_shell_bicelle_elliptical_belt_rough",
        {"radius": 30, "x_core": 1.4, "thick_rim": 10, "thick_face": 8, "length": 24}
        | {"sld_core": 1, "sld_face": 4, "sld_rim": 3},
        lambda r, e, t, f, length, core, face, rim: m.StackedCylinders(
            r,
            [f, length, f],
            thickness=t,
            shell_length=length,
            axis_ratio=e,
            sld=[face, core, face, rim],
            solvent_sld=SOLVENT,
        ),
    ),
    "ellipsoid": (
        "ellipsoid",
        {"radius_equatorial": 25, "radius_polar": 100, "sld": 1},
        lambda a, c, sld: m.Ellipsoid(a, c, sld=sld, solvent_sld=SOLVENT),
    ),
    "core-shell ellipsoid": (
        "core_shell_ellipsoid",
        {"radius_equat_core": 25, "x_core": 3, "thick_shell": 10, **LAYERS},
        lambda a, x, t, *sld: m.Ellipsoid(a, a * x, t, sld=sld, solvent_sld=SOLVENT),
    ),
}
for kind in (m.GaussianSizes, m.LogNormalSizes, m.SchulzSizes):
    SHAPES[f"sphere, {kind.name}"] = (
        "sphere",
        {"radius": 60, "sld": 1, "radius_pd": 0.15},
        lambda r, sld, w, kind=kind: m.Sphere(
            r, sld=sld, solvent_sld=SOLVENT, dispersity={"radius": kind(w)}
        ),
        {"radius_pd_type": kind.name, "radius_pd_n": 35},
    )
SHAPES["core-shell sphere, two widths"] = (
    "core_shell_sphere",
    {"radius": 40, "thickness": 15, **LAYERS, "radius_pd": 0.1, "thickness_pd": 0.15},
    lambda r, t, core, shell, v, w: m.CoreShell(
        r,
        t,
        sld=[core, shell],
        solvent_sld=SOLVENT,
        dispersity={"radius": m.GaussianSizes(v), "thickness": m.GaussianSizes(w)},
    ),
    {"radius_pd_n": 35, "thickness_pd_n": 35},
)
SHAPES["cylinder, disperse radius"] = (
    "cylinder",
    {"radius": 25, "length": 200, "sld": 1, "radius_pd": 0.1},
    lambda r, length, sld, w: m.Cylinder(
        r, length, sld=sld, solvent_sld=SOLVENT, dispersity={"radius": m.GaussianSizes(w)}
    ),
    {"radius_pd_n": 35},
)


def library(name):
    from sasmodels.core import load_model

    return load_model(name, dtype="double", platform="dll")


def time_shape(label, name, free, build, fixed=()):
    """Time the value and Jacobian on 200 points, with sasmodels' usual quadrature."""
    from sasmodels.direct_model import call_kernel

    q = np.linspace(0.005, 0.4, 200)
    kernel = library(name).make_kernel([q])
    given = {"background": 0, "sld_solvent": SOLVENT, **free, **dict(fixed)}

    def differences():
        curve = call_kernel(kernel, given)
        moved = [call_kernel(kernel, given | {key: at * (1 + 1e-7)}) for key, at in free.items()]
        return curve, [
            (y - curve) / (1e-7 * at) for y, at in zip(moved, free.values(), strict=True)
        ]

    model = build(*(sw.Uniform(start=at) for at in free.values()))
    start = model.start()
    system = System([Formula(model.intensity(Grid(q, Plan(start))), len(q))], list(start))
    x = np.array(list(start.values()))
    np.testing.assert_allclose(system.curves(x)[0, 0], differences()[0][0], rtol=0.1)
    ours = timing.cpu_seconds(lambda: [system.jacobians(x) for _ in range(20)]) / 20
    timing.show_ratio(label, ours, timing.cpu_seconds(differences), 5)


def peer_data(curve):
    from sasmodels.data import Data1D

    data = Data1D(curve.q, curve.intensity, dx=curve.dq, dy=curve.sigma)
    data.dxl = data.dxw = None
    if curve.slit_length:
        data.dxl, data.dxw = np.full(len(curve), curve.slit_length), np.zeros(len(curve))
    return data


def peer_fit(name, curves, free, fixed):
    """Fit with bumps' Levenberg-Marquardt. Return the experiments, at the optimum."""
    from bumps.fitproblem import FitProblem
    from bumps.fitters import fit
    from bumps.parameter import Parameter
    from sasmodels.bumps_model import Experiment, Model

    shared = {
        key: Parameter(at, name=key).range(low, high) for key, (at, low, high) in free.items()
    }
    experiments = []
    for curve, own in zip(curves, fixed, strict=True):
        model = Model(name, **own)
        model.background.range(-100, 100)
        for key, parameter in shared.items():
            setattr(model, key, parameter)
        experiments.append(Experiment(peer_data(curve), model))
    problem = FitProblem(experiments)
    problem.setp(fit(problem, method="lm").x)
    return experiments


def peer_error(experiment, curve):
    """Return the largest change in sasmodels' curve, in data errors, as its grids are refined."""
    from sasmodels import resolution
    from sasmodels.direct_model import call_kernel

    given = experiment.model.state()
    given |= {key: 4 * count for key, count in given.items() if key.endswith("_pd_n")}
    coarse = np.sort(experiment.resolution.q_calc)
    fine = np.unique(np.interp(np.arange(len(coarse) * 16) / 16, np.arange(len(coarse)), coarse))
    if curve.slit_length:
        operator = resolution.Slit1D(curve.q, q_length=curve.slit_length, q_calc=fine)
    else:
        operator = resolution.Pinhole1D(curve.q, curve.dq, q_calc=fine)
    converged = call_kernel(experiment.model.sasmodel.make_kernel([operator.q_calc]), given)
    return abs((experiment.theory() - operator.apply(converged)) / curve.sigma).max()


def own_error(model, scale, curve):
    """Return the largest difference from direct integration over the resolution, in data errors."""
    operator = smearing(curve, model.size())
    if curve.slit_length:
        u = np.r_[0, np.geomspace(1e-7, curve.slit_length, 4000)]
        direct = np.trapezoid(model(np.hypot(curve.q[:, None], u)), u) / curve.slit_length
    else:
        z = np.linspace(-7, 7, 701)
        weights = np.exp(-z * z / 2)
        direct = model(abs(curve.q[:, None] + curve.dq[:, None] * z)) @ weights / weights.sum()
    return abs(scale * (operator.apply(model(operator.q)) - direct) / curve.sigma).max()


def time_fit(label, name, curves, free, fixed, model_at):
    path = timing.ROOT / f"tests/real/{label}.toml"
    document = tomllib.loads(path.read_text())
    kernel = library(name)
    peer = timing.cpu_seconds(lambda: peer_fit(kernel, curves, free, fixed), repeats=3)
    for setting, keys in {
        "default": {},
        "one start": {"starts": 1, "intervals": "gaussian"},
    }.items():
        job = build_job(path, "", document | keys)
        timing.show_ratio(f"{label} fit, {setting}", timing.cpu_seconds(job.run), peer, 10)

    ours = {key: entry["value"] for key, entry in job.run().to_dict()["parameters"].items()}
    experiments = peer_fit(kernel, curves, free, fixed)
    error = max(
        own_error(model_at(ours, own), ours["scale"], curve)
        for own, curve in zip(fixed, curves, strict=True)
    )
    print(
        f"  radius {ours['radius']:.2f}, peer {experiments[0].model.radius.value:.2f}; largest "
        f"quadrature error {error:.1e} sigma, peer {max(map(peer_error, experiments, curves)):.1e}"
    )


def time_microemulsion():
    curves, fixed = [], []
    contrasts = {"Core": (6.39, -0.28), "Drop": (-0.55, 6.68), "Shell": (6.39, 6.68)}
    for name, (core, solvent) in contrasts.items():
        file = timing.SHARED / f"data/aot_microemulsion/AOT_Microemulsion-{name}_Contrast.xml"
        curves.append(sw.Dataset(sw.read(file), m.Sphere(1), resolution=0.1).used)
        fixed.append(
            {"sld_core": core, "sld_shell": 0.62, "sld_solvent": solvent}
            | {"radius_pd": 0.13, "radius_pd_n": 35, "radius_pd_type": "lognormal"}
            | {"thickness_pd": 0.42, "thickness_pd_n": 35}
        )
    spread = {"radius": m.LogNormalSizes(0.13), "thickness": m.GaussianSizes(0.42)}

    def model_at(x, own):
        contrast = {"sld": [own["sld_core"], 0.62], "solvent_sld": own["sld_solvent"]}
        return m.CoreShell(x["radius"], x["thickness"], dispersity=spread, **contrast)

    free = {"radius": (20, 5, 60), "thickness": (10, 1, 30), "scale": (0.05, 0, 1)}
    time_fit("aot", "core_shell_sphere", curves, free, fixed, model_at)


def time_latex():
    sans, usans = sw.read_all(timing.SHARED / "data/latex_sans_usans/latex_smeared.xml")
    curves = [sw.preparation.crop(sans, q_range=(0.02, 1)), usans]
    fixed = [{"sld": 1.3, "sld_solvent": 6.3, "radius_pd_n": 35}] * 2

    def model_at(x, _):
        spread = {"radius": m.GaussianSizes(x["dispersity.radius.width"])}
        return m.Sphere(x["radius"], sld=1.3, solvent_sld=6.3, dispersity=spread)

    free = {"radius": (2000, 1000, 4000), "radius_pd": (0.1, 0, 0.3), "scale": (0.01, 0, 1)}
    time_fit("latex", "sphere", curves, free, fixed, model_at)


if __name__ == "__main__":
    if not (find_spec("sasmodels") and find_spec("bumps")):
        print("Skipped: needs sasmodels and bumps (pip install 'sasweave[benchmark]').")
        sys.exit()
    warnings.simplefilter("ignore")
    for label, shape in SHAPES.items():
        time_shape(label, *shape)
    if (timing.SHARED / "data").is_dir():
        time_microemulsion()
        time_latex()
    else:
        print("Skipped the fits: they need the public data in ../shared.")
