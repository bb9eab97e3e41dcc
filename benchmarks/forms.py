"""Real forms with real ink, taught and untaught: verdicts, what mending adds, and times. Needs INKGATE_CORPORA."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.accuracy import row
from benchmarks.baselines import decode_ms, median_ms
from edge.api import Inkgate
from edge.fitting.measures import equal_error_rate
from edge.judges.signature.scorer import Questioned
from edge.page.decode import read_pages
from edge.page.forms.fields import read_field
from edge.page.forms.form import Field
from edge.synthetic.forms import saved
from tests.support import blanks
from tests.support.real_forms import as_scanned, filled_in, fitted_ink, real_blanks, real_signers

REFERENCES = 5
EACH = 4  # genuine and forged signatures of each writer
MANY_FORMS = 200
TIMED = 28  # sheets

KINDS = ("genuine", "skilled", "unsigned")


class Sheet(NamedTuple):
    """One scanned form."""

    file: bytes
    claim: str
    kind: str
    """One of KINDS."""
    ink_alone: bytes
    """Its signature on white paper; empty if it is unsigned."""


def signed_sheets(desk: Inkgate) -> list[Sheet]:
    """Enrol the writers, and have them and their forgers sign the real forms. One sheet of each stays unsigned."""
    rng = np.random.default_rng(0)
    sheets = []
    for writer, files in real_signers().items():
        for reference in files["genuine"][:REFERENCES]:
            desk.enroll(writer, reference)
        for kind, signatures in zip(KINDS, (files["genuine"][REFERENCES:], files["skilled"], [b""]), strict=True):
            for signature in signatures[:EACH]:
                name = str(rng.choice(list(real_blanks())))
                ink = fitted_ink(signature, name) if signature else None
                alone = saved(np.pad(ink, 30, constant_values=255), file_format="JPEG") if ink is not None else b""
                sheets.append(Sheet(as_scanned(filled_in(name, ink, rng), rng), writer, kind, alone))
    return sheets


def verdicts(desk: Inkgate, title: str, sheets: list[Sheet]) -> None:
    """Print one row of the table of verdicts."""
    counts = {kind: Counter[str]() for kind in KINDS}
    for sheet in sheets:
        counts[sheet.kind][desk.check(sheet.file, sheet.claim)[0].verdict] += 1
    shown = [("genuine", "match"), ("genuine", "suspect"), ("genuine", "missing")]
    shown += [("skilled", "match"), ("skilled", "suspect"), ("unsigned", "missing")]
    row(title, *(100 * counts[kind][verdict] / max(counts[kind].total(), 1) for kind, verdict in shown))


def mending(desk: Inkgate, sheets: list[Sheet]) -> None:
    """Print how well signatures from taught fields are told apart, with and without mending."""
    scorer = desk.records.signature_judge.scorer
    catalogue = desk.records.forms.catalogue()
    assert catalogue
    odds = defaultdict[tuple[str, str], list[float]](list)
    for file, writer, kind, _ in sheets:
        page = next(read_pages(file))
        [placement] = catalogue.recognise(page).placements
        lifted = read_field(page, placement.alignment, real_blanks()[placement.key.form][1]).readings[0]
        person = scorer.enrolled(writer)
        assert person
        for version, ink in (("mended", lifted), ("not mended", replace(lifted, lost=None))):
            odds[version, kind].append(scorer.compare(Questioned.of(ink), person).log10_lr)
    row("Lifted signature", "EER %", "Genuine matched %", "Mean log10 ratio, genuine", "Forged")
    for version in ("not mended", "mended"):
        honest = np.array(odds[version, "genuine"])
        forged = np.array(odds[version, "skilled"])
        matched = 100 * float((honest >= scorer.thresholds().match).mean())
        row(version, 100 * equal_error_rate(honest, forged), matched, float(honest.mean()), float(forged.mean()))


def timing(desk: Inkgate, sheets: list[Sheet]) -> None:
    """Print the time for a sheet with the forms that are taught so far."""
    chosen = sheets[:: len(sheets) // TIMED]
    milliseconds = median_ms(lambda sheet: desk.check(sheet.file, sheet.claim), chosen)
    decodings = milliseconds / decode_ms([sheet.file for sheet in chosen])
    print(f"{len(desk.forms.list())} forms taught: {milliseconds:.0f} ms, or {decodings:.1f} decodings of a grey JPEG")


def main() -> None:
    """Measure without forms, with the seven real ones, and with MANY_FORMS."""
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
        sheets = signed_sheets(desk)
        signed = [sheet for sheet in sheets if sheet.ink_alone]
        row("%", "Genuine matched", "Suspect", "Missing", "Forged matched", "Suspect", "Unsigned missing")
        verdicts(desk, "The same ink alone", [sheet._replace(file=sheet.ink_alone) for sheet in signed])
        verdicts(desk, "Untaught", sheets)
        timing(desk, signed)
        for name, (blank, field, _) in real_blanks().items():
            desk.forms.add(name, blank, [field])
        verdicts(desk, "Taught", sheets)
        mending(desk, signed)
        timing(desk, signed)
        for seed in range(MANY_FORMS - len(real_blanks())):
            blank = saved(blanks.blank.__wrapped__(seed), blanks.DPI, compress_level=1)
            desk.forms.add(f"made-up {seed}", blank, [Field("applicant", blanks.SIGNED_AT)])
        timing(desk, signed)


if __name__ == "__main__":
    main()
