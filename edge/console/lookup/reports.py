"""A manager's figures for a period: volumes, verdicts, response times, overrulings and the audit sample."""

import json
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from edge.console.cases.tallies import HANDLED
from edge.console.core import Console
from edge.console.lookup.search import NEWEST, Period, end_of, start_of
from edge.store.database import Database
from edge.verdict import Outcome

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DEFAULT_DAYS = 30
MOST_BARS = 62
NO_FORM = "(other paper)"
Z_95 = 1.645  # one-sided


class Scope(Period):
    site: str | None = None
    desk: int | None = Field(default=None, ge=0, le=NEWEST)
    form: str | None = Field(default=None, max_length=200)
    by: Literal["site", "desk", "form"] = "site"


@dataclass
class Figures:
    """Of one site, desk or form, or of all. The counters go by the desk's own verdict."""

    said: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    acknowledge_s: list[int] = field(default_factory=list)
    decide_s: list[int] = field(default_factory=list)
    audit: Counter[str | None] = field(default_factory=Counter)
    """The matches drawn for audit, by their ruling."""

    def decided(self, outcome: str) -> int:
        return self.accepted[outcome] + self.rejected[outcome]

    def overruled(self, outcome: str) -> int:
        return self.rejected[outcome] if outcome in ("match", "review") else self.accepted[outcome]

    @property
    def median_acknowledge_s(self) -> float | None:
        return statistics.median(self.acknowledge_s) if self.acknowledge_s else None

    @property
    def median_decide_s(self) -> float | None:
        return statistics.median(self.decide_s) if self.decide_s else None

    @property
    def audited(self) -> int:
        return self.audit["accepted"] + self.audit["rejected"]

    @property
    def most_wrongly_passed(self) -> float | None:
        """The share of all matches that reviewers would reject is below this, with 95% confidence (Wilson)."""
        if not self.audited:
            return None
        share = self.audit["rejected"] / self.audited
        weight = Z_95**2 / self.audited
        spread = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
        return (share + weight / 2 + spread) / (1 + weight)


class Bar(NamedTuple):
    first_day: date
    said: Counter[str]


class Report(NamedTuple):
    since: date
    until: date
    total: Figures
    groups: dict[str, Figures]
    bars: list[Bar]
    days_per_bar: int
    forms: list[str]
    """All that were seen in the period, whatever the scope."""


def report(console: Console, scope: Scope) -> Report:
    until = scope.until or max(date.today(), scope.since or date.min)
    since = scope.since or until - timedelta(DEFAULT_DAYS - 1)
    desks = {
        desk.id: desk.address
        for desk in console.desks.ever_heard()
        if scope.site in (None, desk.address.site) and scope.desk in (None, desk.id)
    }
    total = Figures()
    groups = defaultdict[str, Figures](Figures)
    forms = set[str]()

    def figures_for(desk_id: int, form: str) -> tuple[Figures, ...]:
        if desk_id not in desks or scope.form not in (None, form or NO_FORM):
            return ()
        name = {"site": desks[desk_id].site, "desk": str(desks[desk_id]), "form": form or NO_FORM}[scope.by]
        return total, groups[name]

    period = start_of(since), end_of(until)
    with console.store.reader() as reader:
        for desk_id, form, said, count in reader.rows(
            """SELECT desk, form, said, count(*) FROM tallies INDEXED BY tallies_by_group
               WHERE at BETWEEN ? AND ? GROUP BY desk, form, said""",
            *period,
        ):
            forms.add(form or NO_FORM)
            for figures in figures_for(desk_id, form):
                figures.said[said] += count
        for desk_id, form, *handling in reader.rows(
            f"""SELECT desk, form, said, audited, ruling, count(*),
                    json_group_array(acknowledge_s) FILTER (WHERE acknowledge_s NOT NULL),
                    json_group_array(decide_s) FILTER (WHERE decide_s NOT NULL)
                FROM tallies INDEXED BY handled_tallies WHERE {HANDLED} AND at BETWEEN ? AND ?
                GROUP BY desk, form, said, audited, ruling""",
            *period,
        ):
            for figures in figures_for(desk_id, form):
                _add_handling(figures, *handling)
        days_per_bar = math.ceil(((until - since).days + 1) / MOST_BARS)
        bars = list(_bars(reader, scope, list(desks), since, until, days_per_bar))

    order = sorted(groups) if scope.by != "desk" else [str(address) for address in desks.values()]
    return Report(
        since, until, total, {name: groups[name] for name in order if name in groups}, bars, days_per_bar, sorted(forms)
    )


def _add_handling(
    figures: Figures, said: str, audited: bool, ruling: str | None, count: int, acknowledge_s: str, decide_s: str
) -> None:
    """The seconds come as JSON arrays."""
    if ruling:
        (figures.accepted if ruling == "accepted" else figures.rejected)[said] += count
    if audited:
        figures.audit[ruling] += count
    figures.acknowledge_s += json.loads(acknowledge_s)
    figures.decide_s += json.loads(decide_s)


def _bars(reader: Database, scope: Scope, desks: list[int], since: date, until: date, days: int) -> Iterator[Bar]:
    conditions = ""
    values: list[object] = []
    if scope.site or scope.desk is not None:
        conditions += " AND desk IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(desks))
    if scope.form:
        conditions += " AND form = ?"
        values.append("" if scope.form == NO_FORM else scope.form)
    counting = (
        f"SELECT count(*) FROM tallies INDEXED BY tallies_by_time WHERE said = ? AND at BETWEEN ? AND ?{conditions}"
    )
    for offset in range(0, (until - since).days + 1, days):
        first = since + timedelta(offset)
        span = start_of(first), end_of(min(first + timedelta(days - 1), until))
        yield Bar(first, Counter({outcome: reader.value(counting, outcome, *span, *values) for outcome in OUTCOMES}))
