"""Taught forms: their fields, their blank pages, and the landmarks by which a page is recognised."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from edge import names
from edge.errors import InkgateError, Refused
from edge.page.forms.form import Field, Form, PageKey
from edge.runtime.worker import still_working
from edge.store.database import Database
from edge.store.form_checks import MAX_BLANK_BYTES, checked_form
from edge.store.ledger import Ledger
from edge.strictness import Strictness

if TYPE_CHECKING:
    from edge.page.forms.recognise import Catalogue

MIGRATIONS = [
    [
        "CREATE TABLE forms (name TEXT PRIMARY KEY, pages INT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE form_fields (
            form TEXT REFERENCES forms ON DELETE CASCADE, position INT, label TEXT NOT NULL,
            x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL,
            page INT NOT NULL, rule TEXT NOT NULL, required INT NOT NULL, kind TEXT NOT NULL,
            PRIMARY KEY (form, position)) WITHOUT ROWID""",
        # A blank is stored by its SHA-256, so its landmarks outlive a change to the form's fields.
        "CREATE TABLE blanks (digest TEXT PRIMARY KEY, image BLOB NOT NULL)",
        """CREATE TABLE form_pages (
            form TEXT REFERENCES forms ON DELETE CASCADE, page INT, digest TEXT NOT NULL REFERENCES blanks,
            PRIMARY KEY (form, page)) WITHOUT ROWID""",
        "CREATE INDEX form_pages_by_blank ON form_pages (digest)",
        """CREATE TABLE landmarks (
            digest TEXT PRIMARY KEY REFERENCES blanks ON DELETE CASCADE, version TEXT NOT NULL, body BLOB NOT NULL)""",
        """CREATE TABLE form_changes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, name TEXT NOT NULL, by TEXT NOT NULL)""",
        "CREATE INDEX form_changes_by_name ON form_changes (name)",
    ],
    [
        "ALTER TABLE forms ADD COLUMN forgeries_per_thousand REAL",
        "ALTER TABLE forms ADD COLUMN id_checks_per_hundred REAL",
    ],
]


class LoggedChange(NamedTuple):
    """Says that a form was taught, changed or removed. What became of it is in the store."""

    number: int
    id: str
    name: str
    by: str


def blank_digest(blank: bytes) -> str:
    """The SHA-256 by which a blank page's PNG is stored and asked for."""
    return hashlib.sha256(blank).hexdigest()


