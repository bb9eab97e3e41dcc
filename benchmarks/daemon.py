"""A running desk with a hot folder and a broker. python -m benchmarks.daemon [latency] [queue] [memory] [idle]

latency   from a file to an MQTT subscriber, against `check` on the same file
queue     the rate at which a backlog is judged on two cores, against one
memory    the peak with one worker, on large files
idle      what a desk costs while nothing comes

The first two go by the wall clock, so run them on a quiet machine.
"""

import argparse
import io
import json
import os
import queue
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2

from benchmarks.rig import IMMEDIATE, JPEG_QUALITY, Service, enrol, signed_crop, signed_order, teach_order
from edge.api import Inkgate
from edge.arrays import Array
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from tests.support.desk import drop, write_config
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until

PEOPLE = 10
LONGEST_WAIT_S = 3600
PAUSE_S = 0.3  # between the files of `latency`, in which the desk finishes its pictures
SETTLE_S = 5  # before `idle` begins to measure
PARTS = ("latency", "queue", "memory", "idle")


def _as_scanned(page: Array, seed: int, colour: bool) -> Array:
    """Give a grey page a scanner's noise and, in colour, its tint."""
    noise = np.random.default_rng(seed).integers(0, 8, page.shape, np.uint8)
    grey = cv2.add(cv2.convertScaleAbs(page, alpha=0.92), noise)
    if not colour:
        return grey
    return cv2.merge([grey, grey, cv2.convertScaleAbs(grey, alpha=0.95)])


def scanned(attempt: int, dpi: int = 300, colour: bool = False, file_format: str = "JPEG") -> bytes:
    """An untaught A4 form that c-0 has signed."""
    page = form(Signer(0).sign(attempt, dpi), "c-0", dpi=dpi)
    options = {} if file_format == "TIFF" else {"quality": JPEG_QUALITY, "compress_level": 1}
    return saved(_as_scanned(page, attempt, colour), dpi, file_format, **options)


def scanned_a3(attempt: int, file_format: str) -> bytes:
    """Two such forms side by side, of which one is signed, in colour at 300 dpi."""
    page = np.hstack([form(Signer(0).sign(attempt), "c-0"), form()])
    return saved(_as_scanned(page, attempt, colour=True), 300, file_format)


def long_pdf(pages: int) -> bytes:
    """A PDF of such forms, of which every tenth is signed."""
    unsigned = saved(form(None, "c-0"), file_format="PDF")
    signed = saved(form(Signer(0).sign(97), "c-0"), file_format="PDF")
    document = pypdfium2.PdfDocument.new()
    for number in range(pages):
        document.import_pages(pypdfium2.PdfDocument(unsigned if number % 10 else signed))
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


class Arrival(NamedTuple):
    """A verdict, and when the subscriber got it, by `time.perf_counter`."""

    verdict: dict[str, Any]
    at: float


class Timed(NamedTuple):
    """What came of one file, and how long that took."""

    outcome: str
    seconds: float


class RunningDesk:
    """A desk in a process of its own, and the verdicts that it publishes."""

    def __init__(self, folder: Path, service: Service, subscriber: Subscriber) -> None:
        self.folder = folder
        self.service = service
        self._arrivals = queue.SimpleQueue[Arrival]()
        subscriber.client.message_callback_add("+/+/+/+/verdict", self._on_verdict)

    def _on_verdict(self, _client: object, _data: object, message: Any) -> None:
        now = time.perf_counter()
        self._arrivals.put(Arrival(json.loads(message.payload), now))

    def next_verdict(self) -> Arrival:
        """Wait for the next verdict."""
        return self._arrivals.get(timeout=LONGEST_WAIT_S)

    def judge(self, name: str, content: bytes) -> Timed:
        """Put a file into the hot folder, and wait for its verdict."""
        path = drop(self.folder / "inbox", name, content)
        dropped_at = time.perf_counter()
        arrival = self.next_verdict()
        wait_until(lambda: not path.exists(), "the file to be put away")
        return Timed(arrival.verdict["verdict"], arrival.at - dropped_at)


@contextmanager
def running_desk(
    enrolled: Path, hot_folder: dict[str, float], workers: int = 1, cores: Sequence[int] = ()
) -> Iterator[RunningDesk]:
    """A desk on a copy of the data folder `enrolled`, which has judged one crop."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(enrolled, folder / "data")
        with Mosquitto(folder) as broker, Subscriber(broker.settings()) as subscriber:
            source = {"path": "inbox", **hot_folder}
            config = write_config(folder, workers=workers, folder=source, mqtt={"port": broker.port})
            with Service(folder / "desk.log", "run", "--config", config, cores=cores) as service:
                desk = RunningDesk(folder, service, subscriber)
                service.wait_for_log("Ready")
                desk.judge("c-0/first.png", signed_crop(0, 99))
                yield desk


def latency(enrolled: Path, repeats: int) -> None:
    """Each file goes through `check` and the desk in turn, so that the machine's other work weighs on both alike."""
    makers: dict[str, Callable[[int], bytes]] = {
        "crop.png": lambda number: signed_crop(0, 100 + number),
        "a4-grey.png": lambda number: scanned(200 + number, file_format="PNG"),
        "a4-colour.jpg": lambda number: scanned(300 + number, colour=True),
        "taught.jpg": lambda number: signed_order(0, 400 + number),
    }
    with running_desk(enrolled, IMMEDIATE) as desk, Inkgate(enrolled) as local:
        for name, make in makers.items():
            check_s = []
            desk_s = []
            for number in range(repeats):
                content = make(number)
                started_at = time.perf_counter()
                local.check(content, "c-0")
                check_s.append(time.perf_counter() - started_at)
                timed = desk.judge(f"c-0/{name}", content)
                desk_s.append(timed.seconds)
                time.sleep(PAUSE_S)
            check_ms = 1000 * statistics.median(check_s)
            desk_ms = 1000 * statistics.median(desk_s)
            print(
                f"{name} ({timed.outcome}): check {check_ms:.0f} ms, file to subscriber {desk_ms:.0f} ms, "
                f"{desk_ms / check_ms:.2f} times as long",
                flush=True,
            )


