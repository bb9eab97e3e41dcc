"""How a claim and a search grow with the number of people. python -m benchmarks.galleries"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.baselines import median_ms
from benchmarks.rig import enrol
from edge.api import Inkgate
from edge.features.ink import coverage
from edge.page.reference import to_image
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer

ASKED = 20  # people with five references, whose signatures are checked
DISTINCT = 400  # the crowd's signatures repeat after this many, since deriving 100,000 would take most of an hour


@cache
def crowd_image(seed: int) -> bytes:
    return to_image(coverage(Signer(1000 + seed).sign(0)), 300)


def grow(desk: Inkgate, size: int) -> None:
    gallery = desk.judge("signature").gallery
    derive = gallery.derive
    with desk.database.transaction():
        for person in range(len(gallery.names()), size):
            # Bytes after a PNG's end make each file distinct, and are not part of the picture.
            desk.people.add(f"c-{person}", "signature", crowd_image(person % DISTINCT) + b"%08d" % person)
        once = cache(derive)
        gallery.derive = lambda image: once(image[:-8])
        gallery.refresh()
    gallery.derive = derive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    files = [(saved(Signer(seed).sign(attempt)), f"c-{seed}") for attempt in (8, 9) for seed in range(ASKED)]
    with tempfile.TemporaryDirectory() as scratch:
        enrol(Path(scratch), ASKED)
        for size in parser.parse_args().sizes:
            with Inkgate(scratch) as desk:
                grow(desk, size)
            with Inkgate(scratch) as desk:
                claim = median_ms(lambda item: desk.check(*item), files)
                first = median_ms(desk.check, [files[0][0]])
                search = median_ms(desk.check, [file for file, _ in files])
                right = sum(desk.check(file)[0].candidates[0].name == name for file, name in files)
                each = desk.database.path.stat().st_size / (size + 4 * ASKED) / 1000
            print(f"{size} people: claim {claim:.1f} ms, search {search:.1f} ms ({first:.0f} the first time),", end=" ")
            print(f"{right} of {len(files)} found, {each:.1f} kB on disk for each reference", flush=True)


if __name__ == "__main__":
    main()
