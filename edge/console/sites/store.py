"""The sites. Each has a database of its own, laid out like a desk's, with its people and forms."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.console.sites.forms import SiteForms
from edge.console.sites.people import SiteDirectory
from edge.console.sites.people_log import PeopleLog
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt import topics
from edge.mqtt.messages import Change
from edge.store.database import DESK_FILE, Database
from edge.store.people import Account, People, Person


class _OpenSite(NamedTuple):
    people: SiteDirectory
    log: PeopleLog


class Sites:
    """Opens each site when it is first used. Take a site's transaction before the console's, never after it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.changed: set[str] = set()
        """The sites whose desks have yet to be told of a change. The hub takes each out as it publishes."""
        self._open_sites: dict[str, _OpenSite] = {}
        self._forms: dict[str, SiteForms] = {}
        self._form_revisions: dict[str, int] = {}
        self._opening = threading.Lock()

    def names(self) -> list[str]:
        """Every site that has a desk or a database, in order."""
        with_desks = set(self._store.column("SELECT DISTINCT site FROM desks"))
        with_databases = {folder.name for folder in self._store.folder.glob("sites/*")}
        return sorted(with_desks | with_databases)

    def folder(self, site: str) -> Path:
        """The site's data folder. Raises InkgateError if no site can have this name."""
        try:
            return self._store.folder / "sites" / topics.label(site)
        except ValueError as error:
            raise InkgateError(f"The site {error}") from None

    def people(self, site: str) -> SiteDirectory:
        """The site's people, for reading."""
        return self._opened(site).people

    def log(self, site: str) -> PeopleLog:
        """The log of changes to the site's people."""
        return self._opened(site).log

    def forms(self, site: str) -> SiteForms:
        """The site's forms."""
        if site not in self._forms:
            self._forms[site] = SiteForms(self.people(site).database, site, self._store)
        return self._forms[site]

    def _opened(self, site: str) -> _OpenSite:
        with self._opening:
            if site not in self._open_sites:
                people = SiteDirectory(Database(self.folder(site)))
                people.ledger.set_fleet(site)  # keeps `inkgate enroll --data` from going round the log
                self._open_sites[site] = _OpenSite(people, PeopleLog(people, site, self._store))
            return self._open_sites[site]

    def is_new(self, site: str, name: str) -> bool:
        """Whether the site has never had this person. To remove and enrol again must not get round an approval."""
        was_removed = self._store.value("SELECT 1 FROM removed WHERE site = ? AND name = ?", site, name)
        return not was_removed and not self.people(site).find(name)

    def notice_form_changes(self) -> None:
        """Mark the sites whose forms have changed, which the command line does from another process."""
        for site, forms in list(self._forms.items()):
            revision = forms.revision()
            if revision != self._form_revisions.get(site, 0):
                self._form_revisions[site] = revision
                self.changed.add(site)

    @contextmanager
    def editing(self, site: str) -> Iterator[SiteDirectory]:
        """Hold the site's transaction and the console's for a block. Afterwards the site's desks are told."""
        people = self.people(site)
        with people.database.transaction(), self._store.transaction():
            yield people
        self.changed.add(site)
        self._store.wake()

    def change(self, site: str, changes: Sequence[Change]) -> None:
        """Make all of these changes to the site's people or, if one raises InkgateError, none."""
        log = self.log(site)
        with self.editing(site) as people:
            for change in changes:
                log.record(change)
        if any(change.change.startswith("remove") for change in changes):
            people.database.flush_erased()
            self._store.flush_erased()

    def remove_again(self, site: str, removal: Change) -> bool:
        """Make a removal that a desk hands back, if a restore has undone it. Returns whether it had."""
        is_forgotten = self.log(site).has_forgotten(removal)
        if is_forgotten:
            self.change(site, [removal])
        return is_forgotten

    def take_over_people(self, site: str, desk_data: Path, by: str) -> int:
        """Copy the people and accounts of a desk's data folder that are new to the site. Returns how many people."""
        if not (desk_data / DESK_FILE).exists():
            raise InkgateError(f"{desk_data} is not a data folder")
        taken_over = 0
        with closing(Database(desk_data)) as database, self.editing(site) as people:
            source = People(database)
            for person in source.all():
                if any(person.references.values()) and self.is_new(site, person.name):
                    self.change(site, _enrolments_of(source, person, by))
                    taken_over += 1
            for account in source.accounts():
                if _can_take_account(people, account):
                    creation = Change(
                        change="account", name=account.name, signers=account.signers, required=account.required, by=by
                    )
                    self.change(site, [creation])
        return taken_over

    def close(self) -> None:
        """Close the sites' databases."""
        for site in self._open_sites.values():
            site.people.database.close()


def _enrolments_of(source: People, person: Person, by: str) -> list[Change]:
    """The changes that give a site this person, as `source` has them."""
    changes = [
        Change(change="enrol", name=one.name, kind=one.kind, image=one.image, signed=one.signed, by=by)
        for one in source.references(person.name)
    ]
    if person.staff:
        changes.append(Change(change="staff", name=person.name, staff=True, by=by))
    return changes


def _can_take_account(people: People, account: Account) -> bool:
    if people.account(account.name) or len(account.signers) < account.required:
        return False
    return all(people.find(signer) for signer in account.signers)
