"""The hits of a search, and the figures of a report, as CSV."""

from collections.abc import Iterator
from datetime import UTC, datetime

from edge.console.cases.case import Case
from edge.console.core import Console
from edge.console.lookup.reports import OUTCOMES, Figures, Report
from edge.console.lookup.search import Filters, all_hits
from edge.spreadsheet import BOM, csv_lines

CASE_COLUMNS = (
    "case",
    "time",
    "site",
    "desk",
    "kind",
    "claim",
    "best",
    "verdict",
    "desk_verdict",
    "log10_lr",
    "reason",
    "flag",
    "decided",
    "file",
    "id",
    "sha256",
    "form",
    "received",
    "time_trusted",
    "acknowledged_by",
    "acknowledged_at",
    "decided_by",
    "decided_at",
    "note",
    "batch",
)
SHARE_DECIMALS = 5


def cases_as_csv(console: Console, filters: Filters) -> Iterator[str]:
    """The file with all cases that fit, piece by piece. A case that was decided twice has its last decision."""
    yield BOM + csv_lines([CASE_COLUMNS])
    for cases in all_hits(console, filters):
        yield csv_lines([_case_row(console, case) for case in cases])


def _case_row(console: Console, case: Case) -> list[object]:
    message = case.message
    decisions = console.decisions.of_case(case.n) if case.decided else []
    decision = decisions[-1].decision if decisions else None
    cells = dict(message) | {
        "case": case.n,
        "verdict": case.outcome,
        "desk_verdict": message.verdict,
        "flag": case.flag,
        "decided": case.decided,
        "received": _in_utc(case.received),
        "time_trusted": "yes" if message.time_trusted else "no",
        "acknowledged_by": case.acknowledged_by,
        "acknowledged_at": _in_utc(case.acknowledged_at),
        "decided_by": decision.by if decision else None,
        "decided_at": decision.decided if decision else None,
        "note": decision.note if decision else None,
        "batch": message.batch.name if message.batch else None,
    }
    return [cells[column] for column in CASE_COLUMNS]


def _in_utc(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def report_as_csv(report: Report, grouped_by: str) -> str:
    """The file with a row for each of a report's groups, and a last one for all. `grouped_by` heads their names."""
    period = {"from": report.since, "to": report.until}
    groups = [*report.groups.items(), ("(all)", report.total)]
    rows = [{grouped_by: name} | period | _figure_cells(figures) for name, figures in groups]
    headings = list(rows[0])
    return BOM + csv_lines([headings]) + csv_lines([list(row.values()) for row in rows])


def _figure_cells(figures: Figures) -> dict[str, object]:
    cells: dict[str, object] = {"verdicts": figures.said.total()}
    for outcome in OUTCOMES:
        cells[outcome] = figures.said[outcome]
        cells[f"{outcome}_decided"] = figures.decided(outcome)
        cells[f"{outcome}_overruled"] = figures.overruled(outcome)
    upper_share = figures.most_wrongly_passed
    return cells | {
        "median_acknowledge_s": figures.median_acknowledge_s,
        "median_decide_s": figures.median_decide_s,
        "audit_decided": figures.audited,
        "audit_rejected": figures.audit["rejected"],
        "audit_upper_share": None if upper_share is None else round(upper_share, SHARE_DECIMALS),
    }
