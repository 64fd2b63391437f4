import numpy as np
import pytest

import sasweave as sw

SCORE = 'score = "saxs.background"'


def outcome(job, change, top=""):
    """Return the unchanged and the changed condition."""
    text = "background = { min = -1, max = 1, start = 0.01 }\n"
    text += f"[conditions.plain]\n[conditions.changed]\n{change}"
    return job(text, top).run().conditions.values()


@pytest.mark.parametrize(
    "change",
    [
        "model.radius = { mean = 43, sd = 0.01 }",
        "datasets.saxs.model.radius = { min = 42.99, max = 43.01 }",
        "fit.model.radius = { median = 43, log_sd = 1e-4 }",
    ],
)
def test_another_prior_leaves_the_truth_alone(job, change):
    plain, changed = outcome(job, change, f"alpha = 1\n{SCORE}")
    np.testing.assert_array_equal(*(c.datasets["saxs"].example.intensity for c in (plain, changed)))
    radius = next(a for name, a in changed.parameters.items() if name.endswith("radius"))
    assert (radius.truth, radius.bias) == (40, pytest.approx(3, abs=0.05))


@pytest.mark.parametrize("table", ["model", "datasets.saxs.model"])
def test_an_added_prior_leaves_the_truth_alone(job, table):
    plain, changed = outcome(job, f"{table}.roughness = {{ min = 0, max = 8 }}")
    np.testing.assert_array_equal(*(c.datasets["saxs"].exact for c in (plain, changed)))
    assert len(changed.parameters) == len(plain.parameters) + 1


def test_fixing_or_freeing_a_parameter_leaves_the_truth_alone(job):
    plain, changed = outcome(job, "model.radius = 44\nmodel.sld = { mean = 2, sd = 1 }", SCORE)
    np.testing.assert_array_equal(*(c.datasets["saxs"].exact for c in (plain, changed)))
    assert changed.parameters["sld"].truth == 3
    assert changed.reduced_chi2 > 5


@pytest.mark.parametrize(
    ("side", "contrast", "fits"), [("", 4, True), ("truth.", 4, False), ("fit.", 2, False)]
)
def test_a_fixed_number_changes_both_sides_unless_one_is_named(job, side, contrast, fits):
    plain, changed = outcome(job, f"{side}parameters.solvent = -1")
    ratio = (changed.datasets["saxs"].exact - 0.01) / (plain.datasets["saxs"].exact - 0.01)
    np.testing.assert_allclose(ratio, (contrast / 2) ** 2)
    assert (changed.reduced_chi2 < 1.3) == fits


def test_the_truth_may_be_another_model_with_named_values(job, tmp_path):
    text = """
        task = "study"
        replicates = 8
        errors = "as_given"
        score = ["core", "shell"]
        [parameters]
        core = { min = 5, max = 60, start = 22 }
        outer = { min = 5, max = 90, start = 45 }
        shell = "outer - core"
        [model]
        name = "multishell"
        radii = ["core", "outer"]
        [datasets.saxs]
        q_range = [0.01, 0.3]
        points = 50
        spacing = "log"
        noise = { relative = 0.01 }
        scale = 1
        dq = { constant = 0.003, relative = 0.04 }
        model.contrasts = [1, 2]
        [truth]
        parameters = { core = 20, outer = 50 }
        model = { name = "core_shell", radius = "core", thickness = "shell" }
    """
    (tmp_path / "other.toml").write_text(text)
    found = sw.load_job(tmp_path / "other.toml").run().conditions["study"]
    assert [found.parameters[name].truth for name in ("core", "outer", "shell")] == [20, 50, 30]
    assert found.score < 1
    curve = found.datasets["saxs"].example
    np.testing.assert_allclose(curve.q, np.geomspace(0.01, 0.3, 50))
    np.testing.assert_allclose(curve.dq, np.hypot(0.003, 0.04 * curve.q))


def test_sweeps_multiply_and_reach_into_priors(job):
    text = """
        [sweep]
        "datasets.saxs.points" = [10, 20]
        [conditions.plain]
        [conditions.prior]
        sweep.model.radius.sd = [1e-3, 1e-4]
    """
    conditions = job(text, "alpha = 1").run().conditions
    assert list(conditions)[:3] == [
        "plain, saxs.points=10",
        "plain, saxs.points=20",
        "prior, radius.sd=0.001, saxs.points=10",
    ]
    assert [c.datasets["saxs"].points for c in conditions.values()] == [10, 20] * 3
    widths = [c.parameters["radius"].reported_sd for c in conditions.values()]
    assert widths[2:] == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4], rel=1e-3)


def test_one_entry_of_a_list_can_change(examples, tmp_path):
    text = (examples / "weights_study.toml").read_text().partition("[conditions]")[0]
    text += '[conditions.fixed]\nmodel."radii[1]" = 31\ntruth.model."radii[0]" = 12'
    (tmp_path / "job.toml").write_text(text.replace("2000", "3"))
    result = sw.load_job(tmp_path / "job.toml").run()
    assert result.scored == ("radii[0]", "radii[2]", "radii[3]")
    stated = " ".join(result.assumptions["Condition fixed"])
    assert "True values: radii[0] = 12 A, radii[1] = 30 A" in stated
    assert "Fixed in the fit: radii[1] = 31" in stated


