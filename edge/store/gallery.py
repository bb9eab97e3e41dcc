"""Templates derived from the reference images: a cache that a new model fills again by itself."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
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


class Template(NamedTuple):
    key: bytes
    """A short int8 vector; searches shortlist by the cosine between keys. May be empty for a kind with no search."""
    body: bytes


class _OnTrial(NamedTuple):
    name: str
    image: bytes
    template: Template


class Gallery:
    """The references of one kind, as one model sees them."""

    def __init__(self, people: People, kind: Kind, model: str, derive: Callable[[bytes], Template]) -> None:
        self.people, self.database, self.kind, self.model, self.derive = people, people.database, kind, model, derive
        self.database.require("templates", MIGRATIONS)
        self._on_trial: dict[int, _OnTrial] = {}
        self._trial_ids = itertools.count(-1, -1)  # stored references have positive ids
        self._indexed = -1
        self._names: list[str] = []
        self._keys: Array = np.empty((0, 0), np.int8)
        self._lengths: Array = np.empty(0, np.float32)

    @contextmanager
    def trial(self) -> Iterator[Callable[[str, bytes], None]]:
        """Yields a function that adds a reference for a name without storing it.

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
        found = {id_: self._fill(id_) if body is None else Template(key, body) for id_, key, body in rows}
        return {id_: template for id_, template in found.items() if template} | self._trial_templates(name)

    def ids(self, name: str) -> tuple[int, ...]:
        """Of one person's references, oldest first. An id is never used twice."""
        rows = self.database.rows("SELECT id FROM refs WHERE kind = ? AND name = ? ORDER BY id", self.kind, name)
        return (*(id_ for (id_,) in rows), *self._trial_templates(name))

    def days(self, name: str) -> dict[int, date]:
        """The day (UTC) on which each of one person's references was signed, by its id."""
        rows = self.database.rows("SELECT id, signed FROM refs WHERE kind = ? AND name = ?", self.kind, name)
        on_trial = dict.fromkeys(self._trial_templates(name), datetime.now(UTC).date())
        return {id_: datetime.fromisoformat(signed).date() for id_, signed in rows} | on_trial

    def image(self, reference: int) -> bytes | None:
        if reference in self._on_trial:
            return self._on_trial[reference].image
        image: bytes | None = self.database.value("SELECT image FROM refs WHERE id = ?", reference)
        return image

    def names(self) -> list[str]:
        """Everybody who has a reference of this kind."""
        rows = self.database.rows("SELECT DISTINCT name FROM refs WHERE kind = ? ORDER BY name", self.kind)
        return [name for (name,) in rows]

    def refresh(self) -> None:
        """Derive every template that is missing or stems from another model."""
        stale = f"SELECT refs.id FROM {_JOINED} WHERE kind = ? AND templates.id IS NULL"
        for (reference,) in self.database.rows(stale, self.model, self.kind):
            self._fill(reference)

    def unusable(self) -> list[tuple[str, str]]:
        """The name and the digest of each reference whose template has no body, which means that it is of no use."""
        self.refresh()
        query = f"SELECT name, digest FROM {_JOINED} WHERE kind = ? AND length(body) = 0 ORDER BY name, refs.id"
        return [(name, digest) for name, digest in self.database.rows(query, self.model, self.kind)]

    def _index(self) -> None:
        revision = self.people.revision(self.kind)
        if revision == self._indexed:
            return
        self.refresh()
        rows = self.database.stream(
            f"SELECT name, key FROM {_JOINED} WHERE kind = ? AND key NOT NULL ORDER BY name", self.model, self.kind
        )
        self._names, packed = [], bytearray()
        for name, own in itertools.groupby(rows, lambda row: row[0]):
            mean = np.sum([np.frombuffer(key, np.int8) for _, key in own], axis=0, dtype=np.float32)
            self._names.append(name)
            packed += (mean * (127 / max(np.abs(mean).max(), 1))).round().astype(np.int8).tobytes()
        self._keys = np.frombuffer(packed, np.int8).reshape(len(self._names), -1 if packed else 0)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._keys, self._keys, dtype=np.float32)) + 1e-6
        self._indexed = revision

    def size(self) -> int:
        """How many people a search runs over."""
        self._index()
        return len(self._names)

    def nearest(self, key: Array, count: int) -> list[str]:
        """The people whose mean key is most like this one, best first."""
        if not self.size():
            return []
        key = key.astype(np.float32)
        blocks = [self._keys[start : start + 512].astype(np.float32) @ key for start in range(0, len(self._keys), 512)]
        order = np.argsort(-np.concatenate(blocks) / self._lengths)[:count]
        return [self._names[index] for index in order]
