import numpy as np
import pytest

from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from tests.support.signers import a4_with, genuine


def enrol(desk, name, file):
    [result] = desk.enroll(name, file)
    return result


def count(desk, name):
    return len(desk.people.references(name))


def test_a_card_gives_all_its_signatures(desk):
    result = enrol(desk, "c-8", saved(a4_with(*(Signer(8).sign(attempt) for attempt in range(3)))))
    assert (result.enrolled, count(desk, "c-8")) == (True, 3)
    assert "Add 2 more signatures" in result.reason


def test_it_never_guesses_between_two_signatures(desk):
    result = enrol(desk, "c-8", saved(form(Signer(8).sign(0), clerk=Signer(9).sign(0))))
    assert (result.enrolled, desk.people.find("c-8")) == (False, None)
    assert "2 signatures that differ" in result.reason


def test_known_signatures_tell_which_is_whose(desk):
    assert enrol(desk, "c-8", saved(form(Signer(8).sign(0), clerk=Signer(4).sign(9)))).enrolled
    assert enrol(desk, "c-1", saved(form(Signer(1).sign(9), clerk=Signer(9).sign(0)))).enrolled
    assert (count(desk, "c-8"), count(desk, "c-1")) == (1, 6)


@pytest.mark.parametrize(
    ("name", "file", "cause"),
    [
        ("c-1", saved(np.full((300, 800), 250, np.uint8)), "no signature"),
        ("c-1", genuine(1, 0), "duplicate"),
        ("c-1", saved(Signer(1).sign(0), file_format="JPEG", quality=60), "duplicate"),
        ("c-2", genuine(1, 0), "already a reference of c-1"),
        (" ", genuine(1, 9), "empty"),
        ("c\x00-1", genuine(1, 9), "control character"),
        ("c-1", b"", "empty"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_store_nothing(desk, name, file, cause):
    before = desk.people.all()
    result = enrol(desk, name, file)
    assert not result.enrolled
    assert cause in result.reason
    assert desk.people.all() == before


def test_it_warns_of_a_reference_that_does_not_fit(desk):
    assert "Warning" not in enrol(desk, "c-1", genuine(1, 9)).reason
    assert "reference 7 does not fit the others" in enrol(desk, "c-1", genuine(20, 0)).reason
