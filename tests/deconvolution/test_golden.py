"""Agreement with the REGALS program, to the tolerances stated with its golden files."""

import tomllib

import numpy as np
import pytest

from sasweave import Component, Simple, Smooth, deconvolve, load_job, read_series
from sasweave.deconvolution import evolving_factors, factor_analysis, rotate
from sasweave.jobs.loader import build_job

JOBS = {
    "pheh_titration": "PheH_titration",
    "msba_mixing": "MsbA_time_resolved",
    "cypa_tjump": "CypA_Tjump",
}

MIXED_BASES = """
[dimer]
concentration = { basis = "smooth", range = [19.95262314969, 125892.5411794], nodes = 31, zero_at = ["end"], smoothing = 1e-3 }
profile = { basis = "real_space", dmax = 70, nodes = 41, zero_at = [], smoothing = 1e10 }
[monomer]
concentration = { basis = "simple", smoothing = 1e-5 }
profile = { basis = "smooth", nodes = 60, smoothing = 1e3 }
"""  # noqa: E501

AEX = """
task = "deconvolve"
iterations = 50
series.file = "aex.npz"
[components]
monomer.concentration = { basis = "smooth", range = [730, 1270], smoothing = 0 }
dimer.concentration = { basis = "smooth", range = [1150, 1600], smoothing = 0 }
salt.concentration = { basis = "smooth", range = [-0.001, 1736.001], zero_at = [], good_parameters = 8 }
low_q.concentration = { basis = "smooth", range = [200.999, 1736.001], zero_at = ["start"], good_parameters = 8 }
"""  # noqa: E501


def document(shared, job):
    return tomllib.loads((shared / "jobs" / f"{job}.toml").read_text())


def run(folder, tables, **changes):
    return build_job(folder / "job.toml", "", tables | changes).run()


def golden(shared, name):
    return np.load(shared / "data" / "regals" / "golden" / f"{name}.npz")


def assert_columns(result, pick, expected, tolerance=1e-6):
    ours = np.column_stack([pick(part) for part in result.components.values()])
    assert (np.abs(ours - expected) / np.abs(expected).max(axis=0)).max() < tolerance


def assert_iterate(result, expected, prefix="", tolerance=1e-6):
    for attribute, key in (("fitted_profile", "profiles"), ("concentration", "concentrations")):
        assert_columns(
            result, lambda p, a=attribute: getattr(p, a), expected[prefix + key], tolerance
        )


def assert_extracted(result, expected):
    assert result.chi2 == pytest.approx(expected["chi2"], rel=1e-7)
    assert result.chi2_per_frame == pytest.approx(expected["chi2_per_frame"], rel=1e-6)
    assert_columns(result, lambda p: p.profile.intensity, expected["extracted_profiles"])
    assert_columns(result, lambda p: p.isolated_sigma, expected["extracted_profiles_sigma"])
    assert_columns(
        result, lambda p: p.extracted_concentration, expected["extracted_concentrations"]
    )
    assert_columns(
        result, lambda p: p.concentration_sigma, expected["extracted_concentrations_sigma"]
    )


@pytest.mark.parametrize("job", JOBS)
def test_published_iterates(shared, job):
    expected, tables = golden(shared, JOBS[job]), document(shared, job)
    result = run(shared / "jobs", tables)
    assert_iterate(result, expected)
    assert_extracted(result, expected)
    assert_columns(result, lambda part: part.pr, expected["pr"])
    assert_iterate(run(shared / "jobs", tables, iterations=1), expected, "first_")


@pytest.mark.parametrize("job", JOBS)
def test_fixed_points(shared, job):
    expected = golden(shared, JOBS[job])
    result = run(shared / "jobs", document(shared, job), iterations=None)
    assert result.converged
    assert result.iterations < 200
    assert_iterate(result, expected, "converged_", 1e-4)


@pytest.mark.parametrize("job", JOBS)
def test_automatic_rule_of_a_fixed_count(shared, job):
    expected, tables = golden(shared, JOBS[job]), document(shared, job)
    for component in tables["components"].values():
        del component["profile"]["smoothing"], component["concentration"]["smoothing"]
    parts = run(shared / "jobs", tables, iterations=1).components.values()
    for side in ("profile", "concentration"):
        ours = [part.smoothing[side] for part in parts]
        assert ours == pytest.approx(expected[f"auto_lambda_{side}"], rel=0.1)


