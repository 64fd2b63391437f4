"""The column files, tables and draws in an output folder."""

import csv
import json
import warnings
from dataclasses import replace

import numpy as np
import pytest

import sasweave as sw
from sasweave import report


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_every_task_writes_its_summary_job_and_tables(result, written):
    assert json.loads((written / "result.json").read_text()) == result.to_dict()
    assert (written / "job.toml").read_text().startswith("# </pre>")
    for table in result.tables():
        assert {p.suffix for p in written.glob(f"tables/{table.name}.*")} == {".csv", ".md", ".tex"}
        assert len(rows(written / f"tables/{table.name}.csv")) == len(table.rows) + 1


def test_no_cell_of_any_csv_is_a_formula(written):
    cells = {cell for path in written.rglob("*.csv") for row in rows(path) for cell in row}
    assert [cell for cell in cells if cell.startswith(("=", "@", "+"))] == []
    assert all(np.isreal(float(cell)) for cell in cells if cell.startswith("-"))


def test_chi2_recomputed_from_a_fits_columns_is_the_reported_one(samples, tmp_path):
    curve = samples.curve()
    model = sw.models.Sphere(sw.Normal(32, 5))
    datasets = {
        "a": sw.Dataset(curve, model, error_factor=2.5),
        "b": sw.Dataset(curve, model, weight=4),
    }
    report.write_results(sw.fit(datasets), tmp_path)
    summary = json.loads((tmp_path / "result.json").read_text())
    for name, reported in summary["datasets"].items():
        q, intensity, sigma, fitted, _, residual = np.loadtxt(tmp_path / f"fits/{name}.dat").T
        np.testing.assert_array_equal([q, intensity], [curve.q, curve.intensity])
        np.testing.assert_allclose(sigma, reported["error_factor"] * curve.sigma, rtol=1e-15)
        np.testing.assert_array_equal(residual, (intensity - fitted) / sigma)
        assert residual @ residual == pytest.approx(reported["chi2"], rel=1e-13)
    header, *covariance = rows(tmp_path / "covariance.csv")
    assert header[1:] == [row[0] for row in covariance] == list(summary["parameters"])
    assert [list(map(float, row[1:])) for row in covariance] == summary["covariance"]
    assert np.loadtxt(tmp_path / "evidence.dat")[:, 2].sum() == pytest.approx(1)


def test_arviz_opens_the_draws(samples, tmp_path):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        arviz = pytest.importorskip("arviz")
    report.write_results(samples.fit(), tmp_path)
    opened = arviz.from_netcdf(tmp_path / "posterior.nc").posterior
    draws = samples.fit().posterior.draws
    assert list(opened.data_vars) == [name.replace("/", "|") for name in draws]
    assert opened["radius"].dims == ("chain", "draw")
    np.testing.assert_array_equal(opened["radius"], draws["radius"])


def test_a_transform_writes_p_of_r_and_files_for_sasbdb(samples, tmp_path):
    result = samples.ift()
    report.write_results(result, tmp_path)
    r, p, _ = np.loadtxt(tmp_path / "pr.dat").T
    assert np.sqrt(np.trapezoid(r**2 * p, r) / np.trapezoid(2 * p, r)) == pytest.approx(
        30 * 0.6**0.5, rel=0.01
    )
    ratio = sw.read(tmp_path / "rescaled.dat").sigma / samples.curve().sigma[1:]
    assert ratio == pytest.approx(1, rel=0.25)

    deposited = {path.suffix: path for path in tmp_path.glob("sasbdb/*")}
    assert np.loadtxt(deposited[".dat"]).shape == (59, 3)
    np.testing.assert_array_equal(np.loadtxt(deposited[".fit"])[:, 3], result.fit[1:])
    for suffix in (".dat", ".fit", ".out"):
        curve = sw.read(deposited[suffix])
        np.testing.assert_allclose(curve.q, samples.Q[1:], rtol=1e-5)
        np.testing.assert_allclose(curve.sigma, result.curve.sigma[1:], rtol=1e-5)
        assert curve.dq is None

    reported = {row[0]: row[1:] for row in rows(tmp_path / "tables/reporting.csv")}
    assert float(reported["p(r): Rg (Å)"][0]) == pytest.approx(result.rg, abs=0.1 * result.rg_sd)
    assert float(reported["Porod volume (Å³)"][0]) == pytest.approx(4 / 3 * np.pi * 30**3, rel=0.2)


