"""Templates derived from the reference images: a cache that a new model fills again by itself."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, to_int8
from edge.errors import DeskFault, Refused, Unreadable
from edge.runtime.worker import still_working
from edge.store.people import People
from edge.verdict import Kind

MIGRATIONS = [
    [
        """CREATE TABLE templates (
            id INTEGER PRIMARY KEY REFERENCES refs ON DELETE CASCADE, model TEXT NOT NULL,
            key BLOB NOT NULL, body BLOB NOT NULL)""",
    ]
]
_JOINED = "refs LEFT JOIN templates ON templates.id = refs.id AND model = ?"
"""Every reference, with its template if this model has made one."""
KEYS_AT_ONCE = 512
"""A search turns this many keys into floats at a time, which bounds its memory."""


class Template(NamedTuple):
    """What a model derives from one reference."""

    key: bytes
    """A short int8 vector; searches shortlist by the cosine between keys. May be empty for a kind with no search."""
    body: bytes


class UnusableReference(NamedTuple):
    """A reference from which the model can derive nothing."""

    name: str
    digest: str


class _OnTrial(NamedTuple):
    """A reference that is being tried out, and is not stored."""

    name: str
    image: bytes
    template: Template


class Gallery:
    """The references of one kind, as one model sees them. `derive` makes the template of an image file."""

    def __init__(self, people: People, kind: Kind, model: str, derive: Callable[[bytes], Template]) -> None:
        self.people = people
        self.database = people.database
        self.kind = kind
        self.model = model
        self.derive = derive
        self.database.require("templates", MIGRATIONS)
        self._on_trial: dict[int, _OnTrial] = {}
        self._trial_ids = itertools.count(-1, -1)  # stored references have positive ids
        self._indexed_revision: int | None = None
        self._names: list[str] = []
        self._keys: Array = np.empty((0, 0), np.int8)
        self._lengths: Array = np.empty(0, np.float32)

    @contextmanager
    def trial(self) -> Iterator[Callable[[str, bytes], None]]:
        """Yield a function that adds a reference for a name without storing it.

        Until the block ends, that person's `templates`, `ids` and `image` include it, as their newest.
        """

        def add(name: str, image: bytes) -> None:
            if any(reference.image == image for reference in self._on_trial.values()):
                raise Refused(f"This image is already a reference of {name}")
            self._on_trial[next(self._trial_ids)] = _OnTrial(name, image, self.derive(image))

        try:
            yield add
        finally:
            self._on_trial.clear()

    def _trial_templates(self, name: str) -> dict[int, Template]:
        return {id_: reference.template for id_, reference in self._on_trial.items() if reference.name == name}

    def _fill(self, reference: int) -> Template | None:
        """Derive and store the template of a reference. None if the reference is gone."""
        image = self.database.value("SELECT image FROM refs WHERE id = ?", reference)
        if image is None:  # removed by another process meanwhile
            return None
        try:
            template = self.derive(image)
        except (Unreadable, OSError) as error:  # Pillow's errors are OSError
            name = self.database.value("SELECT name FROM refs WHERE id = ?", reference)
            raise DeskFault(f"A reference of {name} cannot be read ({error}): remove or restore it") from error
        still_working()  # after an upgrade, a search derives them all
        self.database.rows(
            "REPLACE INTO templates SELECT id, ?, ?, ? FROM refs WHERE id = ?", self.model, *template, reference
        )
        return template

    def templates(self, name: str) -> dict[int, Template]:
        """One person's templates by reference id, oldest first."""
        rows = self.database.rows(
            f"SELECT refs.id, key, body FROM {_JOINED} WHERE kind = ? AND name = ? ORDER BY refs.id",
            *(self.model, self.kind, name),
        )
        templates = {}
        for reference, key, body in rows:
            template = self._fill(reference) if body is None else Template(key, body)
            if template:
                templates[reference] = template
        return templates | self._trial_templates(name)

    def ids(self, name: str) -> tuple[int, ...]:
        """The ids of one person's references, oldest first. An id is never used twice."""
        stored = self.database.column("SELECT id FROM refs WHERE kind = ? AND name = ? ORDER BY id", self.kind, name)
        return (*stored, *self._trial_templates(name))

    def days(self, name: str) -> dict[int, date]:
        """The day (UTC) on which each of one person's references was signed, by its id."""
        rows = self.database.rows("SELECT id, signed FROM refs WHERE kind = ? AND name = ?", self.kind, name)
        on_trial = dict.fromkeys(self._trial_templates(name), datetime.now(UTC).date())
        return {id_: datetime.fromisoformat(signed).date() for id_, signed in rows} | on_trial

    def image(self, reference: int) -> bytes | None:
        """The image file of the reference with this id, or None if it has been removed."""
        if reference in self._on_trial:
            return self._on_trial[reference].image
        image: bytes | None = self.database.value("SELECT image FROM refs WHERE id = ?", reference)
        return image

    def names(self) -> list[str]:
        """Everybody who has a reference of this kind."""
        return self.database.column("SELECT DISTINCT name FROM refs WHERE kind = ? ORDER BY name", self.kind)

    def refresh(self) -> None:
        """Derive every template that is missing or stems from another model."""
        stale = f"SELECT refs.id FROM {_JOINED} WHERE kind = ? AND templates.id IS NULL"
        for reference in self.database.column(stale, self.model, self.kind):
            self._fill(reference)

    def unusable(self) -> list[UnusableReference]:
        """The references whose templates have no body, which means that they are of no use."""
        self.refresh()
        query = f"SELECT name, digest FROM {_JOINED} WHERE kind = ? AND length(body) = 0 ORDER BY name, refs.id"
        return [UnusableReference(*row) for row in self.database.rows(query, self.model, self.kind)]

    def _index(self) -> None:
        """Load each person's mean key, unless no reference has changed since the last time."""
        revision = self.people.revision(self.kind)
        if revision == self._indexed_revision:
            return
        self.refresh()
        rows = self.database.stream(
            f"SELECT name, key FROM {_JOINED} WHERE kind = ? AND key NOT NULL ORDER BY name", self.model, self.kind
        )
        self._names = []
        packed = bytearray()
        for name, own_rows in itertools.groupby(rows, key=lambda row: row[0]):
            keys = [np.frombuffer(key, np.int8) for _, key in own_rows]
            direction = np.sum(keys, axis=0, dtype=np.float32)
            self._names.append(name)
            packed += to_int8(direction).tobytes()
        self._keys = np.frombuffer(packed, np.int8).reshape(len(self._names), -1 if packed else 0)
        squared_lengths = np.einsum("ij,ij->i", self._keys, self._keys, dtype=np.float32)
        self._lengths = np.sqrt(squared_lengths) + 1e-6  # a key of zeros must not divide by zero
        self._indexed_revision = revision

    def size(self) -> int:
        """How many people a search runs over."""
        self._index()
        return len(self._names)

    def nearest(self, key: Array, count: int) -> list[str]:
        """The `count` people whose mean key is most like this one, best first."""
        if not self.size():
            return []
        key = key.astype(np.float32)
        products = []
        for start in range(0, len(self._keys), KEYS_AT_ONCE):
            block = self._keys[start : start + KEYS_AT_ONCE].astype(np.float32)
            products.append(block @ key)
        similarities = np.concatenate(products) / self._lengths
        order = np.argsort(-similarities)[:count]
        return [self._names[index] for index in order]
