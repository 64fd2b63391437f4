"""The simulated experiments of Larsen, arXiv:2311.06408.

Inputs marked "guess" are not published. They were chosen once, and not tuned to the paper's table.
"""

from collections.abc import Callable

import numpy as np

import sasweave as sw
from sasweave.fitting import AlphaGrid
from sasweave.studies import PAPER_SANS, PAPER_SAXS, Condition, Measurement

PROTOCOL = {"errors": "as_given", "starts": 1, "intervals": "gaussian"}

# Each pair is a true value and its prior's width (Tables 2 and 3).
RADII = [(10, 5), (30, 10), (50, 15), (70, 20)]
CONTRASTS = {
    "saxs": [(2, 0.2), (3, 0.3), (4, 0.4)],
    "sans": [(-0.1, 0.01), (0.1, 0.01), (0.05, 0.005)],
}
SCALE = {"saxs": (0.5, 0.05), "sans": (0.8, 0.08)}
BACKGROUND = {"saxs": (1e-5, 1e-2), "sans": (1e-4, 1e-2)}
NOISE = {"saxs": PAPER_SAXS, "sans": PAPER_SANS}
INFORMATION = {"saxs": 17.74, "sans": 4.74}  # good parameters, from the author's sample input

# The radii's priors and the range of log10 alpha in Figure 4
GAUSSIAN = {
    "poor": ([(5, 5), (40, 10), (45, 15), (90, 20)], (-1.5, 2)),
    "good": ([(8, 4), (35, 10), (40, 20), (80, 20)], (-1, 2)),
    "best": (RADII, (1, 6)),
}


def uniform(value: float, width: float, reach: float = 5) -> sw.Uniform:
    """Return a flat prior around the true value. Models raise a size's lower end to 0."""
    return sw.Uniform(value - reach * width, value + reach * width, value)


def measurements(
    models: dict,
    sans: int = 50,
    saxs: int = 400,
    prior: Callable = uniform,
    q_range: tuple[float, float] = (0.001, 0.5),
) -> dict[str, Measurement]:
    """Return the SAXS-like and the SANS-like measurement of two models."""
    return {
        name: Measurement(
            np.linspace(*q_range, points),
            models[name],
            scale=prior(*SCALE[name]),
            background=prior(*BACKGROUND[name]),
            noise=NOISE[name],
            information=INFORMATION[name],
        )
        for name, points in (("saxs", saxs), ("sans", sans))
    }


def shells(prior: Callable = uniform, radii: list = RADII, **options: object) -> dict:
    """Return the core with three shells, in both contrasts."""
    shared = [prior(*radius) for radius in radii]
    return {
        name: sw.models.Multishell(shared, contrasts=[1, *(prior(*c) for c in own)], **options)
        for name, own in CONTRASTS.items()
    }


def plain(sans: int = 50, saxs: int = 400) -> Condition:
    return Condition(measurements(shells(), sans, saxs), **PROTOCOL)


def core_contrast(sans: int, saxs: int) -> Condition:
    base = plain(sans, saxs)
    neutron = base.measurements["sans"]
    core = neutron.replace(  # guess: scale, background and noise as for SANS, and its information
        model=sw.models.Sphere(neutron.model.radii[0]),
        scale=uniform(*SCALE["sans"]),
        background=uniform(*BACKGROUND["sans"]),
        information=3.5,
    )
    return base.measuring(core=core)


def hard_spheres(sans: int, saxs: int) -> Condition:
    structure = sw.models.HardSpheres(uniform(0.2, 0.02))  # inferred from the table; width a guess
    return Condition(measurements(shells(structure=structure), sans, saxs), **PROTOCOL)


def raspberry(sans: int, saxs: int) -> Condition:
    truth = {
        name: sw.models.Raspberry(
            [value for value, _ in RADII[:3]],
            small_radius=10,  # guess: it keeps the outer radius of 70 A
            contrasts=[1, *(value for value, _ in own)],
        )
        for name, own in CONTRASTS.items()
    }
    fitted = shells()
    radii = fitted["saxs"].radii
    return Condition(
        measurements(truth, sans, saxs),
        fit=measurements(fitted, sans, saxs),
        derived={"shell 1": radii[1] - radii[0], "shell 2": radii[2] - radii[1]},
        **PROTOCOL,
    )


def smeared(sans: int, saxs: int, factor: float) -> Condition:
    base = plain(sans, saxs)
    neutron = base.measurements["sans"]
    q = neutron.curve.q
    dq = factor * np.hypot(0.002, 0.0425 * q)  # guess: stands in for those of SASBDB's SASDL53
    return base.measuring(sans=neutron.replace(curve=sw.Curve(q, np.zeros(sans), dq=dq)))


def stacked_cylinders(sans: int, saxs: int) -> Condition:
    # guess: all sizes, contrasts and widths
    radius, lengths = uniform(25, 5), [uniform(20, 5), uniform(50, 10), uniform(30, 10)]
    models = {
        name: sw.models.StackedCylinders(
            radius, lengths, contrasts=[1, *(uniform(*contrast) for contrast in own[:2])]
        )
        for name, own in CONTRASTS.items()
    }
    return Condition(measurements(models, sans, saxs, q_range=(0.0001, 0.3)), **PROTOCOL)


def weighting_schemes(base: Condition) -> dict[str, Condition]:
    """Return the five columns of Table 1."""
    schemes = {name: base.replace(weights=name) for name in ("points", "reduced", "information")}
    for kept in ("sans", "saxs"):
        others = [name for name in base.measurements if name != kept]
        schemes[f"{kept}_only"] = base.replace(leave_out=others)
    return schemes


def wrong_errors(name: str, factor: float) -> Condition:
    """Return row 50:400 with one dataset's errors misstated (Figures 3 and S6)."""
    base = plain()
    return base.measuring(**{name: base.measurements[name].replace(sigma_factor=factor)})


def gaussian_prior(name: str) -> Condition:
    """Return row 50:400 fitted with one of the priors of Figure 4."""
    radii, log10_range = GAUSSIAN[name]
    fit = measurements(shells(sw.Normal, radii), prior=sw.Normal)
    return plain().replace(fit=fit, alpha=AlphaGrid(log10_range, 11))


def narrow_uniform(reach: float) -> Condition:
    """Return row 50:400 with radii and contrasts within `reach` widths of the truth (Figure S8)."""
    fit = measurements(shells(lambda value, width: uniform(value, width, reach)))
    if reach < 5:
        fit["saxs"] = fit["saxs"].replace(scale=sw.Uniform(0.45, 0.55))
    return plain().replace(fit=fit)
