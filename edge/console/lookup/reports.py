"""A manager's figures for a period: volumes, verdicts, response times, overrulings and the audit sample."""

import json
import math
import sqlite3
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from edge.console.cases.case import ACCEPTED_IF_CONFIRMED
from edge.console.cases.tallies import HANDLED
from edge.console.core import Console
from edge.console.fields import RowId
from edge.console.lookup.period import Period, end_of, start_of
from edge.mqtt.topics import Address
from edge.store.database import Database
from edge.verdict import Outcome

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DEFAULT_DAYS = 30
MOST_BARS = 62  # so that two months still have a bar a day
LONGEST_FORM_NAME = 200  # characters
NO_FORM = "(other paper)"
Z_95 = 1.645  # the normal quantile for a one-sided confidence of 95%

_COUNT_VERDICTS = """SELECT desk, form, said, count(*) AS cases FROM tallies INDEXED BY tallies_by_group
    WHERE at BETWEEN ? AND ? GROUP BY desk, form, said"""
_COUNT_HANDLING = f"""SELECT desk, form, said, audited, ruling, count(*) AS cases,
        json_group_array(acknowledge_s) FILTER (WHERE acknowledge_s NOT NULL) AS acknowledge_s,
        json_group_array(decide_s) FILTER (WHERE decide_s NOT NULL) AS decide_s
    FROM tallies INDEXED BY handled_tallies WHERE {HANDLED} AND at BETWEEN ? AND ?
    GROUP BY desk, form, said, audited, ruling"""


class ReportScope(Period):
    """Which verdicts a report covers, and by what it groups them."""

    site: str | None = None
    desk: RowId | None = None
    form: str | None = Field(default=None, max_length=LONGEST_FORM_NAME)
    by: Literal["site", "desk", "form"] = "site"


@dataclass
class Figures:
    """The figures of one site, desk or form, or of all. The first three count cases by the desk's own verdict."""

    said: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    acknowledge_s: list[int] = field(default_factory=list)
    decide_s: list[int] = field(default_factory=list)
    audit: Counter[str | None] = field(default_factory=Counter)
    """The matches drawn for audit, by their ruling."""

    def decided(self, outcome: str) -> int:
        """How many cases with this verdict a person has decided."""
        return self.accepted[outcome] + self.rejected[outcome]

    def overruled(self, outcome: str) -> int:
        """How many cases with this verdict a person has decided against it."""
        return self.rejected[outcome] if outcome in ACCEPTED_IF_CONFIRMED else self.accepted[outcome]

    @property
    def median_acknowledge_s(self) -> float | None:
        """The median time from a suspect's arrival to its acknowledgement, or None if there was none."""
        return statistics.median(self.acknowledge_s) if self.acknowledge_s else None

    @property
    def median_decide_s(self) -> float | None:
        """The median time from a case's arrival to its first decision, or None if there was none."""
        return statistics.median(self.decide_s) if self.decide_s else None

    @property
    def audited(self) -> int:
        """How many of the matches drawn for audit have been decided."""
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
    """The verdicts of a day, or of a few days, in the chart of volumes."""

    first_day: date
    said: Counter[str]


class Report(NamedTuple):
    """All that the page of reports shows."""

    since: date
    until: date
    total: Figures
    groups: dict[str, Figures]
    """By the name of the site, desk or form, in the order in which they are shown."""
    bars: list[Bar]
    days_per_bar: int
    forms: list[str]
    """All that were seen in the period, whatever the scope."""


class _Groups:
    """Adds up counted rows of `tallies`, for each group in a scope and for all together."""

    def __init__(self, scope: ReportScope, desks: dict[int, Address]) -> None:
        self._scope = scope
        self._desks = desks
        self._by_name: defaultdict[str, Figures] = defaultdict(Figures)
        self.total = Figures()

    def add_verdicts(self, row: sqlite3.Row) -> None:
        for figures in self._figures_for(row):
            figures.said[row["said"]] += row["cases"]

    def add_handling(self, row: sqlite3.Row) -> None:
        for figures in self._figures_for(row):
            if row["ruling"] == "accepted":
                figures.accepted[row["said"]] += row["cases"]
            elif row["ruling"]:
                figures.rejected[row["said"]] += row["cases"]
            if row["audited"]:
                figures.audit[row["ruling"]] += row["cases"]
            figures.acknowledge_s += json.loads(row["acknowledge_s"])
            figures.decide_s += json.loads(row["decide_s"])

    def in_order(self) -> dict[str, Figures]:
        by_desk = self._scope.by == "desk"
        order = [str(address) for address in self._desks.values()] if by_desk else sorted(self._by_name)
        return {name: self._by_name[name] for name in order if name in self._by_name}

    def _figures_for(self, row: sqlite3.Row) -> list[Figures]:
        """The total and the row's own group, or nothing if the row is outside the scope."""
        address = self._desks.get(row["desk"])
        form = row["form"] or NO_FORM
        if address is None or self._scope.form not in (None, form):
            return []
        names = {"site": address.site, "desk": str(address), "form": form}
        return [self.total, self._by_name[names[self._scope.by]]]


def report(console: Console, scope: ReportScope) -> Report:
    """Count the figures for a scope. Its period is by default the last `DEFAULT_DAYS` days."""
    until = scope.until or max(date.today(), scope.since or date.min)
    since = scope.since or until - timedelta(days=DEFAULT_DAYS - 1)
    days = (until - since).days + 1
    days_per_bar = math.ceil(days / MOST_BARS)
    desks = {
        desk.id: desk.address
        for desk in console.desks.ever_heard()
        if scope.site in (None, desk.address.site) and scope.desk in (None, desk.id)
    }
    groups = _Groups(scope, desks)
    forms = set()
    bars = []
    with console.store.reader() as reader:
        for row in reader.rows(_COUNT_VERDICTS, start_of(since), end_of(until)):
            forms.add(row["form"] or NO_FORM)
            groups.add_verdicts(row)
        for row in reader.rows(_COUNT_HANDLING, start_of(since), end_of(until)):
            groups.add_handling(row)
        for offset in range(0, days, days_per_bar):
            first_day = since + timedelta(days=offset)
            last_day = min(first_day + timedelta(days=days_per_bar - 1), until)
            bars.append(_bar(reader, scope, list(desks), first_day, last_day))
    return Report(since, until, groups.total, groups.in_order(), bars, days_per_bar, sorted(forms))


def _bar(reader: Database, scope: ReportScope, desk_ids: list[int], first_day: date, last_day: date) -> Bar:
    select = "SELECT count(*) FROM tallies INDEXED BY tallies_by_time WHERE said = ? AND at BETWEEN ? AND ?"
    values: list[object] = [start_of(first_day), end_of(last_day)]
    if scope.site or scope.desk is not None:
        select += " AND desk IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(desk_ids))
    if scope.form:
        select += " AND form = ?"
        values.append("" if scope.form == NO_FORM else scope.form)
    return Bar(first_day, Counter({outcome: reader.value(select, outcome, *values) for outcome in OUTCOMES}))
