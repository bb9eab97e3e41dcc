"""An evaluation as one HTML file that needs nothing else."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from statistics import NormalDist

import numpy as np

from edge.evaluation.cases import FORGED, GENUINE
from edge.evaluation.figures import Evaluation, reliability
from edge.fitting.measures import error_curve

STYLE = """body{font:15px system-ui,sans-serif;max-width:58rem;margin:2rem auto;padding:0 1rem;color:#1c2430}
td,th{padding:.2rem 1.5rem .2rem 0;text-align:left;border-bottom:1px solid #e3e6ea}table{border-collapse:collapse}
svg{width:27rem;max-width:100%;font-size:12px}"""


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', columns)}{''.join(line('td', row) for row in rows)}</table>"


def _plot(title: str, x: str, y: str, ticks: Mapping[float, str], points: Sequence[tuple[float, float]]) -> str:
    """A square plot with the same ticks on both axes, and the diagonal."""

    def place(value: float) -> float:
        return round(float(np.interp(value, [min(ticks), max(ticks)], [0, 320])), 1)

    grid = "".join(
        f'<path d="M{place(at)} 0V320M0 {320 - place(at)}H320" stroke="#e3e6ea"/>'
        f'<text x="{place(at)}" y="336">{label}</text><text x="-14" y="{324 - place(at)}">{label}</text>'
        for at, label in ticks.items()
    )
    curve = " ".join(dict.fromkeys(f"{place(across)},{320 - place(up):.1f}" for across, up in points))
    return (
        f'<svg viewBox="-55 -35 400 400" text-anchor="middle" role="img"><title>{title}</title>{grid}'
        f'<text x="160" y="-14" font-weight="bold">{title}</text><text x="160" y="356">{x}</text>'
        f'<text transform="translate(-38 160) rotate(-90)">{y}</text>'
        '<path d="M0 320L320 0" stroke="#98a0aa" stroke-dasharray="4"/>'
        f'<polyline points="{curve}" fill="none" stroke="#1464c8" stroke-width="2"/></svg>'
    )


def figure_rows(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    return [(name, f"{f.value:.2f}", f"{f.low:.2f} to {f.high:.2f}") for name, f in evaluation.figures.items()]


def report(evaluation: Evaluation, model: str, skipped: Sequence[tuple[str, str]]) -> str:
    cases, probit = evaluation.cases, NormalDist().inv_cdf
    genuine, forged = (evaluation.scores[cases.truth == truth] for truth in (GENUINE, FORGED))
    rejected, accepted = (map(probit, rates.clip(1e-4, 1 - 1e-4)) for rates in error_curve(genuine, forged))
    percents = {probit(percent / 100): f"{percent:g}" for percent in (0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)}
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Inkgate evaluation</title><style>{STYLE}</style>',
        f"<h1>Inkgate evaluation</h1><p>{len(set(cases.writer))} writers with {cases.references[0]} references each; "
        f"{len(genuine)} genuine and {len(forged)} forged signatures checked. Model {escape(model)}.</p>",
        _plot(
            "DET curve",
            "Forgeries accepted, %",
            "Genuine rejected, %",
            percents,
            [*zip(accepted, rejected, strict=True)],
        ),
        _plot(
            "Calibration",
            "log10 likelihood ratio, as stated",
            "as observed",
            {float(tick): str(tick) for tick in range(-3, 4)},
            reliability(genuine, forged),
        ),
        "<h2>Figures</h2><p>The intervals come from resampling writers. A rate of 0 has an interval of 0: "
        "among N cases it shows only that the true rate is probably under 3 in N.</p>",
        _table(("Figure", "Value", "95% interval"), figure_rows(evaluation)),
        "<h2>Features</h2><p>Informativeness is one less the overlap of a feature's values for genuine and forged.</p>",
        _table(("Feature", "Informativeness"), [(name, f"{value:.2f}") for name, value in evaluation.features]),
        "<h2>Files left out</h2>" + _table(("File", "Why"), skipped) if skipped else "",
    ]
    return "\n".join(parts)
