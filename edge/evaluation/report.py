"""An evaluation as tables, and as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import jinja2
import numpy as np

from edge.evaluation.cases import FORGED, GENUINE
from edge.evaluation.figures import Evaluation, StrictnessEffect, reliability
from edge.fitting.measures import error_curve

PLOT_SIDE = 320  # in the units of the template's SVG
DET_PERCENTS = (0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)
TEMPLATE = Path(__file__).with_name("report.html")


class ReportTable(NamedTuple):
    """Column headings, and rows of text."""

    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


class Plot(NamedTuple):
    """A square plot with the same ticks on both axes. Places count from its lower left corner."""

    title: str
    x_label: str
    y_label: str
    ticks: dict[float, str]
    points: list[tuple[float, float]]


def figure_table(evaluation: Evaluation) -> ReportTable:
    """Each figure with its interval."""
    rows: list[tuple[str, ...]] = [
        (name, f"{figure.value:.2f}", f"{figure.low:.2f} to {figure.high:.2f}")
        for name, figure in evaluation.figures.items()
    ]
    return ReportTable(("Figure", "Value", "95% interval"), rows)


def _choice_row(choice: StrictnessEffect) -> tuple[str, ...]:
    forged = "" if choice.forged_percent is None else f"{choice.forged_percent:.1f}"
    return f"{choice.rate:g}" if choice.rate else "0 (never red)", f"{choice.genuine_percent:.1f}", forged


def choice_tables(evaluation: Evaluation) -> list[ReportTable]:
    """What each choice of the two rates would do."""
    passing = "Forgeries per thousand", "Genuine: match %", "Forged: match %"
    accused = "ID checks per hundred", "Genuine: suspect %", "Forged: suspect %"
    return [
        ReportTable(passing, [_choice_row(choice) for choice in evaluation.forgery_choices]),
        ReportTable(accused, [_choice_row(choice) for choice in evaluation.id_check_choices]),
    ]


def _plot(
    title: str, labels: tuple[str, str], ticks: Mapping[float, str], points: Sequence[tuple[float, float]]
) -> Plot:
    def place(value: float) -> float:
        return round(float(np.interp(value, [min(ticks), max(ticks)], [0, PLOT_SIDE])), 1)

    placed = dict.fromkeys((place(across), place(up)) for across, up in points)
    return Plot(title, *labels, {place(value): label for value, label in ticks.items()}, list(placed))


def _plots(evaluation: Evaluation) -> list[Plot]:
    genuine = evaluation.scores[evaluation.cases.truth == GENUINE]
    forged = evaluation.scores[evaluation.cases.truth == FORGED]
    if not len(forged):
        return []
    probit = NormalDist().inv_cdf
    rejected, accepted = (map(probit, rates.clip(1e-4, 1 - 1e-4)) for rates in error_curve(genuine, forged))
    errors = list(zip(accepted, rejected, strict=True))
    percents = {probit(percent / 100): f"{percent:g}" for percent in DET_PERCENTS}
    logs = {float(tick): str(tick) for tick in range(-3, 4)}
    return [
        _plot("DET curve", ("Forgeries accepted, %", "Genuine rejected, %"), percents, errors),
        _plot("Calibration", ("log10 likelihood ratio, as stated", "as observed"), logs, reliability(genuine, forged)),
    ]


def report(evaluation: Evaluation, model: str, skipped: Sequence[tuple[str, str]]) -> str:
    """The HTML page. `skipped` are the files that were left out, each with the reason."""
    cases = evaluation.cases
    template = jinja2.Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    return template.render(
        writers=len(set(cases.writer)),
        later=len(set(cases.writer[cases.later])),
        references=cases.references[0],
        genuine=np.count_nonzero(cases.truth == GENUINE),
        forged=np.count_nonzero(cases.truth == FORGED),
        model=model,
        strictness=evaluation.strictness.in_words(),
        plots=_plots(evaluation),
        figures=figure_table(evaluation),
        choices=choice_tables(evaluation),
        features=ReportTable(
            ("Feature", "Informativeness"), [(name, f"{value:.2f}") for name, value in evaluation.features]
        ),
        skipped=ReportTable(("File", "Why"), list(skipped)),
    )