def _queue_rate(enrolled: Path, files: dict[str, bytes], cores: Sequence[int]) -> float:
    """Documents a second, with a worker for each core. The first third, in which the workers start, does not count."""
    warm_up = len(files) // 3
    counted = len(files) - warm_up
    with running_desk(enrolled, {"settle_s": 0.001}, workers=len(cores), cores=cores) as desk:
        for name, content in files.items():
            drop(desk.folder / "inbox", name, content)
        warm = [desk.next_verdict() for _ in range(warm_up)][-1]
        cpu_before_s = desk.service.cpu_s()
        last = [desk.next_verdict() for _ in range(counted)][-1]
        cpu_s = desk.service.cpu_s() - cpu_before_s
        seconds = last.at - warm.at
        peak_mb = desk.service.peak_mb() - desk.service.shared_mb()
        print(
            f"  on {len(cores)}: {counted / seconds:.1f} a second, {1000 * cpu_s / counted:.0f} ms of processor time "
            f"each, {cpu_s / seconds:.2f} cores in use, {peak_mb:.0f} MB",
            flush=True,
        )
    return counted / seconds


def queue_rates(enrolled: Path, documents: int) -> None:
    """A backlog of crops, and a shorter one of taught forms, on one core and on two."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        print("The queue needs two cores")
        return
    crops = {f"c-{n % PEOPLE}/{n}.png": signed_crop(n % PEOPLE, 100 + n) for n in range(documents)}
    orders = {f"c-{n % PEOPLE}/{n}.jpg": signed_order(n % PEOPLE, 100 + n) for n in range(documents // 3)}
    for title, files in (("crops", crops), ("taught forms", orders)):
        print(f"A queue of {len(files)} {title}, by cores")
        on_one = _queue_rate(enrolled, files, cores[:1])
        on_two = _queue_rate(enrolled, files, cores[:2])
        print(f"  {on_two / on_one:.2f} times the rate on one", flush=True)


def memory(enrolled: Path, pages: int) -> None:
    """One desk takes all files, so each peak includes those before it."""
    makers: dict[str, Callable[[], bytes]] = {
        "crop.png": lambda: signed_crop(0, 500),
        "taught.jpg": lambda: signed_order(0, 501),
        f"{pages}-pages.pdf": lambda: long_pdf(pages),
        "a4-400dpi-colour.tif": lambda: scanned(502, 400, colour=True, file_format="TIFF"),
        "a3-300dpi-colour.jpg": lambda: scanned_a3(503, "JPEG"),
        "a3-300dpi-colour.tif": lambda: scanned_a3(504, "TIFF"),
        "a4-600dpi-colour.jpg": lambda: scanned(505, 600, colour=True),
        "a4-600dpi-colour.png": lambda: scanned(506, 600, colour=True, file_format="PNG"),
    }
    print("Peak memory of the daemon and one worker: with shared libraries counted once, and both peaks added up")
    with running_desk(enrolled, IMMEDIATE) as desk:
        for name, make in makers.items():
            timed = desk.judge(f"c-0/{name}", make())
            time.sleep(1)  # for the pictures
            added_mb = desk.service.peak_mb()
            once_mb = added_mb - desk.service.shared_mb()
            print(f"  after {name} ({timed.outcome}, {timed.seconds:.1f} s): {once_mb:.0f} MB, {added_mb:.0f} MB")


def idle(enrolled: Path, seconds: float) -> None:
    """The processor time that a desk with the default settings takes, and the files that it writes."""

    def modification_times(folder: Path) -> set[tuple[Path, int]]:
        paths = [*(folder / "data").rglob("*"), folder / "desk.log"]
        return {(path, path.stat().st_mtime_ns) for path in paths}

    with running_desk(enrolled, hot_folder={}) as desk:
        time.sleep(SETTLE_S)
        cpu_before_s = desk.service.cpu_s()
        before = modification_times(desk.folder)
        time.sleep(seconds)
        share = (desk.service.cpu_s() - cpu_before_s) / seconds
        written = modification_times(desk.folder) - before
        print(f"Idle for {seconds:g} s: {share:.2%} of a core, {len(written)} files written")


def main() -> None:
    """Run the parts that are named, or all."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--repeats", type=int, default=15, help="of each file in `latency`")
    parser.add_argument("--documents", type=int, default=240, help="crops in `queue`")
    parser.add_argument("--pages", type=int, default=200, help="of the long PDF in `memory`")
    parser.add_argument("--idle", type=float, default=70, metavar="SECONDS")
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    cv2.setNumThreads(1)  # as in the desk
    with tempfile.TemporaryDirectory() as scratch:
        enrolled = Path(scratch, "data")
        enrol(enrolled, PEOPLE)
        teach_order(enrolled)
        if "latency" in parts:
            latency(enrolled, arguments.repeats)
        if "queue" in parts:
            queue_rates(enrolled, arguments.documents)
        if "memory" in parts:
            memory(enrolled, arguments.pages)
        if "idle" in parts:
            idle(enrolled, arguments.idle)


if __name__ == "__main__":
    main()
