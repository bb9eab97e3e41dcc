"""What Hopfield mending adds where rules and stamps hide strokes. python -m benchmarks.mending"""

from collections import defaultdict

import cv2
import numpy as np

from benchmarks.accuracy import MIXED_SITTINGS, row
from edge.arrays import Ink, Mask
from edge.fitting.measures import equal_error_rate
from edge.inference import shipped
from edge.judges.signature.caution import odds_by
from edge.judges.signature.evidence import Profile
from edge.judges.signature.traits import restored, traits_of
from edge.page.decode import read_pages
from edge.page.signatures import find_signatures
from models.training.corpora import samples

WRITERS, EACH = 10, 4


def ruled(ink: Ink, rng: np.random.Generator) -> Mask:
    return np.broadcast_to(((np.arange(len(ink)) + rng.integers(70)) % 70 < 6)[:, None], ink.shape).copy()


def stamped(ink: Ink, rng: np.random.Generator) -> Mask:
    stamp, (x, y) = np.zeros(ink.shape, np.uint8), (rng.uniform(0.3, 0.7, 2) * ink.shape[::-1]).astype(int)
    for radius in (110, 160):
        cv2.circle(stamp, (x, y), radius, 1, 6)
    cv2.putText(stamp, "RECEIVED", (x - 100, y + 15), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 255, 4)
    return stamp > 0


def main() -> None:
    rng, scores = np.random.default_rng(0), defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    network = shipped("signature-decision")
    for corpus in MIXED_SITTINGS:
        files = defaultdict[str, dict[str, list[bytes]]](lambda: defaultdict(list))
        for entry, data in samples(corpus, "dev"):
            files[entry["writer"]][entry["kind"]].append(data)
        for own in [own for own in files.values() if len(own["genuine"]) >= 5 + EACH][:WRITERS]:
            genuine, forged = (
                [
                    find_signatures(next(read_pages(own[kind][i])))[0].ink
                    for i in rng.permutation(len(own[kind]))[:count]
                ]
                for kind, count in (("genuine", 5 + EACH), ("skilled", EACH))
            )
            profile = Profile([traits_of(ink, 300) for ink in genuine[:5]])
            for kind, ink in [*(("genuine", ink) for ink in genuine[5:]), *(("forged", ink) for ink in forged)]:
                versions = {"clean": traits_of(ink, 300)}
                for damage in (ruled, stamped):
                    lost = damage(ink, rng)
                    versions[f"{damage.__name__}, cut"] = traits_of(ink * ~lost, 300)
                    versions[f"{damage.__name__}, mended"] = traits_of(*restored(ink * ~lost, 300, lost))
                for name, traits in versions.items():
                    scores[name][kind].append(odds_by(network, profile.evidence(traits)[0][None])[0])
    row("Signature", "EER %", "Mean log10 ratio, genuine", "Mean log10 ratio, forged")
    for name, by_kind in scores.items():
        honest, false = np.array(by_kind["genuine"]), np.array(by_kind["forged"])
        row(name, 100 * equal_error_rate(honest, false), float(honest.mean()), float(false.mean()))


if __name__ == "__main__":
    main()
