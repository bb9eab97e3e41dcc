"""The span of days to which a search or a report is limited."""

from datetime import date, datetime, time
from typing import Annotated, Self

from pydantic import Field, model_validator

from edge.console.fields import PageFields

type Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(9000, 1, 1))]
"""A day that has a Unix time in every time zone."""


class Period(PageFields):
    """Whole days, in the console's local time. Both ends are included."""

    since: Day | None = None
    until: Day | None = None

    @model_validator(mode="after")
    def _require_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"From ({self.since}) is after To ({self.until})")
        return self


def start_of(day: date) -> int:
    """The first second of a local day, in Unix time."""
    return int(datetime.combine(day, time.min).timestamp())


def end_of(day: date) -> int:
    """The last second of a local day, in Unix time."""
    return int(datetime.combine(day, time.max).timestamp())
