import pytest

from edge.judges.odds import Thresholds, ranked
from edge.odds import strength_in_words
from edge.verdict import Verdict, deciding_page


def page(outcome, claim="c-1", **fields):
    return Verdict(kind="signature", claim=claim, verdict=outcome, reason="", **fields)


@pytest.mark.parametrize(
    ("pages", "outcome"),
    [
        (["missing", "match", "missing"], "match"),
        (["match", "suspect", "unreadable"], "suspect"),
        (["match", "unreadable"], "unreadable"),
        (["match", "review"], "review"),
        (["missing", "missing"], "missing"),
    ],
)
def test_a_document_is_as_good_as_its_worst_signed_page(pages, outcome):
    assert deciding_page([page(one) for one in pages]).verdict == outcome


def test_a_search_needs_more_the_more_people_there_are_and_no_rival():
    thresholds = Thresholds(match=1, suspect=-1)
    assert thresholds.of_claim(1.2) == "match"
    assert thresholds.of_search(ranked({"c-1": 1.2}), 1) == "review"
    assert thresholds.of_search(ranked({"c-1": 2}), 10) == "match"
    assert thresholds.of_search(ranked({"c-1": 2}), 10_000) == "review"
    assert thresholds.of_search(ranked({"c-1": 3, "c-2": 2.5}), 10) == "review"


def test_odds_in_words():
    assert [strength_in_words(x) for x in (0.1, 1.5, -3.2)] == [
        "no support either way",
        "moderate support for",
        "strong support against",
    ]
