"""How many copies are caught, and how much honest writing is taken for a copy. It needs INKGATE_CORPORA.

Each writer is enrolled, and then hands in further samples, which are remembered as a desk remembers them. Then copies
of the references and of the accepted samples are handed in. Only what would otherwise match is counted.
"""

import argparse
import io
import itertools
import tempfile
from collections import Counter, defaultdict

import cv2
import numpy as np
from PIL import Image

from edge.api import Inkgate
from edge.arrays import Array
from edge.document.findings import DoubtCode, Reason
from edge.synthetic.forms import saved
from edge.verdict import Kind
from models.training import corpora
from tests.support.copies import rippled, turned

CORPORA: dict[str, Kind] = {
    **dict.fromkeys(("cedar", "bengali", "hindi", "utsig", "svc"), "signature"),
    **dict.fromkeys(("iam", "arabic", "csafe"), "handwriting"),
}
REFERENCES: dict[Kind, int] = {"signature": 5, "handwriting": 1}
MOST_HONEST: dict[Kind, int] = {"signature": 15, "handwriting": 8}
WAVELENGTHS = (50, 80, 130, 250)  # pixels at 300 dpi
COLUMNS = ("honest", "turned", "rippled")


def writers_in(corpus: str, split: str, count: int) -> list[list[bytes]]:
    """The genuine files of the first writers who have more than their references."""
    files = defaultdict(list)
    for row, file in corpora.samples(corpus, split):
        if row.get("kind", "genuine") == "genuine":
            files[row["writer"]].append(file)
    return [own for own in files.values() if len(own) > REFERENCES[CORPORA[corpus]]][:count]


def pixels_of(file: bytes) -> Array:
    return np.asarray(Image.open(io.BytesIO(file)).convert("L"))


def try_writer(desk: Inkgate, kind: Kind, files: list[bytes], tried: Counter[str], flagged: Counter[str]) -> None:
    def hand_in(column: str, file: bytes) -> bool:
        examination = desk.examination(file, "writer", kind)
        finding = examination.findings[0].findings[0]
        is_copy = "A copy of" in finding.text or any(
            doubt.code in (DoubtCode.COPY, DoubtCode.REPEAT) for doubt in finding.doubts
        )
        if finding.reason == Reason.FITS or "A copy of" in finding.text:
            tried[column] += 1
            flagged[column] += is_copy
        if column == "honest":
            desk.records.seen.add("earlier", examination.accepted)
        return bool(examination.accepted)

    references = [file for file in files[: REFERENCES[kind]] if desk.enroll("writer", file, kind)[0].enrolled]
    accepted = [file for file in files[REFERENCES[kind] :][: MOST_HONEST[kind]] if hand_in("honest", file)]
    most = 4 if kind == "signature" else 1
    originals = [pixels_of(file) for file in references[:most] + accepted[:most]]
    wavelengths = itertools.islice(itertools.cycle(WAVELENGTHS), tried["rippled"], None)
    for original, wavelength in zip(originals, wavelengths, strict=False):
        hand_in("rippled", saved(rippled(original, wavelength), compress_level=1))
    for original in originals[::most]:
        hand_in("turned", saved(turned(original), file_format="JPEG", quality=80))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--writers", type=int, default=12, help="from each corpus")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'Taken for copies':16}", *(f"{column:>12}" for column in COLUMNS))
    for corpus, kind in CORPORA.items():
        tried, flagged = Counter[str](), Counter[str]()
        for files in writers_in(corpus, options.split, options.writers):
            with tempfile.TemporaryDirectory() as folder, Inkgate(folder, codes="off") as desk:
                try_writer(desk, kind, files, tried, flagged)
        print(f"{corpus:16}", *(f"{f'{flagged[name]} of {tried[name]}':>12}" for name in COLUMNS), flush=True)


if __name__ == "__main__":
    main()
