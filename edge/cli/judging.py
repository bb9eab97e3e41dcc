"""`inkgate enroll` and `inkgate check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table, progress_bar
from edge.errors import ALL_MATCH, NOT_ALL_MATCH, InkgateError
from edge.lists import locate, read_list
from edge.verdict import Kind

commands = typer.Typer()

KindOption = Annotated[Kind, typer.Option("--kind", help="What is on the pages.")]
Listed = Annotated[Path | None, typer.Option("--from", metavar="LIST.csv", help="Take the files from a list.")]


def _files(files: list[str], name: str, listed: Path | None, column: Literal["name", "claim"]) -> list[tuple[str, str]]:
    if listed and (files or name):
        raise InkgateError(f"--from takes the files and each {column} from the list: give neither beside it")
    pairs = [(row["file"], row[column]) for row in read_list(listed, ("file", column))] if listed else []
    pairs += [(file, name) for file in files]
    if not pairs:
        raise InkgateError(f"{listed} lists no files" if listed else "Give at least one file, or --from LIST.csv")
    return pairs


@commands.command()
def enroll(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The person or, for banknotes, the value.")] = "",
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...")] = None,
    kind: KindOption = "signature",
    listed: Listed = None,
    staff: Annotated[bool, typer.Option("--staff", help="A clerk, whose signature on forms is set aside.")] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Add references. The list's columns are file and name."""
    from edge.api import Inkgate

    pairs, results = _files(files or [], name, listed, "name"), []
    with Inkgate(data) as desk:
        with progress_bar("Enrolling", not as_json) as progress:
            for done, (file, person) in enumerate(pairs, 1):
                for result in desk.enroll(person, locate(file, listed), kind, staff=staff):
                    results.append(result.model_copy(update={"file": file}))
                    if as_json:
                        print(results[-1].model_dump_json(), flush=True)
                progress(done / len(pairs))
        with progress_bar("Learning", not as_json) as progress:
            desk.judge(kind).finish_enrolment(progress)
    if not as_json:
        rows = [(r.file, r.page, r.name, "yes" if r.enrolled else "no", r.reason) for r in results]
        print_table(("File", "Page", "Name", "Enrolled", "Reason"), rows)
    raise typer.Exit(ALL_MATCH if all(result.enrolled for result in results) else NOT_ALL_MATCH)


@commands.command()
def check(
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...")] = None,
    claim: Annotated[str, typer.Option(metavar="NAME", help="The person or account; without it, search.")] = "",
    kind: KindOption = "signature",
    listed: Listed = None,
    explain: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw what was found and compared.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Judge files; nothing is recorded or published. The list's columns are file and claim."""
    from edge.batch import Request, check_files
    from edge.verdict import deciding_page

    pairs = _files(files or [], claim, listed, "claim")
    if explain and len(pairs) > 1:
        raise InkgateError("--explain takes one file")
    requests = [Request(file, locate(file, listed), name, explain) for file, name in pairs]
    rows, all_match = [], True
    with progress_bar("Checking", not as_json) as progress:
        for done, pages in enumerate(check_files(requests, kind, data), 1):
            all_match &= deciding_page(pages).verdict == "match"
            for v in pages:
                if as_json:
                    print(v.model_dump_json(), flush=True)
                else:
                    odds = None if v.log10_lr is None else f"{v.log10_lr:+.1f} ({v.strength})"
                    rows.append((v.file, v.page, v.claim, v.verdict, odds, v.reason))
            progress(done / len(pairs))
    if not as_json:
        print_table(("File", "Page", "Claim", "Verdict", "log10 LR", "Reason"), rows)
    raise typer.Exit(ALL_MATCH if all_match else NOT_ALL_MATCH)
