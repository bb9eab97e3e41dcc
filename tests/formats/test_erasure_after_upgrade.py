"""Release 0.1.0 missed some of the people in its images. Each test adds such data, in its format, to its archive."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from edge.console.core import Console
from edge.console.settings import ConsoleSettings
from edge.mqtt.messages import Change
from edge.mqtt.replica import Replica
from edge.store.database import Database
from edge.store.people import People
from tests.support.console import png
from tests.support.traces import images_in

DISPUTE = "The claims disagree: the code on page 1 says {}, the subfolder says c-5"


def missed(name):
    """Verdicts on sheets of this person that did not record them."""
    return [
        {"claim": "a-9", "verdict": "review", "reason": "A copy", "candidates": [{"name": name, "log10_lr": 4}]},
        {"claim": "c-5", "verdict": "review", "reason": DISPUTE.format(name)},
    ]


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.tar.xz"), tmp_path)
    return tmp_path


def add_to_desk(data, number, verdict):
    """Returns the images that it has stored."""
    verdict_id = f"old-{number}"
    is_unreadable = verdict["verdict"] == "unreadable"
    folder = data / "scans" / ("unreadable" if is_unreadable else "judged") / verdict_id
    folder.mkdir(parents=True)
    (folder / "scan.png").write_bytes(png(number))
    body = json.dumps({"kind": "signature", **verdict})
    with closing(sqlite3.connect(data / "inkgate.db")) as connection, connection:
        seq = connection.execute("INSERT INTO ledger VALUES (NULL, '', 'verdict', ?, '', '', ?)", (body, verdict_id))
        connection.execute("INSERT INTO evidence VALUES (?, 'explanation', 1, ?)", (seq.lastrowid, png(number + 100)))
        connection.execute(
            "INSERT INTO scans VALUES (NULL, ?1, ?1, ?2, '', NULL, 'signature', 0, ?3, 0)",
            (verdict_id, verdict["verdict"], 0 if is_unreadable else 70),
        )
    return {png(number), png(number + 100)}


def add_to_console(data, number, verdict):
    body = json.dumps({"kind": "signature", **verdict})
    with closing(sqlite3.connect(data / "console.db")) as connection, connection:
        connection.execute(
            "INSERT INTO verdicts VALUES (?, 1, 'review', 'signature', 0, 'north', NULL, NULL)", [number]
        )
        connection.execute("INSERT INTO details VALUES (?1, ?1, 1, 0, 0, '', ?2)", (number, body))
        connection.execute("INSERT INTO pictures VALUES (NULL, ?, 'explanation', 1, ?)", (number, png(number)))
    return {png(number)}


def test_a_desk_finishes_earlier_removals_and_erases_old_scans_with_later_ones(stored):
    data = stored / "desk"
    original = images_in(data)
    images = {name: set() for name in ("c-1", "c-5", "removed", "never enrolled")}
    for first, name in [(10, "c-1"), (20, "removed"), (30, "never enrolled")]:
        broken = {"claim": name, "verdict": "unreadable", "reason": "Cut short"}
        for number, verdict in enumerate([*missed(name), broken], first):
            images[name] |= add_to_desk(data, number, verdict)
    images["c-5"] = add_to_desk(data, 40, {"claim": "c-5", "verdict": "match", "reason": ""})
    with closing(sqlite3.connect(data / "inkgate.db")) as connection, connection:
        removal = {"change": "remove", "name": "removed"}
        connection.execute("INSERT INTO ledger VALUES (NULL, '', 'people', ?, '', '', NULL)", [json.dumps(removal)])
        connection.execute("INSERT INTO removals VALUES ('1', ?)", [json.dumps(removal | {"name": "never enrolled"})])

    with closing(Database(data)) as database:
        people = People(database)
        Replica(people)  # upgrades its tables
        people.finish_erasing()
        assert images_in(data) == original | images["c-1"] | images["c-5"]
        people.remove("c-1", by="tester")
        references = {reference.image for person in people.all() for reference in people.references(person.name)}
        assert images_in(data) == references | images["c-5"]


def test_the_console_does_the_same(stored):
    data = stored / "console"
    original = images_in(data)
    images = {name: set() for name in ("c-1", "removed")}
    for first, name in [(10, "c-1"), (20, "removed")]:
        for number, verdict in enumerate(missed(name), first):
            images[name] |= add_to_console(data, number, verdict)
    images["c-1"] |= add_to_console(data, 30, {"claim": "a-1", "verdict": "missing", "reason": ""})
    with closing(sqlite3.connect(data / "console.db")) as connection, connection:
        connection.execute("INSERT INTO removed VALUES ('north', 'removed', 1)")

    with closing(Console(data, ConsoleSettings())) as console:
        assert images_in(data) == original | images["c-1"]
        console.sites.change("north", [Change(change="remove", name="c-1", by="tester")])
        assert images_in(data) == images_in(data / "sites")


def test_a_first_start_after_the_upgrade_with_a_wrong_clock_erases_nothing(stored, monkeypatch):
    wrong = time.time() + 3 * 365 * 86_400
    monkeypatch.setattr(time, "time", lambda: wrong)
    with closing(Console(stored / "console", ConsoleSettings())) as console:
        console.prune()
        assert console.pictures.of_case(1) and console.pictures.of_case(2)
