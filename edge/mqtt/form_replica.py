"""A desk's copy of its site's forms, kept up by the console's updates."""

from edge.errors import InkgateError
from edge.mqtt.messages import FormChange, FormsStatus, FormsUpdate, Position
from edge.page.forms.form import Field, Form
from edge.store.form_inbox import FormInbox
from edge.store.forms import Forms, blank_digest

UNSHARED_IN_STATUS = 20
"""How many of the desk's own forms a status names."""


class FormReplica:
    """Applies the site's changes to a desk's forms.

    A form changes in one step, once all its blanks are here. Forms that the site does not know stay in use.
    """

    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._inbox = FormInbox(forms)
        self._wanted = ""

    def status(self) -> FormsStatus:
        """The desk's place in the log, and the blank that it is waiting for."""
        place = self._inbox.position()
        return FormsStatus(
            position=Position(number=place.number, id=place.id),
            wanted=self._wanted,
            received=self._inbox.received(self._wanted),
            unshared=self._inbox.unshared(UNSHARED_IN_STATUS),
        )

    def receive(self, update: FormsUpdate) -> bool:
        """Take an update if it is the next one. Returns whether that has changed the status."""
        before = self.status()
        starts_again = update.since.number == 0
        if update.until == before.position or not (starts_again or update.since == before.position):
            return False
        change = update.change
        with self._forms.database.transaction():
            if piece := update.piece:
                self._inbox.add_piece(piece.digest, piece.start, piece.data, piece.last)
            self._wanted = self._first_missing(change.blanks) if change else ""
            if not self._wanted:
                if starts_again:
                    self._inbox.forget_shared()
                if change:
                    self._apply(change)
                self._inbox.advance(update.until.number, update.until.id)
        if not self._wanted:
            self._forms.database.flush_erased()
        return self.status() != before

    def _first_missing(self, digests: list[str]) -> str:
        for digest in digests:
            if not self._forms.has_blank(digest) and not self._inbox.is_complete(digest):
                return digest
        return ""

    def _apply(self, change: FormChange) -> None:
        """A change that cannot be made is recorded as a conflict, and does not hold up those behind it."""
        by = f"console: {change.by}"
        try:
            if change.blanks:
                self._store(change, by)
            elif self._forms.get(change.name):
                self._forms.remove(change.name, by)
            self._inbox.set_shared(change.name, bool(change.blanks))
        except InkgateError as error:
            self._record_conflict(change.name, str(error))

    def _store(self, change: FormChange, by: str) -> None:
        fields = tuple(Field(**field.model_dump()) for field in change.fields)
        form = Form(change.name, len(change.blanks), fields, change.strictness)
        own = self._forms.get(form.name)
        if self._forms.digests(form.name) != change.blanks:
            self._forms.add(form, [self._blank(digest) for digest in change.blanks], replace=True, by=by)
        elif own != form:
            self._forms.set_fields(form.name, fields, by, form.strictness)
        else:
            return
        if own and not self._inbox.is_shared(form.name):
            self._record_conflict(form.name, f"The site's form {form.name} has replaced a different one of that name")

    def _blank(self, digest: str) -> bytes:
        blank = self._forms.blank_by_digest(digest) or self._inbox.assembled(digest)
        if blank_digest(blank) != digest:
            raise InkgateError("A blank page arrived damaged: teach the form again")
        return blank

    def _record_conflict(self, name: str, reason: str) -> None:
        self._forms.ledger.append("conflict", {"change": "form", "name": name, "reason": reason})
