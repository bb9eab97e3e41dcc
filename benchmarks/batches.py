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


def tray(numbers: range) -> bytes:
    """A PDF of grey JPEG pages, each a signed envelope with one of five kinds of code."""
    pdf = Pdf()
    for number in numbers:
        person = number % PEOPLE
        symbology = SYMBOLOGIES[number % len(SYMBOLOGIES)]
        face = envelope(f"G26-0412-c-{person}-{number}", Signer(person).sign(100 + number), symbology)
        page = np.full(DL_PIXELS, 255, np.uint8)
        page[300 : 300 + len(face), 600 : 600 + face.shape[1]] = face
        pdf.scan(DL_POINTS, pdf.image(page, "jpeg"))
    return bytes(pdf.saved())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[20, 600], help="Envelopes in each tray.")
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        folder = Path(scratch)
        enrol(folder / "data", PEOPLE)
        source = {"path": "inbox", "split": "code", **IMMEDIATE, "poll_s": 0.1}
        config = write_config(
            folder, folder=source, results="results", claim_pattern=PATTERN, mqtt={"port": broker.port}
        )
        with Service(folder / "desk.log", "run", "--config", config) as desk:
            for index, size in enumerate(sizes):
                first = sum(sizes[:index])
                drop(folder / "inbox", f"tray-{index}/scan.pdf", tray(range(first, first + size)))
                start = time.perf_counter()
                cpu_before_s = desk.cpu_s()
                while not (files := list(folder.glob(f"results/tray-{index}.*.csv"))):
                    desk.family()  # raises if the desk has ended
                    time.sleep(0.2)
                seconds = time.perf_counter() - start
                with files[0].open(encoding="utf-8-sig") as file:
                    totals = Counter(row["verdict"] for row in csv.DictReader(file))
                print(f"{size} envelopes: {seconds:.1f} s, {desk.cpu_s() - cpu_before_s:.1f} s of processor time")
                print(f"  peak memory {desk.peak_mb():.0f} MB; {dict(totals)}", flush=True)


if __name__ == "__main__":
    main()
