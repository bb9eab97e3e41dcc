"""`inkgate ledger`, for a desk's ledger or the console's audit trail."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import TableRow, print_table
from edge.errors import NOT_ALL_MATCH, InkgateError
from edge.spreadsheet import BOM, csv_lines
from edge.store.database import DESK_FILE, Database
from edge.store.files import sole_use
from edge.store.ledger import Ledger, LedgerEntry

commands = typer.Typer()
ledger = typer.Typer(help="List, export and verify a desk's ledger or the console's audit trail.", no_args_is_help=True)
commands.add_typer(ledger, name="ledger")

VERDICT_COLUMNS = ("id", "kind", "claim", "verdict", "log10_lr", "reason", "file", "sha256")
CSV_COLUMNS = ("seq", "time", "type", *VERDICT_COLUMNS, "other", "hash")
LONGEST_VALUE_SHOWN = 80  # characters, in the table
MOST_LISTED = 10**6
LARGEST_NUMBER = 2**53  # of an entry; JSON carries no larger one exactly
HEAD = re.compile(r"(?P<number>\d+):(?P<hash>[0-9a-f]{64})")


def _open(data: Path) -> Ledger:
    from edge.console.store import CONSOLE_FILE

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
    filled = {key: str(value) for key, value in body.items() if value not in (None, "")}
    return ", ".join(f"{key} {text[:LONGEST_VALUE_SHOWN]}" for key, text in filled.items())


def _table_row(entry: LedgerEntry, last_delivered: int) -> TableRow:
    entry_type: str = entry.type
    if entry.type == "verdict" and entry.seq > last_delivered:
        entry_type += " (not delivered)"
    return entry.seq, entry.time, entry_type, _summary(entry)


def _csv_row(entry: LedgerEntry) -> TableRow:
    """A verdict fills the columns of its own. Any other entry goes into `other`, as JSON."""
    if entry.type == "verdict":
        body = entry.body
        verdict_cells = [body.get(column) for column in VERDICT_COLUMNS]
        other = ""
    else:
        verdict_cells = [""] * len(VERDICT_COLUMNS)
        other = entry.text
    return entry.seq, entry.time, entry.type, *verdict_cells, other, entry.hash


@ledger.command("list")
def list_entries(
    last: Annotated[int, typer.Option(min=1, max=MOST_LISTED, help="How many of the newest.")] = 20,
    entry_type: Annotated[str | None, typer.Option("--type", help="Such as verdict, people or decision.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """List the newest entries."""
    store = _open(data)
    entries = reversed(store.newest(last, entry_type))
    if as_json:
        for entry in entries:
            print(_as_json(entry))
    else:
        last_delivered = store.delivery().delivered
        print_table(("Entry", "Time", "Type", "What"), [_table_row(entry, last_delivered) for entry in entries])


@ledger.command()
def export(
    file_format: Annotated[Literal["jsonl", "csv"], typer.Option("--format")] = "jsonl",
    after: Annotated[int, typer.Option(min=0, max=LARGEST_NUMBER, help="Only entries after this number.")] = 0,
    data: Data = DEFAULT_DATA,
) -> None:
    """Print every entry, oldest first."""
    entries = _open(data).entries(after)
    if file_format == "jsonl":
        for entry in entries:
            print(_as_json(entry))
        return
    # Written as bytes, so that the file is UTF-8 whatever the locale.
    sys.stdout.buffer.write((BOM + csv_lines([CSV_COLUMNS])).encode())
    for entry in entries:
        sys.stdout.buffer.write(csv_lines([_csv_row(entry)]).encode())


@ledger.command()
def verify(
    head: Annotated[str | None, typer.Option(metavar="N:HASH", help="From the console's Desks page.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Check the hash chain. Exits with 1 if an entry was edited or is missing."""
    known_heads = []
    if head is not None:
        given = HEAD.fullmatch(head.strip().lower())
        if not given:
            raise InkgateError("--head is an entry's number, a colon and its 64-digit hash")
        known_heads.append((int(given["number"]), given["hash"]))
    store = _open(data)
    if problems := store.verify(known_heads):
        print(*problems, sep="\n")
        raise typer.Exit(NOT_ALL_MATCH)
    message = "The chain is whole."
    if newest := store.newest(1):
        message += f" Its head is {newest[0].seq}:{newest[0].hash}"
    print(message)


@ledger.command()
def forget_console(data: Data = DEFAULT_DATA) -> None:
    """For a stopped desk whose console is gone for good: count the broker's acceptance as delivery again."""
    store = _open(data)
    with sole_use(data), store.database.transaction():
        store.save_delivery(store.delivery()._replace(receipted=None, head=""))
        store.append("forget console", {})
    print("Done.")
