"""The HTTP API against `check`, and the memory that it adds to a desk. python -m benchmarks.http_api"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.rig import Service, enrol, peak_mb_of, signed_crop, signed_order, teach_order
from edge.api import Inkgate
from tests.support.desk import write_config
from tests.support.http import Caller, http_table
from tests.support.mosquitto import free_port

LARGE_UPLOAD = 49_000_000  # bytes, just under the default limit


def compare(caller: Caller, local: Inkgate, name: str, make: Callable[[int], bytes], repeats: int) -> None:
    """Each file goes both ways in turn, so that the machine's other work weighs on them alike."""
    check_s = []
    http_s = []
    judging_s = []
    for number in range(repeats):
        content = make(number)
        started_at = time.perf_counter()
        local.check(content, "c-0")
        checked_at = time.perf_counter()
        verdict = caller.submit(f"{name}-{number}", content, claim="c-0").json()
        http_s.append(time.perf_counter() - checked_at)
        check_s.append(checked_at - started_at)
        judging_s.append(verdict["seconds"])
        caller.get(f"/v1/verdicts/{verdict['id']}/evidence").raise_for_status()  # waits for the pictures
    check_ms = 1000 * statistics.median(check_s)
    http_ms = 1000 * statistics.median(http_s)
    judging_ms = 1000 * statistics.median(judging_s)
    print(
        f"{name} ({verdict['verdict']}): check {check_ms:.0f} ms, HTTP {http_ms:.0f} ms, "
        f"{http_ms / check_ms:.2f} times as long; {judging_ms:.0f} ms are judging"
    )


def main() -> None:
    """Measure a desk without the API, and then with it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        log = folder / "desk.log"
        enrol(folder / "data", 1)
        teach_order(folder / "data")
        copy = shutil.copytree(folder / "data", folder / "copy")

        with Service(log, "run", "--config", write_config(folder, folder={"path": "inbox"})) as service:
            service.wait_for_log("Ready")
            print(f"The daemon with a hot folder, without its worker: {peak_mb_of(service.process.pid):.0f} MB")

        port = free_port()
        config = write_config(folder, folder={"path": "inbox"}, http=http_table(folder, port=port))
        with (
            Service(log, "run", "--config", config) as service,
            Caller(f"http://127.0.0.1:{port}") as caller,
            Inkgate(copy) as local,
        ):
            service.wait_for_log("The HTTP API is at")
            daemon_id = service.process.pid
            print(f"With the API too: {peak_mb_of(daemon_id):.0f} MB")
            compare(caller, local, "crop", lambda number: signed_crop(0, 100 + number), repeats)
            compare(caller, local, "taught-form", lambda number: signed_order(0, 200 + number), repeats)
            print(f"After these: {peak_mb_of(daemon_id):.0f} MB, and {service.peak_mb():.0f} MB with its worker")
            caller.submit("large", bytes(LARGE_UPLOAD)).raise_for_status()
            print(f"After an upload of {LARGE_UPLOAD // 10**6} MB: {peak_mb_of(daemon_id):.0f} MB")


if __name__ == "__main__":
    main()
