"""The `inkgate` command."""

import importlib
import os
import sqlite3
import sys
from typing import Annotated

import typer

from edge import __version__
from edge.errors import COULD_NOT_RUN, InkgateError

# Each module has a Typer named `commands`.
MODULES = [
    "enroll",
    "judging",
    "people",
    "accept",
    "forms",
    "fitting",
    "desk",
    "backup",
    "console",
    "ledger",
    "fleet",
]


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


def main() -> None:
    # Work is spread over pages, so numpy's and OpenCV's own threads would only contend.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    app = typer.Typer(
        help="Check signatures, handwriting and banknotes at an intake desk.",
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in MODULES:
        app.add_typer(importlib.import_module(f"edge.cli.{module}").commands)
    try:
        app()
    except InkgateError as error:
        print(f"inkgate: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except sqlite3.DatabaseError as error:
        print(f"inkgate: Cannot use the database: {error}. `inkgate doctor` checks it.", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python's own exit code, 1, would read as "not all match".
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_RUN)
