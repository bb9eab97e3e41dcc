"""A fleet under load, on loopback: `python -m benchmarks.fleet`. Exits with 1 if a target is missed.

Each simulated desk is a real ledger and uplink with its own certificate; only scanning and judging are left out.
"""

import argparse
import bisect
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import numpy as np

from edge.console.core import Console
from edge.mqtt.settings import MqttSettings
from edge.store.documents import Picture
from edge.verdict import Candidate, Region
from tests.support.console import LedgerDesk, Visitor
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import wait_until

DESKS_PER_SITE, DESKS_PER_PROCESS, CUSTOMERS = 10, 125, 100_000
OUTCOMES = {"match": 92, "review": 4, "suspect": 1, "missing": 2, "unknown": 1}


def _samples() -> list[bytes]:
    from edge.features.ink import coverage
    from edge.page.reference import to_image
    from edge.synthetic.strokes import Signer

    return [to_image(coverage(Signer(seed).sign(0)), 300) for seed in range(20)]


def _feed(root: Path, names: list[str], rate: float, count: int, pictures: list[list[Picture]], go: Event) -> list[str]:
    """Run some desks. Returns the ids of their verdicts once the console has receipted them all."""
    chance = random.Random(names[0])
    desks = [
        LedgerDesk(root / "cards" / name, MqttSettings(bundle=root / "fleet/desks" / name)).start() for name in names
    ]
    go.wait()
    start, sent = time.monotonic(), []
    for number in range(count):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        [outcome], claim = chance.choices([*OUTCOMES], [*OUTCOMES.values()]), f"c-{chance.randrange(CUSTOMERS)}"
        fields = {"candidates": [Candidate(name=claim, log10_lr=2.5)], "regions": [Region(box=(1410, 2890, 620, 210))]}
        scan = chance.randbytes(32).hex()
        sent.append(chance.choice(desks).judge(outcome, claim, pictures=chance.choice(pictures), sha256=scan, **fields))
    for desk in desks:
        desk.wait_receipted()
    for desk in desks:
        desk.close()
    return sent


def _watch(visitor: Any, seen: list[tuple[int, float]]) -> None:
    """Note when each frame of the dashboard arrives, and the newest verdict that it takes in."""
    with visitor.stream("GET", "/events") as response:
        for line in response.iter_lines():
            if line:
                seen.append((json.loads(line.removeprefix("data: "))["newest"], time.time()))


