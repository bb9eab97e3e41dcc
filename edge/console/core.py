"""The console's stores and services, put together over one data folder."""

import time
from pathlib import Path

from edge.console.alerts import Alerts
from edge.console.cases.arrivals import CaseArrivals
from edge.console.cases.attendance import Attendance
from edge.console.cases.batches import ReceivedBatches
from edge.console.cases.copies import CopyChecker
from edge.console.cases.decisions import CaseDecisions
from edge.console.cases.flags import CaseFlags
from edge.console.cases.pictures import CasePictures
from edge.console.cases.queues import CaseQueues
from edge.console.cases.retries import Retries
from edge.console.cases.store import CaseStore
from edge.console.cases.tallies import Tallies
from edge.console.delivery.set_aside import SetAsideMessages
from edge.console.delivery.streams import Streams
from edge.console.desks import Desks, DeskView
from edge.console.enrolment.approvals import Approvals
from edge.console.enrolment.case_samples import CaseSamples
from edge.console.enrolment.proposals import ProposalStore
from edge.console.enrolment.requests import DeskRequests
from edge.console.enrolment.service import EnrolmentService
from edge.console.enrolment.weak_references import WeakReferences
from edge.console.imaging import Imaging
from edge.console.logins import Logins
from edge.console.retention import CaseRetention
from edge.console.settings import ConsoleSettings
from edge.console.sites.drafts import FormDrafts
from edge.console.sites.store import Sites
from edge.console.store import Store
from edge.mqtt.sealing import ConsoleKey
from edge.store.backup import back_up_to_folder


class Console:
    """All that the console holds and can do, without its threads. `Server` runs it; the command line only opens it."""

    def __init__(self, data: Path, settings: ConsoleSettings) -> None:
        self.settings = settings
        self.store = Store(data)
        self.logins = Logins(self.store)
        self.alerts = Alerts(self.store)
        self.desks = Desks(self.store, settings.silent_s)
        self.proposals = ProposalStore(self.store)
        self._open_delivery()
        self._open_cases()
        self._open_sites()
        self.retention = CaseRetention(self.store, self.alerts, self.requests, settings)

    def _open_delivery(self) -> None:
        self.streams = Streams(self.store, self.alerts)
        self.set_aside = SetAsideMessages(self.store)
        key_file = self.settings.mqtt.key_file()
        self.key = ConsoleKey(key_file) if key_file else None
        self.listening_since: float | None = None
        """When the connection to the broker was made, in Unix time; None while there is none."""
        self.problem = "Connecting to the broker"
        """Why verdicts are not being received, for the dashboard; empty while they are."""

    def _open_cases(self) -> None:
        store = self.store
        self.cases = CaseStore(store)
        self.pictures = CasePictures(store)
        self.retries = Retries(store, self.settings.retry_hours)
        self.tallies = Tallies(store)
        self.batches = ReceivedBatches(store)
        self.queues = CaseQueues(store, self.cases, self.batches, self.tallies, self.alerts)
        self.flags = CaseFlags(self.cases, self.queues, self.batches, self.alerts)
        self.decisions = CaseDecisions(store, self.cases, self.queues, self.tallies, self.alerts, self.proposals)
        self.arrivals = CaseArrivals(
            self.settings, self.cases, self.queues, self.flags, self.batches, self.retries, self.tallies, self.alerts
        )
        self.attendance = Attendance(self.queues)
        self.copies = CopyChecker(store, self.cases, self.pictures, self.flags)

    def _open_sites(self) -> None:
        self.imaging = Imaging()
        """The child process for what users ask for. The search for copies has its own, so neither waits."""
        self.sites = Sites(self.store)
        self.drafts = FormDrafts(self.store, self.sites)
        self.requests = DeskRequests(self.store, self.proposals)
        self.case_samples = CaseSamples(self.pictures, self.copies, self.sites)
        self.enrolment = EnrolmentService(self.sites, self.cases, self.case_samples, self.proposals, self.imaging)
        self.approvals = Approvals(
            self.store, self.sites, self.cases, self.case_samples, self.proposals, self.imaging, self.logins
        )
        self.weak_references = WeakReferences(self.sites, self.imaging)

    def desk_views(self, site: str | None = None) -> list[DeskView]:
        """The desks of one site or of all. None is called silent for a time in which the console was not listening."""
        return self.desks.all(self.listening_since or time.time(), site)

    def prune(self) -> bool:
        """Drop some of what is past its retention, except open cases. True if there may be more."""
        return self.retention.prune()

    def back_up(self, folder: Path) -> None:
        """Write a copy that is itself a data folder into a new or empty folder. It is safe while the console runs."""
        databases = [self.store.path, *self.store.folder.glob("sites/*/*.db")]
        back_up_to_folder(self.store.folder, databases, folder)

    def close(self) -> None:
        """End the child processes, and close all databases."""
        self.imaging.stop()
        self.copies.close()
        self.sites.close()
        self.store.close()