class Forms:
    """The forms of one data folder. Each change is written to the ledger in the same transaction.

    `by` says who makes a change. A desk in a fleet refuses those that are `local`.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.ledger = Ledger(database)
        database.require("forms", MIGRATIONS)
        self._catalogue: Catalogue | None = None
        self._catalogue_revision = 0

    def get(self, name: str) -> Form | None:
        """The form of this name, or None."""
        name = names.tidy(name)
        rows = self.database.rows(
            """SELECT label, x, y, width, height, page, rule, required, kind,
                      pages, forgeries_per_thousand, id_checks_per_hundred
               FROM forms JOIN form_fields ON form = name WHERE name = ? ORDER BY position""",
            name,
        )
        if not rows:
            return None
        fields = []
        for label, x, y, width, height, page, rule, required, kind, *_ in rows:
            fields.append(Field(label, (x, y, width, height), page, rule, bool(required), kind))
        *_, pages, forgeries, id_checks = rows[0]
        return Form(name, pages, tuple(fields), Strictness.checked(forgeries, id_checks))

    def require(self, name: str) -> Form:
        """Like `get`, but raises InkgateError for a form that is not taught."""
        form = self.get(name)
        if form is None:
            raise InkgateError(f"There is no form {names.tidy(name)}")
        return form

    def all(self) -> list[Form]:
        """Every taught form, by name."""
        found = (self.get(name) for name in self.database.column("SELECT name FROM forms ORDER BY name"))
        return [form for form in found if form]

    def blank(self, key: PageKey) -> bytes:
        """The print of one page, as a grey PNG."""
        image: bytes | None = self.database.value(
            "SELECT image FROM form_pages JOIN blanks USING (digest) WHERE form = ? AND page = ?", *key
        )
        if image is None:
            raise InkgateError(f"The form {key.form} has no page {key.page}")
        return image

    def digests(self, name: str) -> list[str]:
        """The SHA-256 of each blank page of a form, in order."""
        return self.database.column("SELECT digest FROM form_pages WHERE form = ? ORDER BY page", name)

    def has_blank(self, digest: str) -> bool:
        """Whether a blank page with this SHA-256 is stored."""
        return bool(self.database.value("SELECT 1 FROM blanks WHERE digest = ?", digest))

    def blank_by_digest(self, digest: str) -> bytes | None:
        """The blank page with this SHA-256, as a PNG, or None."""
        image: bytes | None = self.database.value("SELECT image FROM blanks WHERE digest = ?", digest)
        return image

    def add(self, form: Form, blanks: Sequence[bytes], *, replace: bool = False, by: str = "local") -> Form:
        """Store a form with one blank for each page, and return it as stored.

        Raises Refused if the form is not valid, or if its name is taken and `replace` is false.
        """
        form = checked_form(form)
        if len(blanks) != form.pages:
            raise Refused(f"The form {form.name} has {form.pages} pages, but {len(blanks)} blanks")
        if any(len(blank) > MAX_BLANK_BYTES for blank in blanks):
            raise Refused(f"A blank page may take up to {MAX_BLANK_BYTES // 10**6} MB")
        digests = [blank_digest(blank) for blank in blanks]
        with self.database.transaction():
            self.check_may_add(form.name, replace=replace, by=by)
            replaced = self.database.rows("DELETE FROM forms WHERE name = ? RETURNING name", form.name)
            self.database.rows("INSERT INTO forms (name, pages) VALUES (?, ?)", form.name, form.pages)
            self._write_rules(form)
            for page, (digest, blank) in enumerate(zip(digests, blanks, strict=True), 1):
                self.database.rows("INSERT OR IGNORE INTO blanks VALUES (?, ?)", digest, blank)
                self.database.rows("INSERT INTO form_pages VALUES (?, ?, ?)", form.name, page, digest)
            self._drop_unused_blanks()
            self._record("replace form" if replaced else "add form", form.name, by, blanks=digests, **_rules_of(form))
        return form

    def blanks(self, name: str) -> list[bytes]:
        """The blank pages of a form as PNGs, in order. Raises InkgateError if it is not taught."""
        form = self.require(name)
        return [self.blank(PageKey(form.name, page)) for page in range(1, form.pages + 1)]

    def check_may_add(self, name: str, *, replace: bool, by: str) -> None:
        """Raise what `add` would raise about the name, so that a caller can ask before any slow work."""
        self._check_may_change(by)
        if not replace and self.get(name):
            raise Refused(
                f"The form {names.tidy(name)} is taught already. "
                "Choose another name, edit its fields, or give --replace to teach it anew"
            )

    def set_fields(
        self, name: str, fields: Sequence[Field], by: str = "local", strictness: Strictness | None = None
    ) -> Form:
        """Replace all the fields of a form, and its strictness if one is given. Returns the form as stored."""
        with self.database.transaction():
            self._check_may_change(by)
            form = self.require(name)
            form = checked_form(form._replace(fields=tuple(fields), strictness=strictness or form.strictness))
            self.database.rows("DELETE FROM form_fields WHERE form = ?", form.name)
            self._write_rules(form)
            self._record("edit form", form.name, by, **_rules_of(form))
        return form

    def remove(self, name: str, by: str = "local") -> None:
        """Delete a form, with the blanks that no other form uses. Raises InkgateError if it is not taught."""
        with self.database.transaction():
            self._check_may_change(by)
            name = self.require(name).name
            self.database.rows("DELETE FROM forms WHERE name = ?", name)
            self._drop_unused_blanks()
            self._record("remove form", name, by)
        self.database.flush_erased()  # the blank may have been a filled-in copy, taught by mistake

    def _check_may_change(self, by: str) -> None:
        site = self.ledger.fleet()
        if site and by == "local":
            raise Refused(f"This desk is in a fleet: change the forms of {site} at the console, with --site {site}")

    def _write_rules(self, form: Form) -> None:
        """Store a form's strictness and fields."""
        self.database.rows(
            "UPDATE forms SET forgeries_per_thousand = ?, id_checks_per_hundred = ? WHERE name = ?",
            *(form.strictness.forgeries_per_thousand, form.strictness.id_checks_per_hundred, form.name),
        )
        for position, field in enumerate(form.fields):
            self.database.rows(
                "INSERT INTO form_fields VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(form.name, position, field.label, *field.box, field.page, field.rule, field.required, field.kind),
            )

    def _drop_unused_blanks(self) -> None:
        self.database.rows("DELETE FROM blanks WHERE digest NOT IN (SELECT digest FROM form_pages)")

    def _record(self, change: str, name: str, by: str, **details: object) -> None:
        self.database.rows("INSERT INTO form_changes VALUES (NULL, ?, ?, ?)", secrets.token_hex(12), name, by)
        self.ledger.append("forms", {"change": change, "name": name, "by": by, **details})

    def revision(self) -> int:
        """Grows whenever any process changes a form. It is the number of the newest logged change."""
        return int(self.database.value("SELECT max(number) FROM form_changes") or 0)

    def change_id(self, number: int) -> str | None:
        """The id of the logged change with this number, or None."""
        change_id: str | None = self.database.value("SELECT id FROM form_changes WHERE number = ?", number)
        return change_id

    def next_change(self, after: int) -> LoggedChange | None:
        """The first change after this number that no later change to the same form has overtaken."""
        rows = self.database.rows(
            """SELECT number, id, name, by FROM form_changes AS own
               WHERE number > ? AND number = (SELECT max(number) FROM form_changes WHERE name = own.name)
               ORDER BY number LIMIT 1""",
            after,
        )
        return LoggedChange(*rows[0]) if rows else None

    def catalogue(self) -> Catalogue | None:
        """What recognises the taught pages, or None if there are none. It is rebuilt only after a change."""
        revision = self.revision()
        if revision != self._catalogue_revision:
            self._catalogue = None  # free the old one first
            self._catalogue = self._build_catalogue()
            self._catalogue_revision = revision
        return self._catalogue

    def _build_catalogue(self) -> Catalogue | None:
        pages = self.database.rows("SELECT form, page, digest FROM form_pages ORDER BY form, page")
        if not pages:
            return None
        from edge.page.forms.recognise import Catalogue  # loads OpenCV, which storing and sending forms never need

        landmarks = {}
        for name, page, digest in pages:
            found = self._landmarks(digest)
            if found is not None:
                landmarks[PageKey(name, page)] = found
        return Catalogue(landmarks, self.blank, self._boxes_on)

    def _boxes_on(self, key: PageKey) -> list[tuple[float, float, float, float]]:
        return [field.box for field in self.require(key.form).fields if field.page == key.page]

    def _landmarks(self, digest: str) -> bytes | None:
        """The landmarks of a blank, derived and cached if need be. None if another process has just removed it."""
        from edge.page.forms.blank import LANDMARKS_VERSION, landmarks_of

        cached: bytes | None = self.database.value(
            "SELECT body FROM landmarks WHERE digest = ? AND version = ?", digest, LANDMARKS_VERSION
        )
        if cached is not None:
            return cached
        blank = self.blank_by_digest(digest)
        if blank is None:
            return None
        landmarks: bytes = landmarks_of(blank)
        still_working()  # after an upgrade, every page is derived at once
        self.database.rows(
            "REPLACE INTO landmarks SELECT digest, ?, ? FROM blanks WHERE digest = ?",
            *(LANDMARKS_VERSION, landmarks, digest),
        )
        return landmarks


def _rules_of(form: Form) -> dict[str, object]:
    """A form's fields, and the rates that it sets, as the ledger records them."""
    return {"fields": [field._asdict() for field in form.fields], **form.strictness.model_dump(exclude_none=True)}
