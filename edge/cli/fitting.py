"""`inkgate evaluate` and `inkgate calibrate`."""

import json
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Json
from edge.cli.output import print_table, progress_bar
from edge.errors import NOT_ALL_MATCH, InkgateError

if TYPE_CHECKING:
    from edge.evaluation.labelled import Labelled
    from edge.judges.signature.judge import SignatureJudge

commands = typer.Typer()
LIST_HELP = "Columns: file, name, and label (genuine or forged)."


def _judge(data: Path) -> "SignatureJudge":
    from edge.judges.signature.judge import SignatureJudge
    from edge.store.database import Database
    from edge.store.people import People

    return SignatureJudge(People(Database(data)))


def _read(listed: Path, *, vary_pens: bool) -> "Labelled":
    if not (find_spec("scipy") and find_spec("onnx")):
        raise InkgateError("This command needs the `fit` extra: in the checkout, run pip install '.[fit]'")
    from edge.evaluation.labelled import read_labelled

    with progress_bar("Reading") as progress:
        labelled = read_labelled(listed, progress, vary_pens=vary_pens)
    for file, why in labelled.skipped:
        print(f"Left out {file!r}: {why}", file=sys.stderr)
    return labelled


@commands.command()
def evaluate(
    listed: Annotated[Path, typer.Argument(metavar="LIST.csv", help=LIST_HELP)],
    refs: Annotated[int, typer.Option(min=1, max=12, help="References for each writer.")] = 5,
    out: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("evaluation.html"),
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Measure the signature judge on your own labelled scans. Nobody is enrolled."""
    judge, labelled = _judge(data), _read(listed, vary_pens=False)
    from edge.evaluation import cases, figures, report
    from edge.judges.signature.evidence import odds_by

    drawn = cases.draw_cases(labelled.hands, [refs])
    result = figures.evaluate(drawn, odds_by(judge.scales.network(), drawn.features))
    if as_json:
        print(json.dumps({name: asdict(figure) for name, figure in result.figures.items()}))
    else:
        print_table(("Figure", "Value", "95% interval"), report.figure_rows(result))
    try:
        out.write_text(report.report(result, judge.version(), labelled.skipped), encoding="utf-8")
    except OSError as error:
        raise InkgateError(f"Cannot write {out}: {error.strerror}") from error
    print(f"The report is in {out}", file=sys.stderr)


@commands.command()
def calibrate(
    listed: Annotated[Path | None, typer.Argument(metavar="LIST.csv", help=LIST_HELP)] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the network that was in force before.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Refit the signature decision network on your own scans, and install it if it is better."""
    if undo == bool(listed):
        raise InkgateError("Give either LIST.csv or --undo")
    if not data.is_dir():  # a network installed in a mistyped folder would never be used
        raise InkgateError(f"{data} is not a desk's data folder: check --data, or enrol somebody first")
    scales = _judge(data).scales
    if not listed:
        print("Undone." if scales.calibrations.undo() else "The shipped network is already in force.")
        return
    labelled = _read(listed, vary_pens=True)
    from edge.evaluation.calibration import refit

    result = refit(labelled.hands, scales.network())
    rows = [
        ("Cllr", *(f"{value:.3f}" for value in result.cllr)),
        ("Forgeries matched", *(f"{value:.1%}" for value in result.forged_matched)),
    ]
    print_table(("On writers held back", "In force", "Refitted"), rows)
    if not result.better:
        print("The refitted network is no better, so nothing was changed.")
        raise typer.Exit(NOT_ALL_MATCH)
    scales.calibrations.install(result.onnx)
    print("Installed. `inkgate calibrate --undo` goes back.")
