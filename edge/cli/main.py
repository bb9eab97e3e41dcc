"""The `inkgate` command: finds the subcommand, and turns errors into messages and exit codes."""

import importlib
import sqlite3
import sys
from typing import Annotated

import typer

from edge import __version__
from edge.cli.output import tell
from edge.cli.startup import configure_libraries, exit_at_once, print_in_utf8, quick_imports
from edge.errors import COULD_NOT_RUN, InkgateError

COMMANDS_BY_MODULE = {
    "enroll": ["enroll"],
    "check": ["check"],
    "people": ["people"],
    "accept": ["accept"],
    "forms": ["forms"],
    "fitting": ["evaluate", "calibrate"],
    "desk": ["run", "separator", "demo", "doctor"],
    "backup": ["backup", "restore"],
    "console": ["console"],
    "ledger": ["ledger"],
    "fleet": ["fleet"],
}
"""The modules of `edge.cli` that have a Typer named `commands`, and the commands in it."""


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its code."""
    configure_libraries()
    print_in_utf8()
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        with quick_imports():
            app = _make_app(command)
        app()
    except SystemExit as ending:
        if command == "check" and isinstance(ending.code, int):  # it has stored nothing, and its workers are gone
            exit_at_once(ending.code)
        raise
    except InkgateError as error:
        tell(str(error))
        sys.exit(error.exit_code)
    except sqlite3.DatabaseError as error:
        tell(f"Cannot use the database: {error}. `inkgate doctor` checks it.")
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python's own exit code, 1, would read as "not all match".
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_RUN)


def _make_app(command: str) -> typer.Typer:
    """The app with the one module that holds the command or, for help and for a typing error, with all."""
    app = typer.Typer(
        help="Check signatures, handwriting and banknotes at an intake desk.",
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    needed = [module for module, commands in COMMANDS_BY_MODULE.items() if command in commands]
    for module in needed or COMMANDS_BY_MODULE:
        app.add_typer(importlib.import_module(f"edge.cli.{module}").commands)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"inkgate {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declares the options that come before a command."""
