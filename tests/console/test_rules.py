"""What the console makes of verdicts that no single desk can see together."""

import json
import time
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge.console.core import Console
from edge.console.delivery.inbox import Inbox
from edge.console.lookup import search as searching
from edge.console.lookup.search import Filters, search
from edge.console.settings import ConsoleSettings
from edge.mqtt.link import Received
from edge.mqtt.messages import Change
from edge.store.documents import Picture
from edge.verdict import Candidate, FieldVerdict, Signers
from tests.support.console import Feeder, alert_types, png


def test_a_match_after_a_suspect_goes_to_review_at_any_desk(console):
    a, b = Feeder(console), Feeder(console, "south", "b")
    before = b.judge("match", hours_ago=3)
    a.judge("suspect", hours_ago=2)
    after, other = b.judge("match"), b.judge("match", "c-7")
    assert [console.cases.get(n).outcome for n in (before, after, other)] == ["match", "review", "match"]
    assert console.cases.get(after).queue == "review"
    assert alert_types(console) == ["match after suspect"]


def test_a_suspect_that_arrives_late_reopens_the_match_that_followed_it(console):
    match = Feeder(console).judge("match")
    Feeder(console, desk="was-offline").judge("suspect", hours_ago=1)
    assert console.cases.get(match).outcome == "review"


def test_an_overruled_or_old_suspect_and_a_banknote_do_not_count(console):
    a = Feeder(console)
    console.decisions.decide(a.judge("suspect"), "overrule", "Showed ID", "ada")
    a.judge("suspect", hours_ago=73)
    for _ in range(3):
        a.judge("suspect", "100", "banknote")
    assert {console.cases.get(n).outcome for n in (a.judge("match"), a.judge("match", "100", "banknote"))} == {"match"}
    assert alert_types(console) == []


def test_a_forger_cannot_move_from_an_account_to_its_signer(console):
    a = Feeder(console)
    a.judge("suspect", "shop", signers=Signers(signed=[], required=1), candidates=[Candidate(name="c-1", log10_lr=-2)])
    assert console.cases.get(a.judge("match", "c-1")).outcome == "review"


def test_repeated_tries_raise_one_alert_and_repeated_matches_none(console):
    desks = [Feeder(console, desk=f"d{n}") for n in range(4)]
    for desk in desks:
        desk.judge("match", "c-7")
    for desk in desks[:2]:
        desk.judge("review")
    assert alert_types(console) == []
    for desk in desks[2:]:
        desk.judge("review")
    [tries] = console.alerts.newest_open(10)
    assert tries.alert.text == "4 tries for c-1042 within 72 hours, at north/d0, north/d1, north/d2, north/d3"


def test_a_share_of_matches_is_drawn_for_audit(tmp_path):
    console = Console(tmp_path, ConsoleSettings(audit_share=0.5))
    console.store.rows("PRAGMA synchronous=OFF")
    a = Feeder(console)
    assert {console.cases.get(a.judge("match")).queue for _ in range(60)} == {"audit", None}


def test_only_an_unacknowledged_suspect_is_escalated_and_once(console):
    a = Feeder(console)
    seen, ignored = a.judge("suspect", "c-1"), a.judge("suspect", "c-2")
    console.queues.acknowledge(seen, "ada")
    console.queues.escalate(after_s=120)
    assert alert_types(console) == []
    console.store.rows("UPDATE open_cases SET opened = opened - 121")
    console.queues.escalate(after_s=120)
    console.queues.escalate(after_s=120)
    assert [row["n"] for row in console.store.rows("SELECT n FROM alerts")] == [ignored]
    assert console.cases.get(seen).queue == "review"


def test_an_id_used_again_hides_no_other_verdict(console):
    a, b = Feeder(console), Feeder(console, desk="b")
    numbers = [a.judge("match", verdict_id="v"), a.judge("match", verdict_id="v"), a.judge("suspect", verdict_id="v")]
    assert [*numbers, b.judge("match", verdict_id="v")] == [1, 1, 2, 3]


