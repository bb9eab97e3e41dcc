"""`inkgate evaluate` and `inkgate calibrate`."""

import json
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import DEFAULT_DATA, Data, Forgeries, IdChecks, Json, empty_data_folder
from edge.cli.output import print_table, progress_bar, tell
from edge.errors import NOT_ALL_MATCH, InkgateError, writing_to
from edge.store.database import Database, existing_data_folder
from edge.strictness import DEFAULT_STRICTNESS, Strictness

if TYPE_CHECKING:
    from edge.document.records import Records
    from edge.evaluation.figures import Evaluation
    from edge.evaluation.labelled import Labelled

commands = typer.Typer()
LIST_HELP = "Columns: file, name, label (genuine or forged) and, if known, sitting."
DRAWS = 3  # sets of references for each writer


def _open_records(data: Path) -> Records:
    from edge.document.records import Records

    return Records(Database(existing_data_folder(data)))


def _read_scans(records: Records, list_path: Path, *, vary_pens: bool) -> Labelled:
    """Read the labelled scans of a list, and name those that had to be left out."""
    if not (find_spec("scipy") and find_spec("jinja2")):
        raise InkgateError("This command needs the `fit` extra: in the checkout, run pip install '.[fit]'")
    from edge.evaluation.labelled import read_labelled

    with progress_bar("Reading") as progress:
        labelled = read_labelled(records, list_path, progress, vary_pens=vary_pens)
    for file, why in labelled.skipped:
        print(f"Left out {file!r}: {why}", file=sys.stderr)
    return labelled


def _print_evaluation(result: Evaluation, as_json: bool) -> None:
    from edge.evaluation.report import choice_tables, figure_table

    if not as_json:
        for table in (figure_table(result), *choice_tables(result)):
            print_table(*table)
        return
    figures: dict[str, object] = {name: asdict(figure) for name, figure in result.figures.items()}
    figures["forgeries_per_thousand"] = [asdict(choice) for choice in result.forgery_choices]
    figures["id_checks_per_hundred"] = [asdict(choice) for choice in result.id_check_choices]
    print(json.dumps(figures))


@commands.command()
def evaluate(
    context: typer.Context,
    list_path: Annotated[Path, typer.Argument(metavar="LIST.csv", help=LIST_HELP)],
    refs: Annotated[int, typer.Option(min=1, max=12, help="References for each writer.")] = 5,
    out: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("evaluation.html"),
    forgeries: Forgeries = None,
    id_checks: IdChecks = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Measure the signature judge on your own labelled scans. Nobody is enrolled."""
    strictness = Strictness.checked(forgeries, id_checks).over(DEFAULT_STRICTNESS)
    if not data.exists():
        tell(f"{data} is not a desk's data folder, so no form or calibration is used")
        data = empty_data_folder(context)
    records = _open_records(data)
    labelled = _read_scans(records, list_path, vary_pens=False)
    # Only now, since `_read_scans` has checked that the extra is installed.
    from edge.evaluation import figures
    from edge.evaluation.cases import Draw, draw_cases
    from edge.evaluation.report import report
    from edge.judges.signature.caution import odds_by
    from edge.judges.signature.rates import RateTable

    judge = records.signature_judge
    network = judge.scorer.network()
    cases = draw_cases(labelled.hands, DRAWS * [Draw(refs)])
    result = figures.evaluate(cases, odds_by(network, cases.features), RateTable.of(network), strictness)
    _print_evaluation(result, as_json)
    html = report(result, judge.version(), labelled.skipped)
    with writing_to(out):
        out.write_text(html, encoding="utf-8")
    print(f"The report is in {out}", file=sys.stderr)


@commands.command()
def calibrate(
    list_path: Annotated[Path | None, typer.Argument(metavar="LIST.csv", help=LIST_HELP)] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the network that was in force before.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Refit the signature decision network on your own scans, and install it if it is better."""
    if undo == bool(list_path):
        raise InkgateError("Give either LIST.csv or --undo")
    records = _open_records(data)
    scorer = records.signature_judge.scorer
    if not list_path:
        print("Undone." if scorer.calibrations.undo() else "The shipped network is already in force.")
        scorer.calibrations.dismiss_lapsed()
        return
    labelled = _read_scans(records, list_path, vary_pens=True)
    from edge.evaluation.calibration import refit

    result = refit(labelled.hands, scorer.network())
    rows = [
        ("Cllr", f"{result.in_force.cllr:.3f}", f"{result.refitted.cllr:.3f}"),
        ("Forgeries matched", f"{result.in_force.forged_matched:.1%}", f"{result.refitted.forged_matched:.1%}"),
    ]
    print_table(("On writers held back", "In force", "Refitted"), rows)
    scorer.calibrations.dismiss_lapsed()
    if not result.better:
        print("The refitted network is no better, so nothing was changed.")
        raise typer.Exit(NOT_ALL_MATCH)
    scorer.calibrations.install(result.onnx)
    print("Installed. `inkgate calibrate --undo` goes back.")
