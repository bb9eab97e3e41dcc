"""Read a site's own labelled scans."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge import names
from edge.errors import InkgateError, Unreadable
from edge.evaluation.cases import Hand
from edge.judges.signature.scales import Questioned
from edge.judges.signature.traits import traits_of
from edge.lists import locate, read_list
from edge.page.decode import read_pages
from edge.page.signatures import find_signatures
from edge.synthetic.pens import with_another_pen

LABELS = ("genuine", "forged")


@dataclass
class Labelled:
    hands: list[Hand] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Files and why."""


def _only_signature(path: Path) -> Questioned:
    found = [lifted for page in read_pages(path) for lifted in find_signatures(page)]
    if len(found) != 1:
        raise Unreadable(f"It holds {len(found)} signatures, not one")
    if found[0].too_poor:
        raise Unreadable(found[0].too_poor)
    return Questioned.of(found[0])


def read_labelled(listed: Path, progress: Callable[[float], None], *, vary_pens: bool = False) -> Labelled:
    """`vary_pens` redraws most questioned signatures with another pen, so that a fit cannot lean on the pen."""
    rows, labelled, rng = read_list(listed, ("file", "name", "label")), Labelled(), np.random.default_rng(0)
    for row in rows:
        if row["label"].lower() not in LABELS or not row["name"]:
            raise InkgateError(
                f"{listed}: {row['file']} needs a name and the label genuine or forged, not {row['label']!r}"
            )
    hands, read = defaultdict[str, Hand](Hand), set[Path]()
    for done, row in enumerate(rows, 1):
        progress(done / len(rows))
        path = locate(row["file"], listed).resolve()
        try:
            if path in read:
                raise Unreadable("It is listed twice")
            read.add(path)
            signature = _only_signature(path)
        except Unreadable as error:
            labelled.skipped.append((row["file"], str(error)))
            continue
        hand, questioned = hands[names.tidy(row["name"])], signature.traits
        if vary_pens and rng.random() < 0.7:
            ink, zoom = with_another_pen(signature.ink, rng)
            questioned = traits_of(ink, signature.dpi and signature.dpi * zoom)
        if row["label"].lower() == "forged":
            hand.forged.append(questioned)
        else:
            hand.genuine.append(signature.traits)
            hand.questioned.append(questioned)
    labelled.hands = list(hands.values())
    return labelled
