"""The hits of a search as CSV."""

from collections.abc import Iterator
from datetime import UTC, datetime

from edge.console.cases.store import Case
from edge.console.core import Console
from edge.console.lookup.search import Filters, pages_of
from edge.mqtt.messages import Decision
from edge.spreadsheet import BOM, csv_lines

COLUMNS = (
    *("case", "time", "site", "desk", "kind", "claim", "best", "verdict", "desk_verdict", "log10_lr", "reason"),
    *("flag", "decided", "file", "id", "sha256", "form", "received", "time_trusted"),
    *("acknowledged_by", "acknowledged_at", "decided_by", "decided_at", "note", "batch"),
)


def _utc(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _row(case: Case, decision: Decision | None) -> list[object]:
    cells = dict(case.message) | {
        "case": case.n,
        "verdict": case.outcome,
        "desk_verdict": case.message.verdict,
        "flag": case.flag,
        "decided": case.decided,
        "received": _utc(case.received),
        "time_trusted": "yes" if case.message.time_trusted else "no",
        "acknowledged_by": case.acknowledged_by,
        "acknowledged_at": _utc(case.acknowledged_at),
        "decided_by": decision and decision.by,
        "decided_at": decision and decision.decided,
        "note": decision and decision.note,
        "batch": case.message.batch and case.message.batch.name,
    }
    return [cells[column] for column in COLUMNS]


def exported(console: Console, filters: Filters) -> Iterator[str]:
    """The file, piece by piece. A case that was decided twice has its last decision."""
    yield BOM + csv_lines([COLUMNS])
    for cases in pages_of(console, filters):
        rows = [_row(case, console.cases.decisions(case.n)[-1][0] if case.decided else None) for case in cases]
        yield csv_lines(rows)
