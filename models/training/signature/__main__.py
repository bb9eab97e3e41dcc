"""Retrain the signature models: python -m models.training.signature"""

import argparse
from pathlib import Path

from edge.inference import SHIPPED
from edge.judges.signature.traits import TABLES
from models.training.signature import decision, descriptors, export, tables, writers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000, help="of the descriptor network; 0 keeps the shipped one")
    parser.add_argument("--work", type=Path, default=Path("build/signature"), help="for the cache and checkpoints")
    parser.add_argument("--without", nargs="*", default=[], metavar="CORPUS", help="leave these out")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    corpora = {
        name: own for name, own in writers.load(args.work / "writers.pickle").items() if name not in args.without
    }
    if args.steps:
        descriptors.train(corpora, args.steps, args.work / "descriptors.pt")
        export.export(args.work / "descriptors.pt", SHIPPED / "signature-descriptors.onnx")
    signatures = [name for name in writers.SIGNATURE_CORPORA if name in corpora]
    tables.build([writer for name in signatures for writer in corpora[name].values()], TABLES)
    decision.fit(signatures, SHIPPED / "signature-decision.onnx")


if __name__ == "__main__":
    main()
