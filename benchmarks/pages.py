"""How well signatures are found on the `dev` letters, certificates, cards and cheques. Needs INKGATE_CORPORA."""

import json
import tempfile

import cv2
import numpy as np

from benchmarks.accuracy import row
from edge.api import Inkgate
from edge.arrays import Array
from edge.page.ink.segment import overlaps
from models.training.corpora import samples

SAME_BOX = 0.5  # the share of their union that a found and a true box must have in common
CHEQUE_SIGNED_BEYOND = (1500, 520)  # pixels across and down


def _edges(boxes: object) -> Array:
    edges = np.array(boxes, float).reshape(-1, 4)
    edges[:, 2:] += edges[:, :2]
    return edges


def _found(desk: Inkgate, file: bytes) -> Array:
    return _edges([region.box for region in desk.check(file)[0].regions])


def boxed(desk: Inkgate, corpus: str) -> None:
    """Print the table's row for a corpus whose signatures have boxes."""
    hits = 0
    signatures = 0
    boxes = 0
    unsigned = []
    for entry, file in samples(corpus, "dev"):
        truths = _edges([signature["box"] for signature in json.loads(entry["signatures"])])
        found = _found(desk, file)
        hits += sum(bool((overlaps(found, truth).of_union >= SAME_BOX).any()) for truth in truths)
        signatures += len(truths)
        boxes += len(found)
        if not len(truths):
            unsigned.append(not len(found))
    row(corpus, f"{hits} of {signatures}", f"{hits} of {boxes}", f"{sum(unsigned)} of {len(unsigned)}")


def cheques(desk: Inkgate) -> None:
    """Print how many cheques give one box where each is signed: in its lower right part."""
    boxes = [_found(desk, file) for _, file in samples("cheques", "dev")]
    middles = [(found[:, :2] + found[:, 2:]) / 2 for found in boxes]
    alone = sum(len(found) == 1 and bool((found[0] > CHEQUE_SIGNED_BEYOND).all()) for found in middles)
    print(f"Cheques that give their signature and nothing else: {alone} of {len(middles)}")


def main() -> None:
    """Print the figures for all four corpora."""
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, Inkgate(folder, codes="off") as desk:
        row("Corpus", "Signatures found", "Boxes that are signatures", "Unsigned pages that give nothing")
        for corpus in ("tobacco", "papers", "cards"):
            boxed(desk, corpus)
        cheques(desk)


if __name__ == "__main__":
    main()
