"""Read the corpora: `NAME.csv` lists the files in `NAME.zip`, in the folder that INKGATE_CORPORA names."""

import csv
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path


def training_samples(corpus: str) -> Iterator[tuple[dict[str, str], bytes]]:
    """All that a recipe may fit on."""
    return samples(corpus, "train")


def samples(corpus: str, split: str) -> Iterator[tuple[dict[str, str], bytes]]:
    """The manifest row and the file's bytes for each sample of a split."""
    if "INKGATE_CORPORA" not in os.environ:
        raise SystemExit("Set INKGATE_CORPORA to the folder that holds the corpora (see docs/models.md).")
    folder = Path(os.environ["INKGATE_CORPORA"])
    with (folder / f"{corpus}.csv").open() as manifest, zipfile.ZipFile(folder / f"{corpus}.zip") as archive:
        for row in csv.DictReader(manifest):
            if row["split"] == split:
                yield row, archive.read(row["file"])
