import base64
import io
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
from matplotlib.figure import Figure

import sasweave as sw
from sasweave import report
from sasweave.report import figures
from sasweave.report.drawing.chart import Axis, Chart, Panel, span
from sasweave.report.drawing.marks import Image, Line, Points
from sasweave.report.drawing.scale import Scale

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def parsed(chart):
    """Return the SVG as XML, having checked that every coordinate is a number."""
    root = ElementTree.fromstring(chart.to_svg())
    for element in root.iter():
        geometry = " ".join(element.get(key, "") for key in ("d", "x", "y", "transform", "width"))
        assert not re.search(r"nan|inf", geometry)
    return root


def texts(chart):
    return ["".join(text.itertext()) for text in parsed(chart).iterfind(".//{*}text")]


def single(x, y, *marks):
    return Chart("", "", [[Panel(x, y, marks)]])


def test_every_figure_is_valid_svg_and_draws_in_matplotlib(result):
    for chart in report.report_figures(result).values():
        figure = chart.draw()
        figure.set_layout_engine("none")
        figure.draw_without_rendering()  # a name such as $_$ would fail here, taken as a formula
        drawn = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
        assert [(ax.get_xlim(), ax.get_ylim()) for ax in drawn] == [
            p.limits() for p in chart.panels()
        ]
        assert {mark.label for mark in chart.legend()} <= {
            text.get_text() for box in figure.legends for text in box.get_texts()
        }
        assert texts(chart)


def test_the_svg_puts_points_where_matplotlib_does():
    x, y = np.array([0.01, 0.03, 0.2]), np.array([5.0, -1.0, 2.0])
    chart = single(Axis(log=True), Axis(), Line(x, y, "#123456"))
    root, ax = parsed(chart), chart.draw().axes[0]
    box = root.find(".//{*}clipPath/{*}rect")
    path = root.find(".//{*}path[@stroke='#123456']").get("d")
    ours = np.array(path[1:].split(), float).reshape(-1, 2)
    theirs = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))
    np.testing.assert_allclose(
        ours, theirs * [float(box.get(k)) for k in ("width", "height")], atol=0.06
    )


