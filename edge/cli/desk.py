"""`inkgate run`, `inkgate separator`, `inkgate demo` and `inkgate doctor`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table
from edge.cli.startup import start_logging
from edge.errors import ALL_MATCH, NOT_ALL_MATCH, writing_to
from edge.runtime.extras import needs

commands = typer.Typer()

DEFAULT_CONFIG = Path("/etc/inkgate/desk.toml")
ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The desk's settings.")]


@commands.command()
def run(config: ConfigFile = DEFAULT_CONFIG, data: Data = DEFAULT_DATA) -> None:
    """Run a desk: scan, judge, record and publish until stopped. `data` in the config file outranks --data."""
    from edge.config import load_config
    from edge.daemon.desk import run_desk

    start_logging()
    run_desk(load_config(config, data))


@commands.command()
def separator(out: Annotated[Path, typer.Argument(metavar="FILE.pdf", help="Where to write it.")]) -> None:
    """Write a sheet to print, and to lay between the documents of a batch."""
    from edge.page.separator import separator_pdf

    with writing_to(out), out.open("xb") as file:
        file.write(separator_pdf())
    print(f"Wrote {out}. Print it on both sides of the sheet.")


@commands.command()
def demo(once: Annotated[bool, typer.Option("--once", help="End after the scripted sheets.")] = False) -> None:
    """Try it out: a desk, a broker and the console on this machine, with made-up signers."""
    with needs("demo"):
        from edge.demo.site import run_demo

    run_demo(once)


@commands.command()
def doctor(config: ConfigFile = DEFAULT_CONFIG, data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Check scanner, serial ports, broker, certificates, clock, disk and models, and say how to fix each."""
    from edge.config import load_config
    from edge.daemon.doctor import examine_desk

    results = list(examine_desk(load_config(config, data)))
    if as_json:
        for result in results:
            print(json.dumps(result._asdict()))
    else:
        print_table(("Check", "Result", "Detail"), results)
    any_failed = any(result.result == "FAIL" for result in results)
    raise typer.Exit(NOT_ALL_MATCH if any_failed else ALL_MATCH)
