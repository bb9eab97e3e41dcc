"""Retrain the signature models: python -m models.training.signature"""

import argparse
import pickle
from collections.abc import Collection
from pathlib import Path

from edge.evaluation.cases import Trials, joined
from edge.inference import SHIPPED, shipped
from models.training.checksums import write_checksums
from models.training.signature import decision, descriptors, export, tables, writers
from models.training.signature.writers import SIGNATURE_CORPORA, Corpora

# A desk meets people unlike any corpus. To learn how sure it may be of them, a stand-in network is trained without
# these corpora, and the decision network is also fitted on what the stand-in makes of all their writers.
FOREIGN_CORPORA = ("utsig", "svc")


def _install(corpora: Corpora, left_out: Collection[str], effort: float, work: Path) -> None:
    """Train a descriptor network without some corpora, and put it and its tables in `models/`."""
    used = {name: own for name, own in corpora.items() if name not in left_out}
    work.mkdir(exist_ok=True)
    export.export(descriptors.train(used, effort, work), used, SHIPPED / "signature-descriptors.onnx")
    write_checksums()
    shipped.cache_clear()
    known = [writer for name in SIGNATURE_CORPORA for writer in used.get(name, [])]
    tables.build(known, [writer for name in SIGNATURE_CORPORA for writer in writers.read(name, unseen=True)])
    write_checksums()


def _foreign_cases(corpora: Corpora, effort: float, work: Path) -> Trials:
    """Comparisons of all writers of the FOREIGN_CORPORA, by the stand-in."""
    cache = work / "foreign-cases.pickle"
    if not cache.exists():
        _install(corpora, FOREIGN_CORPORA, effort, work / "stand-in")
        cases = joined([decision.unseen_cases(name, FOREIGN_CORPORA) for name in FOREIGN_CORPORA])
        cache.write_bytes(pickle.dumps(cases))
    loaded: Trials = pickle.loads(cache.read_bytes())
    return loaded


def main() -> None:
    """Write the descriptor network, its tables and the decision network to `models/`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="scales the amounts of data and training")
    parser.add_argument("--work", type=Path, default=Path("build/signature"), help="a run resumes from what is here")
    parser.add_argument("--without", nargs="*", default=[], metavar="CORPUS", help="leave these out")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    corpora = writers.load(arguments.work / "writers.pickle")
    foreign = _foreign_cases(corpora, arguments.effort, arguments.work)
    _install(corpora, arguments.without, arguments.effort, arguments.work / "shipped")
    familiar = joined([decision.unseen_cases(name) for name in SIGNATURE_CORPORA if name not in arguments.without])
    decision.fit(familiar, foreign, SHIPPED / "signature-decision.onnx")
    write_checksums()


if __name__ == "__main__":
    main()
