"""`inkgate enroll --from`: what an import shows while it runs, and afterwards."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from edge.cli.output import print_table, progress_bar
from edge.errors import InkgateError
from edge.importing.entries import ImportEntry, entries_of_list, with_contents
from edge.importing.refused import refused_list
from edge.importing.run import ENROLLED_BEFORE, Import, import_entries, people_with_misfits
from edge.importing.tree import read_tree
from edge.store.database import DESK_FILE, Database
from edge.store.people import People
from edge.verdict import Enrolment

ROWS_PER_TABLE = 500  # a long import is printed in pieces, as it goes
REPORT_EVERY_S = 10  # where there is no terminal for a progress bar


def _tell(text: str) -> None:
    print(f"inkgate: {text}", file=sys.stderr, flush=True)


def _as_utf8(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def _enrolled_names(data: Path) -> set[str]:
    """Raises Refused on a desk whose people the console manages, before any work is done."""
    if not (data / DESK_FILE).exists():
        return set()
    with closing(Database(data)) as database:
        people = People(database)
        people.require_local_changes()
        return {person.name for person in people.all()}


def read_entries(
    source: Path, settings: Import, pattern: str | None, file_column: str | None, name_column: str | None
) -> list[ImportEntry]:
    """The files in a list or below a folder, each with its person. Raises InkgateError if the whole is unclear."""
    enrolled = _enrolled_names(settings.data)
    if source.is_dir():
        if file_column or name_column:
            raise InkgateError(f"{source} is a folder, which has no columns: see --names")
        entries, left_alone = read_tree(source, pattern, settings.kind, enrolled)
        if left_alone:
            _tell(f"Left alone in {source}: {left_alone} (hidden files, links, and files that are no scans)")
    else:
        if pattern is not None:
            raise InkgateError("--names is for a folder. For a list, give --name-column")
        entries = entries_of_list(source, file_column or "file", name_column or "name")
        if not entries:
            raise InkgateError(f"{source} lists no files")
    with progress_bar("Reading") as progress:
        return with_contents(entries, progress)


def show_plan(entries: Sequence[ImportEntry]) -> None:
    print_table(("File", "Name", "Refused"), [(entry.file, entry.name, entry.refusal) for entry in entries])
    people = {entry.name for entry in entries if not entry.refusal}
    _tell(f"Nothing was stored. Files: {len(entries)}. People: {len(people)}.")


def print_enrolments(results: Sequence[Enrolment], heading: str = "Enrolled") -> None:
    rows = [(r.file, r.page, r.name, "yes" if r.enrolled else "no", r.reason) for r in results]
    print_table(("File", "Page", "Name", heading, "Reason"), rows)


def run_import(entries: Sequence[ImportEntry], settings: Import, refused: Path, as_json: bool) -> bool:
    """Enrol the entries, print each page's result, and write the refused ones to a list. True if there are none."""
    Database(settings.data).close()  # makes the data folder, where that list goes by default
    unprinted: list[Enrolment] = []
    pages = Counter[str]()
    people = set[str]()
    report_at = time.monotonic() + REPORT_EVERY_S
    with refused_list(refused) as refusals, progress_bar("Enrolling", not as_json) as progress:
        for done, (outcomes, entry) in enumerate(zip(import_entries(entries, settings), entries, strict=True), 1):
            for page, enrolled, reason in outcomes:
                if enrolled:
                    people.add(entry.name)
                    pages["before" if reason == ENROLLED_BEFORE else "now"] += 1
                else:
                    refusals.append((str(entry.path.absolute()), entry.name, page, reason))
                result = Enrolment(
                    file=_as_utf8(entry.file),
                    page=page,
                    kind=settings.kind,
                    name=_as_utf8(entry.name),
                    enrolled=enrolled,
                    reason=_as_utf8(reason),
                )
                if as_json:
                    print(result.model_dump_json(), flush=True)
                else:
                    unprinted.append(result)
            if len(unprinted) >= ROWS_PER_TABLE:
                print_enrolments(unprinted)
                unprinted.clear()
            progress(done / len(entries))
            if (as_json or not sys.stderr.isatty()) and time.monotonic() >= report_at:
                report_at = time.monotonic() + REPORT_EVERY_S
                _tell(f"{done} of {len(entries)} files done")
    if unprinted:
        print_enrolments(unprinted)
    if people and settings.kind == "signature" and (doubtful := people_with_misfits(settings.data, people)):
        _tell(f"A reference does not fit the others of: {', '.join(doubtful)}. See `inkgate people show NAME --out`")
    where = f", listed in {refused}" if refusals else ""
    _tell(f"Pages enrolled: {pages['now']}. By an earlier run: {pages['before']}. Refused: {len(refusals)}{where}")
    return not refusals
