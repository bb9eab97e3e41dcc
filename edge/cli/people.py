"""`inkgate people`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table
from edge.errors import InkgateError
from edge.store.database import Database, existing_data_folder
from edge.store.people import People

MOST_DRAWN = 60

commands = typer.Typer()
people = typer.Typer(
    help="List, show and remove enrolled people, and say who may sign for an account.", no_args_is_help=True
)
commands.add_typer(people, name="people")


def _open(data: Path) -> People:
    return People(Database(existing_data_folder(data)))


@people.command("list")
def list_people(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Everybody who is enrolled, and the accounts."""
    store = _open(data)
    persons, accounts = store.all(), store.accounts()
    if as_json:
        for record in [*map(asdict, persons), *map(asdict, accounts)]:
            print(json.dumps(record))
        return
    counts = [", ".join(f"{count} {kind}" for kind, count in person.references.items()) for person in persons]
    rows = [(p.name, "yes" if p.staff else "", p.since[:10], count) for p, count in zip(persons, counts, strict=True)]
    print_table(("Name", "Staff", "Since", "References"), rows)
    if accounts:
        print_table(
            ("Account", "Must sign", "May sign"), [(a.name, a.required, ", ".join(a.signers)) for a in accounts]
        )


def _draw_references(store: People, name: str, out: Path) -> None:
    from edge.document.references.picture import draw_references
    from edge.judges.picture import save_picture

    newest = store.references(name)[-MOST_DRAWN:]
    images = [(f"{r.digest[:12]}, {r.added[:10]}", r.image) for r in newest]
    if not images:
        raise InkgateError(f"{name} has no references to draw")
    save_picture(draw_references(images), out)


@people.command()
def show(
    name: str,
    out: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the references, with their ids.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """One person's references."""
    store = _open(data)
    person = store.get(name)
    references = [{"id": r.digest[:12], "kind": r.kind, "added": r.added} for r in store.references(name)]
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
        digests = [r.digest for r in store.references(name) if r.digest[:12] == reference]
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
