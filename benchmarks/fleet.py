"""A fleet under load, on loopback: `python -m benchmarks.fleet`. Exits with 1 if a target is missed.

Each simulated desk is a real ledger and uplink with its own certificate; only scanning and judging are left out.
Afterwards the console is filled with verdicts, and its searches and reports are timed.
"""

import argparse
import bisect
import json
import math
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.console.core import Console
from edge.features.ink import coverage
from edge.mqtt.settings import MqttSettings
from edge.page.reference import to_image
from edge.store.documents import Picture
from edge.synthetic.strokes import Signer
from edge.verdict import Candidate, Region
from tests.support.console import LedgerDesk, Visitor
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import wait_until

DESKS_PER_SITE = 10
DESKS_PER_PROCESS = 125
CUSTOMERS = 100_000
OUTCOME_PERCENT = {"match": 92, "review": 4, "suspect": 1, "missing": 2, "unknown": 1}
SIGNATURES = 20
PICTURES_PER_VERDICT = 2
CONNECTING_S = 600
"""How long all the desks may take to report to the console."""
FILLED_AT_ONCE = 100_000  # verdicts
STORED_EVERY_S = 60
"""The time between two of the verdicts that the console is filled with."""
TIMINGS_PER_PAGE = 5

TARGET_DELAY_S = 1.0  # for 95% of the verdicts
TARGET_SHARE_OF_RATE = 0.98
TARGET_SEARCH_MS = 200
TARGET_REPORT_MS = 1000


class FeedJob(NamedTuple):
    """The desks of one process, and what they are to send between them."""

    root: Path
    desks: list[str]
    verdicts_per_s: float
    verdicts: int
    pictures: list[list[Picture]]
    """Each verdict carries one of these lists."""


class DashboardFrame(NamedTuple):
    """One frame of the dashboard's event stream."""

    newest_case: int
    arrived: float


class StoredVerdict(NamedTuple):
    """A verdict as the console holds it."""

    case: int
    id: str
    judged: float


def _pictures(filler_kb: int) -> list[list[Picture]]:
    filler = Picture("explanation", random.randbytes(filler_kb * 1000))
    samples = [to_image(coverage(Signer(seed).sign(0)), 300) for seed in range(SIGNATURES)]
    return [[Picture("sample", sample), filler] for sample in samples]


def _feed(job: FeedJob, go: threading.Event) -> list[str]:
    """Run some desks. Returns the ids of their verdicts once the console has receipted them all."""
    chance = random.Random(job.desks[0])
    desks = []
    for name in job.desks:
        settings = MqttSettings(bundle=job.root / "fleet/desks" / name)
        desks.append(LedgerDesk(job.root / "cards" / name, settings).start())
    go.wait()
    started = time.monotonic()
    sent = []
    for number in range(job.verdicts):
        due = started + number / job.verdicts_per_s
        time.sleep(max(0, due - time.monotonic()))
        [outcome] = chance.choices(list(OUTCOME_PERCENT), list(OUTCOME_PERCENT.values()))
        claim = f"c-{chance.randrange(CUSTOMERS)}"
        verdict_id = chance.choice(desks).judge(
            outcome,
            claim,
            pictures=chance.choice(job.pictures),
            sha256=chance.randbytes(32).hex(),
            candidates=[Candidate(name=claim, log10_lr=2.5)],
            regions=[Region(box=(1410, 2890, 620, 210))],
        )
        sent.append(verdict_id)
    for desk in desks:
        desk.wait_receipted()
    for desk in desks:
        desk.close()
    return sent


def _watch(visitor: Visitor, frames: list[DashboardFrame]) -> None:
    """Append each frame of the dashboard as it arrives, until the visitor's session ends."""
    with visitor.stream("GET", "/events") as response:
        for line in response.iter_lines():
            if line:
                state = json.loads(line.removeprefix("data: "))
                frames.append(DashboardFrame(state["newest"], time.time()))


