"""The files of an import, each with its person or with the reason why that is in doubt."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge import names
from edge.errors import Refused
from edge.lists import FileList, locate
from edge.spreadsheet import as_typed

ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")  # how a spreadsheet saves a long id: 1.04201E+11
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
MOST_NAMES_TOLD = 5
OTHER_COLUMNS = ". For other headings, give --file-column and --name-column"


class ImportEntry(NamedTuple):
    file: str
    """As the user knows it."""
    path: Path
    name: str
    """Empty where the person is in doubt."""
    refusal: str = ""
    """Why the file is not even opened."""
    sha256: str = ""

    def doubted(self, reason: str) -> ImportEntry:
        return self._replace(name="", refusal=reason)


def either(people: set[str]) -> str:
    """Some of the names, as `a or b`."""
    return " or ".join(sorted(people)[:MOST_NAMES_TOLD])


def entries_of_list(listed: Path, file_column: str, name_column: str) -> list[ImportEntry]:
    """An entry for each row. Raises InkgateError if the list has a fault."""
    entries = []
    for row in FileList(listed, (file_column, name_column), OTHER_COLUMNS):
        name = names.tidy(as_typed(row[name_column]))
        entry = ImportEntry(row[file_column], locate(row[file_column], listed), name)
        if ROUNDED_NUMBER.fullmatch(name):
            entry = entry.doubted(f"A spreadsheet has rounded the name to {name}: format that column as text")
        elif SPREADSHEET_ERROR.fullmatch(name):
            entry = entry.doubted(f"In place of a name there is a spreadsheet's error, {name}")
        entries.append(entry)
    return entries


def _with_sha256(entry: ImportEntry) -> ImportEntry:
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


def with_contents(entries: Sequence[ImportEntry], progress: Callable[[float], None]) -> list[ImportEntry]:
    """The entries with their files' SHA-256. A file that is given for several people is taken for none of them."""
    hashed = []
    owners = defaultdict[str, set[str]](set)
    for entry in map(_with_sha256, entries):
        hashed.append(entry)
        if entry.sha256:
            owners[entry.sha256].add(entry.name)
        progress(len(hashed) / len(entries))
    reasons = {
        sha256: f"The same file is given for several people: is it from {either(people)}?"
        for sha256, people in owners.items()
        if len(people) > 1
    }
    return [entry.doubted(reasons[entry.sha256]) if entry.sha256 in reasons else entry for entry in hashed]