def test_mixed_bases(shared):
    expected, tables = golden(shared, "mixed_bases"), document(shared, "msba_mixing")
    result = run(shared / "jobs", tables, iterations=20, components=tomllib.loads(MIXED_BASES))
    assert_iterate(result, expected)
    assert result.chi2 == pytest.approx(expected["chi2"], rel=1e-7)
    assert result.components["dimer"].pr == pytest.approx(
        expected["pr"], abs=1e-6 * expected["pr"].max()
    )


def test_ion_exchange(shared, aex, tmp_path):
    expected = golden(shared, "synthetic_AEX")
    np.savez(tmp_path / "aex.npz", **aex[1])
    result = run(tmp_path, tomllib.loads(AEX))
    assert_iterate(result, expected)
    assert_extracted(result, expected)
    assert_iterate(run(tmp_path, tomllib.loads(AEX), iterations=None), expected, "converged_", 1e-4)


def test_bsa_as_bioxtas_raw_gives_it(shared):
    result = run(shared / "jobs", document(shared, "bsa_sec"))
    assert result.chi2 == pytest.approx(1.0332748476863, rel=1e-9)
    dimer, monomer = result.components.values()
    assert dimer.profile.intensity.sum() == pytest.approx(194.773636670591, rel=1e-7)
    assert monomer.rg == pytest.approx(28.2, abs=0.5)


@pytest.fixture(scope="module")
def sec(shared):
    return read_series(shared / "data/regals/PheH_0phe_SEC.mat"), golden(shared, "PheH_0phe_SEC")


def test_singular_values_and_evolving_factors(sec):
    series, expected = sec
    values = factor_analysis(series).values
    assert values == pytest.approx(expected["normalised_singular_values"], rel=1e-7)
    factors = evolving_factors(series, stride=3, width=30)
    assert factors.windows == pytest.approx(expected["efa_windows"], abs=0.05)
    for ours, key in ((factors.forward, "efa_forward"), (factors.reverse, "efa_reverse")):
        signal = expected[key][:, ::3] > 1.1
        assert ours[signal] == pytest.approx(expected[key][:, ::3][signal], rel=1e-3)


def test_rotation_and_refinement(sec):
    series, expected = sec
    profiles, concentrations = rotate(series, expected["efa_windows"])
    for ours, key in ((profiles, "efa_profiles"), (concentrations, "efa_concentrations")):
        assert pytest.approx(expected[key], abs=1e-6 * np.abs(expected[key]).max()) == ours.T
    windows = {str(k): Component(Simple(*ends)) for k, ends in enumerate(expected["efa_windows"])}
    result = deconvolve(series, windows, start="efa", iterations=50)
    assert result.chi2 == pytest.approx(0.8869554, abs=1e-7)
    assert_iterate(result, expected)
    assert_extracted(result, expected)


@pytest.mark.parametrize("job", JOBS)
def test_smoothing_by_the_evidence_fits_as_well_as_the_published(shared, job):
    tables = document(shared, job)
    for component in tables["components"].values():
        for basis in component.values():
            del basis["smoothing"], basis["nodes"]
    result = run(shared / "jobs", tables, iterations=None)
    assert result.converged
    assert result.chi2 < 1.02 * golden(shared, JOBS[job])["chi2"]
    if job == "msba_mixing":
        assert 24 < result.components["dimer"].rg < 26.5


def test_the_drift_of_msba_with_the_published_smoothing_is_reported(shared):
    result = run(shared / "jobs", document(shared, "msba_mixing"), iterations=None)
    messages = {finding.code: finding.message for finding in result.findings}
    assert "'dimer'" in messages["ambiguous"]
    assert "'dimer'" in messages["unphysical_profile"]


@pytest.mark.parametrize("kind", [Simple, Smooth])
def test_two_of_four_species_in_bsa_are_spurious(shared, kind):
    series = load_job(shared / "jobs/bsa_sec.toml").compute.args[0]
    windows = {"a": (130, 175), "dimer": (135, 187), "monomer": (149, 225), "d": (185, 230)}
    result = deconvolve(series, {name: Component(kind(*ends)) for name, ends in windows.items()})
    assert [finding.code for finding in result.findings].count("spurious_component") == 2
    two = deconvolve(series, {"dimer": Component(kind(130, 187)), "m": Component(kind(149, 230))})
    assert "spurious_component" not in [finding.code for finding in two.findings]
