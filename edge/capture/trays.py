"""A hot folder that splits batches is laid out as PATH/[KIND/][TRAY/]FILE. A tray is no person."""

import re
from collections.abc import Sequence
from pathlib import Path

from edge.capture.scan import Scan, Tray
from edge.document.claims import Claim, as_kind
from edge.splitting import SplitRule
from edge.store.documents import LONGEST_BATCH_NAME


def tray_name(file: Path) -> str:
    """Return the folders above a file, which is given relative to the hot folder. Empty if it lies in no tray."""
    folders = file.parent.parts
    if folders and as_kind(folders[0]):
        folders = folders[1:]
    return "/".join(folders)


def in_number_order(name: str) -> list[str | int]:
    """Return a sort key that puts scan-9 before scan-10."""
    pieces = re.split(r"([0-9]+)", name.lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def batch_of(first_file: Path, files: Sequence[Scan], rule: SplitRule) -> Scan:
    """Return the batch that these files make up. `first_file` is relative to the hot folder."""
    name = tray_name(first_file) or first_file.stem
    kind = as_kind(first_file.parts[0]) if first_file.parent.parts else None
    first = files[0]
    turns = [file.turn for file in files if file.turn]
    return Scan(
        source=first.source,
        label=name[:LONGEST_BATCH_NAME],
        files=first.files,
        kind=first.kind,
        claims=[Claim("the subfolder", kind=kind)] if kind else [],
        turn=max(turns, default=None),
        tray=Tray(files, rule),
    )
