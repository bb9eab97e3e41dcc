"""`inkgate backup` and `inkgate restore`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data

commands = typer.Typer()

Archive = Annotated[Path, typer.Argument(metavar="FILE.zip")]


@commands.command()
def backup(archive: Archive, data: Data = DEFAULT_DATA) -> None:
    """Save people and the ledger to a new file. The desk may be running."""
    from edge.store.backup import back_up

    back_up(data, archive)
    print(f"Saved {archive}. It holds signatures: keep it as safe as the desk.")


@commands.command()
def restore(
    archive: Archive,
    replace: Annotated[bool, typer.Option("--replace", help="Set aside what the data folder holds now.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Bring back people and the ledger. Stop the desk first."""
    from edge.store.backup import restore

    set_aside_in = restore(archive, data, replace)
    if set_aside_in:
        print(f"Restored. What was there before is in {set_aside_in}: delete it when you are sure.")
    else:
        print("Restored.")
