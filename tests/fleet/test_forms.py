"""A site's forms reach its desks through Mosquitto. Sending never looks into a blank, so any bytes serve as one."""

import random
from contextlib import closing

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from edge.console.core import Console
from edge.console.settings import ConsoleSettings
from edge.console.sites import forms as site_forms
from edge.errors import InkgateError, Refused
from edge.mqtt.follower import SiteFollower
from edge.mqtt.form_replica import FormReplica
from edge.mqtt.messages import LARGEST_MESSAGE, FormsUpdate
from edge.mqtt.topics import FROM_DESK, TO_DESK
from edge.page.forms.form import Field, Form
from edge.store.database import Database
from edge.store.forms import Forms
from tests.support.command import inkgate
from tests.support.console import alert_types, enrol
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import wait_until

APPLICANT = Field("applicant", (0.1, 0.8, 0.4, 0.05))
WITNESS = Field("témoin", (0.5, 0.8, 0.4, 0.05), rule="anybody", required=False)


@pytest.fixture
def fleet(tmp_path):
    with LocalFleet(tmp_path, ["north/a", "north/b", "south/a"]) as running:
        yield running


def teach(forms, name, *blanks, by="ada"):
    forms.add(Form(name, len(blanks), (APPLICANT,)), blanks, replace=True, by=by)


def forms_of(desk):
    return Forms(desk.people.database)


def contents(forms):
    with forms.database.transaction():
        return {form: forms.blanks(form.name) for form in forms.all()}


def in_step(site, *desks):
    wait_until(lambda: all(contents(forms_of(desk)) == contents(site) for desk in desks), "the desks' forms")


def test_forms_reach_the_desks_of_the_site_also_one_that_was_offline(fleet):
    console = fleet.start_console()
    site = console.sites.forms("north")
    a, b, other = (fleet.desk(name).start() for name in ("north/a", "north/b", "south/a"))
    teach(site, "order", b"front", random.Random(0).randbytes(LARGEST_MESSAGE + 1), b"front")
    teach(site, "waiver", b"waiver")
    in_step(site, a, b)
    b.stop()
    site.remove("waiver", "ada")
    site.set_fields("order", [APPLICANT, WITNESS], "ada")
    teach(site, "log", b"log")
    b.start()
    in_step(site, a, b)
    a.stop()
    in_step(site, fleet.desk("north/a", card="new card").start())

    assert [form.name for form in forms_of(b).all()] == ["log", "order"] and forms_of(other).all() == []
    recorded = [(entry.body["change"], entry.body["by"]) for entry in b.ledger.newest(3, "forms")]
    assert recorded == [(change, "console: ada") for change in ("add form", "edit form", "remove form")]
    assert console.store.trail.newest(1, "remove form")[0].body == {"by": "ada", "site": "north", "name": "waiver"}
    assert not {"conflict", "unshared forms"} & set(alert_types(console))


def test_forms_need_no_rights_that_the_first_release_did_not_grant():
    assert TO_DESK == ("receipt", "people", "request/+")
    assert FROM_DESK == ("verdict", "evidence", "ledger", "status", "health", "response/+")


def test_a_desk_of_the_first_release_is_sent_people_but_no_forms(fleet, monkeypatch):
    received = []
    take_update = SiteFollower.take_update

    def noting_update(follower, payload, stream):
        received.append(payload)
        return take_update(follower, payload, stream)

    monkeypatch.setattr(SiteFollower, "forms_status", lambda _: None)
    monkeypatch.setattr(SiteFollower, "take_update", noting_update)
    console = fleet.start_console()
    teach(console.sites.forms("north"), "order", b"front")
    enrol(console, "north", "c-1", 1)
    desk = fleet.desk("north/a").start()
    wait_until(desk.names, "the people")
    desk.judge("match", "c-1")
    desk.wait_receipted()
    assert received and not any(b"order" in payload for payload in received)


