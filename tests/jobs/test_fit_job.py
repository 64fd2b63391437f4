import numpy as np
import pytest

import sasweave as sw

FILE = 'file = "r30.dat"'
ERRORS = 'errors = "as_given"'


def test_a_job_builds_what_python_builds(folder, job):
    path = job(
        ERRORS,
        'weights = "reduced"\nalpha = 2\nstarts = 3\nseed = 4\n[parameters]\nd = { median = 60, '
        'log_sd = 0.2 }\nhalf = "d / 2"',
        "{ mean = 28, sd = 5 }",
        '"half"\nbackground = { min = 0, max = 1, start = 0.01 }',
        FILE,
        f"{FILE}\nq_range = [0.02, 0.2]\n[datasets.b]\n{FILE}\n"
        "weight = 2\nresolution = 0.01\nscale = 1",
    )
    d, background = sw.LogNormal(60, 0.2, name="d"), sw.Uniform(0, 1, 0.01)
    curve, model = sw.read(folder / "r30.dat"), sw.models.Sphere(d / 2)
    datasets = {
        "a": sw.Dataset(
            sw.preparation.crop(curve, q_range=(0.02, 0.2)), model, background=background
        ),
        "b": sw.Dataset(curve, model, background=background, weight=2, resolution=0.01, scale=1),
    }
    expected = sw.fit(
        datasets, weights="reduced", alpha=2, starts=3, seed=4, derived={"half": d / 2}
    )
    result = sw.load_job(path).run()
    assert list(result.parameters) == ["d", "background", "a.scale"]
    assert result.to_dict() == expected.to_dict()
    assert result.derived["half"].value == pytest.approx(30, abs=0.1)


def test_summary_has_the_promised_keys(folder):
    summary = sw.load_job(folder / "job.toml").run().to_dict()
    assert summary.keys() >= {
        "format_version",
        "findings",
        "reduced_chi2",
        "good_parameters",
        "log10_alpha",
    }
    assert summary["parameters"].keys() == {"radius", "a.scale", "a.background"}
    assert summary["parameters"]["radius"].keys() >= {"value", "sd", "interval68", "interval95"}
    assert summary["datasets"]["a"].keys() == {
        "points",
        "chi2",
        "reduced_chi2",
        "good_parameters",
        "weight",
        "error_factor",
    }


def test_letter_case_does_not_matter(folder, job):
    shouted = job(
        'task = "fit"', 'Task = "FIT"', ERRORS, 'ERRORS = "As_Given"', "file", "File", "sd", "SD"
    )
    assert sw.load_job(shouted).run().to_dict() == sw.load_job(folder / "job.toml").run().to_dict()


