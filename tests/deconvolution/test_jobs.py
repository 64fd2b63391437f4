"""Job files build what Python builds, and lead on to a fit."""

import numpy as np
import pytest

import sasweave as sw
from sasweave import Component, MassBalance, RealSpace, Simple, Smooth
from sasweave.studies import CountingNoise, Measurement, Particle, Peak, simulate, simulate_elution

SPHERE = Particle(24, 1)
HEAD = 'task = "deconvolve"\nseries.file = "run.npz"\n'
COMPONENTS = """
[components.large]
concentration = { basis = "smooth", range = [80, 160], nodes = 30, non_negative = true }
profile = { basis = "real_space", dmax = 110 }
[components.sphere]
concentration = { basis = "simple", range = [110, 190] }
"""


@pytest.fixture
def folder(tmp_path):
    peaks = {"large": Peak(Particle(34), 120, 10, 0.4), "sphere": Peak(SPHERE, 150, 10)}
    series = simulate_elution(peaks, q=np.linspace(0.008, 0.2, 150)).series
    np.savez(tmp_path / "run.npz", q=series.q, intensity=series.intensity, sigma=series.sigma)
    return tmp_path


def load(folder, text, name="job.toml"):
    (folder / name).write_text(text)
    return sw.load_job(folder / name)


def test_a_job_equals_python(folder):
    components = {
        "large": Component(Smooth(80, 160, nodes=30, non_negative=True), RealSpace(110)),
        "sphere": Component(Simple(110, 190)),
    }
    expected = sw.deconvolve(sw.read_series(folder / "run.npz"), components).to_dict()
    assert load(folder, HEAD + COMPONENTS).run().to_dict()["components"] == expected["components"]


def test_names_of_bases_and_ends_in_any_letter_case(folder):
    plain = '[components.a]\nconcentration = { basis = "smooth", zero_at = ["end"] }\n'
    typed = plain.replace('"smooth"', '"Smooth"').replace('"end"', '"End"')
    assert load(folder, HEAD + typed).run().chi2 == load(folder, HEAD + plain).run().chi2


def test_several_series_a_known_curve_and_a_mass_balance(folder):
    q = np.linspace(0.005, 0.3, 200)
    sw.write(sw.Curve(q, SPHERE.profile(q)), folder / "sphere.dat")
    job = load(
        folder,
        """task = "deconvolve"
        series.early = { file = "run.npz", frames = [80, 135] }
        series.late = { file = "run.npz", frames = [136, 200] }
        mass_balance = { masses = { large = 2, sphere = 1 }, tolerance = 0.5 }
        [components.large]
        series.early = { basis = "smooth", zero_at = "start" }
        series.late = { basis = "smooth", range = [136, 165], zero_at = "end" }
        [components.sphere]
        concentration = { basis = "simple" }
        profile = { basis = "known", file = "sphere.dat" }
        """,
    )
    assert (
        job.compute.keywords["mass_balance"].masses == MassBalance({"large": 2, "sphere": 1}).masses
    )
    result = job.run()
    assert list(result.runs) == ["early", "late"]
    assert result.components["sphere"].concentration.max() == pytest.approx(1, abs=0.03)


def test_one_job_leads_from_frames_to_fitted_parameters(folder):
    radius = SPHERE.rg * np.sqrt(5 * 0.99 / 3)
    noise = CountingNoise(exposure=1e4, buffer=0.05)
    sans = Measurement(np.geomspace(0.01, 0.2, 40), sw.models.Sphere(radius), noise=noise, scale=1)
    sw.write(simulate(sans, seed=1), folder / "sans.dat")
    (folder / "frames.toml").write_text(HEAD + COMPONENTS)
    fit = load(
        folder,
        """task = "fit"
        model = { name = "sphere", radius = { min = 10, max = 60, start = 20 } }
        [datasets.saxs]
        file = "frames.toml"
        component = "sphere"
        model.roughness = 1.3856
        [datasets.sans]
        file = "sans.dat"
        """,
    ).run()
    assert fit.parameters["radius"].value == pytest.approx(radius, rel=0.003)
    assert fit.datasets["saxs"].reduced_chi2 == pytest.approx(1, abs=0.3)
    assert "the component 'sphere' of frames.toml" in str(fit.assumptions)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('concentration = { basis = "smoth" }', "components.a.*'smooth'.*not 'smoth'"),
        ('concentration = { basis = "smooth", range = [9, 2] }', "components.a.*low to high"),
        ('concentration = { basis = "simple", nodes = 9 }', "'nodes' does not apply"),
        ('concentration = { basis = "real_space" }', "a concentration must be"),
        ('profile = { basis = "real_space", dmax = -1 }', "dmax must be a positive"),
        ('profile = { basis = "known" }', "needs 'file' or 'values'"),
        ('law = "bindng"', "Did you mean 'binding'"),
    ],
)
def test_mistakes_name_their_place(folder, table, message):
    with pytest.raises(sw.InputError, match=message):
        load(folder, f"{HEAD}[components.a]\n{table}")