def test_a_deconvolutions_files_give_back_the_series(samples, tmp_path):
    result = samples.deconvolve()
    report.write_results(result, tmp_path)
    header, *frames = rows(tmp_path / "concentrations.csv")
    assert header[:3] == ["frame", samples.MARKUP, "'=1+1"]
    stems = report.file_names(result.components).values()
    profiles = [sw.read(tmp_path / f"components/{stem}.dat") for stem in stems]
    assert all(profile.deconvolved for profile in profiles)
    model = np.transpose([p.intensity for p in profiles]) @ np.array(frames, float)[:, 1:3].T
    residuals = (result.series.intensity - model) / result.series.sigma
    assert np.mean(residuals**2) == pytest.approx(1, abs=0.15)
    for name in ("chi2_per_frame", "chi2_per_q"):
        chi2 = np.array(rows(tmp_path / f"{name}.csv")[1:], float)[:, -1]
        assert chi2.mean() == pytest.approx(result.chi2)
    r, p = np.loadtxt(tmp_path / "pr/b_x_b.dat").T[:2]
    assert np.sqrt(np.trapezoid(r**2 * p, r) / np.trapezoid(2 * p, r)) == pytest.approx(
        35, rel=0.03
    )


def test_a_study_writes_every_estimate(samples, tmp_path):
    report.write_results(samples.study(), tmp_path)
    header, *replicates = rows(tmp_path / "estimates/1+1.csv")
    radii = np.array(replicates, float)[:, header.index("radius")]
    assert radii.mean() == pytest.approx(
        samples.study().conditions["=1+1"].parameters["radius"].mean
    )


def test_difference_runs_give_delta_p_and_no_masses(tmp_path):
    small, large = sw.studies.Particle(22), sw.studies.Particle(30)
    runs, fractions = {}, []
    for name, count in (("=a", 12), ("b", 8)):
        x = np.geomspace(0.1, 100, count)
        simulated = sw.studies.simulate_titration(small, large, x, midpoint=5, seed=count).series
        runs[name] = replace(
            simulated, intensity=simulated.intensity - small.profile(simulated.q)[:, None]
        )
        fractions += list(x / (x + 5))
    change = sw.Component(sw.Smooth(zero_at=()), sw.RealSpace(dmax=110))
    report.write_results(sw.deconvolve(runs, {"change": change}), tmp_path)

    _, *frames = rows(tmp_path / "concentrations.csv")
    assert [row[0] for row in frames] == ["'=a"] * 12 + ["b"] * 8
    r, *delta_p = np.array(rows(tmp_path / "pr_by_frame.csv")[1:], float).T
    # Both particles have I(0) = 1, so the second moment of ΔP is the change in Rg squared.
    moments = 2 * np.pi * np.trapezoid(r**2 * np.array(delta_p), r)
    np.testing.assert_allclose(moments, np.array(fractions) * (30**2 - 22**2), atol=15)
    figures = {path.stem for path in tmp_path.glob("figures/*")}
    assert ("pr-change" in figures, "kratky" in figures) == (True, False)
    assert "Mass" not in (tmp_path / "tables/reporting.md").read_text("utf-8")


def test_a_rescaled_curve_keeps_both_kinds_of_resolution(samples, tmp_path):
    result = samples.ift()
    curve = replace(result.curve, dq=0.01 * result.curve.q, slit_length=0.005)
    errors = replace(result.errors, correction=2.0)
    sw.write_results(replace(result, curve=curve, errors=errors), tmp_path)
    written = sw.read(tmp_path / "rescaled.h5")
    assert written.slit_length == 0.005
    np.testing.assert_array_equal([written.sigma, written.dq], [2 * curve.sigma, curve.dq])
