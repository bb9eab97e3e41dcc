"""The console's stores, put together over one data folder."""

import time
from pathlib import Path

from edge.console.alerts import Alerts
from edge.console.cases.attendance import Attendance
from edge.console.cases.copies import CopyChecker
from edge.console.cases.store import CaseStore
from edge.console.delivery.streams import Streams
from edge.console.desks import Desks
from edge.console.enrolment.service import EnrolmentService
from edge.console.enrolment.weak_references import WeakReferences
from edge.console.logins import Logins
from edge.console.retention import Ages
from edge.console.settings import ConsoleSettings
from edge.console.sites.drafts import FormDrafts
from edge.console.sites.store import Sites
from edge.console.store import Store
from edge.mqtt.sealing import ConsoleKey
from edge.store.backup import back_up_to_folder

KEPT_IN_TRAIL = 1_000_000
PRUNED_AT_ONCE = 2000


class Console:
    def __init__(self, data: Path, settings: ConsoleSettings) -> None:
        self.settings, self.store = settings, Store(data)
        self.alerts, self.logins = Alerts(self.store), Logins(self.store)
        self.desks, self.streams = Desks(self.store, settings.silent_s), Streams(self.store, self.alerts)
        self.cases = CaseStore(self.store, self.alerts, settings)
        self.attendance = Attendance(self.cases)
        self.sites = Sites(self.store)
        self.drafts = FormDrafts(self.store, self.sites)
        self.ages = Ages(self.store)
        key_file = settings.mqtt.key_file()
        self.key = ConsoleKey(key_file) if key_file else None
        self.enrolment = EnrolmentService(self.store, self.sites, self.cases, self.logins)
        self.weak_references = WeakReferences(self.sites, self.enrolment.imaging)
        self.copies = CopyChecker(self.store, self.cases)
        self.listening_since: float | None = None
        """When the connection to the broker was made; None while there is none."""
        self.problem = "Connecting to the broker"

    def prune(self) -> bool:
        """Drop some of what is past its retention, except open cases. True if there may be more."""
        store, now, more = self.store, time.time(), False
        self.ages.tick()
        last_verdict = self.ages.last_older_than(self.settings.keep_days)
        last_pictured = self.ages.last_older_than(self.settings.keep_pictures_days)
        for table, last in (("pictures", last_pictured), ("verdicts", last_verdict)):
            oldest = f"SELECT n FROM {table} WHERE n <= ? AND n NOT IN (SELECT n FROM open_cases) ORDER BY n LIMIT ?"
            gone = store.rows(f"DELETE FROM {table} WHERE n IN ({oldest}) RETURNING n", last, PRUNED_AT_ONCE)
            more |= len(gone) >= PRUNED_AT_ONCE
        if not more:
            self.ages.drop_marks_before(min(last_verdict, last_pictured))
            store.rows("DELETE FROM subjects WHERE NOT EXISTS (SELECT 1 FROM verdicts WHERE subject = subjects.id)")
            self.alerts.drop_settled()
            store.rows("DELETE FROM requests WHERE time < ?", now - 86400)
            store.trail.save_delivery(store.trail.delivery()._replace(published=store.trail.last()))
            store.trail.prune(KEPT_IN_TRAIL, 0)
        return more

    def back_up(self, folder: Path) -> None:
        """A copy that is itself a data folder. It is safe while the console runs."""
        databases = [self.store.path, *self.store.folder.glob("sites/*/*.db")]
        back_up_to_folder(self.store.folder, databases, folder)

    def close(self) -> None:
        self.enrolment.imaging.stop()
        self.copies.imaging.stop()
        self.sites.close()
        self.store.close()
