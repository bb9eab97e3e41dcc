"""`inkgate enroll`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table, progress_bar
from edge.cli.startup import quick_imports
from edge.errors import ALL_MATCH, NOT_ALL_MATCH, InkgateError
from edge.lists import locate
from edge.names import as_utf8
from edge.verdict import Enrolment, Kind

if TYPE_CHECKING:
    from edge.api import Inkgate

commands = typer.Typer()

MOST_PREVIEWED_FILES = 12
REFUSED_FILE = "refused.csv"
IMPORT = "Importing"  # a heading in --help


class _OnePerson(NamedTuple):
    """The arguments of an enrolment by name."""

    name: str
    files: Sequence[str]
    kind: Kind
    staff: bool
    take_all: bool
    pick: Sequence[int]


@commands.command()
def enroll(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The person or, for banknotes, the value.")] = "",
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...")] = None,
    kind: Annotated[Kind, typer.Option("--kind", help="What is on the pages.")] = "signature",
    staff: Annotated[bool, typer.Option("--staff", help="A clerk, whose signature on forms is set aside.")] = False,
    preview: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw what would be stored, and store nothing.")
    ] = None,
    take_all: Annotated[bool, typer.Option("--all", help="Every signature on the pages is this person's.")] = False,
    pick: Annotated[
        list[int] | None, typer.Option(metavar="N", min=1, help="Take the writing that --preview numbers so.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="LIST.csv|FOLDER",
            help="Import a list, or a folder with a subfolder for each person. Run it again to resume.",
            rich_help_panel=IMPORT,
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            "--names",
            metavar="PATTERN",
            help="Where the name stands in a path below the folder: '{name}', '{name}_#', '*/{name}/*'.",
            rich_help_panel=IMPORT,
        ),
    ] = None,
    file_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="In place of `file`.", rich_help_panel=IMPORT)
    ] = None,
    name_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="In place of `name`.", rich_help_panel=IMPORT)
    ] = None,
    refused: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.csv",
            help=f"Where to list what was refused; by default {REFUSED_FILE} in the data folder.",
            rich_help_panel=IMPORT,
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say whose each file is taken to be.", rich_help_panel=IMPORT)
    ] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Add references: one person's files, or an import of many people."""
    with quick_imports():
        from edge.api import Inkgate
        from edge.cli import importing
        from edge.importing.run import ImportSettings

    files = files or []
    if pick and (take_all or source or len(files) > 1):
        raise InkgateError("--pick takes one file, and no --all")
    if preview and (source or len(files) > MOST_PREVIEWED_FILES):
        raise InkgateError(f"--preview takes a name and up to {MOST_PREVIEWED_FILES} files")

    if source:
        if name:
            raise InkgateError("--from takes the files and each name from the list or folder: give neither beside it")
        if refused and (refused.resolve() == source.resolve() or refused.is_dir()):
            raise InkgateError(f"--refused would overwrite {refused}: name another file")
        if dry_run and as_json:
            raise InkgateError("--dry-run prints a table, and takes no --json")
        settings = ImportSettings(data, kind, staff, take_all)
        entries = importing.read_entries(source, settings, pattern, file_column, name_column)
        if dry_run:
            importing.show_plan(entries)
            raise typer.Exit(NOT_ALL_MATCH if any(entry.refusal for entry in entries) else ALL_MATCH)
        all_enrolled = importing.run_import(entries, settings, refused or data / REFUSED_FILE, as_json)
    else:
        if not files:
            raise InkgateError("Give a name and at least one file, or --from with a list or a folder")
        if pattern or file_column or name_column or refused or dry_run:
            raise InkgateError("--names, --file-column, --name-column, --refused and --dry-run need --from")
        person = _OnePerson(name, files, kind, staff, take_all, pick or [])
        with Inkgate(data) as desk:
            results = _preview(desk, person, preview, as_json) if preview else _enrol(desk, person, as_json)
        if not as_json:
            columns = importing.enrolment_columns("Would be enrolled" if preview else "Enrolled")
            print_table(columns, [importing.enrolment_row(result) for result in results])
        all_enrolled = all(result.enrolled for result in results)

    if not preview:
        with Inkgate(data) as desk, progress_bar("Learning", shown=not as_json) as progress:
            desk.judge(kind).finish_enrolment(progress)
    raise typer.Exit(ALL_MATCH if all_enrolled else NOT_ALL_MATCH)


def _enrol(desk: Inkgate, person: _OnePerson, as_json: bool) -> list[Enrolment]:
    """Enrol the files in turn, and return what became of each page. JSON lines are printed as they come."""
    results = []
    with progress_bar("Enrolling", shown=not as_json) as progress:
        for done, file in enumerate(person.files, 1):
            path = locate(file, None)
            pages = desk.enroll(
                person.name, path, person.kind, staff=person.staff, take_all=person.take_all, pick=person.pick
            )
            for page in pages:
                result = page.model_copy(update={"file": as_utf8(file)})
                results.append(result)
                if as_json:
                    print(result.model_dump_json(), flush=True)
            progress(done / len(person.files))
    return results


def _preview(desk: Inkgate, person: _OnePerson, out: Path, as_json: bool) -> list[Enrolment]:
    """Draw what would be stored in the file `out`, and return what would become of each page."""
    from edge.judges.picture import save_picture

    results, picture = desk.preview(person.name, person.files, person.kind, take_all=person.take_all, pick=person.pick)
    if picture is not None:
        save_picture(picture, out)
    if as_json:
        print("\n".join(result.model_dump_json() for result in results))
    elif picture is None:
        print("Nothing was stored.")
    else:
        print(f"Nothing was stored. See {out}.")
    return results
