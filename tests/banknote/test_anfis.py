import numpy as np
import pytest

from edge.fitting.anfis import TRAINERS, Anfis, fit_anfis
from edge.inference import Network

trainers = pytest.mark.parametrize("trainer", TRAINERS.values(), ids=list(TRAINERS))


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
    assert ((anfis(inputs[200:]) > 0) == truth[200:]).mean() > 0.93
    assert ((fit(rules=1)(inputs[200:]) > 0) == truth[200:]).mean() < 0.7
    assert anfis.cost < fit(rounds=0).cost
    assert np.array_equal(anfis.consequents, fit().consequents)
    assert not np.array_equal(anfis.centres, fit(seed=1).centres)


def test_five_layers_by_hand():
    anfis = Anfis(np.array([[0.0], [2.0]]), np.array([[1.0], [2.0]]), np.array([[[2.0], [1.0]], [[-1.0], [5.0]]]))
    first, second = np.exp(-1 / 2), np.exp(-1 / 8)
    assert anfis(np.array([[1.0]])).item() == pytest.approx((first * 3 + second * 4) / (first + second))


def test_onnx_gives_the_same_even_far_from_every_rule():
    rng = np.random.default_rng(0)
    anfis = Anfis(rng.normal(size=(3, 5)), rng.uniform(0.5, 2, (3, 5)), rng.normal(size=(3, 6, 2)))
    inputs = np.vstack([rng.normal(size=(20, 5)), np.full(5, 100)]).astype(np.float32)
    assert Network(anfis.to_onnx())(inputs)[0] == pytest.approx(anfis(inputs), rel=1e-4, abs=1e-4)
