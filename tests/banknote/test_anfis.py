import numpy as np
import pytest

from edge.fitting.anfis import TRAINERS, Anfis, fit_anfis
from edge.inference import Network

trainers = pytest.mark.parametrize("trainer", TRAINERS.values(), ids=list(TRAINERS))


def run(anfis, inputs):
    (log_odds,) = Network(anfis.to_onnx())(inputs.astype(np.float32))
    return log_odds


@trainers
def test_a_trainer_finds_a_minimum_outside_its_first_population(trainer):
    rng = np.random.default_rng(0)
    best = trainer(lambda genes: float(np.square(genes - 3).sum()), rng.normal(size=(20, 4)), 80, rng)
    assert best == pytest.approx([3] * 4, abs=0.1)


@trainers
def test_learns_what_no_single_rule_can_and_repeats_itself(trainer):
    inputs = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    truth = (inputs[:, :1] * inputs[:, 1:] > 0).astype(float)

    def fit(rules=2, **options):
        return fit_anfis(inputs[:200], truth[:200], trainer, rules=rules, stiffness=np.full(3, 0.01), **options)

    anfis = fit()
    assert ((run(anfis, inputs[200:]) > 0) == truth[200:]).mean() > 0.93
    assert ((run(fit(rules=1), inputs[200:]) > 0) == truth[200:]).mean() < 0.7
    assert anfis.cost < fit(rounds=0).cost
    assert np.array_equal(anfis.consequents, fit().consequents)
    assert not np.array_equal(anfis.centres, fit(seed=1).centres)


TWO_RULES = Anfis(
    centres=np.array([[0.0], [2.0]]),
    widths=np.array([[1.0], [2.0]]),
    consequents=np.array([[[2.0], [1.0]], [[-1.0], [5.0]]]),  # 2x + 1 and 5 - x
)


def test_five_layers_by_hand():
    first_strength = np.exp(-1 / 2)
    second_strength = np.exp(-1 / 8)
    expected = (first_strength * 3 + second_strength * 4) / (first_strength + second_strength)
    assert run(TWO_RULES, np.array([[1.0]])).item() == pytest.approx(expected)


def test_far_from_every_rule_the_widest_one_decides():
    assert run(TWO_RULES, np.array([[100.0]])).item() == pytest.approx(5 - 100)
