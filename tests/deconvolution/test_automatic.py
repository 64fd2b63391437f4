"""Deconvolution with no settings, on measured runs and on simulated ones."""

import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest

import sasweave as sw
from sasweave.deconvolution import factor_analysis
from sasweave.studies import Particle, Peak, simulate_elution, simulate_titration

PAIR = {"large": Peak(Particle(34), 120, 10, 0.4), "small": Peak(Particle(23), 148, 10)}


def species(result):
    return [part for part in result.components.values() if part.role == "species"]


def main_species(result, count):
    strongest = sorted(species(result), key=lambda p: -p.i0 * p.concentration.max())[:count]
    return [part.rg for part in strongest]


def codes(result):
    return [finding.code for finding in result.findings]


def test_bsa(shared):
    result = sw.deconvolve(sw.read_series(shared / "data/bsa_sec/clean_BSA_001.hdf5"))
    monomer, larger = main_species(result, 2)
    assert monomer == pytest.approx(28.2, abs=0.5)
    assert larger > 35


def test_aldolase_and_ovalbumin(shared):
    result = sw.deconvolve(sw.read_series(shared / "data/aldolase_ovalbumin_sec/frames"))
    assert sorted(main_species(result, 2)) == pytest.approx([24, 36], abs=2)


def test_pheh(shared):
    series = sw.read_series(shared / "data/regals/PheH_0phe_SEC.mat")
    golden = np.load(shared / "data/regals/golden/PheH_0phe_SEC.npz")
    columns = (golden[key][:, 1] for key in ("extracted_profiles", "extracted_profiles_sigma"))
    expected = sw.guinier(sw.Curve(series.q, *columns)).rg
    assert main_species(sw.deconvolve(series), 1) == pytest.approx([expected], abs=1)


def test_ion_exchange(aex):
    series, truth = aex
    found, weight = species(sw.deconvolve(series)), 1 / series.sigma.mean(axis=1)
    assert len(found) == 2
    for part, profile in zip(found, truth["true_profiles"].T, strict=False):
        ours, true = part.profile.intensity * weight, profile * weight
        rest = ours * (ours @ true) / (ours @ ours) - true
        assert np.linalg.norm(rest) < 0.01 * np.linalg.norm(true)


@pytest.mark.parametrize("seed", range(8))
def test_random_runs_give_their_species(seed):
    rng = np.random.default_rng(seed)
    count, width = seed % 4 + 1, rng.uniform(6, 12)
    centres = 110 + np.cumsum(rng.uniform(2.5, 4, count)) * width
    sizes = 45 / np.cumprod(rng.uniform(1.25, 1.4, count))
    peaks = {
        str(k): Peak(Particle(rg), centre, width, rng.uniform(0.3, 1))
        for k, (rg, centre) in enumerate(zip(sizes, centres, strict=True))
    }
    extras = {"buffer": 0.5, "drift": 0.02} if seed > 3 else {}
    result = sw.deconvolve(simulate_elution(peaks, frames=360, seed=seed, **extras).series)
    assert [part.rg for part in species(result)] == pytest.approx(sizes, rel=0.02)
    assert not {"misfit", "spurious_component", "not_converged"} & {*codes(result)}


@pytest.mark.parametrize("factor", [0.2, 5])
def test_wrong_error_bars_do_not_change_the_count(factor):
    series = simulate_elution(PAIR).series
    series = replace(series, sigma=series.sigma * factor)
    factors = factor_analysis(series)
    assert (factors.count, factors.error_factor) == (2, pytest.approx(1 / factor, rel=0.03))
    assert [p.rg for p in species(sw.deconvolve(series))] == pytest.approx([34, 23], rel=0.01)


def test_repulsion_is_no_species():
    peak = Peak(Particle(28), 150, 14, repulsion=0.15)
    result = sw.deconvolve(simulate_elution({"one": peak}).series)
    assert [part.role for part in result.components.values()] == ["species", "interaction"]
    assert species(result)[0].rg == pytest.approx(28, rel=0.015)


@pytest.mark.parametrize("extras", [{}, {"buffer": 1}, {"buffer": 1, "drift": 0.05}])
def test_a_blank_run_has_no_species(extras):
    with pytest.raises(sw.InputError, match=r"noise|particle"):
        sw.deconvolve(simulate_elution({}, **extras).series)