def test_forms_from_before_the_fleet_stay_until_someone_decides(fleet):
    console = fleet.start_console()
    a = fleet.desk("north/a")
    b = fleet.desk("north/b").start()
    site = console.sites.forms("north")
    teach(forms_of(a), "kept", b"kept", by="local")
    teach(forms_of(a), "dropped", b"dropped", by="local")
    teach(forms_of(a), "order", b"the desk's order", by="local")
    teach(site, "order", b"the site's order")
    a.start()
    with pytest.raises(Refused, match="in a fleet"):
        forms_of(a).remove("kept")
    wait_until(lambda: {"unshared forms", "conflict"} <= set(alert_types(console)), "the alerts")
    assert [form.name for form in forms_of(a).all()] == ["dropped", "kept", "order"]

    with pytest.raises(InkgateError, match="no form"):
        site.remove("mistyped", "ada")
    site.remove("dropped", "ada")
    wait_until(lambda: not forms_of(a).get("dropped"), "the removal")
    done = inkgate("console", "import", "north", a.folder, "--data", fleet.root / "console")
    assert "Forms new to north: 1" in done.stdout
    in_step(site, a, b)
    assert forms_of(a).blanks("order") == [b"the site's order"] and forms_of(b).get("kept")
    assert len(a.ledger.newest(9, "conflict")) == 1


@pytest.mark.parametrize("taught_before", [True, False])
def test_a_restored_console_takes_no_newer_form_away(fleet, taught_before):
    console = fleet.start_console()
    a = fleet.desk("north/a").start()
    if taught_before:
        teach(console.sites.forms("north"), "old", b"old")
    console.back_up(fleet.root / "backup")
    teach(console.sites.forms("north"), "new", b"new")
    in_step(console.sites.forms("north"), a)
    fleet.stop_console()

    restored = fleet.start_console("backup")
    wait_until(lambda: "unshared forms" in alert_types(restored), "the alert")
    assert forms_of(a).get("new") and bool(forms_of(a).get("old")) == taught_before
    teach(restored.sites.forms("north"), "newer", b"newer")
    wait_until(lambda: forms_of(a).get("newer"), "a form taught after the restore")


def exchange(site, replica):
    update = site.update_for(replica.status())
    if update:
        replica.receive(update := FormsUpdate.model_validate_json(update.model_dump_json()))
    return update


@pytest.fixture
def site(tmp_path):
    with closing(Console(tmp_path / "console", ConsoleSettings())) as console:
        yield console.sites.forms("north")


@pytest.mark.parametrize(
    "fault", ["UPDATE form_fields SET rule = 'of a later release'", "UPDATE blanks SET image = x'00'"]
)
def test_a_form_that_a_desk_cannot_take_does_not_hold_up_the_next(site, tmp_path, fault):
    teach(site, "broken", b"broken")
    site.database.rows(fault)
    teach(site, "order", b"order")
    with closing(Database(tmp_path / "desk")) as database:
        desk = Forms(database)
        replica = FormReplica(desk)
        assert [exchange(site, replica) for _ in range(5)][-1] is None
        assert [form.name for form in desk.all()] == ["order"]
        assert desk.ledger.newest(1, "conflict")[0].body["name"] == "broken"


STEPS = st.tuples(
    st.sampled_from(["teach", "remove", "send", "send", "send", "repeat", "restart"]),
    st.sampled_from("ab"),
    st.lists(st.sampled_from([b"x" * 3, b"y" * 4, b"z" * 9]), min_size=1, max_size=2),
    st.integers(0, 99),
)


@settings(phases=[Phase.generate])  # shrinking a failure would take minutes
@given(st.lists(STEPS, max_size=25))
def test_a_desk_catches_up_whatever_is_repeated_or_interrupted(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("fleet")
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(Console(folder / "console", ConsoleSettings())) as console,
        closing(Database(folder / "desk")) as database,
    ):
        patch.setattr(site_forms, "PIECE_BYTES", 4)
        site = console.sites.forms("north")
        desk = Forms(database)
        sent = []
        for opened in (console.store, site.database, database):
            opened.rows("PRAGMA synchronous=OFF")
        replica = FormReplica(desk)
        for step, name, blanks, number in steps:
            if step == "teach":
                teach(site, name, *blanks)
            elif step == "remove" and site.get(name):
                site.remove(name, "ada")
            elif step == "send":
                sent += filter(None, [exchange(site, replica)])
            elif step == "repeat" and sent:
                replica.receive(sent[number % len(sent)])
            elif step == "restart":
                replica = FormReplica(desk)
        assert [exchange(site, replica) for _ in range(20)][-1] is None
        assert contents(desk) == contents(site) and replica.status().unshared == []