def test_posterior_table(job):
    result = sw.load_job(job(FILE, f"{FILE}\n[posterior]\neffective_samples = 200")).run()
    radius = result.parameters["radius"]
    assert result.to_dict()["posterior"]["radius"]["sd"] == pytest.approx(radius.sd, rel=0.06)
    assert np.ptp(radius.interval95) == pytest.approx(2 * 1.96 * radius.sd, rel=0.08)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"fit"', '"fits"', "Did you mean 'fit'"),
        ('task = "fit"', "", "'task' is missing"),
        ("errors", "erors", "Did you mean 'errors'"),
        ("as_given", "given", "errors: should be 'auto' or 'as_given', not 'given'"),
        ('"sphere"', '"spere"', "Did you mean 'sphere'"),
        (ERRORS, "alpha = -1", "alpha must be a positive number"),
        (ERRORS, "alpha = nan", "alpha must be a positive number"),
        (ERRORS, "alpha = { log10_range = [3, 1], steps = 5 }", "alpha: log10_range must be"),
        (ERRORS, "alpha = { log10_range = [1, 3] }", "alpha: 'steps' is missing"),
        (ERRORS, "alpha = { log10_range = [1, 3], steps = 99999 }", "from 1 to 10000"),
        (ERRORS, "alpha = true", "alpha should be a number, not true"),
        (FILE, f"{FILE}\nerror_factor = true", "datasets.a: error_factor .* or 'fit', not true"),
        (FILE, f"{FILE}\nslit_length = true", "slit_length should be a number, not true"),
        (FILE, f"{FILE}\nrebin = true", "rebin should be a number, not true"),
        ("errors =", "errors\xa0=", r"That line is 'errors\\xa0="),
        (ERRORS, "starts = 0", "starts must be"),
        (ERRORS, f"{ERRORS}\nErrors = 'auto'", "'errors' is given twice"),
        ("sd = 5", "sd = 0", "model.radius: sd must be positive"),
        (FILE, "", "datasets.a: 'file' is missing"),
        (FILE, 'file = "absent.dat"', "datasets.a: .*absent.dat"),
        (FILE, 'file = "C:\\data\\x.dat"', "write paths with /"),
        (FILE, f"{FILE}\nweight = -1", "datasets.a: weight must be"),
        (FILE, f"{FILE}\nresolution = 10", "dq/q as a fraction"),
        (FILE, f"{FILE}\nscale = {{ mean = 1 }}", "datasets.a.scale: a prior with mean"),
        (FILE, f"{FILE}\nscale = \"__import__('os')\"", "datasets.a.scale"),
        (FILE, 'file = "job.toml"', "say which of its components"),
        (FILE, 'file = "changed.toml"\ncomponent = "x"', "has no components"),
        ("[datasets.a]", "[[datasets]]", "datasets: should be a table"),
        (f"[datasets.a]\n{FILE}", "", "'datasets' is missing"),
    ],
)
def test_a_bad_job_names_the_file_the_place_and_the_cause(job, old, new, message):
    with pytest.raises(sw.InputError, match=f"changed.toml: .*{message}"):
        sw.load_job(job(old, new))


def test_nothing_to_fit_is_an_error(job):
    with pytest.raises(sw.InputError, match="weight above 0"):
        sw.load_job(job(FILE, f"{FILE}\nweight = 0")).run()


def test_one_job_runs_from_frames_to_parameters(folder, job):
    q, x = np.linspace(0.01, 0.25, 120), np.arange(120.0)
    profiles = np.column_stack([sw.models.Sphere(radius)(q) for radius in (45, 30)])
    peaks = np.exp(-0.5 * ((x[:, None] - [45, 75]) / 9) ** 2)
    sigma = np.full((120, 120), 2e-3)
    intensity = np.random.default_rng(0).normal(profiles @ peaks.T, sigma)
    np.savez(folder / "run.npz", q=q, intensity=intensity, sigma=sigma)
    (folder / "elution.toml").write_text(
        'task = "deconvolve"\n[series]\nfile = "run.npz"\n'
        '[components.large]\nconcentration = { basis = "smooth", range = [10, 80] }\n'
        '[components.small]\nconcentration = { basis = "smooth", range = [40, 110] }\n'
    )
    dataset = 'file = "elution.toml"\ncomponent = "small"\n[datasets.b]\n' + FILE
    result = sw.load_job(job(FILE, dataset, ERRORS, "")).run()
    assert result.parameters["radius"].value == pytest.approx(30, abs=0.1)
    assert result.datasets["a"].curve.deconvolved
    assert result.datasets["a"].reduced_chi2 < 1.5
    with pytest.raises(sw.InputError, match="Did you mean 'small'"):
        sw.load_job(job(FILE, dataset.replace("small", "smal"))).run()


def test_a_parameter_that_nothing_uses_is_pointed_out(job):
    table = '[parameters]\nspare = { mean = 1, sd = 1 }\ntwice = "2 * spare"'
    result = sw.load_job(job(ERRORS, table)).run()
    assert [f.code for f in result.findings] == ["unused"]
    assert "spare, twice" in result.findings[0].message
