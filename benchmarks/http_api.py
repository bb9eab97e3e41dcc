"""The HTTP API against `check`, and the memory that it adds to a desk. python -m benchmarks.http_api"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.rig import Service, enrol
from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.order import APPLICANT, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from tests.support.desk import write_config
from tests.support.http import Caller, http_table
from tests.support.mosquitto import free_port, wait_until
from tests.support.orders import teach

LARGE_UPLOAD = 49_000_000  # bytes, just under the default limit


def crop(attempt: int) -> bytes:
    return saved(Signer(0).sign(100 + attempt))


def taught_form(attempt: int) -> bytes:
    page = scanned(filled_order({APPLICANT: Signer(0).sign(200 + attempt)}, Writer(3)))
    return saved(page, file_format="JPEG", quality=85)


def wait_for_log(log: Path, text: str) -> None:
    wait_until(lambda: text in log.read_text(), text)


def compare(caller: Caller, local: Inkgate, make: Callable[[int], bytes], repeats: int) -> None:
    """Each file goes both ways in turn, so that the machine's other work weighs on them alike."""
    runs = []
    for attempt in range(repeats + 1):
        content = make(attempt)
        start = time.perf_counter()
        local.check(content, "c-0")
        checked = time.perf_counter()
        verdict = caller.submit(f"{make.__name__}-{attempt}", content, claim="c-0").json()
        runs.append((checked - start, time.perf_counter() - checked, verdict["seconds"]))
    check_ms, http_ms, judging_ms = (1000 * statistics.median(column) for column in zip(*runs[1:], strict=True))
    print(
        f"{make.__name__}: check {check_ms:.0f} ms; HTTP {http_ms:.0f} ms, "
        f"of which {judging_ms:.0f} are judging and drawing the evidence ({verdict['verdict']})"
    )


def daemon_mb(service: Service) -> float:
    """The peak of the daemon alone, without the process that judges."""
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        log = folder / "desk.log"
        enrol(folder / "data", 1)
        with Inkgate(folder / "data") as teacher:
            teach(teacher, [APPLICANT])
        copy = shutil.copytree(folder / "data", folder / "copy")

        with Service(log, "run", "--config", write_config(folder, folder={"path": "inbox"})) as service:
            wait_for_log(log, "Ready")
            print(f"The daemon with a hot folder: {daemon_mb(service):.0f} MB")

        port = free_port()
        config = write_config(folder, folder={"path": "inbox"}, http=http_table(folder, port=port))
        with (
            Service(log, "run", "--config", config) as service,
            Caller(f"http://127.0.0.1:{port}") as caller,
            Inkgate(copy) as local,
        ):
            wait_for_log(log, "The HTTP API is at")
            print(f"With the API too: {daemon_mb(service):.0f} MB")
            compare(caller, local, crop, repeats)
            compare(caller, local, taught_form, repeats)
            print(f"After these: {daemon_mb(service):.0f} MB, and {service.peak_mb():.0f} MB for both processes")
            caller.submit("large", bytes(LARGE_UPLOAD)).raise_for_status()
            print(f"After an upload of {LARGE_UPLOAD // 10**6} MB: {daemon_mb(service):.0f} MB")


if __name__ == "__main__":
    main()
