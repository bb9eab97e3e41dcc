import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.odds import graded_support, memberships, strength_in_words


@given(st.floats(-9, 9))
def test_degrees_add_up_and_the_highest_is_that_of_the_plain_word(log10_lr):
    degrees = memberships(log10_lr)
    assert sum(degrees.values()) == pytest.approx(1)
    assert degrees[strength_in_words(log10_lr).partition(" support")[0]] >= 0.5


def test_odds_near_one_to_one_support_nothing():
    assert graded_support(0.05, "this", "that") == "No support either way"
    assert graded_support(-0.38, "this", "that") == "Weak (0.7) or no (0.3) support for that"