def test_a_file_gives_q_and_errors(job, tmp_path):
    q = np.linspace(0.02, 0.2, 25)
    np.savetxt(tmp_path / "sans.dat", np.c_[q, 1 / q, 0.01 / q, 0.05 * q])
    text = '[datasets.sans]\nfile = "sans.dat"\nq_unit = "1/A"\nscale = 0.02\ntime = 4'
    result = job(text).run()
    curve = result.conditions["study"].datasets["sans"].example
    np.testing.assert_allclose([curve.q, curve.sigma, curve.dq], [q, 0.005 / q, 0.05 * q])
    assert "sans.dat" in " ".join(result.assumptions["Condition study"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pionts = 3", r"datasets.saxs: unknown key 'pionts'. Did you mean 'points'"),
        ("rebin = 3", "applies only to a file"),
        ("[datasets.sans]\nscale = 1", "give a file, or else q_range and points"),
        ("[conditions.a]\nweigths = 'reduced'", "conditions.a: unknown key 'weigths'"),
        ("[conditions.a]\nweights = 'reduce'", "conditions.a: weights.*reduced"),
        ("[conditions.a]\nreplicates = 5", "holds for the whole job"),
        ("[conditions.a]\nleave_out = ['sax']", "Did you mean 'saxs'"),
        ("[conditions.a]\nleave_out = 'saxs'", "nothing to fit"),
        ("[conditions.a]\nmodel.name = 'cylinder'", "Write fit.model to fit with it"),
        ("[conditions.a]\ndatasets.saxs.model.name = 'cylinder'", "makes another model"),
        ("[conditions.a]\ndatasets.saxs.points = 1_000_000_000", "less than or equal"),
        ("[conditions.a]\ndatasets.saxs.noise = 'paper'", "noise: unknown name"),
        ("[conditions.a]\ndatasets.saxs.noise = { buffer = 1 }", "give { exposure, buffer }"),
        ("[conditions.a]\ndatasets.sax.time = 2", "datasets.sax: .*Did you mean 'saxs'"),
        ("[conditions.a]\nfit.datasets.saxs.time = 2", "no effect under fit"),
        ("[conditions.a]\nfit.datasets.saxs.Time = 2", "no effect under fit"),
        ("[conditions.a]\ntruth.datasets.saxs.points = 9", "must have the same q"),
        ("[conditions.a]\ntruth.weights = 'reduced'", "parameters, model and datasets only"),
        ("[conditions.a]\nmodel.'radius[2]' = 3", r"has no radius\[2\]"),
        ("[conditions.a]\nparameters.solvnet = 2", "Did you mean 'solvent'"),
        ("[truth.parameters]\nsolvnet = 2", "Did you mean 'solvent'"),
        ("[conditions]\na = 3", "conditions.a"),
        ("[sweep]\nweights = 'reduced'", "the list of its values"),
        ("[sweep]\nalpha = [1, 1]", "occurs twice"),
        (f"[sweep]\nalpha = {[*range(1, 200)]}\nstarts = {[*range(1, 200)]}", "sweep less"),
    ],
)
def test_mistakes_are_named_when_the_job_is_loaded(job, text, message):
    with pytest.raises(sw.InputError, match=message):
        job(text)


def test_a_plan_needs_candidates_and_takes_no_fit_settings(job):
    with pytest.raises(sw.InputError, match="nothing to rank"):
        job(task="plan")
    with pytest.raises(sw.InputError, match="'starts' does not apply"):
        job("[sweep]\ndatasets.saxs.time = [4]", "starts = 3", task="plan")
    ranking = job("[sweep]\ndatasets.saxs.time = [4, 9]", task="plan").run().to_dict()["ranking"]
    assert ranking == ["saxs.time=9", "saxs.time=4"]


@pytest.mark.parametrize(
    "change",
    [
        "model.sld = { mean = 2, SD = 1 }",
        "model.sld = { mean = 2, sd = 1 }\nsweep.model.sld.start = [1.5]",
        "model.sld = { mean = 2, sd = 1 }\nsweep.model.sld.sd = [2]",
        "model.roughness = { mean = 2, sd = 1 }\nsweep.model.roughness.sd = [2]",
        "Datasets.saxs.Scale = { mean = 0.02, sd = 0.01 }",
    ],
)
def test_a_new_prior_leaves_the_truth_alone_however_it_is_spelt_or_swept(job, change):
    plain, changed = outcome(job, change)
    np.testing.assert_array_equal(*(c.datasets["saxs"].exact for c in (plain, changed)))
    assert len(changed.parameters) == len(plain.parameters) + 1


def test_letter_case_does_not_matter(job):
    shouted = job("Time = 2\n[Conditions.A]\nSweep.Datasets.saxs.TIME = [4]", "Seed = 3")
    plain = job("time = 2\n[conditions.A]\nsweep.datasets.saxs.time = [4]", "seed = 3")
    assert shouted.run().to_dict() == plain.run().to_dict()


def test_a_function_may_have_a_parameter_that_is_named_like_a_key_of_a_prior(job):
    peak = 'name = "function"\nfunction = "exp(-(q / sd)^2)"\nsd = 0.1\n'
    text = f"[truth.model]\n{peak}[fit.model]\n{peak}"
    text += "[conditions.wide]\nfit.model.sd = { min = 0.01, max = 1, start = 0.2 }"
    width = job(text, 'score = "sd"').run().conditions["wide"].parameters["sd"]
    assert width.mean == pytest.approx(0.1, rel=0.1)
