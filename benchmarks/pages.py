"""How well and how quickly signatures are found on the `dev` letters and cheques. Needs INKGATE_CORPORA."""

import json

import cv2
import numpy as np

from benchmarks.baselines import decode_ms, median_ms
from edge.arrays import Box
from edge.page.decode import read_pages
from edge.page.signatures import find_signatures
from edge.synthetic.forms import saved
from models.training.corpora import samples


def _boxes(data: bytes) -> list[Box]:
    return [page.in_file(lifted.box) for page in read_pages(data) for lifted in find_signatures(page)]


def _overlap(a: Box, b: Box) -> float:
    width, height = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def letters() -> None:
    hits = signatures = boxes = 0
    unsigned = []
    for row, data in samples("tobacco", "dev"):
        truths, found = [signature["box"] for signature in json.loads(row["signatures"])], _boxes(data)
        hits += sum(any(_overlap(box, truth) >= 0.5 for box in found) for truth in truths)
        signatures, boxes = signatures + len(truths), boxes + len(found)
        if not truths:
            unsigned.append(not found)
    print(f"Signatures found: {hits} of {signatures}. Boxes that are signatures: {hits} of {boxes}")
    print(f"Unsigned pages that give nothing: {sum(unsigned)} of {len(unsigned)}")


def cheques() -> None:
    """Each is signed once, in its lower right part."""
    found = [_boxes(data) for _, data in samples("cheques", "dev")]
    alone = sum([x + w / 2 > 1500 and y + h / 2 > 520 for x, y, w, h in boxes] == [True] for boxes in found)
    print(f"Cheques that give their signature and nothing else: {alone} of {len(found)}")


def speed() -> None:
    rng, scans = np.random.default_rng(0), []
    for data in [data for row, data in samples("tobacco", "dev") if row["signatures"] != "[]"][:15]:
        grey = cv2.resize(next(read_pages(data)).grey, (2480, 3508)) * 0.8 + 35
        scans.append(saved((grey + rng.normal(0, 2, grey.shape)).astype(np.uint8), 300, "JPEG", quality=85))
    crops = [data for _, data in samples("cedar", "dev")][::20]
    bare = decode_ms(scans)
    print(
        f"A4 JPEG at 300 dpi, file to lifted ink: {median_ms(_boxes, scans):.0f} ms (OpenCV decodes it in {bare:.0f})"
    )
    print(f"Crop, file to lifted ink: {median_ms(_boxes, crops):.1f} ms")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    letters()
    cheques()
    speed()
