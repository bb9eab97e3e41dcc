"""Only the claimant's own, original signature may become a reference."""

import numpy as np
import pytest

from edge.document.claims import Claim
from edge.document.evidence.reference_choice import ReferenceChoice
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Circumstances, Doubt, DoubtCode, Finding, Reason
from edge.store.people import Account
from edge.synthetic.forms import saved
from edge.synthetic.order import FIELDS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from edge.verdict import Candidate
from tests.support.orders import teach
from tests.support.signers import genuine, stack

CLAIMED = Circumstances(claim="c-1")
ACCOUNT = Circumstances(claim="a-1", account=Account("a-1", ["c-1", "c-2"], 2))


def ink(reason, odds=0, name="c-1", doubt=None):
    doubts = (Doubt(doubt, ""),) if doubt else ()
    return Finding(reason, "", log10_lr=odds, candidates=(Candidate(name=name, log10_lr=odds),), doubts=doubts)


@pytest.mark.parametrize(
    ("findings", "circumstances", "expected"),
    [
        ([ink(Reason.FITS, 2), ink(Reason.FITS, 3), ink(Reason.UNCLEAR)], CLAIMED, {2}),
        ([ink(Reason.STRANGER), ink(Reason.FITS)], CLAIMED, {2}),
        ([ink(Reason.SET_ASIDE), ink(Reason.UNCLEAR), Finding(Reason.EMPTY, "")], CLAIMED, {2}),
        ([ink(Reason.DIFFERS)], CLAIMED, {1}),
        ([ink(Reason.FITS), ink(Reason.FITS, name="c-2")], ACCOUNT, {1, 2}),
        ([ink(Reason.FITS), ink(Reason.UNCLEAR, name="c-2")], ACCOUNT, {1}),
        ([ink(Reason.FITS)], Circumstances(), {1}),
        ([ink(Reason.UNCLEAR)], Circumstances(), set()),
        ([ink(Reason.UNCLEAR)], ACCOUNT, set()),
        ([ink(Reason.SET_ASIDE), ink(Reason.DIFFERS)], CLAIMED, set()),
        ([ink(Reason.UNCLEAR), ink(Reason.UNCLEAR)], CLAIMED, set()),
        ([ink(Reason.STRANGER)], CLAIMED, set()),
        ([ink(Reason.MAYBE_SIGNED)], CLAIMED, set()),
        ([ink(Reason.FITS)], CLAIMED._replace(dispute="The claims disagree"), set()),
        ([ink(Reason.FITS, doubt=DoubtCode.UNSURE_INK)], CLAIMED, set()),
        ([ink(Reason.FITS), ink(Reason.FITS, doubt=DoubtCode.COPY)], CLAIMED, set()),
        ([ink(Reason.FITS), ink(Reason.FITS, doubt=DoubtCode.REPEAT)], CLAIMED, set()),
    ],
)
def test_the_rules(findings, circumstances, expected):
    choice = ReferenceChoice()
    for number, finding in enumerate(findings, 1):
        choice.add(number, finding)
    assert choice.chosen(circumstances) == expected


def test_on_real_sheets(desk):
    def chosen(file):
        """The page and the label of each signature that is kept."""
        found = examine(
            desk.records, Submission([file], claims=[Claim("test", "c-1")]), Settings(pictures="references")
        )
        findings = [finding for finding in found.pictured if finding.may_be_reference]
        assert [picture.finding for picture in found.pictures] == [finding.number for finding in findings]
        return [(finding.page, finding.label) for finding in findings]

    def order(applicant):
        inks = applicant, Signer(2).sign(9), Signer(4).sign(9)
        return saved(scanned(filled_order(dict(zip(FIELDS, inks, strict=True)), Writer(1))), compress_level=1)

    assert chosen(stack(genuine(7, 0), np.full((600, 900), 255, np.uint8), genuine(1, 9))) == [(3, None)]
    assert chosen(genuine(1, 0)) == chosen(genuine(7, 0)) == chosen(stack(genuine(1, 9), genuine(1, 9))) == []
    teach(desk)
    assert chosen(order(Signer(1).sign(9))) == [(1, "applicant")]
    assert chosen(order(Signer(7).sign(0))) == []
