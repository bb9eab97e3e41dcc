"""The state of the duty-station dashboard, rendered once for all who watch."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge.console.cases.batches import Batch
from edge.console.cases.case import Case
from edge.console.core import Console
from edge.console.web.rendering import templates

SUSPECTS_SHOWN = 4
ALERTS_SHOWN = 3
CASES_SHOWN = 7
DESKS_SHOWN = 30  # beyond this, only the troubled ones
DESKS_FRESH_S = 0.9  # for which the list of desks is not rendered again, however many verdicts arrive


class ListItem(NamedTuple):
    """One line of a list: a case, or the whole batch to which it belongs."""

    case: Case
    batch: Batch | None


@dataclass(frozen=True)
class BoardState:
    """What every page's script is told, under these names."""

    problem: str = ""
    """Why verdicts are not being received; empty while they are."""
    counts: dict[str, int] = field(default_factory=dict)
    troubled: list[int] = field(default_factory=list)
    """The ids of the desks in trouble."""
    newest: int = 0
    """The number of the newest case."""
    parts: dict[str, str] = field(default_factory=dict)
    """The dashboard's HTML, by the id of the element that it goes into."""


class _Moment(NamedTuple):
    """All on which the state depends. Time counts because desks fall silent."""

    revision: int
    problem: str
    second: int


class Board:
    """Renders the dashboard again only when something has changed. Any thread may use it."""

    def __init__(self, console: Console) -> None:
        self.closing = False
        """Set when the server stops, so that the streams of events end."""
        self._console = console
        self._macros: Any = templates.get_template("board_parts.html").module
        self._lock = threading.Lock()
        self._state = BoardState()
        self._rendered_for: _Moment | None = None
        self._desks_due_at = 0.0
        self._desks_html = ""
        self._troubled_desks: list[int] = []

    def state(self) -> BoardState:
        """The state as it is now."""
        with self._lock:
            moment = _Moment(self._console.store.revision, self._console.problem, int(time.monotonic()))
            if moment != self._rendered_for:
                self._state = self._render()
                self._rendered_for = moment
            return self._state

    def queue(self, name: str, count: int, offset: int = 0) -> list[ListItem]:
        """Up to `count` items that have waited longest in a queue, after skipping `offset` of them."""
        return self._items(self._console.batches.oldest_items(name, count, offset))

    def _items(self, case_numbers: list[int]) -> list[ListItem]:
        items = []
        for case_number in case_numbers:
            case = self._console.cases.get(case_number)
            batch = self._console.batches.get(case.batch) if case.batch else None
            items.append(ListItem(case, batch))
        return items

    def _render(self) -> BoardState:
        console = self._console
        if time.monotonic() > self._desks_due_at:
            self._render_desks()
        latest = self._items(console.batches.latest_items(CASES_SHOWN))
        counts = console.queues.counts() | {
            "alerts": console.alerts.count_open(),
            "proposals": console.proposals.count(),
            "troubled": len(self._troubled_desks),
        }
        parts = {
            "counts": self._macros.totals(counts),
            "suspects": self._macros.suspects(self.queue("suspect", SUSPECTS_SHOWN), counts, bool(console.problem)),
            "alerts": self._macros.alerts(console.alerts.newest_open(ALERTS_SHOWN), counts),
            "queue": self._macros.queue(self.queue("review", CASES_SHOWN), counts),
            "latest": self._macros.latest(latest),
            "desks": self._desks_html,
        }
        newest = latest[0].case.n if latest else 0
        return BoardState(console.problem, counts, self._troubled_desks, newest, parts)

    def _render_desks(self) -> None:
        desks = self._console.desk_views()
        troubled = [view for view in desks if view.troubled]
        in_order = [view for view in desks if not view.troubled]
        shown = troubled + in_order if len(desks) <= DESKS_SHOWN else troubled
        self._desks_due_at = time.monotonic() + DESKS_FRESH_S
        self._desks_html = self._macros.desks(shown, len(desks), len(troubled))
        self._troubled_desks = [view.desk.id for view in troubled]
