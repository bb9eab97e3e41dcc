"""A running desk: file in to MQTT out, peak memory, and what it costs when idle. python -m benchmarks.daemon"""

import argparse
import io
import queue
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pypdfium2
from PIL import Image

from benchmarks.rig import IMMEDIATE, Service, enrol
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from tests.support.desk import drop, write_config
from tests.support.mosquitto import Mosquitto, Subscriber

Feed = Callable[[str, bytes], tuple[float, dict[str, Any]]]


def scanned(attempt: int, dpi: int = 300, colour: bool = False, file_format: str = "JPEG") -> bytes:
    """A signed form with a scanner's tint and noise."""
    page = form(Signer(0).sign(attempt, dpi), "c-0", dpi=dpi)
    noise = np.random.default_rng(attempt).integers(0, 8, page.shape, np.uint8)
    page = cv2.add(cv2.convertScaleAbs(page, alpha=0.92), noise)
    pixels = cv2.merge([page, page, cv2.convertScaleAbs(page, alpha=0.95)]) if colour else page
    return saved(pixels, dpi, file_format, quality=85, compress_level=1)


def long_pdf(pages: int) -> bytes:
    """Every tenth page is signed."""
    sides = [saved(form(ink, "c-0"), file_format="PDF") for ink in (None, Signer(0).sign(97))]
    document, out = pypdfium2.PdfDocument.new(), io.BytesIO()
    for number in range(pages):
        document.import_pages(pypdfium2.PdfDocument(sides[number % 10 == 0]))
    document.save(out)
    return out.getvalue()


@contextmanager
def desk(folder: Path, **settings: object) -> Iterator[tuple[Service, Feed]]:
    arrivals = queue.SimpleQueue[float]()
    with Mosquitto(folder) as broker, Subscriber(broker.settings()) as station:
        config = write_config(folder, folder={"path": "inbox", **settings}, mqtt={"port": broker.port})
        with Service(folder / "desk.log", "run", "--config", config) as service, Subscriber(broker.settings()) as clock:
            clock.client.message_callback_add("+/+/+/+/verdict", lambda *_: arrivals.put(time.perf_counter()))

            def feed(name: str, content: bytes) -> tuple[float, dict[str, Any]]:
                count, path = len(station.on("verdict")), drop(folder / "inbox", name, content)
                start = time.perf_counter()
                seconds = arrivals.get(timeout=3600) - start
                while path.exists():
                    service.family()
                    time.sleep(0.02)
                return seconds, station.wait_for("verdict", count + 1)[-1]

            feed("c-0/first.png", saved(Signer(0).sign(time.time_ns() % 10**9)))
            yield service, feed


def decoding_s(content: bytes) -> float:
    start = time.perf_counter()
    np.asarray(Image.open(io.BytesIO(content)))
    return time.perf_counter() - start


def latency(folder: Path, repeats: int) -> None:
    makers: dict[str, Callable[[int], bytes]] = {
        "crop.png": lambda n: saved(Signer(0).sign(100 + n)),
        "a4-grey.png": lambda n: scanned(200 + n, file_format="PNG"),
        "a4-colour.jpg": lambda n: scanned(300 + n, colour=True),
    }
    with desk(folder, **IMMEDIATE) as (_, feed):
        for name, make in makers.items():
            runs = []
            for content in map(make, range(repeats)):
                seconds, verdict = feed(f"c-0/{name}", content)
                runs.append((seconds, verdict["seconds"], decoding_s(content)))
            whole, judging, decoding = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
            print(f"{name}: {whole:.0f} ms from file to subscriber, {judging:.0f} of them in the examiner", end="")
            print(f"; decoding alone takes {decoding:.1f} ms ({verdict['verdict']})", flush=True)


def memory(folder: Path, pages: int) -> None:
    with desk(folder, **IMMEDIATE) as (service, feed):
        print(f"Peak memory, all processes, after a crop: {service.peak_mb():.0f} MB")
        for name, content in (
            ("a4-600dpi-colour.jpg", scanned(400, 600, True)),
            ("a4-600dpi-colour.png", scanned(401, 600, True, "PNG")),
            (f"{pages}-pages.pdf", long_pdf(pages)),
        ):
            seconds, verdict = feed(name, content)
            print(f"  and after {name} ({seconds:.1f} s, {verdict['verdict']}): {service.peak_mb():.0f} MB", flush=True)
        print(f"  of which {service.shared_mb():.0f} MB are libraries that its processes share, counted twice")


def idle(folder: Path, seconds: float) -> None:
    def stamps() -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in [*(folder / "data").rglob("*"), folder / "desk.log"]}

    with desk(folder) as (service, _):
        time.sleep(5)
        cpu_s, before = service.cpu_s(), stamps()
        time.sleep(seconds)
        share = (service.cpu_s() - cpu_s) / seconds
        print(f"Idle for {seconds:g} s: {share:.2%} of a core, {len(stamps() - before)} files written")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--idle", type=float, default=70, metavar="SECONDS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        enrol(Path(scratch, "data"), 1)
        latency(Path(scratch), arguments.repeats)
        memory(Path(scratch), arguments.pages)
        idle(Path(scratch), arguments.idle)


if __name__ == "__main__":
    main()
