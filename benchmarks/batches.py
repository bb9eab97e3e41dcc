"""Trays of envelopes through the hot folder: time and peak memory. python -m benchmarks.batches"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.rig import IMMEDIATE, Service, enrol
from edge.synthetic.strokes import Signer
from tests.support.desk import drop, write_config
from tests.support.envelopes import PATTERN, SYMBOLOGIES, envelope
from tests.support.mosquitto import Mosquitto
from tests.support.pdfs import Pdf

PEOPLE = 20
DL_PIXELS = (1300, 2600)  # 110 by 220 mm at 300 dpi
DL_POINTS = (624, 312)
FACE_TOP = 300  # pixels from the envelope's edge to its code and signature
FACE_LEFT = 600


def tray(numbers: range) -> bytes:
    """A PDF of grey JPEG pages, each a signed envelope with one of five kinds of code."""
    pdf = Pdf()
    for number in numbers:
        person = number % PEOPLE
        symbology = SYMBOLOGIES[number % len(SYMBOLOGIES)]
        face = envelope(f"G26-0412-c-{person}-{number}", Signer(person).sign(100 + number), symbology)
        height, width = face.shape
        page = np.full(DL_PIXELS, 255, np.uint8)
        page[FACE_TOP : FACE_TOP + height, FACE_LEFT : FACE_LEFT + width] = face
        pdf.scan(DL_POINTS, pdf.image(page, "jpeg"))
    return bytes(pdf.saved())


def measure(desk: Service, folder: Path, name: str, envelopes: range) -> None:
    """Drop one tray, wait for its CSV file, and print what it took."""
    drop(folder / "inbox", f"{name}/scan.pdf", tray(envelopes))
    started_at = time.perf_counter()
    cpu_before_s = desk.cpu_s()
    while not (results := list(folder.glob(f"results/{name}.*.csv"))):
        desk.family()  # raises if the desk has ended
        time.sleep(0.2)
    seconds = time.perf_counter() - started_at
    with results[0].open(encoding="utf-8-sig") as file:
        totals = Counter(row["verdict"] for row in csv.DictReader(file))
    print(f"{len(envelopes)} envelopes: {seconds:.1f} s, {desk.cpu_s() - cpu_before_s:.1f} s of processor time")
    print(f"  peak memory {desk.peak_mb() - desk.shared_mb():.0f} MB; {dict(totals)}", flush=True)


def main() -> None:
    """Send trays of the given sizes through one desk, which has a broker and a results folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[20, 600], help="envelopes in each tray")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        folder = Path(scratch)
        enrol(folder / "data", PEOPLE)
        config = write_config(
            folder,
            workers=arguments.workers,
            results="results",
            claim_pattern=PATTERN,
            folder={"path": "inbox", "split": "code", **IMMEDIATE, "poll_s": 0.1},
            mqtt={"port": broker.port},
        )
        with Service(folder / "desk.log", "run", "--config", config) as desk:
            desk.wait_for_log("Ready")
            first = 0
            for index, size in enumerate(arguments.sizes):
                measure(desk, folder, f"tray-{index}", range(first, first + size))
                first += size


if __name__ == "__main__":
    main()
