"""What the dashboard is told while the console cannot take verdicts."""

import sqlite3

from edge.console.cases.store import CaseStore
from tests.support.console import LedgerDesk, stored_ids
from tests.support.mosquitto import wait_until


def test_a_full_disk_shows_and_loses_no_verdict(server, broker, tmp_path, monkeypatch):
    console = server.console

    def fail(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    wait_until(lambda: console.listening_since)
    with LedgerDesk(tmp_path / "desk", broker.settings(health_s=0.5)) as desk:
        with monkeypatch.context() as full_disk:
            full_disk.setattr(CaseStore, "insert", fail)
            verdict_id = desk.judge("suspect")
            wait_until(lambda: console.problem == "The console cannot store verdicts: database or disk is full")
            assert server.healthy(), "a restart would not help"
        desk.wait_receipted()
    assert stored_ids(console) == [verdict_id]
    assert console.set_aside.count() == 0
    wait_until(lambda: not console.problem)


def test_a_lost_broker_shows_until_it_is_back(server, broker):
    console = server.console
    wait_until(lambda: console.listening_since)
    broker.kill()
    wait_until(lambda: console.problem.startswith("Cannot connect to the broker"))
    assert console.listening_since is None
    broker.start()
    wait_until(lambda: console.listening_since and not console.problem)
