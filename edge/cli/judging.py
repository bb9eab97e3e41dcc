"""`inkgate check`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Forgeries, IdChecks, Json, empty_data_folder
from edge.cli.output import print_table, progress_bar
from edge.errors import ALL_MATCH, NOT_ALL_MATCH, InkgateError
from edge.lists import FileList, locate
from edge.odds import strength_in_words
from edge.strictness import Strictness
from edge.verdict import Kind, Verdict, deciding_page

commands = typer.Typer()

Listed = Annotated[Path | None, typer.Option("--from", metavar="LIST.csv", help="Take the files from a list.")]

CHECK_COLUMNS = ("File", "Page", "Claim", "Verdict", "log10 LR", "Reason")
ROWS_PER_TABLE = 500  # a long list is printed in pieces, as it is judged


def _files(files: list[str], name: str, listed: Path | None) -> tuple[Iterator[tuple[str, str]], int]:
    """Each file with its claim, and how many there are."""
    if not listed:
        if not files:
            raise InkgateError("Give at least one file, or --from LIST.csv")
        return ((file, name) for file in files), len(files)
    if files or name:
        raise InkgateError("--from takes the files and each claim from the list: give neither beside it")
    rows = FileList(listed, ("file", "claim"))
    if not len(rows):
        raise InkgateError(f"{listed} lists no files")
    return ((row["file"], row["claim"]) for row in rows), len(rows)


def _odds(log10_lr: float | None) -> str | None:
    return None if log10_lr is None else f"{log10_lr:+.1f} ({strength_in_words(log10_lr)})"


def _table_rows(pages: list[Verdict]) -> Iterator[tuple[object, ...]]:
    """A row for each page with its fields beneath, and one for the whole document if it has several pages."""

    def row(verdict: Verdict, page: object) -> tuple[object, ...]:
        return verdict.file, page, verdict.claim, verdict.verdict, _odds(verdict.log10_lr), verdict.reason

    for page in pages:
        yield row(page, page.page)
        for field in page.fields:
            label = f"  {page.form}: {field.label}{'' if field.required else ' (optional)'}"
            yield label, "", field.name, field.verdict, _odds(field.log10_lr), field.reason
    if len(pages) > 1:
        yield row(deciding_page(pages), "all")


@commands.command()
def check(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...")] = None,
    claim: Annotated[str, typer.Option(metavar="NAME", help="The person or account; without it, search.")] = "",
    kind: Annotated[
        Kind | None, typer.Option("--kind", help="What is on the pages: signature, unless --config says otherwise.")
    ] = None,
    listed: Listed = None,
    explain: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw what was found and compared.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge as this desk would: its data, kind and rules.")
    ] = None,
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Judge files; nothing is recorded or published. The list's columns are file and claim."""
    from edge.batch import CheckOrder, RunSettings, check_files

    def claimed() -> Iterator[tuple[str, str]]:
        return _files(files or [], claim, listed)[0]

    pairs, count = _files(files or [], claim, listed)
    if explain and count > 1:
        raise InkgateError("--explain takes one file")
    strictness = Strictness.checked(forgeries, id_checks)
    setup = RunSettings(data, kind or "signature", strictness=strictness)
    if config:
        from edge.config import load_config

        desk = load_config(config, data)
        strictness = strictness.over(desk.strictness)
        setup = RunSettings(desk.data, kind or desk.kinds()[0], desk.zones, desk.codes, desk.claim_pattern, strictness)

    if not setup.data.expanduser().exists() and not any(name for _, name in claimed()):
        # Finding signatures needs nobody to be enrolled. A claim does, and then the folder must exist.
        print(f"inkgate: {setup.data} is not a desk's data folder, so nobody is enrolled", file=sys.stderr)
        setup = setup._replace(data=empty_data_folder(context))
    requests = (CheckOrder(file, locate(file, listed), name, explain) for file, name in pairs)
    rows: list[tuple[object, ...]] = []
    all_match = True
    with progress_bar("Checking", not as_json) as progress:
        for done, pages in enumerate(check_files(requests, count, setup), 1):
            all_match &= deciding_page(pages).verdict == "match"
            if as_json:
                print("\n".join(page.model_dump_json() for page in pages), flush=True)
            else:
                rows += _table_rows(pages)
            if len(rows) >= ROWS_PER_TABLE:
                print_table(CHECK_COLUMNS, rows)
                rows.clear()
            progress(done / count)
    if rows:
        print_table(CHECK_COLUMNS, rows)
    raise typer.Exit(ALL_MATCH if all_match else NOT_ALL_MATCH)