def _load(fleet: LocalFleet, desks: list[str], visitor: Visitor, options: argparse.Namespace) -> bool:
    """Have the desks deliver at the chosen rate, and print the figures. Returns whether the targets hold."""
    console: Console = fleet.server.console
    processes = math.ceil(len(desks) / DESKS_PER_PROCESS)
    rate = options.rate / processes
    count = round(rate * options.seconds)
    pictures = _pictures(options.picture_kb)
    jobs = [FeedJob(fleet.root, desks[first::processes], rate, count, pictures) for first in range(processes)]
    frames: list[DashboardFrame] = []

    def all_have_reported() -> bool:
        return sum(bool(view.status) for view in console.desks.all()) == len(desks)

    with multiprocessing.Manager() as manager, ProcessPoolExecutor(processes) as pool:
        go = manager.Event()
        feeds = [pool.submit(_feed, job, go) for job in jobs]
        try:
            wait_until(all_have_reported, "the desks", CONNECTING_S)
            threading.Thread(target=_watch, args=(visitor, frames), daemon=True).start()
            cpu_before_s = time.process_time()
        finally:
            go.set()
        sent = [verdict_id for feed in feeds for verdict_id in feed.result()]
    cpu_s = time.process_time() - cpu_before_s

    stored = _stored_verdicts(console)
    reached_rate = (len(sent) - processes) / np.ptp([verdict.judged for verdict in stored])
    print(f"{len(desks)} desks behind {options.brokers} bridged brokers:", end=" ")
    print(f"{len(sent)} verdicts at {reached_rate:.0f} a second")
    is_complete = _report_losses(console, sent, stored)
    is_prompt = _report_delays(stored, frames)
    print(f"  console: {cpu_s / len(sent) * 1000:.1f} ms of CPU for each verdict")
    return is_complete and is_prompt and bool(reached_rate >= TARGET_SHARE_OF_RATE * options.rate)


def _stored_verdicts(console: Console) -> list[StoredVerdict]:
    rows = console.store.rows("SELECT n, id, json_extract(body, '$.time') FROM details ORDER BY n")
    return [StoredVerdict(case, id_, datetime.fromisoformat(judged).timestamp()) for case, id_, judged in rows]


def _report_losses(console: Console, sent: list[str], stored: list[StoredVerdict]) -> bool:
    stored_ids = {verdict.id for verdict in stored}
    lost = len(set(sent) - stored_ids)
    doubled = len(stored) - len(stored_ids)
    lacking = PICTURES_PER_VERDICT * len(sent) - console.store.value("SELECT count(*) FROM pictures")
    print(f"  lost {lost}, doubled {doubled}, pictures lacking {lacking}")
    return not (lost or doubled or lacking)


def _report_delays(stored: list[StoredVerdict], frames: list[DashboardFrame]) -> bool:
    wait_until(lambda: frames and frames[-1].newest_case >= stored[-1].case, "the dashboard")
    delays_s = []
    for verdict in stored:
        first_with_it = bisect.bisect_left(frames, verdict.case, key=lambda frame: frame.newest_case)
        delays_s.append(frames[first_with_it].arrived - verdict.judged)
    median_s, most_s = np.percentile(delays_s, [50, 95])
    print(f"  ledger to dashboard: median {median_s:.2f} s, 95% {most_s:.2f} s, worst {max(delays_s):.2f} s")
    return bool(most_s <= TARGET_DELAY_S)