def _load(fleet: Any, names: list[str], visitor: Any, options: argparse.Namespace) -> bool:
    console: Console = fleet.server.console
    filler = Picture("explanation", random.randbytes(options.picture_kb * 1000))
    pictures = [[Picture("sample", sample), filler] for sample in _samples()]
    processes = -(-len(names) // DESKS_PER_PROCESS)
    rate, spawn, seen = options.rate / processes, multiprocessing.get_context("spawn"), list[tuple[int, float]]()
    with spawn.Manager() as manager, ProcessPoolExecutor(processes, spawn) as pool:
        go: Any = manager.Event()
        count = round(rate * options.seconds)
        jobs = [
            pool.submit(_feed, fleet.root, names[n::processes], rate, count, pictures, go) for n in range(processes)
        ]
        try:
            wait_until(lambda: sum(bool(view.status) for view in console.desks.all()) == len(names), "the desks", 600)
            threading.Thread(target=_watch, args=(visitor, seen), daemon=True).start()
            cpu = time.process_time()
        finally:
            go.set()
        sent = [verdict_id for job in jobs for verdict_id in job.result()]
    cpu = time.process_time() - cpu
    rows = console.store.rows("SELECT n, id, json_extract(body, '$.time') FROM details ORDER BY n")
    wait_until(lambda: seen and seen[-1][0] >= rows[-1][0], "the dashboard")
    judged = np.array([datetime.fromisoformat(row[2]).timestamp() for row in rows])
    delays = np.array([seen[bisect.bisect_left(seen, (row[0], 0))][1] for row in rows]) - judged
    lost, doubled = len({*sent} - {row[1] for row in rows}), len(rows) - len({row[1] for row in rows})
    lacking = 2 * len(sent) - console.store.value("SELECT count(*) FROM pictures")
    reached, (median, most) = (len(sent) - processes) / np.ptp(judged), np.percentile(delays, [50, 95])
    print(
        f"{len(names)} desks behind {options.brokers} bridged brokers: {len(sent)} verdicts at {reached:.0f} a second"
    )
    print(f"  lost {lost}, doubled {doubled}, pictures lacking {lacking}")
    print(f"  ledger to dashboard: median {median:.2f} s, 95% {most:.2f} s, worst {delays.max():.2f} s")
    print(f"  console: {cpu / len(sent) * 1000:.1f} ms of CPU for each verdict")
    return bool(not (lost or doubled or lacking) and most <= 1 and reached >= 0.98 * options.rate)


def _fill(console: Console, total: int) -> None:
    """Bring the store to `total` verdicts, one a minute until now, in bulk."""
    store, now = console.store, int(time.time())
    first, desks = store.value("SELECT max(n) + 1 FROM verdicts"), store.value("SELECT max(id) FROM desks")
    body = store.value("SELECT body FROM details LIMIT 1")
    series = "WITH RECURSIVE s(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM s WHERE n < ?2)"
    with store.transaction():
        store.rows(
            f"{series} INSERT OR IGNORE INTO subjects SELECT NULL, 'c-' || n, 'c-' || n FROM s", 0, CUSTOMERS - 1
        )
    for start in range(first, total + 1, 100_000):
        with store.transaction():
            store.rows(
                f"""{series} INSERT INTO verdicts SELECT n, id,
                    iif(n % 100 = 0, 'suspect', iif(n % 25 = 1, 'review', 'match')), 'signature', ?3 + 60 * n, site,
                    1 + n * 7919 % {CUSTOMERS}, iif(n % 100 = 0, 'rejected', NULL)
                    FROM s CROSS JOIN desks ON id = 1 + n * 31 / 7 % ?4""",
                *(start, min(start + 99_999, total), now - 60 * total, desks),
            )
            store.rows(
                "INSERT INTO details SELECT n, printf('v-%07d', n), desk, ?, 0, '', ? FROM verdicts WHERE n >= ?",
                *(now, body, start),
            )
            store.rows(
                """INSERT INTO tallies SELECT n, at, desk, 'form-' || n % 3, outcome, n % 50 = 2,
                       iif(outcome != 'match' OR n % 50 = 2, 'accepted', NULL), iif(outcome = 'suspect', n % 90, NULL),
                       iif(outcome != 'match' OR n % 50 = 2, n % 7001, NULL)
                   FROM verdicts WHERE n >= ?""",
                start,
            )


def _search(console: Console, visitor: Any, total: int) -> bool:
    _fill(console, total)
    oldest = datetime.fromtimestamp(time.time() - 60 * total * 0.98).date()
    queries = {
        "the newest": "",
        "one name": "q=c-4711",
        "part of many names": "q=c-4&part=true",
        "a name that nobody has": "q=nobody",
        "a verdict's id": f"q=v-{total // 2:07d}",
        "suspects at one desk": "verdict=suspect&desk=2",
        "one of the oldest days": f"since={oldest}&until={oldest}",
        "open cases": "decided=open",
        "no hit: all is read": "verdict=match&kind=banknote&site=s0",
        "no hit among many names": "q=c-&part=true&verdict=match&decided=accepted",
    }
    reports = {f"all of them by {by}": f"since={oldest - timedelta(30)}&by={by}" for by in ("site", "desk", "form")}
    print(f"Among {console.store.value('SELECT count(*) FROM verdicts')} verdicts, whole page, median of 5. Search:")
    slowest_search_ms = _slowest_ms(visitor, "/search", queries)
    print("Reports:")
    return _slowest_ms(visitor, "/reports", reports) < 1000 and slowest_search_ms < 200


def _slowest_ms(visitor: Any, path: str, queries: dict[str, str]) -> float:
    slowest = 0.0
    for title, query in queries.items():
        times = []
        for _ in range(5):
            start, cpu = time.perf_counter(), time.process_time()
            visitor.get(f"{path}?{query}").raise_for_status()
            times.append((time.perf_counter() - start, time.process_time() - cpu))
        wall_ms, cpu_ms = np.median(times, axis=0) * 1000
        slowest = max(slowest, wall_ms)
        print(f"  {title:26} {wall_ms:5.0f} ms ({cpu_ms:.0f} ms of CPU)")
    return slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"desks": 500, "brokers": 3, "rate": 200, "seconds": 60, "picture-kb": 40, "stored": 1_000_000}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    sites = [f"s{n}" for n in range(max(options.desks // DESKS_PER_SITE, options.brokers))]
    names = [f"{sites[n % len(sites)]}/d{n}" for n in range(options.desks)]
    bridged = {f"b{n}": sites[n :: options.brokers] for n in range(options.brokers)}
    with tempfile.TemporaryDirectory() as root, LocalFleet(Path(root), names, bridged) as fleet:
        console = fleet.start_console(audit_share=0.02)
        visitor = Visitor(fleet.server, "viewer")
        held = [_load(fleet, names, visitor, options)]
        console.logins.end_session(next(iter(visitor.cookies.values())))  # closes the dashboard
        held.append(_search(console, Visitor(fleet.server, "reviewer"), options.stored))
    print("All targets hold." if all(held) else "A target is missed.")
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
