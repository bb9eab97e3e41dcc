"""The log of changes to a site's people, which its desks follow."""

import hmac

from edge.console.store import Store
from edge.errors import Refused
from edge.mqtt.messages import Change, Changes, Position
from edge.mqtt.replica import apply, has_target
from edge.store.people import People, digest_of
from edge.store.shown import Shown

LARGEST_REFERENCE = 600_000  # bytes
SENT_AT_ONCE = 500  # changes
BYTES_AT_ONCE = 500_000  # after which no further change is added to a message

MIGRATIONS = [
    [
        # Images stay in `refs` alone, so that a removal erases them. `live` marks an enrolment that still counts.
        """CREATE TABLE changes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, reference TEXT,
            live INT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX live_enrolments ON changes (name) WHERE live",
    ]
]
_ENDED_BY_REMOVAL = "live AND name = ?1 AND (?2 IS NULL OR reference = ?2)"


def check_reference_size(image: bytes) -> None:
    """Raise Refused if an image is too large to be sent to the desks as a reference."""
    if len(image) > LARGEST_REFERENCE:
        raise Refused(f"A reference may take up to {LARGEST_REFERENCE // 1000} kB")


class PeopleLog:
    """One site's log. It lies in the site's database, beside `people`."""

    def __init__(self, people: People, site: str, store: Store) -> None:
        self._people = people
        self._database = people.database
        self._site = site
        self._store = store
        self._database.require("changes", MIGRATIONS)

    def record(self, change: Change) -> None:
        """Make a change to the people, and log it. Call it inside the site's transaction and the console's."""
        if change.change == "remove":
            self._erase_at_console(change.name)
        elif change.change in ("enrol", "account"):
            Shown(self._store, self._site).admit(change.name)
        if change.change in ("remove", "remove reference"):
            change = self._end_enrolments(change)
            if has_target(self._people, change):  # it need not be here: a desk may hold it
                apply(self._people, change)
        else:
            check_reference_size(change.image or b"")
            apply(self._people, change)
        if change.kind and change.image:
            change = change.model_copy(update={"reference": digest_of(change.kind, change.image), "image": None})
        insert = "INSERT INTO changes (id, name, reference, live, body) VALUES (?, ?, ?, ?, ?)"
        is_live = change.change == "enrol"
        self._database.rows(insert, change.id, change.name, change.reference, is_live, change.model_dump_json())
        details = change.model_dump(exclude_unset=True, exclude={"id", "change", "by", "image", "undoes", "seal"})
        self._store.audit(change.change, change.by, site=self._site, **details)

    def _erase_at_console(self, name: str) -> None:
        """Erase what the console holds of a person besides their references."""
        site = self._site
        Shown(self._store, site).erase(name, self._people.accounts_of(name))
        self._store.rows("DELETE FROM proposals WHERE site = ? AND name = ?", site, name)
        # A scan that was asked for must not come back as a proposal.
        drop_requests = "DELETE FROM requests WHERE name = ? AND desk IN (SELECT id FROM desks WHERE site = ?)"
        self._store.rows(drop_requests, name, site)
        self._store.rows("INSERT OR IGNORE INTO removed (site, name) VALUES (?, ?)", site, name)

    def _end_enrolments(self, removal: Change) -> Change:
        """End the enrolments that a removal undoes. Returns the removal with their ids and its seal."""
        update = f"UPDATE changes SET live = 0 WHERE {_ENDED_BY_REMOVAL} RETURNING id"
        ended = self._database.column(update, removal.name, removal.reference)
        removal = removal.model_copy(update={"undoes": sorted({*removal.undoes, *ended})})
        return removal.model_copy(update={"seal": self._seal(removal)})

    def _seal(self, removal: Change) -> str:
        """Only this console can make it, so no desk can make up a removal."""
        secret = self._store.value("SELECT key FROM secret")
        sealed = (self._site, removal.id, removal.change, removal.name, removal.by, removal.reference, removal.undoes)
        return hmac.new(secret, ascii(sealed).encode(), "sha256").hexdigest()

    def has_forgotten(self, removal: Change) -> bool:
        """Whether a removal that a desk hands back is this console's own, and a restore has undone it."""
        if not hmac.compare_digest(removal.seal.encode(), self._seal(removal).encode()):
            return False
        if self._database.value("SELECT 1 FROM changes WHERE id = ?", removal.id):
            return False
        select = f"SELECT id FROM changes WHERE {_ENDED_BY_REMOVAL}"
        live = set(self._database.column(select, removal.name, removal.reference))
        is_enrolled_anew = bool(live) and live.isdisjoint(removal.undoes)
        return not is_enrolled_anew

    def head(self) -> Position:
        """The position of a desk that has every change."""
        for number, change_id in self._database.rows("SELECT number, id FROM changes ORDER BY number DESC LIMIT 1"):
            return Position(number=number, id=change_id)
        return Position()

    def changes_after(self, position: Position) -> Changes | None:
        """What a desk at this position needs next, or None. One whose position is not in the log starts again."""
        if position == self.head():
            return None
        is_in_log = self._database.value("SELECT id FROM changes WHERE number = ?", position.number) == position.id
        since = position if is_in_log else Position()
        until = since
        changes = []
        size = 0
        select = "SELECT number, id, live, body FROM changes WHERE number > ? ORDER BY number LIMIT ?"
        for number, change_id, is_live, body in self._database.rows(select, since.number, SENT_AT_ONCE):
            until = Position(number=number, id=change_id)
            change = self._as_of_now(Change.model_validate_json(body), is_live)
            if change:
                changes.append(change)
                size += len(body) + len(change.image or b"")
            if size > BYTES_AT_ONCE:
                break
        return Changes(since=since, until=until, changes=changes)

    def _as_of_now(self, change: Change, is_live: bool) -> Change | None:
        """An old change must not give a desk anything that has been taken away since."""
        if change.change == "enrol":
            stored = self._database.rows("SELECT image, signed FROM refs WHERE digest = ?", change.reference)
            if not is_live or not stored:
                return None
            image, signed = stored[0]
            return change.model_copy(update={"image": image, "signed": signed})
        if change.change == "staff":
            person = self._people.find(change.name)
            return change.model_copy(update={"staff": person.staff}) if person else None
        if change.change == "account":
            account = self._people.account(change.name)
            if not account:
                return None
            return change.model_copy(update={"signers": account.signers, "required": account.required})
        return change
