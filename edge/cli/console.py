"""`inkgate console`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli.options import DEFAULT_DATA
from edge.cli.output import print_table
from edge.errors import InkgateError
from edge.runtime.extras import needs

if TYPE_CHECKING:
    from edge.console.core import Console

commands = typer.Typer()
console = typer.Typer()
login = typer.Typer(help="Manage who may log in.", no_args_is_help=True)
commands.add_typer(console, name="console")
console.add_typer(login, name="login")

DATA, BY = DEFAULT_DATA.with_name("inkgate-console"), "command line"
Data = Annotated[
    Path, typer.Option("--data", envvar="INKGATE_CONSOLE_DATA", metavar="DIR", help="The console's data folder.")
]
Stdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password instead of making one up.")]


@console.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Without it, all is on loopback.")] = None,
    data: Data = DATA,
) -> None:
    """Run the console until stopped. `data` in the config file outranks --data."""
    if context.invoked_subcommand:
        if config or context.get_parameter_source("data").name == "COMMANDLINE":  # type: ignore[union-attr]
            raise InkgateError(f"Put --data after `{context.invoked_subcommand}` and its arguments; it takes no config")
        return
    import logging

    from edge.runtime.config_file import read_config

    with needs("console"):
        from edge.console.server import run_console
        from edge.console.settings import ConsoleSettings

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s")
    settings = read_config(config, ConsoleSettings) if config else ConsoleSettings()
    run_console(settings.data or data, settings)


@contextmanager
def opened_console(data: Path, create: bool = False) -> Iterator[Console]:
    with needs("console"):
        from edge.console.core import Console
        from edge.console.settings import ConsoleSettings
        from edge.console.store import CONSOLE_FILE

    if not create and not (data / CONSOLE_FILE).exists():
        raise InkgateError(f"{data} is not a console's data folder")
    with closing(Console(data, ConsoleSettings())) as opened:
        yield opened


def _password(from_stdin: bool) -> str:
    from edge.console.logins import new_password

    return sys.stdin.readline().rstrip("\r\n") if from_stdin else new_password()


@login.command()
def add(
    name: str, role: Literal["viewer", "reviewer", "admin"] = "viewer", stdin: Stdin = False, data: Data = DATA
) -> None:
    """Make a login, and print its password."""
    with opened_console(data, create=True) as opened:
        opened.logins.add(name, role, password := _password(stdin), BY)
    print("Added." if stdin else password)


@login.command()
def reset(name: str, stdin: Stdin = False, data: Data = DATA) -> None:
    """Give a login a new password, and end its sessions."""
    with opened_console(data) as opened:
        opened.logins.set_password(name, password := _password(stdin), BY)
    print("Changed." if stdin else password)


@login.command()
def remove(name: str, data: Data = DATA) -> None:
    """Remove a login."""
    with opened_console(data) as opened:
        opened.logins.remove(name, BY)
    print("Removed.")


@login.command("list")
def list_logins(data: Data = DATA) -> None:
    """The logins and their roles."""
    with opened_console(data) as opened:
        print_table(("Login", "Role"), [(entry.name, entry.role) for entry in opened.logins.all()])


@console.command("import")
def import_people(site: str, source: Annotated[Path, typer.Argument(metavar="DESK_DATA")], data: Data = DATA) -> None:
    """Take over the people, accounts and forms of a desk's data folder. Names that the site knows are left alone."""
    with opened_console(data, create=True) as opened:
        print(f"People new to {site}: {opened.enrolment.import_people(site, source, BY)}")
        print(f"Forms new to {site}: {opened.sites.forms(site).take_over(source, BY)}")


@console.command()
def backup(out: Annotated[Path, typer.Argument(metavar="DIR")], data: Data = DATA) -> None:
    """Copy the data folder, also while the console runs. To restore, put the copy in its place."""
    with opened_console(data) as opened:
        opened.back_up(out)
    print(f"Saved to {out}")
