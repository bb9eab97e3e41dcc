"""Check the data folder, the models, and what has been enrolled and taught.

The judges are imported within the checks, so that a library that does not load is reported like any other fault.
"""

import stat
from contextlib import closing
from pathlib import Path

from edge.config import Config
from edge.daemon.checks.concern import Concern
from edge.daemon.health import free_mb
from edge.errors import InkgateError
from edge.store.database import Database
from edge.store.forms import Forms
from edge.store.people import People

MOST_LISTED = 20  # names in one message


def check_disk(config: Config) -> str:
    """Check the database, the free space and the rights of the data folder, and that somebody is enrolled."""
    with closing(Database(config.data)) as database:
        if report := database.damage():
            raise InkgateError(f"{database.path} is damaged ({report}). Replace the card and run `inkgate restore`.")
        people = len(People(database).all())
    free = free_mb(config.data)
    if free < config.min_free_mb:
        raise InkgateError(
            f"Only {free} MB are free, so intake has stopped. Clear {config.data}/scans, or other files."
        )
    if config.data.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise InkgateError(f"Other users may enter {config.data}. Run: chmod 700 {config.data}")
    if not people:
        raise Concern(f"{free} MB are free, but nobody is enrolled. Use `inkgate enroll`, or the console in a fleet.")
    return f"{free} MB free, {people} enrolled"


def check_shipped_models(config: Config) -> str:
    """Check that every model is whole and loads, and name their versions."""
    try:
        from edge.api import Inkgate
        from edge.document.soundness import check_models
        from edge.inference import SHIPPED, shipped

        check_models()
        for model in SHIPPED.glob("*.onnx"):
            shipped(model.stem)
        with Inkgate(config.data) as desk:
            return ", ".join(f"{kind} {desk.judge(kind).version()}" for kind in config.kinds())
    except InkgateError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise InkgateError(f"Cannot load them ({error}). Install Inkgate again, on a 64-bit system.") from error


def check_references(config: Config) -> str:
    """Look for signature references that are not signatures."""
    from edge.api import Inkgate

    with Inkgate(config.data) as desk:
        unusable = desk.judge("signature").gallery.unusable()
    if unusable:
        listed = ", ".join(f"{digest[:12]} of {name}" for name, digest in unusable[:MOST_LISTED])
        raise Concern(
            f"Not signatures, and so not used ({len(unusable)} in all): {listed}. "
            "See each with `inkgate people show NAME --out OUT.png`, remove it, and enrol the person again."
        )
    return "Every signature reference is handwriting"


def check_calibration(config: Config) -> str:
    """Check that the site's calibration, if there is one, fits the shipped models."""
    from edge.api import Inkgate

    with Inkgate(config.data) as desk:
        calibrations = desk.records.signature_judge.scorer.calibrations
        if calibrations.has_lapsed():
            raise Concern(
                "This site's calibration was made for the signature models of another release, and is not used. "
                "Run `inkgate calibrate LIST.csv` again, or `inkgate calibrate --undo` to stay with the shipped odds."
            )
        return "The site's own" if calibrations.current() else "As shipped"


def check_forms_to_split_at(data: Path) -> str:
    """Check that a form is taught, for a source that splits batches at forms."""
    with closing(Database(data)) as database:
        forms = Forms(database).all()
    if not forms:
        raise InkgateError('split = "form" finds no documents while no form is taught. Run: inkgate forms add')
    return f"Batches are split at the first page of {', '.join(form.name for form in forms[:MOST_LISTED])}"
