from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.judges.signature.caution import kept_share
from edge.judges.signature.evidence import FEATURES
from edge.judges.signature.scorer import Questioned
from edge.judges.signature.selection import in_use
from edge.page.decode import read_pages
from edge.page.signatures import find_signatures
from tests.support.signers import genuine

START = date(2025, 1, 1)


def after(*days):
    return [START + timedelta(day) for day in days]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4000), min_size=1, max_size=60))
def test_the_first_and_the_newest_are_always_among_the_twelve(days):
    keys = np.random.default_rng(0).integers(-127, 127, (len(days), 16)).astype(np.int8)
    chosen = in_use(keys, after(*days))
    assert len(set(chosen)) == len(chosen) == min(len(days), 12)
    assert set(range(min(len(days), 3))) <= set(chosen)
    assert max(days[index] for index in chosen) == max(days)


def test_other_days_go_before_more_of_one_day():
    keys = np.random.default_rng(0).integers(-127, 127, (30, 16)).astype(np.int8)
    assert {10, 11, 12} <= set(in_use(keys, after(*[0] * 10, 30, 60, 90, *[120] * 17)))


def test_an_unusual_form_goes_before_more_of_the_usual_unless_it_is_very_old():
    keys = np.random.default_rng(0).integers(60, 127, (30, 16)).astype(np.int8)
    keys[5, :2] = 0
    assert 5 in in_use(keys, after(*range(30)))
    assert 5 not in in_use(keys, after(*range(6), *range(5000, 5024)))


def test_a_desk_uses_the_days_on_which_references_were_signed(desk):
    for attempt in range(10, 20):
        image = Questioned.of(find_signatures(next(read_pages(genuine(1, attempt))))[0]).image()
        desk.people.add("c-1", "signature", image, signed=f"2090-01-{attempt}T09:00:00.000Z")
    judge = desk.records.signature_judge
    stored, person = judge.gallery.ids("c-1"), judge.scorer.enrolled("c-1")
    assert (len(stored), len(person.ids)) == (15, 12)
    assert set(stored[:3] + stored[-3:]) <= set(person.ids)
    assert not set(stored[3:5]) & set(person.ids)
    features, _ = person.profile.evidence(person.profile.references[0])
    assert features[FEATURES.index("references: several days")] == pytest.approx(0.9)
    assert desk.check(genuine(1, 9), "c-1")[0].verdict == "match"


@pytest.mark.parametrize(
    ("feature", "value"), [("references: few", 1), ("references: ink length", 1.7), ("references: rarity", 5)]
)
def test_one_simple_or_unfamiliar_references_get_cautious_odds(feature, value):
    usual = dict.fromkeys(FEATURES, 0) | {"references: few": 0.2, "references: ink length": 3.5}
    kept = kept_share(np.array([list(usual.values()), list((usual | {feature: value}).values())]))
    assert kept[0] == 1
    assert 0.5 < kept[1] < 0.9
