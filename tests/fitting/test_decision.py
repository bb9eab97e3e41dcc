import numpy as np
import pytest

from edge.evaluation.figures import reliability
from edge.fitting.decision import fit_decision
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.inference import Network

RNG = np.random.default_rng(0)
# For two unit normals at +1 and -1, the true log10 ratio at x is 2x / ln 10 and the equal error rate 15.9%.
SAME, DIFFERENT = RNG.normal(1, 1, 8000), RNG.normal(-1, 1, 24000)


def test_the_network_learns_the_true_ratio_whatever_the_class_sizes_and_exports_it():
    network = fit_decision(100 + 7 * np.r_[SAME, DIFFERENT][:, None], np.arange(32000) < 8000, decay=1e-4)
    x = np.array([-1.5, 0, 1, 1e6], np.float32)
    exported = Network(network.to_onnx())(100 + 7 * x[:, None])[0]
    assert exported[:3] == pytest.approx(2 * x[:3] / np.log(10), abs=0.08)
    assert exported[3] <= 4


def test_measures_agree_with_theory():
    assert equal_error_rate(SAME, DIFFERENT) == pytest.approx(0.159, abs=0.01)
    assert informativeness(SAME, DIFFERENT) == pytest.approx(1 - 2 * 0.159, abs=0.03)
    assert cllr(np.zeros(3), np.zeros(5)) == 1
    stated, observed = np.array(reliability(2 * SAME / np.log(10), 2 * DIFFERENT / np.log(10))).T
    assert observed[abs(stated) < 1.7] == pytest.approx(stated[abs(stated) < 1.7], abs=0.15)
