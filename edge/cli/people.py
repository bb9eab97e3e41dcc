"""`inkgate people`: enrolled people, their references, and accounts."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import TableRow, print_table
from edge.errors import InkgateError
from edge.store.database import Database, existing_data_folder
from edge.store.people import People, Person

MOST_DRAWN = 60  # references; the newest are drawn
ID_LENGTH = 12  # hexadecimal digits of a reference's digest that make its id

commands = typer.Typer()
people = typer.Typer(
    help="List, show and remove enrolled people, and say who may sign for an account.", no_args_is_help=True
)
commands.add_typer(people, name="people")


def _open(data: Path) -> People:
    return People(Database(existing_data_folder(data)))


@people.command("list")
def list_people(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List everybody who is enrolled, and the accounts."""
    store = _open(data)
    enrolled = store.all()
    accounts = store.accounts()
    if as_json:
        for person in enrolled:
            print(json.dumps(asdict(person)))
        for account in accounts:
            print(json.dumps(asdict(account)))
        return
    print_table(("Name", "Staff", "Since", "References"), [_person_row(person) for person in enrolled])
    if accounts:
        rows = [(account.name, account.required, ", ".join(account.signers)) for account in accounts]
        print_table(("Account", "Must sign", "May sign"), rows)


def _person_row(person: Person) -> TableRow:
    counts = ", ".join(f"{count} {kind}" for kind, count in person.references.items())
    return person.name, "yes" if person.staff else "", _day_of(person.since), counts


def _day_of(iso_time: str) -> str:
    return iso_time[: len("YYYY-MM-DD")]


def _draw_references(store: People, name: str, out: Path) -> None:
    from edge.document.references.picture import draw_references
    from edge.judges.picture import save_picture

    newest = store.references(name)[-MOST_DRAWN:]
    if not newest:
        raise InkgateError(f"{name} has no references to draw")
    captioned = []
    for reference in newest:
        caption = f"{reference.digest[:ID_LENGTH]}, {_day_of(reference.added)}"
        captioned.append((caption, reference.image))
    save_picture(draw_references(captioned), out)


@people.command()
def show(
    name: str,
    out: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the references, with their ids.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """List one person's references."""
    store = _open(data)
    person = store.get(name)
    references = [
        {"id": reference.digest[:ID_LENGTH], "kind": reference.kind, "added": reference.added}
        for reference in store.references(name)
    ]
    if out:
        _draw_references(store, name, out)
    if as_json:
        print(json.dumps(asdict(person) | {"images": references}))
    else:
        print_table(("Reference", "Kind", "Added"), [list(reference.values()) for reference in references])


@people.command()
def remove(
    name: str,
    reference: Annotated[str | None, typer.Option(metavar="ID", help="Only this reference (see `show`).")] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Erase a person with all their images, one of their references, or an account."""
    store = _open(data)
    if reference is not None:
        digests = [stored.digest for stored in store.references(name) if stored.digest[:ID_LENGTH] == reference]
        if not digests:
            raise InkgateError(f"{name} has no reference {reference}")
        store.remove_reference(digests[0])
    elif store.account(name):
        store.remove_account(name)
    else:
        store.remove(name)
    print("Removed.")


@people.command()
def account(
    name: str,
    signers: list[str],
    required: Annotated[int, typer.Option(help="How many of them must sign.")] = 1,
    data: Data = DEFAULT_DATA,
) -> None:
    """Create or replace an account: a claim that several people may sign for."""
    _open(data).set_account(name, signers, required)
    print("Saved.")
