"""One narrow row for each verdict, from which reports are counted without reading the verdicts themselves."""

import time
from datetime import datetime

from edge.console.store import Store
from edge.mqtt.messages import Decision, VerdictMessage

HANDLED = "(acknowledge_s NOT NULL OR ruling NOT NULL OR audited)"
"""The rows that a person has had to do with."""

MIGRATIONS = [
    [
        # `said` is the desk's own verdict. The seconds count from its arrival, to the first such action.
        """CREATE TABLE tallies (
            n INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE, at INT NOT NULL, desk INT NOT NULL,
            form TEXT NOT NULL, said TEXT NOT NULL, audited INT NOT NULL DEFAULT 0, ruling TEXT,
            acknowledge_s INT, decide_s INT)""",
        """INSERT INTO tallies
           SELECT n, at, desk, iif(json_valid(body), coalesce(json_extract(body, '$.form'), ''), ''),
               iif(json_valid(body), json_extract(body, '$.verdict'), outcome), queue IS 'audit', decided,
               max(round(acknowledgements.time - received), 0),
               (SELECT max(round(min(strftime('%s', json_extract(decisions.body, '$.decided'))) - received), 0)
                FROM decisions WHERE decisions.n = verdicts.n)
           FROM verdicts JOIN details USING (n) LEFT JOIN open_cases USING (n) LEFT JOIN acknowledgements USING (n)""",
        # Each index holds all that one query of a report reads, in the order of its groups.
        "CREATE INDEX tallies_by_group ON tallies (desk, form, said, at)",
        "CREATE INDEX tallies_by_time ON tallies (said, at, desk, form)",
        f"""CREATE INDEX handled_tallies ON tallies (desk, form, said, audited, ruling, at, acknowledge_s, decide_s)
            WHERE {HANDLED}""",
    ]
]
_SECONDS_SINCE_ARRIVAL = "(SELECT max(round(?2 - received), 0) FROM details WHERE n = ?1)"


class Tallies:
    """Writes the rows that `lookup.reports` reads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        store.require("tallies", MIGRATIONS)

    def add(self, case_number: int, at: int, desk_id: int, message: VerdictMessage, *, audited: bool) -> None:
        """Count a new case. `audited` says that it is a match that was drawn for audit."""
        insert = "INSERT INTO tallies (n, at, desk, form, said, audited) VALUES (?, ?, ?, ?, ?, ?)"
        self._store.rows(insert, case_number, at, desk_id, message.form or "", message.verdict, audited)

    def note_acknowledged(self, case_number: int) -> None:
        """Record how long a suspect has waited for the acknowledgement that it gets now."""
        update = f"UPDATE tallies SET acknowledge_s = {_SECONDS_SINCE_ARRIVAL} WHERE n = ?1"
        self._store.rows(update, case_number, time.time())

    def note_decided(self, case_number: int, decision: Decision) -> None:
        """Record a case's ruling and, if this is its first decision, how long it waited for that."""
        try:
            decided_at = datetime.fromisoformat(decision.decided).timestamp()
        except ValueError, OverflowError:  # one that a desk hands back may hold anything
            decided_at = None
        update = f"UPDATE tallies SET ruling = ?3, decide_s = coalesce(decide_s, {_SECONDS_SINCE_ARRIVAL}) WHERE n = ?1"
        self._store.rows(update, case_number, decided_at, decision.outcome)
