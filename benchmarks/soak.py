"""Documents through two desks, Mosquitto and the console, all killed at random. python -m benchmarks.soak [MINUTES]

The counter desk gets crops and taught forms, and the mail room's desk gets trays of envelopes as batches. It passes if
the console ends up with one verdict for each document, awaits no pictures, and no program has grown.

Kills come in the first half only: a process that keeps being restarted could hide a leak.
"""

import argparse
import json
import random
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks import batches
from benchmarks.rig import Service, enrol, signed_order, teach_order
from edge.console.store import CONSOLE_FILE
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.desk import QUICK, drop, write_config
from tests.support.envelopes import PATTERN
from tests.support.mosquitto import Mosquitto, free_port

PEOPLE = batches.PEOPLE
CROP_DPI = 200
FORM_EVERY = 11  # sheets at the counter
FORGERY_EVERY = 23
TRAY_EVERY = 50
TRAY_SIZE = 10  # envelopes
MOST_WAITING = 10  # files in the counter's hot folder
SAMPLE_EVERY_S = 1
DRAIN_S = 600  # for the last verdicts to reach the console
MOST_GROWTH_MB = 10
MOST_GROWTH_FILES = 3
WORKERS = 2  # of each desk


class DocumentName(NamedTuple):
    """Tells one document from all others."""

    file: str
    number_in_batch: int | None = None


class Usage(NamedTuple):
    """What a program holds at one moment."""

    mb: float
    open_files: int


class Feed:
    """Makes up documents, puts them into the two hot folders, and counts them."""

    def __init__(self, counter: Path, mail_room: Path) -> None:
        self.fed = Counter[DocumentName]()
        self.kinds = Counter[str]()
        self._counter = counter
        self._mail_room = mail_room
        self._number = 0

    def has_room(self) -> bool:
        """Whether the desks have taken enough of what they were given."""
        return len(list(self._counter.glob("*/[!.]*"))) < MOST_WAITING and not list(self._mail_room.glob("*.pdf"))

    def add(self) -> None:
        """Hand in one sheet at the counter, and now and then a tray in the mail room."""
        number = self._number
        self._number += 1
        person = number % PEOPLE
        if number % FORM_EVERY == 0:
            self._add_sheet("taught forms", f"c-{person}/contract-{number}.jpg", signed_order(person, 10 + number))
        else:
            sign = Signer(person).forge if number % FORGERY_EVERY == 0 else Signer(person).sign
            self._add_sheet("crops", f"c-{person}/crop-{number}.png", saved(sign(10 + number, CROP_DPI), CROP_DPI))
        if number % TRAY_EVERY == 0:
            name = f"tray-{number}.pdf"
            drop(self._mail_room, name, batches.tray(range(number, number + TRAY_SIZE)))
            self.fed.update(DocumentName(name, place) for place in range(1, TRAY_SIZE + 1))
            self.kinds["envelopes in batches"] += TRAY_SIZE

    def _add_sheet(self, kind: str, name: str, content: bytes) -> None:
        drop(self._counter, name, content)
        self.fed[DocumentName(name)] += 1
        self.kinds[kind] += 1


class Killer:
    """Kills and restarts the programs in a random order, each once before any is killed again."""

    def __init__(self, victims: Mapping[str, Service | Mosquitto], mean_pause_s: float, seed: int) -> None:
        self.kills = Counter[str]()
        self._victims = victims
        self._mean_pause_s = mean_pause_s
        self._random = random.Random(seed)
        self._order: list[str] = []
        self._plan_next()

    def kill_if_due(self) -> None:
        """Kill the next program if its time has come, and start it again within a second."""
        if time.monotonic() < self._due_at:
            return
        if not self._order:
            self._order = self._random.sample(list(self._victims), len(self._victims))
        name = self._order.pop()
        self.kills[name] += 1
        self._victims[name].kill()
        time.sleep(self._random.uniform(0, 1))
        self._victims[name].start()
        self._plan_next()

    def _plan_next(self) -> None:
        self._due_at = time.monotonic() + self._random.uniform(0, 2 * self._mean_pause_s)


def usage_of(service: Service) -> Usage:
    """Of the program and its largest child. Spare workers come and go, so they are left out."""
    parent, *children = service.family()
    child_usages = [Usage(0, 0)]
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child_usages.append(Usage(child.memory_info().rss / 1e6, child.num_fds()))
    largest = max(child_usages)
    return Usage(parent.memory_info().rss / 1e6 + largest.mb, parent.num_fds() + largest.open_files)


