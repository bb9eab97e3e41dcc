"""Each site's people, with the log of changes that its desks follow, and the way to its forms."""

import hmac
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edge.console.sites.forms import SiteForms
from edge.console.store import Store
from edge.errors import InkgateError
from edge.mqtt import topics
from edge.mqtt.messages import Change, Changes, Position
from edge.mqtt.replica import apply, has_target
from edge.store.database import Database
from edge.store.people import People, digest_of
from edge.store.shown import Shown

LARGEST_REFERENCE = 600_000
BATCH_BYTES = 500_000
_ENDED_BY = "live AND name = ?1 AND (?2 IS NULL OR reference = ?2)"

MIGRATIONS = [
    [
        # Images stay in `refs` alone, so that a removal erases them. `live` marks an enrolment that still counts.
        """CREATE TABLE changes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, reference TEXT,
            live INT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX live_enrolments ON changes (name) WHERE live",
    ]
]


class Sites:
    """Take a site's transaction before the console's, never the other way round."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.changed = set[str]()
        """Sites whose desks have not been told yet."""
        self._open: dict[str, People] = {}
        self._forms: dict[str, SiteForms] = {}
        self._form_revisions: dict[str, int] = {}
        self._lock = threading.Lock()
        self._secret: bytes = store.value("SELECT key FROM secret")

    def folder(self, site: str) -> Path:
        try:
            return self.store.folder / "sites" / topics.label(site)
        except ValueError as error:
            raise InkgateError(f"The site {error}") from None

    def names(self) -> list[str]:
        heard = {site for (site,) in self.store.rows("SELECT DISTINCT site FROM desks")}
        return sorted(heard | {folder.name for folder in self.store.folder.glob("sites/*")})

    def people(self, site: str) -> People:
        with self._lock:
            if site not in self._open:
                database = Database(self.folder(site))
                database.require("changes", MIGRATIONS)
                self._open[site] = People(database)
                self._open[site].ledger.set_fleet(site)  # keeps `inkgate enroll --data` from going round the log
            return self._open[site]

    def forms(self, site: str) -> SiteForms:
        database = self.people(site).database
        if site not in self._forms:
            self._forms[site] = SiteForms(database, site, self.store)
        return self._forms[site]

    def notice_form_changes(self) -> None:
        """Mark the sites whose forms have changed, which the command line does from another process."""
        for site, forms in list(self._forms.items()):
            revision = forms.revision()
            if revision != self._form_revisions.get(site, 0):
                self._form_revisions[site] = revision
                self.changed.add(site)

    @contextmanager
    def editing(self, site: str) -> Iterator[People]:
        people = self.people(site)
        with people.database.transaction(), self.store.transaction():
            yield people
        self.changed.add(site)
        self.store.wake()

    def change(self, site: str, changes: Sequence[Change]) -> None:
        """Make all of the changes or none. What a removal names need not be here: a desk may hold it."""
        with self.editing(site) as people:
            for change in changes:
                self._log(site, people, change)
        if any(change.change.startswith("remove") for change in changes):
            people.database.flush_erased()
            self.store.flush_erased()

    def _log(self, site: str, people: People, change: Change) -> None:
        name = change.name
        if change.change == "remove":
            self._erase(site, name, people.accounts_of(name))
        elif change.change in ("enrol", "account"):
            Shown(self.store, site).admit(name)
        if change.change in ("remove", "remove reference"):
            ended = people.database.rows(
                f"UPDATE changes SET live = 0 WHERE {_ENDED_BY} RETURNING id", name, change.reference
            )
            change = change.model_copy(update={"undoes": sorted({*change.undoes, *(id_ for (id_,) in ended)})})
            change = change.model_copy(update={"seal": self._seal(site, change)})
            if has_target(people, change):
                apply(people, change)
        else:
            if len(change.image or b"") > LARGEST_REFERENCE:
                raise InkgateError(f"A reference may take up to {LARGEST_REFERENCE // 1000} kB")
            apply(people, change)
        if change.kind and change.image:
            change = change.model_copy(update={"reference": digest_of(change.kind, change.image), "image": None})
        people.database.rows(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)",
            *(change.id, name, change.reference, change.change == "enrol", change.model_dump_json()),
        )
        details = change.model_dump(exclude_unset=True, exclude={"id", "change", "by", "image", "undoes", "seal"})
        self.store.audit(change.change, change.by, site=site, **details)

    def _erase(self, site: str, name: str, accounts: Sequence[str]) -> None:
        """Erase what the console holds of a person besides their references."""
        Shown(self.store, site).erase(name, accounts)
        self.store.rows("DELETE FROM proposals WHERE site = ? AND name = ?", site, name)
        # A scan that was asked for must not come back as a proposal.
        self.store.rows(
            "DELETE FROM requests WHERE name = ? AND desk IN (SELECT id FROM desks WHERE site = ?)", name, site
        )
        self.store.rows("INSERT OR IGNORE INTO removed VALUES (?, ?)", site, name)

    def _seal(self, site: str, change: Change) -> str:
        sealed = (site, change.id, change.change, change.name, change.by, change.reference, change.undoes)
        return hmac.new(self._secret, ascii(sealed).encode(), "sha256").hexdigest()

    def remove_again(self, site: str, removal: Change) -> bool:
        """A desk hands back a removal. True if it is this console's own, and a restore had undone it."""
        if not hmac.compare_digest(removal.seal.encode(), self._seal(site, removal).encode()):
            return False
        database = self.people(site).database
        if database.value("SELECT 1 FROM changes WHERE id = ?", removal.id):
            return False
        live = database.rows(f"SELECT id FROM changes WHERE {_ENDED_BY}", removal.name, removal.reference)
        if live and not {id_ for (id_,) in live} & {*removal.undoes}:  # enrolled anew since the restore
            return False
        self.change(site, [removal])
        return True

    def head(self, site: str) -> Position:
        rows = self.people(site).database.rows("SELECT number, id FROM changes ORDER BY number DESC LIMIT 1")
        return Position(number=rows[0][0], id=rows[0][1]) if rows else Position()

    def batch(self, site: str, position: Position) -> Changes | None:
        """What a desk at this position needs next. One whose position is not in the log starts again."""
        if position == self.head(site):
            return None
        people = self.people(site)
        if people.database.value("SELECT id FROM changes WHERE number = ?", position.number) != position.id:
            position = Position()
        until, changes, size = position, [], 0
        for number, change_id, live, body in people.database.rows(
            "SELECT number, id, live, body FROM changes WHERE number > ? ORDER BY number LIMIT 500", position.number
        ):
            until = Position(number=number, id=change_id)
            if change := _as_of_now(people, Change.model_validate_json(body), live):
                changes.append(change)
                size += len(body) + len(change.image or b"")
            if size > BATCH_BYTES:
                break
        return Changes(since=position, until=until, changes=changes)

    def close(self) -> None:
        for people in self._open.values():
            people.database.close()


def _as_of_now(people: People, change: Change, live: bool) -> Change | None:
    """An old change must not give a desk anything that has been taken away since."""
    if change.change == "enrol":
        stored = people.database.rows("SELECT image, signed FROM refs WHERE digest = ?", change.reference)
        if not live or not stored:
            return None
        image, signed = stored[0]
        return change.model_copy(update={"image": image, "signed": signed})
    if change.change == "staff":
        person = people.find(change.name)
        return change.model_copy(update={"staff": person.staff}) if person else None
    if change.change == "account":
        account = people.account(change.name)
        now = account and {"signers": account.signers, "required": account.required}
        return change.model_copy(update=now) if now else None
    return change