def test_the_state_of_each_desk(console):
    reports = {"a": {}, "b": {"state": "jammed"}, "c": {"alarm": "full"}, "d": {"online": False}, "e": {}}
    for desk, fields in reports.items():
        Feeder(console, desk=desk).report(**fields)
    console.store.rows("UPDATE desks SET heard = heard - 200 WHERE name = 'e'")
    assert [view.condition for view in console.desks.all()] == ["online", "jammed", "backlog", "offline", "silent"]
    assert console.desks.all(listening_since=time.time())[-1].condition == "online"


def test_a_replaced_card_that_held_undelivered_entries_raises_an_alert(console):
    Feeder(console).report(last=7)
    Feeder(console).report()
    assert alert_types(console) == ["new ledger"]


@pytest.mark.parametrize("few_names", [1, 2000])
def test_search(console, monkeypatch, few_names):
    monkeypatch.setattr(searching, "FEW_NAMES", few_names)
    a, b = Feeder(console), Feeder(console, "south", "b")
    a.judge("match", "Élise 100%", hours_ago=72, verdict_id="v-1")
    b.judge("suspect", "c_1", "handwriting")
    b.judge("match", "cx1")

    def found(**filters):
        return [case.n for case in search(console, Filters(**filters, part=True), 10).cases]

    assert found() == [3, 2, 1]
    assert found(q=" éLISE") == found(q="%") == found(q="v-1") == found(q="#1") == found(site="north") == [1]
    assert found(q="c_") == found(kind="handwriting") == found(decided="open") == found(desk=2, before=3) == [2]
    assert found(q="c", verdict="match") == [3]
    assert found(since=date.fromtimestamp(time.time() - 86400)) == [3, 2]
    assert found(until=date.fromtimestamp(time.time() - 86400)) == [1]
    assert found(q="' OR 1 --") == []


json_values = st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.lists(st.integers(), max_size=2)
keys = st.sampled_from(["type", "seq", "time", "stream", "id", "verdict", "claim", "pictures", "site", "hash", "pages"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(keys, json_values, min_size=1, max_size=2))
def test_a_damaged_verdict_never_costs_its_neighbour(console, damage):
    good = console.cases.get(Feeder(console).judge(claim=None))
    fields, topic = json.loads(good.body), "inkgate/v1/north/a/verdict"
    batch = [fields | {"id": f"x{good.n}"} | damage, fields | {"id": f"y{good.n}"}]
    Inbox(console).take([Received(topic, json.dumps(message).encode(), False) for message in batch])
    assert search(console, Filters(), 1).cases[0].message.id == f"y{good.n}"


def test_a_clerk_who_countersigned_is_erased_with_the_pictures_but_never_suspected(console):
    clerk = FieldVerdict(label="clerk", page=1, required=True, verdict="match", name="s-1", reason="", box=(0, 0, 9, 9))
    desk = Feeder(console)
    first = desk.judge(
        "suspect", "c-1", form="order", fields=[clerk], pictures=[Picture("sample", png(1))], hours_ago=1
    )
    assert console.cases.get(desk.judge("match", "c-2", form="order", fields=[clerk])).outcome == "match"
    assert console.pictures.of_case(first)
    console.sites.change("north", [Change(change="remove", name="s-1", by="tester")])
    assert not console.pictures.of_case(first)


def test_a_match_goes_to_review_when_more_pages_of_its_file_come(console):
    desk = Feeder(console)
    first = desk.judge("match", verdict_id="first")
    rest = desk.judge("missing", continues="first")
    assert (console.cases.get(first).outcome, console.cases.get(first).queue) == ("review", "review")
    assert f"rest of case {first}" in console.cases.get(rest).flag
    assert alert_types(console) == ["pages added"]

    overtaking = desk.judge("missing", "c-7", continues="not here yet")
    assert "not here yet" in console.cases.get(overtaking).flag
    assert alert_types(console) == ["pages added"] * 2
