"""Desks for tests: in this process, or as `inkgate run`; and stand-ins for what a source hands its scans to."""

import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import tomlkit

from edge.capture.claims import PendingClaims
from edge.config import Config
from edge.daemon.desk import Desk
from edge.store.database import Database
from edge.store.files import sole_use
from edge.store.ledger import Ledger
from tests.support.mosquitto import wait_until

QUICK = {"poll_s": 0.02, "settle_s": 0.05, "append_s": 0.05, "give_up_s": 0.5}


def drop(folder, name, content):
    """Put a file in whole."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name(".arriving")
    hidden.write_bytes(content)
    return hidden.rename(path)


def recorded(data):
    """The verdicts in a data folder's ledger."""
    with closing(Database(data)) as database:
        return [entry.body | {"seq": entry.seq} for entry in Ledger(database).entries() if entry.type == "verdict"]


def all_pictures_drawn(data):
    with closing(Database(data)) as database:
        return not Ledger(database).awaiting_pictures()


def wait_for_verdicts(data, count):
    """Wait for so many verdicts and their pictures, and return all that are recorded."""
    wait_until(lambda: len(recorded(data)) >= count and all_pictures_drawn(data), f"{count} verdicts")
    return recorded(data)


def judged(desk, inbox, name, content):
    """Drop a file, wait until it is gone and its pictures are drawn, and return the verdicts that it brought."""
    before = len(recorded(desk.config.data))
    path = drop(inbox, name, content)
    wait_until(lambda: not path.exists() and all_pictures_drawn(desk.config.data), name)
    return recorded(desk.config.data)[before:]


@contextmanager
def running(data, *examiners, **tables):
    """A desk in this process. `examiners` stand in for its workers."""
    desk = Desk(Config.model_validate({"data": data, "min_free_mb": 1, "workers": 2, **tables}), examiners)
    try:
        with sole_use(data):
            desk.start()
            yield desk
    finally:
        desk.stop()
        desk.database.close()


@contextmanager
def started(part):
    part.start()
    try:
        yield part
    finally:
        part.stop()
        part.join(60)


def write_config(folder, /, **tables):
    path = folder / "desk.toml"
    path.write_text(tomlkit.dumps({"data": "data", "min_free_mb": 1, **tables}))
    return path


@contextmanager
def desk_process(config, **environment):
    command = [sys.executable, "-m", "edge", "run", "--config", config]
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


class Tray:
    """An `Intake` that only collects."""

    def __init__(self):
        self.scans = []
        self.room = True
        self.pending = PendingClaims(120)
        self.turns = 0
        self.ended = {}
        self._lock = threading.Lock()

    def has_room(self):
        return self.room

    def next_customer(self):
        pass

    def begin_turn(self):
        with self._lock:
            self.turns += 1
            return self.turns

    def is_current_turn(self, turn):
        return turn == self.turns

    def end_turn(self, turn, failed=False):
        self.ended[turn] = failed

    def submit(self, scan):
        self.scans.append(scan)

    def wait_for(self, count):
        wait_until(lambda: len(self.scans) >= count, f"{count} scans")
        return self.scans
