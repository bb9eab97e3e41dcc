"""`inkgate enroll --from`: what an import shows while it runs, and afterwards."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from edge.cli.output import LongTable, TableRow, print_table, progress_bar, tell
from edge.errors import InkgateError
from edge.importing.entries import ImportEntry, entries_of_list, with_contents
from edge.importing.refused import RefusedPage, refused_list
from edge.importing.run import ENROLLED_BEFORE, ImportSettings, PageOutcome, import_entries, people_with_misfits
from edge.importing.tree import read_tree
from edge.names import as_utf8
from edge.store.database import DESK_FILE, Database
from edge.store.people import People
from edge.verdict import Enrolment, Kind

REPORT_EVERY_S = 10  # where there is no terminal for a progress bar


def enrolment_columns(heading: str = "Enrolled") -> tuple[str, ...]:
    """Return the headings above `enrolment_row`. `heading` is that of the column with yes or no."""
    return "File", "Page", "Name", heading, "Reason"


def enrolment_row(result: Enrolment) -> TableRow:
    """Return what became of a page as a row of a table."""
    return result.file, result.page, result.name, "yes" if result.enrolled else "no", result.reason


def read_entries(
    source: Path, settings: ImportSettings, pattern: str | None, file_column: str | None, name_column: str | None
) -> list[ImportEntry]:
    """Return the files in a list or below a folder, each with its person.

    Raises InkgateError if the options do not suit the source, or if the source is unclear as a whole.
    """
    enrolled = _enrolled_names(settings.data)
    if source.is_dir():
        if file_column or name_column:
            raise InkgateError(f"{source} is a folder, which has no columns: see --names")
        tree = read_tree(source, pattern, settings.kind, enrolled)
        entries = tree.entries
        if tree.left_alone:
            tell(f"Left alone in {source}: {tree.left_alone} (hidden files, links, and files that are no scans)")
    else:
        if pattern is not None:
            raise InkgateError("--names is for a folder. For a list, give --name-column")
        entries = entries_of_list(source, file_column or "file", name_column or "name")
        if not entries:
            raise InkgateError(f"{source} lists no files")
    with progress_bar("Reading") as progress:
        return with_contents(entries, progress)


def _enrolled_names(data: Path) -> set[str]:
    """Raises Refused on a desk whose people the console manages, before any work is done."""
    if not (data / DESK_FILE).exists():
        return set()
    with closing(Database(data)) as database:
        people = People(database)
        people.require_local_changes()
        return {person.name for person in people.all()}


def show_plan(entries: Sequence[ImportEntry]) -> None:
    """Print whose each file is taken to be, for `--dry-run`."""
    print_table(("File", "Name", "Refused"), [(entry.file, entry.name, entry.refusal) for entry in entries])
    people = {entry.name for entry in entries if not entry.refusal}
    tell(f"Nothing was stored. Files: {len(entries)}. People: {len(people)}.")


@dataclass
class _ImportTally:
    """What an import has done so far."""

    refusals: list[RefusedPage]
    people: set[str] = field(default_factory=set)
    pages_now: int = 0
    pages_before: int = 0

    def add(self, entry: ImportEntry, outcome: PageOutcome) -> None:
        if not outcome.enrolled:
            self.refusals.append(RefusedPage(str(entry.path.absolute()), entry.name, outcome.page, outcome.reason))
            return
        self.people.add(entry.name)
        if outcome.reason == ENROLLED_BEFORE:
            self.pages_before += 1
        else:
            self.pages_now += 1


def run_import(entries: Sequence[ImportEntry], settings: ImportSettings, refused_path: Path, as_json: bool) -> bool:
    """Enrol the entries, print each page's result, and list the refused pages in a file.

    Returns whether every page is enrolled.
    """
    Database(settings.data).close()  # makes the data folder, where that list goes by default
    table = LongTable(enrolment_columns())
    has_bar = sys.stderr.isatty() and not as_json
    report_at = time.monotonic() + REPORT_EVERY_S
    with refused_list(refused_path) as refusals, progress_bar("Enrolling", shown=has_bar) as progress:
        tally = _ImportTally(refusals)
        for done, (outcomes, entry) in enumerate(zip(import_entries(entries, settings), entries, strict=True), 1):
            for outcome in outcomes:
                tally.add(entry, outcome)
                result = _as_enrolment(entry, outcome, settings.kind)
                if as_json:
                    print(result.model_dump_json(), flush=True)
                else:
                    table.add([enrolment_row(result)])
            progress(done / len(entries))
            if not has_bar and time.monotonic() >= report_at:
                report_at = time.monotonic() + REPORT_EVERY_S
                tell(f"{done} of {len(entries)} files done")
    table.flush()
    _tell_summary(tally, settings, refused_path)
    return not tally.refusals


def _as_enrolment(entry: ImportEntry, outcome: PageOutcome, kind: Kind) -> Enrolment:
    return Enrolment(
        file=as_utf8(entry.file),
        page=outcome.page,
        kind=kind,
        name=as_utf8(entry.name),
        enrolled=outcome.enrolled,
        reason=as_utf8(outcome.reason),
    )


def _tell_summary(tally: _ImportTally, settings: ImportSettings, refused_path: Path) -> None:
    if tally.people and settings.kind == "signature":
        doubtful = people_with_misfits(settings.data, tally.people)
        if doubtful:
            tell(f"A reference does not fit the others of: {', '.join(doubtful)}. See `inkgate people show NAME --out`")
    summary = f"Pages enrolled: {tally.pages_now}. By an earlier run: {tally.pages_before}. "
    summary += f"Refused: {len(tally.refusals)}"
    if tally.refusals:
        summary += f", listed in {refused_path}"
    tell(summary)
