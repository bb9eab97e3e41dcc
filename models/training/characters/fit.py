"""Fit the tables and decision network for rows of characters: `python -m models.training.characters.fit`."""

import numpy as np

from edge.arrays import Array
from edge.fitting.decision import DecisionNetwork, fit_decision
from edge.inference import SHIPPED
from edge.judges.characters.evidence import EVIDENCE
from edge.judges.characters.judge import CharactersJudge
from edge.judges.writers.tables import save_tables
from models.training.characters import features
from models.training.characters.trials import CAUTION, CONDITIONS, NEAREST_STRANGERS, Trials, run_trials
from models.training.checksums import write_checksums
from models.training.handwriting.report import error_rates

BOUND = 5  # of the log10 ratio
WEIGHT_DECAY = 1e-4
DRAWN_FOR_RATES = 50_000  # strangers' ratios
PAPERS_FEATURES = ("direction index", "wigner", "moments", "size")
CELL_COUNTS = ("fewer cells", "more cells")


def fit_network(trials: Trials, columns: list[int], every: int = 1) -> DecisionNetwork:
    """Fit a decision network on these columns of the evidence, using one in `every` trials."""
    weight_of_one_trial = np.array(list(CONDITIONS.values())) / np.bincount(trials.condition)
    weights = (trials.weights * weight_of_one_trial[trials.condition, None])[::every]
    same_writer = np.zeros(weights.shape, bool)
    same_writer[:, 0] = True
    table = trials.evidence[::every, :, columns].reshape(weights.size, -1)
    return fit_decision(table, same_writer.ravel(), weights.ravel(), decay=WEIGHT_DECAY, bound=BOUND)


def _writer_comes_first(ratios: Array) -> Array:
    return ratios[:, 0] > ratios[:, 1:].max(1)


def print_error_rates(trials: Trials, ratios: Array) -> None:
    """Print the figures of each condition, as written and in another pen."""
    for index, condition in enumerate(CONDITIONS):
        in_condition = trials.condition == index
        for other_pen in np.unique(trials.other_pen[in_condition]):
            chosen = in_condition & (trials.other_pen == other_pen)
            # Draw the strangers as they occur, without the extra weight of the nearest.
            weights = trials.weights[chosen, 1:]
            weights[:, :NEAREST_STRANGERS] /= CAUTION
            chances = weights.ravel() / weights.sum()
            strangers = np.random.default_rng(0).choice(ratios[chosen, 1:].ravel(), DRAWN_FOR_RATES, p=chances)
            rates = error_rates(ratios[chosen, 0], strangers, CharactersJudge.thresholds)
            title = f"{condition}, another pen" if other_pen else condition
            print(f"{title}: first {_writer_comes_first(ratios[chosen]).mean():.1%}, {rates}")


def print_ablation(trials: Trials) -> None:
    """Print how often the writer comes first with the paper's features alone, and with the styles alone."""
    parts = {
        "Wigner, direction index and moments": [*PAPERS_FEATURES, *CELL_COUNTS],
        "Learned styles": [name for name in EVIDENCE if name not in PAPERS_FEATURES],
    }
    for title, names in parts.items():
        columns = [EVIDENCE.index(name) for name in names]
        network = fit_network(trials, columns, every=3)
        is_first = _writer_comes_first(network(trials.evidence[..., columns]))
        shares = []
        for index, condition in enumerate(CONDITIONS):
            as_written = (trials.condition == index) & ~trials.other_pen
            shares.append(f"{condition} {is_first[as_written].mean():.1%}")
        print(f"{title} alone, first:", "; ".join(shares))


def main() -> None:
    """Fit and save both model files, and print their figures."""
    rng = np.random.default_rng(0)
    characters = list(features.training_characters())
    tables = features.fit_codebooks(characters) | features.fixed_patterns(rng)
    unfamiliar = [*features.half_words(characters), *features.made_up_characters(rng)]
    samples = features.describe_characters(characters + unfamiliar, tables, rng)
    discriminant = features.fit_discriminant(samples, np.ones(len(samples.labels), bool))
    tables |= discriminant.usual_forms
    tables["projection"] = features.projection(samples, discriminant)
    save_tables("characters", tables)
    write_checksums()

    trials = run_trials(samples, np.random.default_rng(1))
    network = fit_network(trials, list(range(len(EVIDENCE))))
    (SHIPPED / "characters-decision.onnx").write_bytes(network.to_onnx())
    write_checksums()
    print_error_rates(trials, network(trials.evidence))
    print_ablation(trials)


if __name__ == "__main__":
    main()