def test_masked_points_and_lost_frames_do_no_harm():
    series = simulate_elution(PAIR).series
    gaps = np.where(np.random.default_rng(0).random(series.sigma.shape) < 0.02, np.nan, 1)
    series = replace(series, intensity=series.intensity * gaps, sigma=series.sigma * gaps)
    series = sw.preparation.exclude(series, [(130, 133), 50])
    assert [p.rg for p in species(sw.deconvolve(series))] == pytest.approx([34, 23], rel=0.01)


def test_a_frame_with_a_bubble_is_named_and_is_no_species():
    series = simulate_elution(PAIR).series
    intensity = series.intensity.copy()
    intensity[:, 200] += 0.5 * (series.q / series.q[0]) ** -3
    result = sw.deconvolve(replace(series, intensity=intensity))
    assert [p.rg for p in species(result)] == pytest.approx([34, 23], rel=0.01)
    assert "200" in str(result.findings)


def test_a_titration_is_counted_and_asks_for_a_restraint():
    ligand = np.geomspace(1, 1e3, 14)
    truth = simulate_titration(Particle(20), Particle(28), ligand, midpoint=40)
    result = sw.deconvolve(truth.series)
    assert len(species(result)) == 2
    assert {"restraint_needed", "ambiguous"} <= {*codes(result)}
    for part, rg in zip(species(result), (20, 28), strict=True):
        assert part.rg_interval95[0] < rg < part.rg_interval95[1]


def test_a_titration_with_a_q_that_is_masked_in_every_frame():
    ligand = np.geomspace(1, 1e3, 14)
    series = simulate_titration(Particle(20), Particle(28), ligand, midpoint=40).series
    gaps = np.where(np.arange(len(series.q)) == 5, np.nan, 1)[:, None]
    result = sw.deconvolve(
        replace(series, intensity=series.intensity * gaps, sigma=series.sigma * gaps)
    )
    assert len(species(result)) == 2
    assert len(result.series.q) == len(series.q) - 1


def save(series, path):
    np.savez(path, q=series.q, intensity=series.intensity, sigma=series.sigma)


def sizes_in(folder):
    components = json.loads((folder / "result.json").read_text())["components"]
    return {name: part["rg"] for name, part in components.items() if part["role"] == "species"}


def test_the_command_writes_a_job_that_gives_the_same_result(cli, tmp_path):
    save(simulate_elution(PAIR, buffer=0.5, drift=0.02).series, tmp_path / "run.npz")
    done = cli("deconvolve", "run.npz", "--frames", 10, 280, "-o", "out/auto", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    job = tmp_path / "out/auto/job.toml"
    assert tomllib.loads(job.read_text())["series"]["buffer"]
    assert cli("run", job, "-o", tmp_path / "again").returncode == 0
    first = sizes_in(tmp_path / "out/auto")
    assert list(first.values()) == pytest.approx([34, 23], rel=0.01)
    assert sizes_in(tmp_path / "again") == pytest.approx(first, rel=1e-6)


@pytest.mark.parametrize("keys", ["", "average = 2\nrebin = 3", 'buffer = "auto"'])
def test_a_job_with_no_components_writes_those_that_were_chosen(cli, tmp_path, keys):
    save(simulate_elution(PAIR, buffer=0.5).series, tmp_path / "run.npz")
    (tmp_path / "job.toml").write_text(f'task = "deconvolve"\n[series]\nfile = "run.npz"\n{keys}')
    assert cli("run", "job.toml", "-o", "auto", cwd=tmp_path).returncode == 0
    again = sw.load_job(tmp_path / "auto/chosen.toml").run()
    expected = list(sizes_in(tmp_path / "auto").values())
    assert [part.rg for part in species(again)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("file", "options", "count"),
    [
        ("PheH_titration", {}, 3),
        ("MsbA_time_resolved", {"x": "ms"}, 2),
        ("CypA_Tjump", {"q_unit": "1/A"}, 3),
    ],
)
def test_published_series_get_their_published_count(shared, file, options, count):
    result = sw.deconvolve(sw.read_series(shared / f"data/regals/{file}.mat", **options))
    assert len(species(result)) == count
    assert "restraint_needed" in codes(result)
