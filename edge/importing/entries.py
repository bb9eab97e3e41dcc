"""The files of an import, each with its person or with the reason why that is in doubt."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from edge import names
from edge.errors import Refused
from edge.lists import FileList, locate, spoilt_by_spreadsheet

MOST_NAMES_IN_MESSAGE = 5
OTHER_COLUMNS_HINT = ". For other headings, give --file-column and --name-column"


class ImportEntry(NamedTuple):
    """One file of an import."""

    file: str
    """The file's name as the user knows it."""
    path: Path
    name: str
    """The person; empty where that is in doubt."""
    refusal: str = ""
    """Why the file will not be decoded; empty if it will."""
    sha256: str = ""

    def doubted(self, reason: str) -> Self:
        """Return this entry refused, and without a person, because it is unclear whose the file is."""
        return self._replace(name="", refusal=reason)


def either(people: set[str]) -> str:
    """Return the first few of the names for a message, as `a or b`."""
    return " or ".join(sorted(people)[:MOST_NAMES_IN_MESSAGE])


def entries_of_list(list_path: Path, file_column: str, name_column: str) -> list[ImportEntry]:
    """Return an entry for each row of a CSV list. Raises InkgateError if the list has a fault."""
    entries = []
    for row in FileList(list_path, (file_column, name_column), OTHER_COLUMNS_HINT):
        file = row[file_column]
        name = names.tidy(row[name_column])
        entry = ImportEntry(file, locate(file, list_path), name)
        if fault := spoilt_by_spreadsheet(name):
            entry = entry.doubted(fault)
        entries.append(entry)
    return entries


def with_contents(entries: Sequence[ImportEntry], progress: Callable[[float], None]) -> list[ImportEntry]:
    """Return the entries with their files' SHA-256. A file that is given for several people is refused for all.

    `progress` is told the share of the files that has been read.
    """
    hashed = []
    people_by_content = defaultdict[str, set[str]](set)
    for entry in entries:
        entry = _with_sha256(entry)
        hashed.append(entry)
        if entry.sha256:
            people_by_content[entry.sha256].add(entry.name)
        progress(len(hashed) / len(entries))

    result = []
    for entry in hashed:
        people = people_by_content[entry.sha256]
        if len(people) > 1:
            entry = entry.doubted(f"The same file is given for several people: is it from {either(people)}?")
        result.append(entry)
    return result


def _with_sha256(entry: ImportEntry) -> ImportEntry:
    """The entry with its file's hash, or with a refusal if the name or the file is unusable."""
    if entry.refusal:
        return entry
    try:
        names.checked(entry.name)
    except Refused as refusal:
        return entry.doubted(str(refusal))
    try:
        if not entry.path.is_file():  # a pipe would never end
            return entry._replace(refusal="There is no such file")
        with entry.path.open("rb") as file:
            return entry._replace(sha256=hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        return entry._replace(refusal=f"Cannot read the file: {error.strerror}")