def _fill(console: Console, total: int) -> None:
    """Bring the store to `total` verdicts, evenly spaced until now. Delivering them one by one would take hours."""
    store = console.store
    now = int(time.time())
    first = store.value("SELECT max(n) + 1 FROM verdicts")
    desks = store.value("SELECT max(id) FROM desks")
    body = store.value("SELECT body FROM details LIMIT 1")
    # The table `s` counts from ?1 to ?2. The remainders below only spread the rows over names, desks and outcomes.
    series = "WITH RECURSIVE s(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM s WHERE n < ?2)"
    with store.transaction():
        store.rows(
            f"{series} INSERT OR IGNORE INTO subjects SELECT NULL, 'c-' || n, 'c-' || n FROM s", 0, CUSTOMERS - 1
        )
    for start in range(first, total + 1, FILLED_AT_ONCE):
        end = min(start + FILLED_AT_ONCE - 1, total)
        with store.transaction():
            store.rows(
                f"""{series} INSERT INTO verdicts SELECT n, id,
                    iif(n % 100 = 0, 'suspect', iif(n % 25 = 1, 'review', 'match')), 'signature',
                    ?3 + {STORED_EVERY_S} * n, site, 1 + n * 7919 % {CUSTOMERS}, iif(n % 100 = 0, 'rejected', NULL)
                    FROM s CROSS JOIN desks ON id = 1 + n * 31 / 7 % ?4""",
                *(start, end, now - STORED_EVERY_S * total, desks),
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


def _search(console: Console, visitor: Visitor, total: int) -> bool:
    """Time searches and reports among `total` verdicts, and print the figures. Returns whether the targets hold."""
    _fill(console, total)
    early_day = datetime.fromtimestamp(time.time() - 0.98 * STORED_EVERY_S * total).date()
    searches = {
        "the newest": "",
        "one name": "q=c-4711",
        "part of many names": "q=c-4&part=true",
        "a name that nobody has": "q=nobody",
        "a verdict's id": f"q=v-{total // 2:07d}",
        "suspects at one desk": "verdict=suspect&desk=2",
        "one of the oldest days": f"since={early_day}&until={early_day}",
        "open cases": "decided=open",
        "no hit: all is read": "verdict=match&kind=banknote&site=s0",
        "no hit among many names": "q=c-&part=true&verdict=match&decided=accepted",
    }
    before_all = early_day - timedelta(days=30)
    reports = {f"all of them by {by}": f"since={before_all}&by={by}" for by in ("site", "desk", "form")}
    stored = console.store.value("SELECT count(*) FROM verdicts")
    print(f"Among {stored} verdicts, whole page, median of {TIMINGS_PER_PAGE}. Search:")
    search_ms = max(_time_page(visitor, title, f"/search?{query}") for title, query in searches.items())
    print("Reports:")
    report_ms = max(_time_page(visitor, title, f"/reports?{query}") for title, query in reports.items())
    return search_ms < TARGET_SEARCH_MS and report_ms < TARGET_REPORT_MS


def _time_page(visitor: Visitor, title: str, url: str) -> float:
    """Print a page's median times, and return that by the clock, in milliseconds."""
    wall_s = []
    cpu_s = []
    for _ in range(TIMINGS_PER_PAGE):
        wall_before = time.perf_counter()
        cpu_before = time.process_time()
        visitor.get(url).raise_for_status()
        wall_s.append(time.perf_counter() - wall_before)
        cpu_s.append(time.process_time() - cpu_before)
    wall_ms = 1000 * statistics.median(wall_s)
    cpu_ms = 1000 * statistics.median(cpu_s)
    print(f"  {title:26} {wall_ms:5.0f} ms ({cpu_ms:.0f} ms of CPU)")
    return wall_ms


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--desks", type=int, default=500, help="in the whole fleet")
    parser.add_argument("--brokers", type=int, default=3, help="bridged to the central one")
    parser.add_argument("--rate", type=int, default=200, help="verdicts a second, from all desks")
    parser.add_argument("--seconds", type=int, default=60, help="for how long they deliver")
    parser.add_argument("--picture-kb", type=int, default=40, help="beside each verdict's signature")
    parser.add_argument("--stored", type=int, default=1_000_000, help="verdicts to search among")
    return parser.parse_args()


def main() -> None:
    """Set the fleet up, run both parts, and exit."""
    options = _options()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    site_count = max(options.desks // DESKS_PER_SITE, options.brokers)
    sites = [f"s{number}" for number in range(site_count)]
    desks = [f"{sites[number % site_count]}/d{number}" for number in range(options.desks)]
    bridged = {f"b{number}": sites[number :: options.brokers] for number in range(options.brokers)}
    with tempfile.TemporaryDirectory() as root, LocalFleet(Path(root), desks, bridged) as fleet:
        console = fleet.start_console(audit_share=0.02)
        viewer = Visitor(fleet.server, "viewer")
        delivery_holds = _load(fleet, desks, viewer, options)
        [session] = viewer.cookies.values()
        console.logins.end_session(session)  # closes the dashboard
        search_holds = _search(console, Visitor(fleet.server, "reviewer"), options.stored)
    all_hold = delivery_holds and search_holds
    print("All targets hold." if all_hold else "A target is missed.")
    sys.exit(0 if all_hold else 1)


if __name__ == "__main__":
    main()
