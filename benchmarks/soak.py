"""Sheets through desk, Mosquitto and console, all three killed at random. python -m benchmarks.soak

Kills come in the first half only: a process that keeps being restarted could hide a leak.
"""

import argparse
import hashlib
import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.rig import Service, enrol
from edge.console.store import CONSOLE_FILE
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.desk import QUICK, drop, write_config
from tests.support.mosquitto import Mosquitto, free_port, wait_until

PEOPLE, AHEAD, DPI = 20, 10, 200
MOST_GROWTH_MB, MOST_GROWTH_FILES = 10, 3


def sheet(number: int) -> bytes:
    signer = Signer(number % PEOPLE)
    return saved(signer.forge(number, DPI) if number % 23 == 0 else signer.sign(10 + number, DPI), DPI)


def at_console(data: Path, query: str) -> list[str]:
    with closing(sqlite3.connect(data / CONSOLE_FILE, timeout=60)) as connection:
        return [value for (value,) in connection.execute(query)]


def usage(service: Service) -> tuple[float, int]:
    family = service.family()
    return sum(process.memory_info().rss for process in family) / 1e6, sum(process.num_fds() for process in family)


def is_flat(name: str, samples: list[tuple[float, int]]) -> bool:
    """The second quarter of the calm half against its last: the first is for caches to fill."""
    quarter = len(samples) // 4
    early, late = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    print(f"{name}: {early[0]:.0f} then {late[0]:.0f} MB, {early[1]:.0f} then {late[1]:.0f} open files")
    return bool(late[0] - early[0] <= MOST_GROWTH_MB and late[1] - early[1] <= MOST_GROWTH_FILES)


def soak(folder: Path, sheets: int, kills: int, seed: int) -> bool:
    rng, inbox, held = random.Random(seed), folder / "inbox", folder / "console"
    enrol(folder / "data", PEOPLE)
    moments, killed, fed = Counter(rng.choices(range(sheets // 2), k=kills)), Counter[str](), Counter[str]()
    with Mosquitto(folder) as broker:
        config = write_config(folder, folder={"path": "inbox", **QUICK}, mqtt={"port": broker.port})
        (folder / "console.toml").write_text(f"port = {free_port()}\n[mqtt]\nport = {broker.port}\n")
        with (
            Service(folder / "console.log", "console", "--config", folder / "console.toml", "--data", held) as console,
            Service(folder / "desk.log", "run", "--config", config) as desk,
        ):
            victims, turns = {"broker": broker, "console": console, "desk": desk}, list[str]()
            samples: dict[str, list[tuple[float, int]]] = {"console": [], "desk": []}
            for number in range(sheets):
                wait_until(lambda: desk.family() and len(list(inbox.glob("*/*.png"))) < AHEAD, "the desk", 600)
                content = sheet(number)
                fed[hashlib.sha256(content).hexdigest()] += 1
                drop(inbox, f"c-{number % PEOPLE}/{number}.png", content)
                for _ in range(moments[number]):
                    turns = turns or rng.sample(list(victims), len(victims))
                    time.sleep(rng.uniform(0, 0.2))
                    killed[name := turns.pop()] += 1
                    victims[name].kill()
                    time.sleep(rng.uniform(0, 1))
                    victims[name].start()
                if number > sheets // 2 and number % max(sheets // 400, 1) == 0:
                    samples["console"].append(usage(console))
                    samples["desk"].append(usage(desk))
                if number % 1000 == 999:
                    print(f"{number + 1} sheets", flush=True)
            wait_until(lambda: not list(inbox.glob("*/*.png")), "the desk", 600)
            deadline = time.monotonic() + 300
            while len(at_console(held, "SELECT n FROM details")) < sheets and time.monotonic() < deadline:
                time.sleep(1)
            time.sleep(5)  # for any that would come twice
    stored = Counter(json.loads(body)["sha256"] for body in at_console(held, "SELECT body FROM details"))
    print(f"{sheets} sheets, kills {dict(killed)}: {(fed - stored).total()} lost, {(stored - fed).total()} doubled")
    flat = [is_flat(name, own) for name, own in samples.items()]
    return stored == fed and all(flat)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheets", type=int, default=20_000)
    parser.add_argument("--kills", type=int, help="by default one for every 200 sheets, and at least 9")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.sheets < 20:
        parser.error("give at least 20 sheets")
    with tempfile.TemporaryDirectory() as scratch:
        kills = max(arguments.sheets // 200, 9) if arguments.kills is None else arguments.kills
        passed = soak(Path(scratch), arguments.sheets, kills, arguments.seed)
    print("Passed." if passed else "FAILED.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
