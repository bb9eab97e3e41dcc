"""Options that several commands share."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "inkgate"

Data = Annotated[Path, typer.Option("--data", envvar="INKGATE_DATA", metavar="DIR", help="The data folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON lines instead of a table.")]
Forgeries = Annotated[
    float | None,
    typer.Option("--forgeries-per-thousand", metavar="N", help="How many skilled forgeries in a thousand may pass."),
]
IdChecks = Annotated[
    float | None,
    typer.Option(
        "--id-checks-per-hundred",
        metavar="N",
        help="How many honest customers in a hundred may be asked for ID. 0 means never red.",
    ),
]


def empty_data_folder(context: typer.Context) -> Path:
    """A data folder that is removed when the command ends."""
    from edge.store.database import Database

    folder = Path(context.with_resource(tempfile.TemporaryDirectory()))
    Database(folder).close()
    return folder
