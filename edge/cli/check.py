"""`inkgate check`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Forgeries, IdChecks, Json, empty_data_folder, with_home_expanded
from edge.cli.output import LongTable, TableRow, progress_bar, tell
from edge.cli.startup import quick_imports
from edge.errors import ALL_MATCH, NOT_ALL_MATCH, InkgateError
from edge.lists import FileList, locate
from edge.names import as_utf8
from edge.odds import strength_in_words
from edge.strictness import Strictness
from edge.verdict import Kind, Verdict, deciding_page

if TYPE_CHECKING:
    from edge.batch import RunSettings

commands = typer.Typer()

COLUMNS = ("File", "Page", "Claim", "Verdict", "log10 LR", "Reason")


@commands.command()
def check(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...")] = None,
    claim: Annotated[str, typer.Option(metavar="NAME", help="The person or account; without it, search.")] = "",
    kind: Annotated[
        Kind | None, typer.Option("--kind", help="What is on the pages: signature, unless --config says otherwise.")
    ] = None,
    list_path: Annotated[
        Path | None, typer.Option("--from", metavar="LIST.csv", help="Take the files from a list.")
    ] = None,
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
    rows = _rows_to_check(files or [], claim, list_path)
    if explain and len(rows) > 1:
        raise InkgateError("--explain takes one file")
    strictness = Strictness.checked(forgeries, id_checks)
    with quick_imports():
        from edge.batch import CheckOrder, check_files

    settings = _run_settings(data, kind, strictness, config)
    # Finding signatures needs nobody to be enrolled. A claim does, and then the folder must exist.
    if not settings.data.exists() and not any(row["claim"] for row in rows):
        tell(f"{settings.data} is not a desk's data folder, so nobody is enrolled")
        settings = settings._replace(data=empty_data_folder(context))

    orders = (CheckOrder(as_utf8(row["file"]), locate(row["file"], list_path), row["claim"], explain) for row in rows)
    all_match = _print_verdicts(check_files(orders, len(rows), settings), len(rows), as_json)
    raise typer.Exit(ALL_MATCH if all_match else NOT_ALL_MATCH)


def _rows_to_check(files: Sequence[str], claim: str, list_path: Path | None) -> FileList | list[dict[str, str]]:
    """Each file with its claim, from the arguments or from the list."""
    if not list_path:
        if not files:
            raise InkgateError("Give at least one file, or --from LIST.csv")
        return [{"file": file, "claim": claim} for file in files]
    if files or claim:
        raise InkgateError("--from takes the files and each claim from the list: give neither beside it")
    rows = FileList(list_path, ("file", "claim"))
    if len(rows) == 0:
        raise InkgateError(f"{list_path} lists no files")
    return rows


def _run_settings(data: Path, kind: Kind | None, strictness: Strictness, config: Path | None) -> RunSettings:
    """The settings of the desk that `config` describes, if any. The kind and the strictness outrank it."""
    from edge.batch import RunSettings
    from edge.document.examine import Settings

    if not config:
        return RunSettings(data, kind or "signature", Settings(strictness=strictness))
    from edge.config import load_config

    desk = load_config(config, data)
    examining = Settings(
        zones=desk.zones,
        codes=desk.codes,
        claim_pattern=desk.claim_pattern,
        strictness=strictness.over(desk.strictness),
    )
    return RunSettings(with_home_expanded(desk.data), kind or desk.kinds()[0], examining)


def _print_verdicts(documents: Iterable[list[Verdict]], count: int, as_json: bool) -> bool:
    """Print the verdicts on the pages of `count` documents as they come. Returns whether all documents matched."""
    table = LongTable(COLUMNS)
    all_match = True
    with progress_bar("Checking", shown=not as_json) as progress:
        for done, pages in enumerate(documents, 1):
            if deciding_page(pages).verdict != "match":
                all_match = False
            if as_json:
                print("\n".join(page.model_dump_json() for page in pages), flush=True)
            else:
                table.add(_table_rows(pages))
            progress(done / count)
    table.flush()
    return all_match


def _table_rows(pages: list[Verdict]) -> Iterator[TableRow]:
    """A row for each page with its fields beneath, and one for the whole document if it has several pages."""
    for page in pages:
        yield _page_row(page, str(page.page))
        for field in page.fields:
            label = f"  {page.form}: {field.label}"
            if not field.required:
                label += " (optional)"
            yield label, "", field.name, field.verdict, _odds_text(field.log10_lr), field.reason
    if len(pages) > 1:
        yield _page_row(deciding_page(pages), "all")


def _page_row(verdict: Verdict, page_label: str) -> TableRow:
    return verdict.file, page_label, verdict.claim, verdict.verdict, _odds_text(verdict.log10_lr), verdict.reason


def _odds_text(log10_lr: float | None) -> str:
    if log10_lr is None:
        return ""
    return f"{log10_lr:+.1f} ({strength_in_words(log10_lr)})"
