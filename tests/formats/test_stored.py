"""What any release has stored still opens, whole. The archives are never edited; see record.py."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from edge.api import Inkgate
from edge.console.cases.evidence import evidence_of
from edge.console.core import Console
from edge.console.lookup.reports import ReportScope, report
from edge.console.settings import ConsoleSettings
from edge.store.imported import Imported
from edge.store.people import People
from tests.support.console import PASSWORD, stored_ids
from tests.support.desk import recorded, running
from tests.support.http import serving
from tests.support.kinds import OTHER_KINDS
from tests.support.signers import forged, genuine

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
PEOPLE = {"10": "banknote", "c-1": "signature", "c-4": "signature", "c-5": "handwriting", "c-6": "characters"}


def versions(folder):
    found = set()
    for file in folder.rglob("*.db"):
        with closing(sqlite3.connect(file)) as connection:
            found |= {(file, *row) for row in connection.execute("SELECT store, version FROM formats")}
    return found


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_stored_folders_open_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = versions(tmp_path)
    with Inkgate(tmp_path / "desk") as desk:
        assert {person.name: [*person.references] for person in desk.people.all()} == {
            n: [k] for n, k in PEOPLE.items()
        }
        assert (desk.people.staff(), desk.people.account("a-1").signers) == (["c-4"], ["c-1"])
        assert desk.people.ledger.verify() == []
        calibrations = desk.records.signature_judge.scorer.calibrations
        assert calibrations.current() or calibrations.has_lapsed()
        forms = [] if archive.name.startswith("0.1.0") else ["order"]
        assert [form.name for form in desk.forms.list()] == forms
        assert [desk.check(file, "c-1")[0].verdict for file in (genuine(1, 10), forged(1))] == ["match", "suspect"]
        assert "earlier sheet" in desk.check(genuine(1, 9), "c-1")[0].reason
        for kind, (name, sample) in OTHER_KINDS.items():
            assert desk.check(sample(1), name, kind)[0].verdict == "match"
    with running(tmp_path / "desk", folder={"path": tmp_path / "inbox"}):
        verdicts = recorded(tmp_path / "desk")
    assert [verdict["verdict"] for verdict in verdicts] == ["match", "suspect"]
    assert {scan.parent.name for scan in tmp_path.glob("desk/scans/judged/*/*")} == {v["id"] for v in verdicts}
    with closing(Console(tmp_path / "console", ConsoleSettings())) as console:
        assert stored_ids(console) == [verdict["id"] for verdict in verdicts]
        assert evidence_of(console, console.cases.get(2)).exhibits[0].pictures["sample"]
        figures = report(console, ReportScope(since=date(2020, 1, 1), until=date(2100, 1, 1))).total
        assert (figures.said, figures.overruled("suspect"), len(figures.decide_s)) == ({"match": 1, "suspect": 1}, 1, 1)
        assert [decision.note for decision, _ in console.decisions.of_case(2)] == ["Showed an ID"]
        assert [person.name for person in console.sites.people("north").all()] == [*PEOPLE]
        assert [form.name for form in console.sites.forms("north").all()] == forms
        assert console.logins.verify("duty-1", PASSWORD, "test") == "duty-1"
    assert archive != ARCHIVES[-1] or versions(tmp_path) == stored, "a format has changed: record a new archive"


@pytest.mark.parametrize("archive", ARCHIVES[2:], ids=lambda archive: archive.name)
def test_a_stored_mail_room_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = versions(tmp_path)
    data = tmp_path / "mail-room"
    with serving(data, results=tmp_path / "results") as (desk, caller):
        Imported(People(desk.database))
        assert desk.database.value("SELECT count(*) FROM refs") == 3
        verdicts = recorded(data)
        assert [verdict["verdict"] for verdict in verdicts] == ["match", "match", "missing"]
        assert caller.get("/v1/documents/order-1").json()["id"] == verdicts[0]["id"]
    with closing(Console(tmp_path / "mail-room-console", ConsoleSettings())) as console:
        [batch] = console.batches.newest(9, 0)
        assert (batch.name, batch.arrived, batch.is_under_way) == ("monday", 2, False)
    assert archive != ARCHIVES[-1] or versions(tmp_path) == stored, "a format has changed: record a new archive"
