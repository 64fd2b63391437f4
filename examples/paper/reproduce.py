"""Run the simulations of Larsen, arXiv:2311.06408, and print our scores beside the paper's.

    python examples/paper/reproduce.py --replicates 2000

The tables are in Markdown. The paper itself used 50,000 replicates.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import experiments as paper

from sasweave import InputError
from sasweave.cli.feedback import progress_bar
from sasweave.studies import StudyResult, study

SIZES = ["radius", "lengths"]
LAYERS = ["radii[0]", "shell 1", "shell 2"]
SMEARED = {factor: partial(paper.smeared, factor=factor) for factor in (1, 2, 3)}

# Name, experiment, SANS and SAXS points, what is scored, and the paper's five scores
TABLE_1 = [
    ("plain", paper.plain, 300, 300, "radii", "4.8 4.8 4.8 8.1 20.4"),
    ("plain", paper.plain, 50, 400, "radii", "6.4 7.3 6.5 12.5 19.4"),
    ("plain", paper.plain, 50, 900, "radii", "6.2 7.8 6.6 12.7 21.5"),
    ("plain", paper.plain, 50, 2000, "radii", "4.7 7.1 5.8 12.6 14.3"),
    ("core contrast", paper.core_contrast, 50, 400, "radii", "2.1 2.8 2.2 12.8 27.7"),
    ("core contrast", paper.core_contrast, 50, 2000, "radii", "1.2 2.7 1.8 12.8 15.3"),
    ("hard spheres", paper.hard_spheres, 50, 400, "radii", "12.4 13.0 12.3 18.9 24.1"),
    ("hard spheres", paper.hard_spheres, 50, 2000, "radii", "9.6 12.7 10.8 18.9 19.6"),
    ("raspberry", paper.raspberry, 50, 400, LAYERS, "50 55 52 77 65"),
    ("raspberry", paper.raspberry, 50, 2000, LAYERS, "45 52 50 69 60"),
    ("resolution x1", SMEARED[1], 50, 400, "radii", "6.5 7.3 6.5 13.0 19.6"),
    ("resolution x1", SMEARED[1], 50, 2000, "radii", "4.9 7.6 6.2 13.3 15.3"),
    ("resolution x2", SMEARED[2], 50, 400, "radii", "6.8 7.8 7.0 13.3 19.4"),
    ("resolution x2", SMEARED[2], 50, 2000, "radii", "5.1 8.9 7.2 13.8 15.5"),
    ("resolution x3", SMEARED[3], 50, 400, "radii", "8.3 9.3 8.4 13.9 19.5"),
    ("resolution x3", SMEARED[3], 50, 2000, "radii", "6.1 10.8 9.9 14.1 15.4"),
    ("stacked cylinders", paper.stacked_cylinders, 50, 400, SIZES, "10.2 12.0 11.6 19.3 25.5"),
    ("stacked cylinders", paper.stacked_cylinders, 50, 2000, SIZES, "5.1 10.4 9.8 18.0 8.0"),
]
Run = Callable[..., StudyResult]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(title: str, *columns: object) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def scores(result: StudyResult) -> Iterable[str]:
    """Yield each score with half its 95 % interval, and any fits that failed."""
    for condition in result.conditions.values():
        low, high = condition.score_interval95
        digits = 2 if condition.score < 10 else 1
        failed = f", {condition.failed} failed" if condition.failed else ""
        yield f"{condition.score:.{digits}f} ± {(high - low) / 2:.{digits}f}{failed}"


def table_1(run: Run) -> None:
    schemes = "w = 1", "1/M", "Ng/M", "SANS only", "SAXS only"
    heading("Table 1, with the paper's scores in brackets", "sample", "SANS:SAXS", *schemes)
    for name, experiment, sans, saxs, scored, printed in TABLE_1:
        conditions = paper.weighting_schemes(experiment(sans, saxs))
        result = run(f"table 1 {name} {sans} {saxs}", conditions, score=scored)
        pairs = zip(scores(result), printed.split(), strict=True)
        row(name, f"{sans}:{saxs}", *(f"{ours} ({theirs})" for ours, theirs in pairs))


def figure_3(run: Run) -> None:
    factors = 0.1, 0.2, 0.5, 1, 2, 5, 10
    heading("Figure 3: misstated errors", "factor", *factors)
    for name in ("sans", "saxs"):
        conditions = {f"factor {factor}": paper.wrong_errors(name, factor) for factor in factors}
        row(f"on {name.upper()}", *scores(run(f"figure 3 {name}", conditions)))


def figure_4(run: Run) -> None:
    conditions = {"uniform": paper.plain(), **{n: paper.gaussian_prior(n) for n in paper.GAUSSIAN}}
    result = run("figure 4", conditions)
    heading("Figure 4: Gaussian priors", "prior", "score", "RMS errors (Å)", "mean log10 alpha")
    for (name, found), score in zip(result.conditions.items(), scores(result), strict=True):
        errors = ", ".join(f"{found.parameters[key].rms_error:.2f}" for key in result.scored)
        row(name, score, errors, "" if name == "uniform" else f"{found.log10_alpha:.2f}")
    heading("Mean reduced chi2 (Figures S2 and S3)", "prior", "total", "SAXS", "SANS", "all near 1")
    for name, found in result.conditions.items():
        means = [found.reduced_chi2, *(dataset.reduced_chi2 for dataset in found.datasets.values())]
        allowed = 0.03 + 3 * (2 / 45 / result.replicates) ** 0.5  # SANS has 45 degrees of freedom
        near = all(abs(mean - 1) < allowed for mean in means)
        row(name, *(f"{mean:.3f}" for mean in means), "yes" if near else "NO")


def narrow_priors(run: Run) -> None:
    reaches = 5, 4, 3, 2, 1, 0.5
    heading("Narrowing uniform priors (Figure S8)", "half-width, in prior widths", *reaches)
    conditions = {f"{reach} widths": paper.narrow_uniform(reach) for reach in reaches}
    row("score", *scores(run("narrow priors", conditions)))


def main() -> None:
    parts = {part.__name__: part for part in (table_1, figure_3, figure_4, narrow_priors)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--replicates", type=int, default=2000, help="for each entry")
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--workers", type=int, help="processes; all cores by default")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    parser.add_argument("--output", type=Path, help="a folder for each study's report")
    options = parser.parse_args()

    def run(name: str, conditions: dict, score: object = "radii") -> StudyResult:
        with progress_bar() as progress:
            result = study(
                conditions,
                replicates=options.replicates,
                score=score,
                workers=options.workers,
                scheduler=options.scheduler,
                progress=progress,
            )
        if options.output:
            from sasweave.report import write_results

            write_results(result, options.output / name.replace(" ", "_"))
        return result

    print(f"Scores in per cent ± half their 95 % interval, from {options.replicates} replicates.")
    try:
        for name, part in parts.items():
            if options.only in (None, name):
                part(run)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