def is_flat(name: str, samples: list[Usage]) -> bool:
    """Compare the second quarter of the calm half with its last. The first is for caches to fill."""
    quarter = max(len(samples) // 4, 1)
    early = samples[quarter : 2 * quarter] or samples
    late = samples[-quarter:]
    early_mb, late_mb = (statistics.median(usage.mb for usage in part) for part in (early, late))
    early_files, late_files = (statistics.median(usage.open_files for usage in part) for part in (early, late))
    print(f"{name}: {early_mb:.0f} then {late_mb:.0f} MB, {early_files:.0f} then {late_files:.0f} open files")
    return late_mb - early_mb <= MOST_GROWTH_MB and late_files - early_files <= MOST_GROWTH_FILES


def at_console(data: Path, query: str) -> list[Any]:
    """The first column of a query on the console's database."""
    with closing(sqlite3.connect(data / CONSOLE_FILE, timeout=60)) as connection:
        return [row[0] for row in connection.execute(query)]


def has_one_verdict_each(console_data: Path, fed: Counter[DocumentName]) -> bool:
    """Wait for the last verdicts and pictures, and compare what the console holds with what was fed."""
    deadline = time.monotonic() + DRAIN_S
    while time.monotonic() < deadline:
        if len(at_console(console_data, "SELECT n FROM details WHERE NOT pictures_due")) >= fed.total():
            break
        time.sleep(1)
    time.sleep(5)  # for any that would come twice
    verdicts = [json.loads(body) for body in at_console(console_data, "SELECT body FROM details")]
    stored = Counter(DocumentName(verdict["file"], (verdict["batch"] or {}).get("number")) for verdict in verdicts)
    outcomes = Counter(verdict["verdict"] for verdict in verdicts)
    awaiting = at_console(console_data, "SELECT n FROM details WHERE pictures_due")
    print(f"Verdicts: {dict(outcomes)}")
    print(f"{(fed - stored).total()} lost, {(stored - fed).total()} doubled, {len(awaiting)} still await pictures")
    return stored == fed and not awaiting and not outcomes["unreadable"]


def start_programs(folder: Path, broker: Mosquitto, stack: ExitStack) -> dict[str, Service]:
    """Start the console and the two desks, each in a folder of its name."""
    counter = folder / "counter"
    mail_room = folder / "mail-room"
    enrol(counter / "data", PEOPLE)
    teach_order(counter / "data")
    shutil.copytree(counter, mail_room)
    console_config = folder / "console.toml"
    console_config.write_text(f"port = {free_port()}\n[mqtt]\nport = {broker.port}\n")
    counter_config = write_config(
        counter, workers=WORKERS, folder={"path": "inbox", **QUICK}, mqtt={"port": broker.port, "desk": "counter"}
    )
    mail_room_config = write_config(
        mail_room,
        workers=WORKERS,
        claim_pattern=PATTERN,
        folder={"path": "inbox", "split": "code", **QUICK},
        mqtt={"port": broker.port, "desk": "mail-room"},
    )
    services = {
        "console": Service(folder / "console.log", "console", "--config", console_config, "--data", folder / "console"),
        "counter": Service(folder / "counter.log", "run", "--config", counter_config),
        "mail room": Service(folder / "mail-room.log", "run", "--config", mail_room_config),
    }
    for service in services.values():
        stack.enter_context(service)
    return services


def soak(folder: Path, minutes: float, kill_every_s: float, seed: int) -> bool:
    """Run the soak in a scratch folder, and print its findings. Returns whether it passed."""
    with Mosquitto(folder) as broker, ExitStack() as stack:
        services = start_programs(folder, broker, stack)
        feed = Feed(folder / "counter/inbox", folder / "mail-room/inbox")
        killer = Killer({"broker": broker, **services}, kill_every_s, seed)
        samples: dict[str, list[Usage]] = {name: [] for name in services}
        calm_at = time.monotonic() + 30 * minutes
        end_at = time.monotonic() + 60 * minutes
        sample_at = calm_at
        while time.monotonic() < end_at or not samples["console"]:
            if feed.has_room():
                feed.add()
            else:
                time.sleep(0.02)
            if time.monotonic() < calm_at:
                killer.kill_if_due()
            elif time.monotonic() >= sample_at:
                sample_at = time.monotonic() + SAMPLE_EVERY_S
                for name, service in services.items():
                    samples[name].append(usage_of(service))
        print(f"Fed {dict(feed.kinds)}; kills {dict(killer.kills)}", flush=True)
        is_complete = has_one_verdict_each(folder / "console", feed.fed)
    flat = [is_flat(name, own) for name, own in samples.items()]
    return is_complete and all(flat)


def main() -> None:
    """Exit with 0 if the soak passes."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("minutes", type=float, nargs="?", default=30, help="how long to feed the desks")
    parser.add_argument("--kill-every", type=float, default=8, metavar="SECONDS", help="on average")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = soak(Path(scratch), arguments.minutes, arguments.kill_every, arguments.seed)
    print("Passed." if passed else "FAILED.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
