"""`inkgate accept`."""

from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data
from edge.store.database import existing_data_folder

commands = typer.Typer()


@commands.command()
def accept(
    verdict_id: Annotated[str, typer.Argument(metavar="VERDICT_ID", help="As `inkgate ledger list` shows it.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Say that you have accepted a sheet, so that its signature becomes a reference."""
    from edge.api import Inkgate
    from edge.document.references.accepted import enrol_accepted

    with Inkgate(existing_data_folder(data)) as desk:
        for sample in enrol_accepted(desk.records, verdict_id.strip()):
            count = desk.people.get(sample.name).references[sample.kind]
            print(f"{sample.name} has a new {sample.kind} reference, which makes {count}.")
