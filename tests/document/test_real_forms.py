"""Real forms with real ink, taught and untaught. The bounds are loose: benchmarks/forms.py measures."""

from collections import Counter

import numpy as np
import pytest

from edge.api import Inkgate
from tests.support.real_forms import as_scanned, filled_in, fitted_ink, real_blanks, real_signers


@pytest.mark.parametrize("taught", [True, False])
def test_real_forms_are_judged_by_their_signature_alone(taught, corpora, tmp_path):
    rng = np.random.default_rng(0)
    verdicts = {"genuine": Counter(), "skilled": Counter(), "unsigned": Counter()}
    with Inkgate(tmp_path) as desk:
        for name, (blank, field, _) in real_blanks().items() if taught else ():
            desk.forms.add(name, blank, [field])
        for name, (writer, files) in zip(real_blanks(), real_signers().items(), strict=False):
            for reference in files["genuine"][:5]:
                desk.enroll(writer, reference)
            cases = [
                ("genuine", files["genuine"][5]),
                ("genuine", files["genuine"][6]),
                ("skilled", files["skilled"][0]),
            ]
            for kind, signature in [*cases, ("unsigned", None)]:
                sheet = filled_in(name, signature and fitted_ink(signature, name), rng)
                [page] = desk.check(as_scanned(sheet, rng), writer)
                assert page.form == (name if taught else None)
                verdicts[kind][page.verdict] += 1
    assert verdicts["genuine"]["match"] >= (7 if taught else 5)  # nine of these fourteen match on white paper
    assert verdicts["genuine"]["missing"] + verdicts["genuine"]["suspect"] <= 1
    assert verdicts["skilled"]["match"] == verdicts["skilled"]["missing"] == 0
    assert verdicts["unsigned"]["missing"] >= (7 if taught else 5)
    assert verdicts["unsigned"]["match"] == verdicts["unsigned"]["suspect"] == 0
