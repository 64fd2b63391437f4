"""Column text as people and programs save it."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sasweave import InputError, io


def codes(curve):
    return {finding.code for finding in curve.source.findings}


def assert_holds(curve, columns):
    assert_array_equal([curve.q, curve.intensity, curve.sigma], columns[:3])


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


def quoted(text):
    return re.sub(r"(\S+)", r'"\1"', text)


def in_the_middle(extra):
    return lambda text: text.replace("\n0.2 ", f"\n{extra}\n0.2 ")


SPELLINGS = {
    "commas": lambda t: t.replace(" ", ","),
    "commas and spaces": lambda t: t.replace(" ", " , "),
    "semicolons": lambda t: "sep=;\n" + t.replace(" ", ";"),
    "bars": lambda t: t.replace(" ", " | "),
    "tabs": lambda t: t.replace(" ", "\t"),
    "doubled tabs": lambda t: t.replace(" ", "\t\t"),
    "uneven tabs": lambda t: t.replace(" -", "\t\t-").replace(" ", "\t"),
    "decimal commas": lambda t: t.replace(".", ","),
    "decimal commas, semicolons": lambda t: t.replace(".", ",").replace(" ", ";"),
    "decimal commas, tabs": lambda t: t.replace(".", ",").replace(" ", "\t"),
    "decimal commas, quoted": lambda t: quoted(t.replace(".", ",")).replace(" ", ","),
    "quoted": lambda t: quoted(t).replace(" ", ","),
    "thousands": lambda t: quoted(re.sub(r" (\d)(\d{3}\.)", r" \1,\2", t)).replace(" ", ","),
    "german thousands": lambda t: re.sub(r" (\d)(\d{3},)", r" \1.\2", t.replace(".", ",")),
    "trailing separators": lambda t: each_line("{},,")(t.replace(" ", ",")) + ",,,,\n",
    "margin": lambda t: each_line(";{}")(t.replace(" ", ";")),
    "remarks": each_line("{} # ok"),
    "typeset minus": lambda t: t.replace("-", "−"),
    "negatives in brackets": lambda t: re.sub(r"-([\d.]+)", r"(\1)", t).replace(" ", ","),
    "a column of names": lambda t: "id,q,I,err\n" + each_line("lyz,{}")(t.replace(" ", ",")),
    "a column of remarks": lambda t: "q,I,err,note\n" + each_line("{},ok")(t.replace(" ", ",")),
    "plus or minus": lambda t: re.sub(r" (\S+)\n", r" ± \1\n", t),
    "windows": lambda t: t.replace("\n", "\r\n") + "\x1a",
    "old mac": lambda t: t.replace("\n", "\r"),
    "double spaced": lambda t: t.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "blank line": in_the_middle(""),
    "comment": in_the_middle("# second detector"),
    "titles again": lambda t: "q I sigma\n" + in_the_middle("q I sigma")(t),
    "title rows": lambda t: "Lysozyme, 5 mg/ml,\n,,\nq,I,err\n" + t.replace(" ", ","),
    "numbers above": lambda t: "2024 11 5\nrun\n12.5 0.3 1.1\nby A. N.\n" + t,
    "count above": lambda t: "50 1 3\n" + t,
    "numbers below": lambda t: t + "limits\n0.01 0.3 5\n",
    "row numbers": lambda t: "".join(f"{i} {row}\n" for i, row in enumerate(t.splitlines())),
    "pandas": lambda t: (
        ",q,I,sigma\n"
        + "".join(f"{2 * i},{row}\n" for i, row in enumerate(t.replace(" ", ",").splitlines()))
    ),
    "prose with commas": lambda t: "run 3, q from 0.01, pH 7\n" + t.replace(" ", ","),
    "titles with uneven tabs": lambda t: "q\t\tI\tsigma\n" + t.replace(" ", "\t"),
    "too few titles": lambda t: "q\t\tI\n" + t.replace(" ", "\t"),
    "indented titles": lambda t: "\tq\tI\tsigma\n" + t.replace(" ", "\t"),
    "untitled row numbers": lambda t: "q I sigma\n" + SPELLINGS["row numbers"](t),
    "a sample's name as title": lambda t: "q,ferritin + calcium,sem\n" + t.replace(" ", ","),
    "prose that starts like a title": lambda t: "volume fraction low\n" + t,
    "prose that looks like titles": lambda t: "q vs I\n" + t,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_curve(spelling, columns, text, saved):
    curve = io.read(saved(SPELLINGS[spelling](text(*columns[:3]))))
    assert_holds(curve, columns)
    assert (curve.dq, codes(curve), curve.source.dropped) == (None, set(), {})


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "mac-roman"]
)
def test_encodings(encoding, columns, text, saved):
    content = "q (Å-1)\tI\tsigma\n" + text(*columns[:3, 5:], separator="\t")
    assert_holds(io.read(saved(content, encoding=encoding)), columns[:, 5:])


def test_a_byte_order_mark_does_not_cost_the_first_row(columns, text, saved):
    for encoding in ("utf-8-sig", "utf-16"):
        assert_holds(io.read(saved(text(*columns[:3]), encoding=encoding)), columns)


def test_fortran_numbers(saved):
    curve = io.read(saved("0.1D-01 0.2d+03 0.1E+00\n0.2E-01-0.3E+01 0.5-101\n.3E-01 ***** 1.\n"))
    assert_holds(curve, [[0.01, 0.02], [200, -3], [0.1, 0.5e-101]])


def test_titles_give_the_order_of_the_columns(columns, text, saved):
    q, intensity, sigma, dq = columns
    curve = io.read(saved("Q,dQ,Error,Intensity\n" + text(q, dq, sigma, intensity, separator=",")))
    assert_holds(curve, columns)
    assert_array_equal(curve.dq, dq)


@pytest.mark.parametrize("seed", range(5))
def test_unsorted_and_repeated_q_keep_their_order(seed, columns, text, saved):
    rows = columns[:3, np.random.default_rng(seed).integers(0, 50, 80)]
    content = text(*rows[:, :30]) + "\n" + text(*rows[:, 30:60]) + "# more\n" + text(*rows[:, 60:])
    assert_holds(io.read(saved(content), q_unit="1/A"), rows)
    assert_holds(io.read(saved(text(*columns[:3, ::-1]))), columns[:, ::-1])


def test_unusable_rows_are_dropped_and_counted(columns, text, saved):
    bad = "0,1,1\n0.2,nan,1\n0.2,#N/A,1\n0.2,1,\n0.2,1,0\n0.2,1,-1\n0.2,1.x,1\n0.2,1,2,3,4\n"
    rows = [text(*part, separator=",") for part in (columns[:3, :20], columns[:3, 20:])]
    curve = io.read(saved(bad.join(rows)))
    assert_holds(curve, columns)
    assert sorted(curve.source.dropped.values()) == [1, 2, 2, 3]
    assert "line 27" in curve.source.findings[0].message


def test_a_last_number_that_is_cut_short_is_not_believed(columns, text, saved):
    curve = io.read(saved(text(*columns[:3], form="{:.7e}")[:-2]))
    assert_holds(curve, columns[:, :-1])
    assert codes(curve) == {"damaged_rows"}


def test_a_curve_without_errors_loads_and_says_what_to_give(columns, text, saved):
    for extra in ([], [0 * columns[2]]):
        curve = io.read(saved(text(*columns[:2], *extra)))
        with pytest.raises(InputError, match="relative_error"):
            curve.errors()
        assert len(curve) == 50


def test_errors_as_large_as_the_noise_are_not_taken_for_a_model(columns, text, saved):
    rng = np.random.default_rng(0)
    for level in (0, 0.5, 1):
        noise = np.round([columns[0], level + rng.standard_normal(50), np.ones(50)], 4)
        assert_holds(io.read(saved(text(*noise))), noise)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("q (1/nm) I sigma", "1/nm"),
        ("# q[nm^-1]  I  err", "1/nm"),
        ("Q / nm⁻¹\tI\tsigma", "1/nm"),
        ("#   q_nm^-1   I   sigma", "1/nm"),
        ("s, nm-1", "1/nm"),
        ("q in inverse nanometers", "1/nm"),
        ('#  "unit": "1/nm"', "1/nm"),
        ("q_unit = nm", "1/nm"),
        ("q I sigma\nnm-1 a.u. a.u.", "1/nm"),
        ("q I sigma\nA-1 cm-1 cm-1", "1/A"),
        (r"$q$ ($\AA^{-1}$)", "1/A"),
        ("Q (Angstrom^-1)", "1/A"),
        ("q(Å⁻¹) I(q) σ", "1/A"),
        ("wavelength 0.1 nm; slit 0.2 1/nm\nq [1/Ang] I [1/cm] dI", "1/A"),
        ("q (1/um)", "1/um"),
    ],
)
def test_stated_units(header, unit, columns, text, saved):
    curve = io.read(saved(header + "\n" + text(*columns[:3, 5:])))
    assert curve.source.q_unit == unit
    assert_allclose(curve.q * {"1/A": 1, "1/nm": 10, "1/um": 1e4}[unit], columns[0, 5:])


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Sample A-1",
        "/data/1/a/b.dat",
        "SLD 2e-6 1/A^2",
        "I(q) cm-1",
        "S(q) 1/cm",
        "50 nm-1.dat",
    ],
)
def test_other_words_do_not_state_a_unit(header, columns, text, saved):
    with pytest.raises(InputError, match=r"no unit of q is stated.*q_unit"):
        io.read(saved(header + "\n" + text(*columns[:3, 5:])))


@pytest.mark.parametrize(
    ("low", "high", "unit"),
    [
        (0.019, 2.5, "1/A"),
        (0.02, 2.5, None),
        (0.019, 2.6, None),
        (0.02, 4.1, "1/nm"),
        (0.25, 4.1, "1/nm"),
        (0.26, 6, None),
        (0.1, 4, None),
        (0.01, 6, None),
    ],
)
def test_the_range_rule(low, high, unit, columns, text, saved):
    path = saved(text(np.linspace(low, high, 50), *columns[1:3]))
    if unit:
        assert io.read(path).source.q_unit == unit
    else:
        with pytest.raises(InputError, match="q_unit"):
            io.read(path)


def test_the_users_unit_wins_and_converts_the_resolution(columns, text, saved):
    path = saved("q (1/A) I sigma dq\n" + text(*columns))
    curve = io.read(path, q_unit="nm^-1")
    assert_allclose([curve.q, curve.dq], columns[[0, 3]] / 10)
    assert "although" in curve.source.q_unit_reason
    with pytest.raises(InputError, match="not a unit of q"):
        io.read(path, q_unit="degrees")


def test_conflicting_and_doubtful_units(columns, text, saved):
    with pytest.raises(InputError, match="unclear"):
        io.read(saved("q (1/nm)\nq (1/A)\n" + text(*columns[:3])))
    assert codes(io.read(saved(text(*columns[:3]) + "angular-unit: nanometer"))) == {
        "q_unit_doubtful"
    }


def test_column_4_is_a_resolution_only_where_it_is_one(columns, text, saved):
    q, intensity, sigma, dq = columns
    small = np.round(intensity * 1e-6, 9)

    def read(fourth, header="", **options):
        return io.read(saved(header + text(q, small, sigma * 1e-6, fourth)), **options)

    assert_array_equal(read(dq).dq, dq)
    assert_array_equal(read(dq * (q < 0.1)).dq, dq * (q < 0.1))
    assert_array_equal(read(0 * q + 0.002, "q I err dq\n").dq, 0.002)
    assert_allclose(read(dq, "q I err FWHM_Q\n").dq, dq / 2.354820045)
    noise = np.random.default_rng(0).standard_normal(50)
    for other in (0 * q, 0 * q + 1, 0 * q + 1e-4, abs(small), noise, 1e-3 * abs(noise), 1 + q):
        assert (read(other).dq, read(other).slit_length) == (None, None)
    assert read(dq, "q,I,err,transmission\n").dq is None
    assert (read(0 * q - 0.117).dq, read(0 * q - 0.117).slit_length) == (None, 0.117)

    assert read(dq, column4="ignore").dq is None
    assert_array_equal(read(0 * q + 1e-4, column4="dq").dq, 1e-4)
    assert read(0 * q + 0.03, column4="slit").slit_length == 0.03
    with pytest.raises(InputError, match="Did you mean 'ignore'"):
        read(dq, column4="ignored")
    with pytest.raises(InputError, match="no fourth column"):
        io.read(saved(text(q, intensity, sigma)), column4="dq")


def test_slit_and_pinhole_rows_become_two_curves(columns, text, saved):
    fourth = np.where(columns[0] < 0.1, -0.117, columns[3])
    pinhole, slit = io.read_all(saved("q (1/A)\n" + text(*columns[:3], fourth)))
    assert (len(slit), slit.slit_length, slit.dq) == (12, 0.117, None)
    assert_array_equal(pinhole.dq, columns[3, 12:])


@pytest.mark.parametrize(
    ("name", "header", "order"),
    [
        ("a.fit", "1.pdb  Dro:0.03  Ra:1.6  RGT:32.9  Vol: 9368.  Chi^2: 1.4", "qism"),
        ("a.fit", "1.pdb  Dro:0.03  Ra:1.6  RGT:32.9  Vol: 9368.  Chi: 1.4", "qim"),
        ("a.fit", "", "qim"),
        ("a.fit", "", "qims"),
        ("a.fir", "   sExp  |  iExp |  Err | iFit(+Const) | Chi^2=   1.234", "qism"),
        ("a.fit", "oligomer", "qimsd"),
        ("a.fit", "#  q       exp_intensity   error model_intensity", "qism"),
        ("a.dat", "#  q       exp_intensity   model_intensity error", "qims"),
        ("a.dat", "#  q       exp_intensity   model_intensity", "qims"),
        ("a.fit", "# Pepsi-SAXS\n# q I_exp dI_exp I_fit", "qism"),
        ("a.out", "# q I Iat Iev Ihs AatAev AatAhs AevAhs", "qmpppppp"),
        ("a.out", "# Pepsi-SANS", "qmpppppp"),
        ("a.int", " Dif/Atom/Shape/Bord Dro: 0.030", "qmppp"),
        ("a.abs", " 1.pdb Dro: 0.030", "qm"),
        ("a.dat", "# q(1/A) I sigma fitted prior residual", "qismpd"),
        ("a.dat", "", "qim"),
        ("a.dat", "", "qims"),
        ("a.dat", "", "qism"),
    ],
)
def test_fit_files(name, header, order, columns, text, saved):
    q, intensity, sigma, _ = columns
    model = np.round(2500 * np.exp(-((15 * q) ** 2)) + 0.5, 4)
    by_letter = {
        "q": q,
        "i": intensity,
        "s": sigma,
        "m": model,
        "p": 9 * model,
        "d": intensity - model,
    }
    origin = " ".join("2500.5" if letter in "mp" else "0" for letter in order)
    path = saved(f"{header}\n{origin}\n" + text(*(by_letter[letter] for letter in order)), name)
    calculated = io.read_calculated(path)
    assert_array_equal(calculated[:2], [[0, *q], [2500.5, *model]])
    curve = io.read(path)
    assert_array_equal(curve.intensity, intensity if "i" in order else model)
    assert_array_equal(curve.sigma, sigma if "s" in order else None)
    assert curve.dq is None


def test_a_foxs_profile_is_its_own_model(columns, text, saved):
    path = saved(
        "# SAXS profile: number of points = 50\n# q intensity error\n" + text(*columns[:3])
    )
    assert_array_equal(io.read_calculated(path).intensity, columns[1])


@pytest.mark.parametrize("layout", ["titled", "blank", "side by side", "one q", "long"])
def test_several_curves(layout, columns, text, saved):
    first, second = columns[:3], columns[:3] * [[1], [2], [2]]
    content = {
        "titled": f"# apo\nq I sigma\n{text(*first)}# holo\nq I sigma\n{text(*second)}",
        "blank": f"{text(*first)}\n{text(*second)}",
        "side by side": "q,apo,error,q,holo,error\n" + text(*first, *second, separator=","),
        "long": "sample,q,I,err\n"
        + each_line("apo,{}")(text(*first, separator=","))
        + each_line("holo,{}")(text(*second, separator=",")),
        "one q": "q,apo,apo err,holo,holo err\n" + text(*first, *second[1:], separator=","),
    }[layout]
    path = saved(content)
    for curve, expected in zip(io.read_all(path), (first, second), strict=True):
        assert_holds(curve, expected)
    assert codes(io.read(path)) == {"several_curves"}
    chosen = io.read(path, curve=1 if layout == "blank" else "Holo")
    assert_holds(chosen, second)
    assert not codes(chosen)
    with pytest.raises(InputError, match="holds 2 curves"):
        io.read(path, curve=2)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("# r p(r) error", "not q"),
        ("2theta,I,sigma", "not q"),
        ("#   2th_deg   I   sigma", "not q"),
        ("q,log10(I),err", "logarithms"),
        ("Data columns are Qx - Qy - I(Qx,Qy)", "two-dimensional"),
    ],
)
def test_tables_of_something_else_are_refused(header, cause, columns, text, saved):
    with pytest.raises(InputError, match=cause):
        io.read(saved(header + "\n" + text(*columns[:3])))
