"""Draw one picture that explains a page's verdict, for `check --explain` and the API."""

import io
import logging
from collections.abc import Sequence

from PIL import Image

from edge.arrays import Colour
from edge.document.decide import deciding_finding, severity_of
from edge.document.evidence.field_picture import on_page, page_with_fields
from edge.document.findings import Finding, PageFindings, Reason
from edge.document.records import Records
from edge.judges.odds import counted
from edge.judges.picture import Panel, beside_rows, fitted, side_by_side, with_boxes
from edge.judges.signature import explanation
from edge.page.sheet import Page
from edge.store.documents import Picture

log = logging.getLogger(__name__)

MOST_FIELDS_DRAWN = 4
ROW_WIDTH = 820  # pixels, as a signature beside its references takes


def _draw_free_page(records: Records, page: Page, findings: Sequence[Finding], claimed: bool) -> Colour:
    if explain := findings[0].workings.explain:
        return explain()
    boxes = [on_page(page, box) for finding in findings for box in finding.boxes]
    caption = f"Page: {counted(len(boxes), 'signature')}"
    columns: list[list[Panel]] = [[(caption, with_boxes(page.grey, boxes))]]
    # A search names only one person, and references are drawn only of people whom the verdict names.
    shown = sorted(findings, key=severity_of) if claimed else [deciding_finding(findings)]
    for finding in shown:
        has_a_say = finding.reason != Reason.SET_ASIDE or finding.doubts
        if finding.workings.comparison and has_a_say:
            columns += explanation.columns(finding.workings.comparison, records.signature_judge.gallery)
    return side_by_side(columns)


def _draw_taught_page(records: Records, page: Page, found: PageFindings, claimed: bool) -> Colour:
    """The page with all its fields, and a row for each of the most telling ones that were compared."""
    rows: list[list[list[Panel]]] = []
    worst_first = sorted(found.findings, key=lambda finding: (severity_of(finding), not finding.is_claimants))
    for finding in worst_first:
        # References are drawn only of people whom the verdict names, so that removing them erases the picture.
        is_named = finding.signer or (claimed and finding.is_claimants)
        if not finding.place or not is_named or len(rows) == MOST_FIELDS_DRAWN:
            continue
        label = finding.place.field.label
        if finding.workings.comparison:
            rows.append(explanation.columns(finding.workings.comparison, records.signature_judge.gallery, label))
        elif finding.workings.explain:
            picture = fitted(finding.workings.explain(), ROW_WIDTH, ROW_WIDTH)[0]
            rows.append([[(label, picture)]])
    overview = [[(f"Form {found.form}", page_with_fields(page, found.findings))]]
    return beside_rows(side_by_side(overview), [side_by_side(row) for row in rows])


def sample_of(findings: Sequence[Finding]) -> bytes | None:
    """The sample that the console may propose as a reference. A witness's or a clerk's never is."""
    deciding = deciding_finding(findings)
    workings = deciding.workings
    is_uncompared_signature = workings.questioned and not workings.comparison
    if not deciding.is_claimants or is_uncompared_signature:
        return None
    if deciding.sample:
        return deciding.sample
    return workings.sample() if workings.sample else None


def explained(records: Records, page: Page, found: PageFindings, *, claimed: bool) -> list[Picture]:
    """The page's explanation and its sample, as PNG files. Its findings must have their workings."""
    try:
        if found.form:
            drawing = _draw_taught_page(records, page, found, claimed)
        else:
            drawing = _draw_free_page(records, page, found.findings, claimed)
        file = io.BytesIO()
        Image.fromarray(drawing).save(file, "PNG", compress_level=1)
        pictures = [Picture("explanation", file.getvalue(), found.number)]
        if sample := sample_of(found.findings):
            pictures.append(Picture("sample", sample, found.number))
    except Exception:  # the verdict stands without them
        log.exception("Cannot draw the explanation")
        return []
    return pictures
