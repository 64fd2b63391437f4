"""The examples of BayesFit, against an independent converged fit."""

import json

import numpy as np
import pytest

import sasweave as sw

NAMES = {
    "coreshell": {
        **{f"R{k + 1}": f"radii[{k}]" for k in range(4)},
        **{f"rX{k + 1}": f"saxs.contrasts[{k}]" for k in (1, 2, 3)},
        **{f"rN{k + 1}": f"sans.contrasts[{k}]" for k in (1, 2, 3)},
        "sX": "saxs.scale",
        "bX": "saxs.background",
        "sN": "sans.scale",
        "bN": "sans.background",
    },
    "cylinder": {
        "radius": "radius",
        "length": "length",
        "scaling": "saxs.scale",
        "background": "saxs.background",
    },
}


@pytest.mark.parametrize("job", NAMES)
def test_job_matches_the_converged_reference(shared, job):
    expected = json.loads((shared / "data/bayesfit/expected.json").read_text())[job]["converged"]
    result = sw.load_job(shared / "jobs" / f"{job}.toml").run()
    summary = result.to_dict()
    assert set(summary["parameters"]) == set(NAMES[job].values())
    for theirs, ours in NAMES[job].items():
        want, got = expected["parameters"][theirs], summary["parameters"][ours]
        sd = want["error_total_variance"]
        assert got["value"] == pytest.approx(want["value"], abs=0.05 * sd)
        assert got["sd"] == pytest.approx(sd, rel=0.03)
    assert summary["reduced_chi2"] == pytest.approx(expected["chi2r"], abs=0.001)
    assert summary["good_parameters"] == pytest.approx(expected["Ng"], abs=0.01)
    assert summary["log10_alpha"] == pytest.approx(expected["mean_log10_alpha"], abs=0.01)
    np.testing.assert_allclose(result.evidence.minus_two_log_evidence, expected["G"], rtol=1e-4)
    per_dataset = [dataset["good_parameters"] for dataset in summary["datasets"].values()]
    assert per_dataset == pytest.approx(
        expected.get("Ng_per_dataset_trace", [expected["Ng"]]), abs=0.01
    )


@pytest.mark.parametrize(("variant", "disagree"), [(1, False), (3, True), (4, True)])
def test_curves_of_different_sizes_conflict(shared, sim, variant, disagree):
    folder = shared / "data/coreshell_conflict_simulated"
    radii = [sw.Uniform(50, 300, 150), sw.Uniform(50, 300, 195)]
    xray = sw.models.Multishell(radii, sld=[4, 4], solvent_sld=6)
    result = sw.fit(
        {
            "saxs": sw.Dataset(sw.read(folder / f"x_coreshell_{variant}.txt"), xray),
            "sans": sw.Dataset(sw.read(folder / "n_coreshell.txt"), xray.replace(sld=[6, 1])),
        }
    )
    assert ("conflict" in sim.codes(result)) == disagree
    if disagree:
        assert "radii[1]" in next(f.message for f in result.findings if f.code == "conflict")
    else:
        assert result.parameters["radii[0]"].value == pytest.approx(150, rel=0.02)
        assert result.parameters["radii[1]"].value == pytest.approx(190, abs=0.5)
