"""Retrain the signature models: python -m models.training.signature"""

import argparse
from pathlib import Path

from edge.inference import SHIPPED
from edge.judges.signature.traits import TABLES
from models.training.checksums import write_checksums
from models.training.signature import decision, descriptors, export, tables, writers

# Whether broad, and for how many steps. Brief training keeps more of the pretrained features, and errs differently.
MEMBERS = ((True, 5000), (False, 550))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="scales the steps; 0 keeps the shipped descriptors")
    parser.add_argument("--work", type=Path, default=Path("build/signature"), help="for the cache and checkpoints")
    parser.add_argument("--without", nargs="*", default=[], metavar="CORPUS", help="leave these out")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    corpora = {
        name: own for name, own in writers.load(args.work / "writers.pickle").items() if name not in args.without
    }
    if args.effort:
        checkpoints = [args.work / f"member-{seed}.pt" for seed in range(len(MEMBERS))]
        for seed, (broad, steps) in enumerate(MEMBERS):
            descriptors.train(corpora, broad, round(steps * args.effort), seed, checkpoints[seed])
        export.export(checkpoints, corpora, SHIPPED / "signature-descriptors.onnx")
        write_checksums()
    signatures = [name for name in writers.SIGNATURE_CORPORA if name in corpora]
    tables.build([writer for name in signatures for writer in corpora[name].values()], TABLES)
    write_checksums()
    decision.fit(signatures, SHIPPED / "signature-decision.onnx")
    write_checksums()


if __name__ == "__main__":
    main()
