"""Retrain the signature models: python -m models.training.signature"""

import argparse
import pickle
from collections.abc import Collection, Mapping
from pathlib import Path

from edge.evaluation.cases import Trials, joined
from edge.inference import SHIPPED, shipped
from models.training.checksums import write_checksums
from models.training.signature import decision, descriptors, export, tables, writers
from models.training.signature.convnext import ConvNext
from models.training.signature.network import Descriptors
from models.training.signature.resnet import ResNet
from models.training.signature.writers import SIGNATURE_CORPORA, Corpora

Members = Mapping[type[Descriptors], int]  # each with its steps of training

MEMBERS: Members = {ResNet: 3000, ConvNext: 1800}
# A desk meets people unlike any corpus. To learn how sure it may be of them, a stand-in network is trained without
# these corpora, and the decision network is also fitted on what the stand-in makes of all their writers.
FOREIGN_CORPORA = ("utsig", "svc")
STAND_IN: Members = {ResNet: 700}


def _install(corpora: Corpora, left_out: Collection[str], members: Members, work: Path) -> None:
    """Train descriptor networks without some corpora, and put their model and its tables in `models/`."""
    used = {name: own for name, own in corpora.items() if name not in left_out}
    work.mkdir(exist_ok=True)
    trained = [descriptors.train(kind, used, steps, work / f"{kind.__name__}.pt") for kind, steps in members.items()]
    export.export(trained, used, SHIPPED / "signature-descriptors.onnx")
    write_checksums()
    shipped.cache_clear()
    known = [writer for name in SIGNATURE_CORPORA for writer in used.get(name, [])]
    tables.build(known, [writer for name in SIGNATURE_CORPORA for writer in writers.read(name, unseen=True)])
    write_checksums()


def _foreign_cases(corpora: Corpora, work: Path) -> Trials:
    cache = work / "foreign-cases.pickle"
    if not cache.exists():
        _install(corpora, FOREIGN_CORPORA, STAND_IN, work / "stand-in")
        cases = joined([decision.unseen_cases(name, FOREIGN_CORPORA) for name in FOREIGN_CORPORA])
        cache.write_bytes(pickle.dumps(cases))
    loaded: Trials = pickle.loads(cache.read_bytes())
    return loaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="scales the members' steps")
    parser.add_argument("--work", type=Path, default=Path("build/signature"), help="a run resumes from what is here")
    parser.add_argument("--without", nargs="*", default=[], metavar="CORPUS", help="leave these out")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    corpora = writers.load(arguments.work / "writers.pickle")
    foreign = _foreign_cases(corpora, arguments.work)
    members = {kind: round(arguments.effort * steps) for kind, steps in MEMBERS.items()}
    _install(corpora, arguments.without, members, arguments.work / "members")
    familiar = joined([decision.unseen_cases(name) for name in SIGNATURE_CORPORA if name not in arguments.without])
    decision.fit(familiar, foreign, SHIPPED / "signature-decision.onnx")
    write_checksums()


if __name__ == "__main__":
    main()
