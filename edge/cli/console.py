"""`inkgate console`: run the console, and manage its logins and data."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli.options import DEFAULT_DATA, with_home_expanded
from edge.cli.output import print_table
from edge.cli.startup import start_logging
from edge.errors import InkgateError
from edge.runtime.extras import needs

if TYPE_CHECKING:
    from edge.console.core import Console

commands = typer.Typer()
console = typer.Typer()
login = typer.Typer(help="Manage who may log in.", no_args_is_help=True)
commands.add_typer(console, name="console")
console.add_typer(login, name="login")

DEFAULT_CONSOLE_DATA = DEFAULT_DATA.with_name("inkgate-console")
AUTHOR = "command line"  # who made a change, in the audit trail

ConsoleData = Annotated[
    Path,
    typer.Option(
        "--data",
        envvar="INKGATE_CONSOLE_DATA",
        callback=with_home_expanded,
        metavar="DIR",
        help="The console's data folder.",
    ),
]
Stdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password instead of making one up.")]


@console.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Without it, all is on loopback.")] = None,
    data: ConsoleData = DEFAULT_CONSOLE_DATA,
) -> None:
    """Run the console until stopped. `data` in the config file outranks --data."""
    if context.invoked_subcommand:
        data_was_given = context.get_parameter_source("data").name == "COMMANDLINE"  # type: ignore[union-attr]
        if config or data_was_given:
            raise InkgateError(f"Put --data after `{context.invoked_subcommand}` and its arguments; it takes no config")
        return
    from edge.runtime.config_file import read_config

    with needs("console"):
        from edge.console.server import run_console
        from edge.console.settings import ConsoleSettings

    start_logging()
    settings = read_config(config, ConsoleSettings) if config else ConsoleSettings()
    run_console(settings.data or data, settings)


@contextmanager
def opened_console(data: Path, *, create: bool = False) -> Iterator[Console]:
    """Open the console's data folder without serving it. Raises InkgateError if there is none, unless `create`."""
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

    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return new_password()


@login.command()
def add(
    name: str,
    role: Literal["viewer", "reviewer", "admin"] = "viewer",
    stdin: Stdin = False,
    data: ConsoleData = DEFAULT_CONSOLE_DATA,
) -> None:
    """Make a login, and print its password."""
    with opened_console(data, create=True) as opened:
        password = _password(stdin)
        opened.logins.add(name, role, password, AUTHOR)
    print("Added." if stdin else password)


@login.command()
def reset(name: str, stdin: Stdin = False, data: ConsoleData = DEFAULT_CONSOLE_DATA) -> None:
    """Give a login a new password, and end its sessions."""
    with opened_console(data) as opened:
        password = _password(stdin)
        opened.logins.set_password(name, password, AUTHOR)
    print("Changed." if stdin else password)


@login.command()
def remove(name: str, data: ConsoleData = DEFAULT_CONSOLE_DATA) -> None:
    """Remove a login."""
    with opened_console(data) as opened:
        opened.logins.remove(name, AUTHOR)
    print("Removed.")


@login.command("list")
def list_logins(data: ConsoleData = DEFAULT_CONSOLE_DATA) -> None:
    """List the logins and their roles."""
    with opened_console(data) as opened:
        print_table(("Login", "Role"), [(entry.name, entry.role) for entry in opened.logins.all()])


@console.command("import")
def import_people(
    site: str, source: Annotated[Path, typer.Argument(metavar="DESK_DATA")], data: ConsoleData = DEFAULT_CONSOLE_DATA
) -> None:
    """Take over the people, accounts and forms of a desk's data folder. Names that the site knows are left alone."""
    with opened_console(data, create=True) as opened:
        new_people = opened.sites.take_over_people(site, source, AUTHOR)
        print(f"People new to {site}: {new_people}")
        new_forms = opened.sites.forms(site).take_over(source, AUTHOR)
        print(f"Forms new to {site}: {new_forms}")


@console.command()
def backup(out: Annotated[Path, typer.Argument(metavar="DIR")], data: ConsoleData = DEFAULT_CONSOLE_DATA) -> None:
    """Copy the data folder, also while the console runs. To restore, put the copy in its place."""
    with opened_console(data) as opened:
        opened.back_up(out)
    print(f"Saved to {out}")
