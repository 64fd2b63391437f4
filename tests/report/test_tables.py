import csv
import io
import shutil
import subprocess

import numpy as np
import pytest

from sasweave.tables import Interval, Measured, Table, cell_text, unit_text

TABLE = Table(
    "sizes",
    "Sizes & 95 % limits",
    ("name", "Rg (Å)", "q (Å⁻¹)", "=χ²"),
    (
        ("<b>x</b> $_$", Measured(28.3541, 0.0712), Interval(-0.5, np.inf), 1.25),
        ("=1+1", Measured(-1.184e-5, 3.04e-6), Interval(0.0101, 0.2849), -3),
        ("[a|b]\n\\input{c}^~#", None, "none", 126000.0),
    ),
)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Measured(28.3541, 0.0712), "28.354 ± 0.071"),
        (Measured(2309.4, 123), "2310 ± 120"),
        (Measured(1.0, 0.0996), "1.00 ± 0.10"),
        (Measured(-1e-9, 0.5), "0.00 ± 0.50"),
        (Measured(1.184e-5, 3.04e-6), "1.18e-5 ± 0.30e-5"),
        (Measured(3.0, np.inf), "3 ± inf"),
        (Interval(9.791, 10.216), "9.79 to 10.22"),
        (408000.0, "408000"),
        (None, "not available"),
    ],
)
def test_numbers_are_rounded_to_their_errors(cell, text):
    assert cell_text(cell) == text


def test_rounding_never_moves_a_value_by_more_than_a_twentieth_of_its_error():
    rng = np.random.default_rng(0)
    for value, sd in zip(rng.normal(size=500), 10 ** rng.uniform(-7, 1, 500), strict=True):
        scale = 10 ** rng.uniform(-12, 12)
        shown = map(float, cell_text(Measured(value * scale, sd * scale)).split(" ± "))
        assert list(shown) == pytest.approx([value * scale, sd * scale], abs=0.051 * sd * scale)


def test_csv_has_numbers_in_their_own_columns_and_no_formulas():
    assert list(csv.reader(io.StringIO(TABLE.to_csv()))) == [
        ["name", "Rg (Å)", "Rg (Å) sd", "q (Å⁻¹) from", "q (Å⁻¹) to", "'=χ²"],
        ["<b>x</b> $_$", "28.354", "0.071", "-0.5", "inf", "1.25"],
        ["'=1+1", "-1.18e-5", "0.30e-5", "0.010", "0.285", "-3"],
        ["[a|b] \\input{c}^~#", "", "", "none", "", "126000"],
    ]


def test_csv_keeps_errors_and_ranges_apart_in_a_column_that_has_both():
    table = Table("t", "T", ("saxs",), ((Measured(1, 0.1),), (Interval(1, 2),), (7,)))
    assert table.to_csv() == "saxs,saxs sd,saxs to\n1.00,0.10,\n1.00,,2.00\n7,,\n"


def test_markdown_renders_names_as_text():
    markdown_it = pytest.importorskip("markdown_it")
    html = markdown_it.MarkdownIt().enable("table").render(TABLE.to_markdown())
    assert "<td>&lt;b&gt;x&lt;/b&gt; $_$</td>" in html
    assert "<td>[a|b] \\input{c}^~#</td>" in html
    assert html.count("<td>") == 12


def test_latex_escapes_text_and_sets_numbers_as_mathematics():
    latex = TABLE.to_latex()
    assert latex.isascii()
    assert r"\caption{Sizes \& 95 \% limits}" in latex
    assert r"\ensuremath{>} \$\_\$ & $28.354 \pm 0.071$ & $-0.5$ to $\infty$" in latex
    assert r"=1+1 & $-1.18\times10^{-5} \pm 0.30\times10^{-5}$" in latex
    assert r"q (\AA{}$^{-1}$)" in latex
    assert r"\input" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles_without_packages(written, tmp_path):
    tables = [TABLE.to_latex(), *(p.read_text("utf-8") for p in written.glob("tables/*.tex"))]
    document = rf"\documentclass{{article}}\begin{{document}}{''.join(tables)}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-600:]


@pytest.mark.parametrize(
    ("unit", "text"),
    [("A", "Å"), ("1/A", "Å⁻¹"), ("1e-6/A^2", "10⁻⁶ Å⁻²"), ("A^3", "Å³"), ("kDa", "kDa")],
)
def test_units_are_typeset(unit, text):
    assert unit_text(unit) == text
