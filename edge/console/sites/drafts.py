"""Forms that an admin is still working on. No desk knows of a draft until it is sent."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from edge import names
from edge.console.sites.store import Sites
from edge.console.store import Store
from edge.errors import InkgateError, Refused
from edge.mqtt.messages import FormField
from edge.page.forms.form import Field, Form
from edge.store.form_checks import checked_form
from edge.store.forms import blank_digest
from edge.strictness import NOT_CHOSEN, Strictness

MIGRATIONS = [
    [
        # `started_from` is what the site held under this name when the draft was begun.
        """CREATE TABLE form_drafts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, name TEXT NOT NULL, fields TEXT NOT NULL,
            started_from TEXT NOT NULL, by TEXT NOT NULL, time REAL NOT NULL)""",
        """CREATE TABLE draft_blanks (
            draft INT NOT NULL REFERENCES form_drafts ON DELETE CASCADE, page INT NOT NULL, image BLOB NOT NULL,
            UNIQUE (draft, page))""",
    ],
    ["ALTER TABLE form_drafts ADD COLUMN strictness TEXT NOT NULL DEFAULT '{}'"],
]
_FIELDS = TypeAdapter(list[FormField])


def fields_as_json(fields: Sequence[Field]) -> str:
    """A form's fields as the editor's script reads them, and as a draft stores them."""
    return json.dumps([field._asdict() for field in fields])


def fields_from_json(text: str) -> tuple[Field, ...]:
    """The reverse of `fields_as_json`. It checks only the types, and raises ValidationError."""
    return tuple(Field(**dict(field)) for field in _FIELDS.validate_json(text))


@dataclass(frozen=True)
class Draft:
    """A form in the making, which the login `by` began at the Unix time `time`."""

    id: int
    site: str
    form: Form
    by: str
    time: float


class FormDrafts:
    """The store of drafts and their blank pages."""

    def __init__(self, store: Store, sites: Sites) -> None:
        self._store = store
        self._sites = sites
        store.require("form drafts", MIGRATIONS)

    def _taught_now(self, site: str, name: str) -> str:
        """A text that changes whenever the site's form of this name does."""
        forms = self._sites.forms(site)
        form = forms.get(name)
        if form is None:
            return json.dumps([None, []])
        rates = form.strictness.model_dump(exclude_none=True)
        return json.dumps([[form.name, form.pages, form.fields], forms.digests(name), *rates.items()])

    def begin(self, site: str, name: str, blanks: Sequence[bytes], fields: Sequence[Field], by: str) -> int:
        """Begin a draft, and return its id. It keeps the strictness of the form that it would replace."""
        name = names.checked(name)
        started_from = self._taught_now(site, name)
        taught = self._sites.forms(site).get(name)
        strictness = taught.strictness if taught else NOT_CHOSEN
        insert = """INSERT INTO form_drafts (site, name, fields, started_from, by, time, strictness)
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        values = [site, name, fields_as_json(fields), started_from, by, time.time(), strictness.model_dump_json()]
        with self._store.transaction():
            draft_id: int = self._store.value(insert, *values)
            for page, blank in enumerate(blanks, 1):
                self._store.rows("INSERT INTO draft_blanks VALUES (?, ?, ?)", draft_id, page, blank)
            self._store.audit("draft form", by, site=site, name=name)
        return draft_id

    def get(self, draft_id: int) -> Draft:
        """The draft with this id. Raises InkgateError if there is none."""
        row = self._store.row("SELECT * FROM form_drafts WHERE id = ?", draft_id)
        if not row:
            raise InkgateError("This draft has been sent or discarded")
        pages = self._store.value("SELECT count(*) FROM draft_blanks WHERE draft = ?", draft_id)
        strictness = Strictness.model_validate_json(row["strictness"])
        form = Form(row["name"], pages, fields_from_json(row["fields"]), strictness)
        return Draft(draft_id, row["site"], form, row["by"], row["time"])

    def of_site(self, site: str) -> list[Draft]:
        """A site's drafts, oldest first."""
        with self._store.transaction():
            draft_ids = self._store.column("SELECT id FROM form_drafts WHERE site = ? ORDER BY id", site)
            return [self.get(draft_id) for draft_id in draft_ids]

    def blank(self, draft_id: int, page: int) -> bytes | None:
        """The image file of one blank page, counted from 1, or None if there is no such page."""
        select = "SELECT image FROM draft_blanks WHERE draft = ? AND page = ?"
        image: bytes | None = self._store.value(select, draft_id, page)
        return image

    def blanks(self, draft_id: int) -> list[bytes]:
        """The image files of all blank pages, in order."""
        return self._store.column("SELECT image FROM draft_blanks WHERE draft = ? ORDER BY page", draft_id)

    def save(self, draft_id: int, fields: Sequence[Field], strictness: Strictness) -> Draft:
        """Replace a draft's fields and strictness, and return it. Raises Refused for the first fault in the fields."""
        form = checked_form(self.get(draft_id).form._replace(fields=tuple(fields)))
        update = "UPDATE form_drafts SET fields = ?, strictness = ? WHERE id = ?"
        self._store.rows(update, fields_as_json(form.fields), strictness.model_dump_json(), draft_id)
        return self.get(draft_id)

    def send(self, draft: Draft, by: str) -> None:
        """Make a draft the site's form, which its desks then fetch. Raises Refused if that has changed meanwhile."""
        forms = self._sites.forms(draft.site)
        name = draft.form.name
        with self._sites.editing(draft.site):
            started_from = self._store.value("SELECT started_from FROM form_drafts WHERE id = ?", draft.id)
            if started_from != self._taught_now(draft.site, name):
                raise Refused(f"Somebody has changed the form {name} since this draft was begun. Begin a new one")
            blanks = self.blanks(draft.id)
            if forms.digests(name) == [blank_digest(blank) for blank in blanks]:
                forms.set_fields(name, draft.form.fields, by, draft.form.strictness)
            else:
                forms.add(draft.form, blanks, replace=True, by=by)
            self._store.rows("DELETE FROM form_drafts WHERE id = ?", draft.id)

    def discard(self, draft: Draft, by: str) -> None:
        """Erase a draft with its blank pages."""
        with self._store.transaction():
            self._store.rows("DELETE FROM form_drafts WHERE id = ?", draft.id)
            self._store.audit("discard draft", by, site=draft.site, name=draft.form.name)
        self._store.flush_erased()  # the blank may have been a filled-in copy, uploaded by mistake
