"""A site's forms at the console, and the updates that carry them to its desks."""

from contextlib import closing
from pathlib import Path

from edge import names
from edge.console.store import Store
from edge.mqtt.messages import BlankPiece, FormChange, FormField, FormsStatus, FormsUpdate, Position, Status
from edge.store.database import Database
from edge.store.forms import Forms, LoggedChange

PIECE_BYTES = 500_000  # with the largest list of fields, a message stays well below the brokers' limit


class SiteForms(Forms):
    """Forms whose changes also go into the console's audit trail. Give each change a `by`."""

    def __init__(self, database: Database, site: str, store: Store) -> None:
        super().__init__(database)
        self.site = site
        self._store = store

    def _record(self, change: str, name: str, by: str, **details: object) -> None:
        super()._record(change, name, by, **details)
        self._store.audit(change, by, site=self.site, name=name, **details)

    def remove(self, name: str, by: str = "local") -> None:
        """Remove a form from the site and its desks, even one that only some of those desks have."""
        name = names.tidy(name)
        with self.database.transaction():
            if self.get(name) is None and name in self._unshared():
                self._record("remove form", name, by)
                return
        super().remove(name, by)

    def _unshared(self) -> set[str]:
        """The forms that some desk of the site has, and the site does not."""
        unshared = set()
        for text in self._store.column("SELECT status FROM desks WHERE site = ? AND status NOT NULL", self.site):
            status = Status.model_validate_json(text)
            if status.forms:
                unshared.update(status.forms.unshared)
        return unshared

    def take_over(self, desk_data: Path, by: str) -> int:
        """Copy the forms of a desk's data folder, except names that the site has. Returns how many were new."""
        with closing(Database(desk_data)) as database:
            source = Forms(database)
            new = [form for form in source.all() if self.get(form.name) is None]
            for form in new:
                self.add(form, source.blanks(form.name), by=by)
        return len(new)

    def update_for(self, desk: FormsStatus) -> FormsUpdate | None:
        """What a desk needs next, or None if it is up to date. One whose position is not in the log starts again."""
        with self.database.transaction():  # the command line may be changing a form
            is_known = self.change_id(desk.position.number) == desk.position.id
            since = desk.position if is_known else Position()
            logged = self.next_change(since.number)
            if logged is None:
                return None if since == desk.position else FormsUpdate(since=since, until=since)
            change = self._as_of_now(logged)
            piece = self._piece(desk.wanted, desk.received) if desk.wanted in change.blanks else None
        return FormsUpdate(since=since, until=Position(number=logged.number, id=logged.id), change=change, piece=piece)

    def _as_of_now(self, logged: LoggedChange) -> FormChange:
        form = self.get(logged.name)
        if form is None:
            return FormChange(name=logged.name, by=logged.by)
        fields = [FormField(**field._asdict()) for field in form.fields]
        blanks = self.digests(form.name)
        return FormChange(name=form.name, by=logged.by, fields=fields, strictness=form.strictness, blanks=blanks)

    def _piece(self, digest: str, start: int) -> BlankPiece:
        blank = self.blank_by_digest(digest) or b""
        end = start + PIECE_BYTES
        return BlankPiece(digest=digest, start=start, data=blank[start:end], last=end >= len(blank))
