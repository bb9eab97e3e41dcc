"""On a lone desk, one command makes a reference of the signature on a sheet that a person has accepted."""

import pytest

from edge.api import Inkgate
from edge.document.references.accepted import enrol_accepted
from edge.errors import InkgateError
from tests.support.command import inkgate
from tests.support.desk import QUICK, judged, running
from tests.support.mosquitto import wait_until
from tests.support.signers import genuine, stack


def test_only_an_accepted_original_becomes_a_reference(desk, data, inbox, sheets):
    contents = [sheets.genuine[0], stack(sheets.genuine[0]), genuine(3, 0), sheets.genuine[1], sheets.genuine[2]]
    ids = [judged(desk, inbox, f"c-1/{n}.png", content)[0]["id"] for n, content in enumerate(contents)]
    own, repeat, strangers, rejected, other = ids
    with Inkgate(data) as api:
        assert len(api.people.references("c-1")) == 5
        assert own in inkgate("ledger", "list", "--data", data).stdout
        done = inkgate("accept", own, "--data", data)
        assert (done.returncode, done.stdout) == (0, "c-1 has a new signature reference, which makes 6.\n")
        ledger = api.people.ledger
        assert api.people.references("c-1")[-1].signed == ledger.find(own).time
        assert ledger.newest(1, "accepted")[0].body["verdict_id"] == own

        ledger.append("decision", {"verdict_id": rejected, "outcome": "rejected"})
        refusals = {own: "already", repeat: "earlier sheet", strangers: "Nothing on", rejected: "rejected", "x": "no v"}
        for verdict_id, words in refusals.items():
            with pytest.raises(InkgateError, match=words):
                enrol_accepted(api.records, verdict_id)
        ledger.set_fleet("north")
        with pytest.raises(InkgateError, match="at the console"):
            enrol_accepted(api.records, other)
        assert len(api.people.references("c-1")) == 6


def test_the_signature_is_kept_no_longer_than_its_scan(data, inbox, sheets, monkeypatch):
    monkeypatch.setattr("edge.daemon.upkeep.TIDY_EVERY_S", 0.05)
    monkeypatch.setattr("edge.daemon.upkeep.EXPIRE_EVERY_S", 0.05)
    with running(data, folder={"path": inbox, **QUICK}, keep_scans_mb=0) as desk:
        [verdict] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
        assert verdict["pictures"] == 1
        wait_until(lambda: not desk.database.value("SELECT 1 FROM evidence"), "the signature to go")
    with Inkgate(data) as api, pytest.raises(InkgateError, match="kept no signature"):
        enrol_accepted(api.records, verdict["id"])
