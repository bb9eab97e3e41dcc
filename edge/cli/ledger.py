"""`inkgate ledger`, for a desk's ledger or the console's audit trail."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table
from edge.errors import InkgateError

if TYPE_CHECKING:
    from edge.store.ledger import Ledger, LedgerEntry

commands = typer.Typer()
ledger = typer.Typer(help="List, export and verify a desk's ledger or the console's audit trail.", no_args_is_help=True)
commands.add_typer(ledger, name="ledger")

COLUMNS = "id", "kind", "claim", "verdict", "log10_lr", "reason", "file", "sha256"


def _open(data: Path) -> Ledger:
    from edge.console.store import CONSOLE_FILE
    from edge.store.database import DESK_FILE, Database
    from edge.store.ledger import Ledger

    for file in (DESK_FILE, CONSOLE_FILE):
        if (data / file).exists():
            return Ledger(Database(data, file))
    raise InkgateError(f"There is no ledger in {data}")


def _as_json(entry: LedgerEntry) -> str:
    fields = entry._asdict()
    del fields["text"]
    return json.dumps(fields | {"body": entry.body})


def _summary(entry: LedgerEntry) -> str:
    body = entry.body
    if entry.type == "verdict":
        return f"{body.get('id')} {body.get('verdict')} {body.get('claim') or '(no claim)'}: {body.get('reason')}"
    return ", ".join(f"{key} {str(value)[:80]}" for key, value in body.items() if value not in (None, ""))


@ledger.command("list")
def list_entries(
    last: Annotated[int, typer.Option(min=1, max=10**6, help="How many of the newest.")] = 20,
    entry_type: Annotated[str | None, typer.Option("--type", help="Such as verdict, people or decision.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """The newest entries."""
    store = _open(data)
    entries, delivered = store.newest(last, entry_type)[::-1], store.delivery().delivered
    if as_json:
        for entry in entries:
            print(_as_json(entry))
    else:
        waiting = {e.seq for e in entries if e.type == "verdict" and e.seq > delivered}
        rows = [(e.seq, e.time, e.type + " (not delivered)" * (e.seq in waiting), _summary(e)) for e in entries]
        print_table(("LedgerEntry", "Time", "Type", "What"), rows)


@ledger.command()
def export(
    file_format: Annotated[Literal["jsonl", "csv"], typer.Option("--format")] = "jsonl",
    after: Annotated[int, typer.Option(min=0, max=2**53, help="Only entries after this number.")] = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Print every entry, oldest first."""
    from edge.spreadsheet import BOM, csv_lines

    entries = _open(data).entries(after)
    if file_format == "jsonl":
        for entry in entries:
            print(_as_json(entry))
        return
    sys.stdout.buffer.write((BOM + csv_lines([("seq", "time", "type", *COLUMNS, "other", "hash")])).encode())
    for e in entries:
        cells = (*map(e.body.get, COLUMNS), "") if e.type == "verdict" else (*[""] * len(COLUMNS), e.text)
        sys.stdout.buffer.write(csv_lines([(e.seq, e.time, e.type, *cells, e.hash)]).encode())


@ledger.command()
def verify(
    head: Annotated[str | None, typer.Option(metavar="N:HASH", help="From the console's Desks page.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Check the hash chain. Exits with 1 if an entry was edited or is missing."""
    given = re.fullmatch(r"(\d+):([0-9a-f]{64})", (head or "").strip().lower())
    if head is not None and not given:
        raise InkgateError("--head is an entry's number, a colon and its 64-digit hash")
    store = _open(data)
    if problems := store.verify([(int(given[1]), given[2])] if given else []):
        print(*problems, sep="\n")
        raise typer.Exit(1)
    print("The chain is whole.", *(f"Its head is {entry.seq}:{entry.hash}" for entry in store.newest(1)))


@ledger.command()
def forget_console(data: Data = DEFAULT_DATA) -> None:
    """For a stopped desk whose console is gone for good: count the broker's acceptance as delivery again."""
    from edge.store.files import sole_use

    store = _open(data)
    with sole_use(data), store.database.transaction():
        store.save_delivery(store.delivery()._replace(receipted=None, head=""))
        store.append("forget console", {})
    print("Done.")
