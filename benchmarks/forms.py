"""Taught forms: what Hopfield mending adds, and the time with 7 forms and with 200. Needs INKGATE_CORPORA.

python -m benchmarks.forms
"""

import tempfile
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.accuracy import row
from benchmarks.baselines import decode_ms, median_ms
from edge.api import Inkgate
from edge.fitting.measures import equal_error_rate
from edge.judges.signature.scales import THRESHOLDS, Questioned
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

Sheet = tuple[bytes, str, str]
"""The file, the claim, and whether it is genuine or skilled."""


def signed_sheets(desk: Inkgate) -> list[Sheet]:
    """Enrols the writers, and has them and their forgers sign the real forms."""
    rng = np.random.default_rng(0)
    sheets = []
    for writer, files in real_signers().items():
        for reference in files["genuine"][:REFERENCES]:
            desk.enroll(writer, reference)
        for kind, signatures in (("genuine", files["genuine"][REFERENCES:]), ("skilled", files["skilled"])):
            for signature in signatures[:EACH]:
                name = str(rng.choice(list(real_blanks())))
                sheets.append((as_scanned(filled_in(name, fitted_ink(signature, name), rng), rng), writer, kind))
    return sheets


def mending(desk: Inkgate, sheets: list[Sheet]) -> None:
    scales = desk.records.signature_judge.scales
    catalogue = desk.records.forms.catalogue()
    assert catalogue
    odds = defaultdict[tuple[str, str], list[float]](list)
    for file, writer, kind in sheets:
        page = next(read_pages(file))
        [placement] = catalogue.recognise(page).placements
        lifted = read_field(page, placement.alignment, real_blanks()[placement.key.form][1]).readings[0]
        person = scales.enrolled(writer)
        assert person
        for version, ink in (("mended", lifted), ("not mended", replace(lifted, lost=None))):
            odds[version, kind].append(scales.weigh(Questioned.of(ink), person).log10_lr)
    row("Lifted signature", "EER %", "Genuine matched %", "Mean log10 ratio, genuine", "Forged")
    for version in ("not mended", "mended"):
        honest, forged = np.array(odds[version, "genuine"]), np.array(odds[version, "skilled"])
        matched = 100 * float((honest >= THRESHOLDS.match).mean())
        row(version, 100 * equal_error_rate(honest, forged), matched, float(honest.mean()), float(forged.mean()))


def timing(desk: Inkgate, sheets: list[Sheet]) -> None:
    chosen = sheets[:: len(sheets) // TIMED]
    milliseconds = median_ms(lambda sheet: desk.check(*sheet[:2]), chosen)
    decodings = milliseconds / decode_ms([sheet[0] for sheet in chosen])
    print(f"{len(desk.forms.list())} forms taught: {milliseconds:.0f} ms, or {decodings:.1f} decodings of a grey JPEG")


def main() -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
        sheets = signed_sheets(desk)
        timing(desk, sheets)
        for name, (blank, field, _) in real_blanks().items():
            desk.forms.add(name, blank, [field])
        mending(desk, sheets)
        timing(desk, sheets)
        for seed in range(MANY_FORMS - len(real_blanks())):
            blank = saved(blanks.blank.__wrapped__(seed), blanks.DPI, compress_level=1)
            desk.forms.add(f"made-up {seed}", blank, [Field("applicant", blanks.SIGNED_AT)])
        timing(desk, sheets)


if __name__ == "__main__":
    main()
