"""The tables of docs/accuracy.md, on the corpora's `dev` writers. python -m benchmarks.accuracy"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp

from edge.arrays import Array
from edge.evaluation.cases import FORGED, GENUINE, Draw, Hand, Trials, draw_cases, joined
from edge.evaluation.figures import evaluate, reliability
from edge.evaluation.fit import case_weights, fit_cases
from edge.evaluation.report import choice_tables
from edge.fitting.decision import LN10, balanced
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.inference import shipped
from edge.judges.signature.caution import odds_by, stated_odds
from edge.judges.signature.evidence import FEATURES, Profile
from edge.judges.signature.rates import RateTable
from models.training.corpora import samples
from models.training.signature.decision import unseen_cases
from models.training.signature.hands import hands_of
from models.training.signature.writers import SIGNATURE_CORPORA

LATER_SITTINGS = ("utsig", "svc", "ssbi")
MIXED_SITTINGS = ("cedar", "bengali", "hindi")  # these do not tell their sittings
DRAWS = [Draw(count) for count in (1, 1, 2, 3, 3, 5, 5, 5, 5, 7)]
PARTS = (
    "descriptors",
    "local hopfield",
    "hopfield",
    "trapezoid",
    "local trapezoid",
    "junctions",
    "local (junctions|nodes)",
    "lines",
    "size",
)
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


def summary(cases: Trials, scorer: Scorer) -> tuple[float, str]:
    genuine, forged = (scorer(cases.features[cases.truth == truth]) for truth in (GENUINE, FORGED))
    return 100 * equal_error_rate(genuine, forged), f"{cllr(genuine, forged):.3f}"


def using(train: Trials, part: str, alone: bool) -> Scorer:
    """The decision network, refitted with the features that begin with `part` alone, or without them."""
    kept = np.array([bool(re.match(part, name)) == alone or name.startswith("references") for name in FEATURES])
    network = fit_cases(replace(train, features=train.features * kept))
    return lambda features: stated_odds(network(features * kept), features)


def kernel_space(train: Trials) -> Scorer:
    """Features weighted by informativeness: kernel networks cannot learn to ignore the weak ones."""
    genuine, forged = (train.features[train.truth == truth].T for truth in (GENUINE, FORGED))
    scale = np.array([informativeness(*pair) for pair in zip(genuine, forged, strict=True)]) / train.features.std(0)
    return lambda features: features * scale


def radial_basis(train: Trials, units: int = 40, width: float = 1.5) -> Scorer:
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


def probabilistic(train: Trials, width: float = 0.35) -> Scorer:
    space = kernel_space(train)

    def density(features: Array, truth: int) -> Array:
        known = space(train.features[train.truth == truth])
        return logsumexp(-cdist(space(features), known, "sqeuclidean") / (2 * width**2), 1) - np.log(len(known))

    return lambda features: 4 * np.tanh((density(features, GENUINE) - density(features, FORGED)) / LN10 / 4)


def shipped_odds(features: Array) -> Array:
    return odds_by(shipped("signature-decision"), features)


def error_rates(dev: dict[str, Trials], later: Trials, mixed: Trials) -> None:
    table = RateTable.of(shipped("signature-decision"))
    row("Corpus", "References", *SHOWN, "EER interval")
    measured = [(name, cases, 5) for name, cases in dev.items()]
    measured += [("later sittings", later, count) for count in (1, 2, 3, 5, 7)]
    measured += [("unknown sittings", mixed, count) for count in (1, 5)]
    for name, cases, count in measured:
        cases = cases.where(cases.references == count)
        figures = evaluate(cases, shipped_odds(cases.features), table).figures
        interval = f"{figures['EER %'].low:.1f} to {figures['EER %'].high:.1f}"
        row(name, count, *(figures[figure].value for figure in SHOWN), interval)
    five = later.where(later.references == 5)
    for columns, rows in choice_tables(evaluate(five, shipped_odds(five.features), table)):
        for cells in (columns, *rows):
            row(*cells)
    row("Stated log10 ratio", "Observed")
    for point in reliability(*(shipped_odds(later.features[later.truth == truth]) for truth in (GENUINE, FORGED))):
        row(*point)


def parts(train: Trials, dev: Trials) -> None:
    five = dev.where(dev.references == 5)
    row("Part", "EER % alone", "Cllr alone", "EER % without it", "Cllr without it")
    for part in PARTS:
        row(part, *summary(five, using(train, part, alone=True)), *summary(five, using(train, part, alone=False)))
    row("Network", "EER %", "Cllr")
    row("five tanh units", *summary(five, using(train, "", alone=True)))
    row("the same, withholding nothing", *summary(five, fit_cases(train)))
    row("RBF", *summary(five, radial_basis(train)))
    row("probabilistic", *summary(five, probabilistic(train)))


def visits(hands: list[Hand]) -> None:
    """Five references from the first sitting; some of the second are accepted; the third is questioned."""
    table = RateTable.of(shipped("signature-decision"))
    row("Accepted on a later day", *SHOWN)
    for accepted in (0, 1, 3):
        visitors = []
        for hand in (hand for hand in hands if len(hand.sittings) == 3):
            first, second, third = ([one for one in hand.genuine if one.sitting == day] for day in "123")
            references = [one.enrolled for one in first[:5] + second[:accepted]]
            profile = Profile(references, days=2 if accepted else 1)
            questioned = [one.questioned for one in third] + hand.forged
            features = np.array([profile.evidence(signature)[0] for signature in questioned])
            truth = np.array([GENUINE] * len(third) + [FORGED] * len(hand.forged))
            same = np.ones(len(truth), int)
            visitors.append(Trials(features, truth, 0 * same, len(references) * same, same > 0))
        cases = joined(visitors)
        figures = evaluate(cases, shipped_odds(cases.features), table).figures
        row(accepted, *(figures[figure].value for figure in SHOWN if figure in figures))


def main() -> None:
    hands = {name: hands_of(samples(name, "dev"), other_pen=1, most=27) for name in LATER_SITTINGS}
    hands |= {name: hands_of(samples(name, "dev"), other_pen=1) for name in MIXED_SITTINGS}
    dev = {name: draw_cases(own, DRAWS) for name, own in hands.items()}
    later = joined([dev[name] for name in LATER_SITTINGS])
    mixed = joined([dev[name] for name in MIXED_SITTINGS])
    error_rates(dev, later, mixed)
    visits([hand for name in LATER_SITTINGS for hand in hands[name]])
    parts(joined([unseen_cases(name) for name in SIGNATURE_CORPORA]), joined([later, mixed]))


if __name__ == "__main__":
    main()
