"""Options that several commands share."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from edge.store.database import Database

DEFAULT_DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "inkgate"


def with_home_expanded(folder: Path) -> Path:
    """Replace a leading `~`, which a shell leaves alone in `--data=~/desk` and in a quoted variable."""
    return Path(os.path.expanduser(folder))  # noqa: PTH111  (`Path.expanduser` raises for an unknown user)


Data = Annotated[
    Path,
    typer.Option("--data", envvar="INKGATE_DATA", callback=with_home_expanded, metavar="DIR", help="The data folder."),
]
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
    """Make a data folder in which nobody is enrolled. It is removed when the command ends."""
    folder = Path(context.with_resource(tempfile.TemporaryDirectory()))
    Database(folder).close()
    return folder
