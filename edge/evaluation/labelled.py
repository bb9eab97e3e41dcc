"""Read a site's own labelled scans: crops, or whole forms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge import names
from edge.document.enrol import signatures_in
from edge.document.records import Records
from edge.errors import InkgateError, Refused, Unreadable
from edge.evaluation.cases import Hand, Specimen
from edge.features.elastic import match
from edge.judges.signature.scorer import UNRELATED, Questioned
from edge.judges.signature.traits import Traits, traits_of
from edge.lists import FileList, locate
from edge.synthetic.pens import with_another_pen

LABELS = ("genuine", "forged")
OTHER_PEN_SHARE = 0.7
COMPARED_FILES = 5  # by so many of a writer's other files, their signature is told from others on a sheet


@dataclass
class Labelled:
    """The signatures that were read, by writer, and the files that were left out."""

    hands: list[Hand] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Files and why."""


class _LabelledScan(NamedTuple):
    file: str
    is_genuine: bool
    signatures: list[Specimen]


def _rows(listed: Path) -> list[dict[str, str]]:
    rows = list(FileList(listed, ("file", "name", "label"), optional=("sitting",)))
    for row in rows:
        if row["label"].lower() not in LABELS or not row["name"]:
            raise InkgateError(
                f"{listed}: {row['file']} needs a name and the label genuine or forged, not {row['label']!r}"
            )
    genuine = [row for row in rows if row["label"].lower() == "genuine"]
    dated = {names.tidy(row["name"]) for row in genuine if row["sitting"]}
    for row in genuine:
        if not row["sitting"] and names.tidy(row["name"]) in dated:
            raise InkgateError(
                f"{listed}: {row['file']} needs a sitting, as other signatures of {row['name']} have one"
            )
    return rows


def _specimen(signature: Questioned, sitting: str, other_pen: np.random.Generator | None) -> Specimen:
    if other_pen is None or other_pen.random() > OTHER_PEN_SHARE:
        return Specimen(signature.traits, signature.traits, sitting)
    ink, zoom = with_another_pen(signature.ink, other_pen)
    return Specimen(signature.traits, traits_of(ink, signature.dpi and signature.dpi * zoom), sitting)


def _writers_own(scan: _LabelledScan, scans: Sequence[_LabelledScan]) -> Specimen:
    """Of several signatures on a sheet, the one like the writer's lone ones. Raises Refused if there is none."""
    if len(scan.signatures) == 1:
        return scan.signatures[0]
    known: list[Traits] = [one.signatures[0].enrolled for one in scans if one.is_genuine and len(one.signatures) == 1]

    def distance(signature: Specimen) -> float:
        distances = [match(signature.enrolled.cells, other.cells).distance for other in known[:COMPARED_FILES]]
        return min(distances, default=UNRELATED)

    nearest = min(scan.signatures, key=distance)
    if distance(nearest) >= UNRELATED:
        raise Refused(f"It holds {len(scan.signatures)} signatures, and which is meant? Teach the form, or crop it")
    return nearest


def read_labelled(
    records: Records, listed: Path, progress: Callable[[float], None], *, vary_pens: bool = False
) -> Labelled:
    """The signatures in a list's files, by writer. Those on taught forms are taken from the claimant's fields.

    `vary_pens` redraws most questioned signatures with another pen, so that a fit cannot lean on the pen.
    """
    rows = _rows(listed)
    other_pen = np.random.default_rng(0) if vary_pens else None
    labelled = Labelled()
    scans_of = defaultdict(list)
    read = set()
    for done, row in enumerate(rows, 1):
        progress(done / len(rows))
        path = locate(row["file"], listed).resolve()
        try:
            if path in read:
                raise Refused("It is listed twice")
            read.add(path)
            found = signatures_in(records, path)
        except (Refused, Unreadable) as error:
            labelled.skipped.append((row["file"], str(error)))
            continue
        sitting = names.tidy(row["sitting"]).casefold()
        signatures = [_specimen(Questioned.of(lifted), sitting, other_pen) for lifted in found]
        is_genuine = row["label"].lower() == "genuine"
        scans_of[names.tidy(row["name"])].append(_LabelledScan(row["file"], is_genuine, signatures))

    for scans in scans_of.values():
        hand = Hand()
        for scan in scans:
            try:
                signature = _writers_own(scan, scans)
            except Refused as error:
                labelled.skipped.append((scan.file, str(error)))
                continue
            if scan.is_genuine:
                hand.genuine.append(signature)
            else:
                hand.forged.append(signature.questioned)
        labelled.hands.append(hand)
    return labelled
