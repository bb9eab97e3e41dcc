"""The pages that imports have enrolled, so that an import that is run again stores nothing twice."""

from typing import NamedTuple

from edge.store.people import People
from edge.verdict import Kind

MIGRATIONS = [
    [
        # `whole` says that every page of the file was enrolled, so that it need not be decoded again.
        """CREATE TABLE imported (
            name TEXT REFERENCES people ON DELETE CASCADE, kind TEXT, sha256 TEXT, page INT, whole INT NOT NULL,
            PRIMARY KEY (name, kind, sha256, page)) WITHOUT ROWID""",
    ]
]
_OF_FILE = "name = ? AND kind = ? AND sha256 = ?"


class ImportedFile(NamedTuple):
    """A file is known by its content, so it may be moved or renamed between two runs."""

    name: str
    kind: Kind
    sha256: str


class Imported:
    """Which pages of which files are enrolled. Removing a person removes their rows."""

    def __init__(self, people: People) -> None:
        self._database = people.database
        self._database.require("imported", MIGRATIONS)

    def pages(self, file: ImportedFile) -> list[int]:
        """The numbers of the pages that were enrolled, in order."""
        return self._database.column(f"SELECT page FROM imported WHERE {_OF_FILE} ORDER BY page", *file)

    def is_whole(self, file: ImportedFile) -> bool:
        """Whether every page of the file was enrolled."""
        return bool(self._database.value(f"SELECT 1 FROM imported WHERE {_OF_FILE} AND whole", *file))

    def note_page(self, file: ImportedFile, page: int) -> None:
        """Record that a page is enrolled. Call it in the transaction that stores the page's references."""
        self._database.rows("INSERT OR IGNORE INTO imported VALUES (?, ?, ?, ?, 0)", *file, page)

    def note_whole(self, file: ImportedFile) -> None:
        """Record that every page of the file is enrolled."""
        self._database.rows(f"UPDATE imported SET whole = 1 WHERE {_OF_FILE}", *file)
