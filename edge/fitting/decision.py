"""The decision network: five tanh units and one linear output, fitted by BFGS to give log10 likelihood ratios."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.optimize import minimize
from scipy.special import expit

from edge.arrays import Array, Mask

UNITS = 5  # in the hidden layer
MOST_STEPS = 2000  # of BFGS
GRADIENT_TOLERANCE = 1e-4  # BFGS stops below this
FIRST_WEIGHT_DEVIATION = 0.15  # of the random weights that the fit starts from
LN10 = np.log(10)


def balanced(same: Mask, weights: Array | None = None) -> Array:
    """Scale the samples' weights so that each class sums to a half, which makes the fitted odds a likelihood ratio."""
    if weights is None:
        weights = np.ones(len(same))
    class_totals = np.where(same, weights[same].sum(), weights[~same].sum())
    return np.asarray(weights / class_totals / 2)


@dataclass(frozen=True)
class DecisionNetwork:
    """The weights of a decision network for F features."""

    hidden: Array
    """(F, UNITS)."""
    hidden_bias: Array
    """(UNITS,)."""
    output: Array
    """(UNITS,)."""
    output_bias: float
    bound: float
    """The log10 ratio approaches this smoothly, in either direction, and never passes it."""

    def __call__(self, features: Array) -> Array:
        """Return the log10 likelihood ratios (...,) for `features` (..., F)."""
        units = np.tanh(features @ self.hidden + self.hidden_bias)
        unbounded = units @ self.output + self.output_bias
        return np.asarray(self.bound * np.tanh(unbounded / self.bound))

    def to_onnx(self, metadata: Mapping[str, str] | None = None) -> bytes:
        """Return an ONNX model from `features` (N, F) to `log10_lr` (N,)."""
        constants = {
            "hidden": self.hidden,
            "hidden_bias": self.hidden_bias,
            "output": self.output / self.bound,
            "output_bias": self.output_bias / self.bound,
            "bound": self.bound,
        }
        nodes = [
            helper.make_node("Gemm", ["features", "hidden", "hidden_bias"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["units"]),
            helper.make_node("MatMul", ["units", "output"], ["weighted"]),
            helper.make_node("Add", ["weighted", "output_bias"], ["shifted"]),
            helper.make_node("Tanh", ["shifted"], ["squashed"]),
            helper.make_node("Mul", ["squashed", "bound"], ["log10_lr"]),
        ]
        graph = helper.make_graph(
            nodes,
            "decision",
            [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["N", len(self.hidden)])],
            [helper.make_tensor_value_info("log10_lr", TensorProto.FLOAT, ["N"])],
            [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, dict(metadata or {}))
        return bytes(model.SerializeToString())


def _unflattened(parameters: Array, feature_count: int, bound: float) -> DecisionNetwork:
    """Read a network from the flat vector that BFGS works on, which holds the fields in their order."""
    hidden_end = feature_count * UNITS
    hidden, hidden_bias, output = np.split(parameters[:-1], [hidden_end, hidden_end + UNITS])
    return DecisionNetwork(hidden.reshape(feature_count, UNITS), hidden_bias, output, parameters[-1], bound)


def _decay_of_each_parameter(decay: float | Array, feature_count: int) -> Array:
    """Spread the features' weight decay over the flat vector. Later weights get a tenth, and the last bias none."""
    of_hidden = np.repeat(np.broadcast_to(decay, feature_count), UNITS)
    of_hidden_bias_and_output = np.full(2 * UNITS, np.min(decay) / 10)
    return np.concatenate([of_hidden, of_hidden_bias_and_output, [0]])


def fit_decision(
    features: Array,
    same: Mask,
    weights: Array | None = None,
    *,
    decay: float | Array = 1e-3,
    bound: float = 4,
    seed: int = 0,
) -> DecisionNetwork:
    """Fit a network to `features` (N, F) by minimising the cost of its ratios (Cllr).

    `same` (N,) is true for the honest claims, and `weights` (N,) says how much each sample counts within its class.
    `decay` is the weight decay, one for all features or one for each.
    """
    feature_count = features.shape[1]
    mean = features.mean(axis=0)
    deviation = features.std(axis=0) + 1e-6
    standardised = ((features - mean) / deviation).astype(np.float64)
    sign = np.where(same, 1.0, -1.0)
    sample_weights = balanced(same, weights)
    weight_decay = _decay_of_each_parameter(decay, feature_count)

    def cost_and_gradient(parameters: Array) -> tuple[float, Array]:
        network = _unflattened(parameters, feature_count, bound)
        units = np.tanh(standardised @ network.hidden + network.hidden_bias)
        squashed = np.tanh((units @ network.output + network.output_bias) / bound)
        margin = sign * LN10 * bound * squashed
        cost = sample_weights @ np.logaddexp(0, -margin) + weight_decay @ parameters**2

        # Back-propagation.
        output_error = -sample_weights * expit(-margin) * sign * LN10 * (1 - squashed**2)
        unit_errors = output_error[:, None] * network.output * (1 - units**2)
        gradient = np.concatenate(
            [
                (standardised.T @ unit_errors).ravel(),
                unit_errors.sum(axis=0),
                output_error @ units,
                [output_error.sum()],
            ]
        )
        return cost, gradient + 2 * weight_decay * parameters

    start = np.random.default_rng(seed).normal(0, FIRST_WEIGHT_DEVIATION, len(weight_decay))
    options = {"maxiter": MOST_STEPS, "gtol": GRADIENT_TOLERANCE}
    result = minimize(cost_and_gradient, start, jac=True, method="BFGS", options=options)
    best = _unflattened(result.x, feature_count, bound)

    # Fold the standardisation into the first layer, so that the network takes the features as they come.
    hidden = best.hidden / deviation[:, None]
    return DecisionNetwork(hidden, best.hidden_bias - mean @ hidden, best.output, best.output_bias, bound)