def test_an_image_has_each_cell_at_its_own_size_and_blanks_for_nan():
    values = np.array([[0, 1], [np.nan, 0]])
    image = Image(
        np.array([0, 1, 4.0]), np.array([0, 1, 2.0]), values, (0, 1), "", ("#000000", "#ff0000")
    )
    data = re.search(r'base64,([^"]+)', single(Axis(), Axis(), image).to_svg())[1]
    pixels = np.array(PIL.Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"))
    assert (pixels[0] == (255, 0, 0)).all(axis=1).mean() == pytest.approx(0.75, abs=0.01)
    assert pixels[-1, 0].tolist() == [255, 255, 255]


def test_tick_labels_say_where_their_ticks_are():
    rng = np.random.default_rng(0)
    readable = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
    for _ in range(400):
        log, length = rng.random() < 0.4, rng.uniform(60, 600)
        start = rng.normal() * 10 ** rng.uniform(-12, 12)
        ends = (
            abs(start) * np.array([1, 10 ** rng.uniform(0, 12)])
            if log
            else [start, start + abs(start) * 10 ** rng.uniform(-6, 2)]
        )
        scale = Scale(Axis(log=log), span([ends], log=log), length, across=rng.random() < 0.5)
        assert scale.labels
        for value, label in scale.labels.items():
            number = re.sub(r"^10(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])", "1×10", label).replace("×10", "e")
            assert float(number.translate(readable)) == pytest.approx(value, rel=1e-9)
            assert -1e-6 <= scale.place(value) <= length + 1e-6


def test_a_long_curve_is_thinned_but_keeps_its_spike():
    x = np.arange(200_000.0)
    y = np.random.default_rng(0).normal(size=len(x)) + 100 * (x == 77_777)
    chart = single(Axis(), Axis(limits=(-100, 110)), Line(x, y, "#123456"), Points(x, y))
    assert len(chart.to_svg()) < 150_000
    path = parsed(chart).find(".//{*}path[@stroke='#123456']").get("d")
    assert max(map(float, path.split()[1::2])) == pytest.approx(
        (y.max() + 100) / 210 * 290, abs=0.1
    )


def test_drawing_on_a_users_axes(samples):
    result, figure = samples.fit(), Figure()
    upper, lower, other = figure.subplots(3)
    chart = figures.fit(result, view="kratky", datasets=[samples.MARKUP], prior=False)
    assert chart.draw([upper, lower]) is figure
    dataset = result.datasets[samples.MARKUP]
    np.testing.assert_allclose(upper.lines[-1].get_ydata(), samples.Q**2 * dataset.fitted)
    np.testing.assert_allclose(lower.lines[0].get_ydata(), dataset.residuals)
    assert [text.get_text() for text in upper.get_legend().get_texts()] == [samples.MARKUP, "fit"]
    chart.draw(other)
    assert (other.get_xlabel(), len(figure.axes)) == ("q (Å⁻¹)", 3)

    left, right = Figure().subfigures(1, 2)
    grid = left.subplots(2, 2)
    corner = figures.corner(result, parameters=list(result.parameters)[:2])
    corner.draw(grid)
    corner.draw(right)
    assert ([bool(ax.lines) for ax in grid.flat], len(right.axes)) == ([True, False, True, True], 3)


def test_saving_leaves_pyplot_alone(tmp_path):
    script = (
        "import sys, numpy as np, sasweave as sw, sasweave.report\n"
        "assert not {'h5py', 'sasweave.report.output'} & set(sys.modules)\n"
        "data = sw.Series([0.1, 0.2], np.eye(2) + 1, np.ones((2, 2)))\n"
        "for kind in 'svg', 'pdf', 'PNG': sasweave.report.figures.series(data).save(f'a.{kind}')\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    starts = {path.suffix: path.read_bytes()[:4] for path in tmp_path.iterdir()}
    assert starts == {".svg": b"<svg", ".pdf": b"%PDF", ".PNG": b"\x89PNG"}


def test_wrong_names_get_a_suggestion(samples):
    with pytest.raises(sw.InputError, match="Did you mean 'kratky'"):
        figures.fit(samples.fit(), view="Kratki")
    with pytest.raises(sw.InputError, match="Did you mean 'radius'"):
        figures.corner(samples.fit(), parameters=["radios"])
    with pytest.raises(sw.InputError, match="not a figure format"):
        figures.evidence(samples.fit()).save("evidence.jpg")


def test_no_point_is_lost_for_being_negative(samples):
    result = samples.fit()
    dataset = result.datasets["=1+1"]
    panel = next(figures.fit(result, datasets="=1+1").panels())
    dots, rings = (mark for mark in panel.marks if isinstance(mark, Points))
    assert (panel.y.log, rings.hollow, len(dots.y) + len(rings.y)) == (True, True, dataset.points)
    np.testing.assert_array_equal(-rings.y, dataset.curve.intensity[dataset.curve.intensity < 0])

    flipped = replace(dataset, curve=replace(dataset.curve, intensity=-dataset.curve.intensity))
    chart = figures.fit(replace(result, datasets={"difference": flipped}))
    assert next(chart.panels()).limits()[1][0] < -0.9
    assert "linear" in chart.caption


def test_ellipses_follow_the_covariance(samples):
    result = samples.fit()
    names = list(result.parameters)[:2]
    _, outer = (
        m for m in figures.corner(result, parameters=names).rows[1][0].marks if isinstance(m, Line)
    )
    offsets = np.array([outer.x, outer.y]).T - [result.parameters[name].value for name in names]
    squared = np.sum(offsets @ np.linalg.inv(result.covariance[:2, :2]) * offsets, axis=1)
    np.testing.assert_allclose(1 - np.exp(-squared / 2), 0.95, atol=1e-3)


@pytest.mark.parametrize(
    ("sd", "interval"),
    [
        (np.inf, (-np.inf, np.inf)),
        (1.0, (29.0, np.inf)),
        (np.nan, (np.nan, np.nan)),
        (0.0, (30.0, 30.0)),
    ],
)
def test_undetermined_parameters_can_be_reported(samples, tmp_path, sd, interval):
    result = samples.fit()
    radius = replace(
        result.parameters["radius"], value=30.0, sd=sd, interval68=interval, interval95=interval
    )
    covariance = result.covariance.copy()
    covariance[0, 0] = sd**2
    result = replace(
        result,
        parameters={**result.parameters, "radius": radius},
        covariance=covariance,
        posterior=None,
    )
    report.write_results(result, tmp_path)
    assert "radius (Å)" in texts(figures.corner(result))
    assert "radius (Å)" in texts(figures.prior_posterior(result))


def test_thirty_datasets_and_sixty_parameters(samples):
    names = [f"_curve\x07{n}" for n in range(30)]
    result = samples.fit_of(
        sw.models.Sphere(sw.Normal(32, 5)), names, starts=1, intervals="gaussian"
    )
    charts = report.report_figures(result)
    shown = [text for key, chart in charts.items() if "kratky" in key for text in texts(chart)]
    assert [text for text in shown if "curve" in text] == [f"_curve {n}" for n in range(30)]
    assert len(list(charts["prior-posterior"].panels())) == 61
    assert len(charts["corner"].rows) == 6
    assert len(figures.fit(result).rows) == 2


def test_a_pooled_residual_map_keeps_noise_at_one_and_ignores_masked_points(samples):
    result, rng = samples.deconvolve(), np.random.default_rng(0)
    frames = 17_000
    parts = {n: replace(p, concentration=np.zeros(frames)) for n, p in result.components.items()}
    noise = np.where(rng.random((50, frames)) < 0.1, np.nan, rng.normal(size=(50, frames)))
    series = sw.Series(result.series.q, noise, np.ones_like(noise))
    chart = figures.residual_map(
        replace(result, series=series, components=parts, chi2_per_frame=np.ones(frames))
    )
    (image,) = chart.rows[1][0].marks
    assert image.values.std() == pytest.approx(1, abs=0.03)
    assert len(chart.to_svg()) < 300_000


def test_the_guinier_plot_shows_the_points_that_were_fitted():
    q = np.linspace(0.008, 0.35, 300)
    intensity = np.random.default_rng(0).normal(np.exp(-((20 * q) ** 2) / 3) + 0.5, 0.003)
    intensity[20] += 0.2
    result = sw.ift(sw.Curve(q, intensity, np.full(300, 0.003)))
    assert (result.background_removed, result.errors.outliers) == (True, (20,))
    residuals = list(figures.guinier(result).panels())[1].marks[0].y
    assert len(residuals) == result.guinier.points
    assert np.abs(residuals).max() < 4
