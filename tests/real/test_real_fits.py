"""Fits of measured curves, from the job files beside this one."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

import sasweave as sw
from sasweave.jobs.loader import build_job

pytestmark = pytest.mark.usefixtures("shared")


@cache
def fitted(name):
    summary = sw.load_job(Path(__file__).with_name(f"{name}.toml")).run().to_dict()
    return {key: entry["value"] for key, entry in summary["parameters"].items()}, summary


def test_microemulsion_at_three_contrasts():
    values, summary = fitted("aot")
    assert values["radius"] == pytest.approx(23.5, abs=0.15)
    assert values["thickness"] == pytest.approx(7.33, abs=0.1)
    assert values["scale"] == pytest.approx(0.056, abs=0.001)
    assert "misfit" in {finding["code"] for finding in summary["findings"]}


def test_latex_with_pinhole_and_slit_smearing():
    values, summary = fitted("latex")
    assert values["radius"] == pytest.approx(2309, abs=12)
    assert values["scale"] == pytest.approx(0.00884, rel=0.01)
    assert all(dataset["reduced_chi2"] < 1.5 for dataset in summary["datasets"].values())


@cache
def latex_with_every_point():
    path = Path(__file__).with_name("latex.toml")
    document = tomllib.loads(path.read_text())
    del document["datasets"]["sans"]["q_range"]
    return build_job(path, "", document).run()


def test_latex_points_that_only_the_gaussians_tail_describes_are_left_out():
    result = latex_with_every_point()
    assert "near_beam" in {finding.code for finding in result.findings}
    assert result.datasets["sans"].points >= 295
    assert result.reduced_chi2 < 1.5


@pytest.mark.xfail(strict=True, reason="2328 A: the next test shows why sasmodels gives 2309 A")
def test_latex_radius_with_every_point():
    assert latex_with_every_point().parameters["radius"].value == pytest.approx(2309, abs=12)


def test_every_latex_point_through_sasmodels_smearing_gives_its_radius_on_its_grid_only(shared):
    resolution = pytest.importorskip("sasmodels.resolution")
    sans, usans = sw.read_all(shared / "data/latex_sans_usans/latex_smeared.xml")
    slit = resolution.Slit1D(usans.q, q_length=usans.slit_length)

    def radius(grid):
        pinhole = resolution.Pinhole1D(sans.q, sans.dq, q_calc=grid)

        def residuals(x):
            spread = {"radius": sw.models.GaussianSizes(x[1])}
            model = sw.models.Sphere(x[0], sld=5, solvent_sld=0, dispersity=spread)
            parts = zip((sans, usans), (pinhole, slit), x[3:], strict=True)
            return np.concatenate(
                [
                    (x[2] * op.apply(model(op.q_calc)) + b - c.intensity) / c.sigma
                    for c, op, b in parts
                ]
            )

        start = np.array([2300, 0.05, 0.009, 0.06, 1.5])
        return least_squares(residuals, start, x_scale=start, diff_step=1e-5).x[0]

    assert radius(None) == pytest.approx(2309, abs=2)
    assert radius(np.r_[np.arange(1e-4, 0.03, 1e-4), np.arange(0.03, 0.5, 4e-4)]) < 2309 - 12


def test_nanodisc_with_molecular_constraints():
    values, summary = fitted("nanodisc")
    assert len(summary["datasets"]) == 5
    assert 55 < values["area_per_lipid"] < 70
    assert 1.2 < values["axis_ratio"] < 1.7
    # The absolute scale is right for X-rays and neutrons alike.
    for sample, known in {"saxs": 22.6, "d100": 22.6, "d42": 38.5}.items():
        assert values[f"{sample}_concentration"] == pytest.approx(known, rel=0.15)
