"""The tables of docs/accuracy.md, on the corpora's `dev` writers. python -m benchmarks.accuracy"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp

from edge.arrays import Array
from edge.evaluation.cases import FITTED_COUNTS, FORGED, GENUINE, Cases, case_weights, draw_cases, fit_cases
from edge.evaluation.figures import evaluate, reliability
from edge.fitting.decision import LN10, balanced
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.inference import shipped
from edge.judges.signature.evidence import FEATURES, odds_by
from models.training.corpora import samples
from models.training.signature.decision import hands_of, kept_back_hands
from models.training.signature.writers import SIGNATURE_CORPORA

MEASURED = ("cedar", "bengali", "hindi", "utsig")
COUNTS = (1, 2, 3, 5, 7)
SHOWN = (
    "EER %",
    "Cllr",
    "Genuine: match %",
    "Genuine: suspect %",
    "Forged: match %",
    "Forged: suspect %",
    "Stranger: match %",
)
Scorer = Callable[[Array], Array]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def summary(cases: Cases, scorer: Scorer) -> tuple[float, str]:
    genuine, forged = (scorer(cases.features[cases.truth == truth]) for truth in (GENUINE, FORGED))
    return 100 * equal_error_rate(genuine, forged), f"{cllr(genuine, forged):.3f}"


def using(train: Cases, wanted: Callable[[str], bool]) -> Scorer:
    kept = np.array([wanted(name) or name.startswith("references") for name in FEATURES])
    network = fit_cases(replace(train, features=train.features * kept))
    return lambda features: network(features * kept)


def kernel_space(train: Cases) -> Scorer:
    """Features weighted by informativeness: kernel networks cannot learn to ignore the weak ones."""
    genuine, forged = (train.features[train.truth == truth].T for truth in (GENUINE, FORGED))
    scale = np.array([informativeness(*pair) for pair in zip(genuine, forged, strict=True)]) / train.features.std(0)
    return lambda features: features * scale


def radial_basis(train: Cases, units: int = 40, width: float = 1.5) -> Scorer:
    space, same = kernel_space(train), train.truth == GENUINE
    centres = kmeans2(space(train.features), units, minit="++", seed=0)[0]

    def hidden(features: Array) -> Array:
        return np.c_[np.exp(-cdist(space(features), centres, "sqeuclidean") / (2 * width**2)), np.ones(len(features))]

    signed, weights = hidden(train.features) * np.where(same, 1, -1)[:, None], balanced(same, case_weights(train))

    def cost(w: Array) -> tuple[float, Array]:
        margin = signed @ w
        return weights @ np.logaddexp(0, -margin) + 1e-4 * w @ w, 2e-4 * w - (weights * expit(-margin)) @ signed

    output = minimize(cost, np.zeros(units + 1), jac=True, method="BFGS").x
    return lambda features: hidden(features) @ output / LN10


def probabilistic(train: Cases, width: float = 0.35) -> Scorer:
    space = kernel_space(train)

    def density(features: Array, truth: int) -> Array:
        known = space(train.features[train.truth == truth])
        return logsumexp(-cdist(space(features), known, "sqeuclidean") / (2 * width**2), 1) - np.log(len(known))

    return lambda features: 4 * np.tanh((density(features, GENUINE) - density(features, FORGED)) / LN10 / 4)


def joined(parts: list[Cases]) -> Cases:
    writers = [part.writer + 1000 * index for index, part in enumerate(parts)]
    features, truth, references = (
        np.concatenate([getattr(p, f) for p in parts]) for f in ("features", "truth", "references")
    )
    return Cases(features, truth, np.concatenate(writers), references)


def tables(dev: dict[str, Cases], train: dict[str, Cases]) -> None:
    def network(features: Array) -> Array:
        return odds_by(shipped("signature-decision"), features)

    pooled, fitting = joined(list(dev.values())), joined(list(train.values()))
    five = {name: cases.where(cases.references == 5) for name, cases in {**dev, "pooled": pooled}.items()}
    row("Corpus", "References", *SHOWN, "EER interval")
    by_count = [("pooled", pooled.where(pooled.references == count)) for count in COUNTS if count != 5]
    for name, cases in [*five.items(), *by_count, ("cedar", dev["cedar"].where(dev["cedar"].references == 1))]:
        figures = evaluate(cases, network(cases.features)).figures
        interval = f"{figures['EER %'].low:.1f} to {figures['EER %'].high:.1f}"
        row(name, cases.references[0], *(figures[figure].value for figure in SHOWN), interval)
    row("Stated log10 ratio", "Observed")
    for point in reliability(*(network(pooled.features[pooled.truth == truth]) for truth in (GENUINE, FORGED))):
        row(*point)
    row("Part", "EER % alone", "Cllr alone", "EER % without it", "Cllr without it")
    for part in ("lines", "trapezoid", "junctions", "descriptors", "hopfield", "size"):
        alone, without = (using(fitting, lambda name: name.startswith(part) == on) for on in (True, False))  # noqa: B023
        row(part, *summary(five["pooled"], alone), *summary(five["pooled"], without))
    row("Network", "EER %", "Cllr")
    for name, scorer in (
        ("five tanh units", network),
        ("RBF", radial_basis(fitting)),
        ("probabilistic", probabilistic(fitting)),
    ):
        row(name, *summary(five["pooled"], scorer))
    row("Corpus left out of the decision network", "EER % on it", "Cllr on it")
    for name in sorted(dev.keys() & train.keys()):
        row(name, *summary(five[name], fit_cases(joined([cases for other, cases in train.items() if other != name]))))


def main() -> None:
    tables(
        {name: draw_cases(hands_of(samples(name, "dev"), other_pens=1), COUNTS * 3) for name in MEASURED},
        {name: draw_cases(kept_back_hands(name), FITTED_COUNTS) for name in SIGNATURE_CORPORA},
    )


if __name__ == "__main__":
    main()
