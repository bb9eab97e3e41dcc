"""The decision network: five tanh units and one linear output, fitted by BFGS to give log10 likelihood ratios."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.optimize import minimize
from scipy.special import expit

from edge.arrays import Array, Mask

UNITS, MOST_STEPS = 5, 2000
LN10 = np.log(10)


def balanced(same: Mask, weights: Array | None = None) -> Array:
    """Weights under which both classes count alike, so that the odds learnt are a likelihood ratio."""
    weights = np.ones(len(same)) if weights is None else weights
    return np.asarray(weights / np.where(same, weights[same].sum(), weights[~same].sum()) / 2)


@dataclass(frozen=True)
class DecisionNetwork:
    hidden: Array  # (F, UNITS), for features as they come
    hidden_bias: Array
    output: Array
    output_bias: float
    bound: float  # the log10 ratio approaches this smoothly and never passes it

    def __call__(self, features: Array) -> Array:
        unbounded = np.tanh(features @ self.hidden + self.hidden_bias) @ self.output + self.output_bias
        return np.asarray(self.bound * np.tanh(unbounded / self.bound))

    def to_onnx(self, metadata: Mapping[str, str] | None = None) -> bytes:
        """A model from `features` (N, F) to `log10_lr` (N,)."""
        constants = {
            "hidden": self.hidden,
            "hidden_bias": self.hidden_bias,
            "output": self.output / self.bound,
            "output_bias": self.output_bias / self.bound,
            "bound": self.bound,
        }
        steps = [
            ("Gemm", ["features", "hidden", "hidden_bias"], "sums"),
            ("Tanh", ["sums"], "units"),
            ("MatMul", ["units", "output"], "weighted"),
            ("Add", ["weighted", "output_bias"], "shifted"),
            ("Tanh", ["shifted"], "squashed"),
            ("Mul", ["squashed", "bound"], "log10_lr"),
        ]
        graph = helper.make_graph(
            [helper.make_node(operator, inputs, [result]) for operator, inputs, result in steps],
            "decision",
            [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["N", len(self.hidden)])],
            [helper.make_tensor_value_info("log10_lr", TensorProto.FLOAT, ["N"])],
            [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, dict(metadata or {}))
        return bytes(model.SerializeToString())


def fit_decision(
    features: Array,
    same: Mask,
    weights: Array | None = None,
    *,
    decay: float | Array = 1e-3,
    bound: float = 4,
    seed: int = 0,
) -> DecisionNetwork:
    """Minimise the cost of the ratios (Cllr) on `features` (N, F). `decay` may differ for each feature."""
    mean, scale = features.mean(0), features.std(0) + 1e-6
    standard = ((features - mean) / scale).astype(np.float64)
    sign, weights = np.where(same, 1.0, -1.0), balanced(same, weights)
    count = features.shape[1]
    penalty = np.r_[np.repeat(np.broadcast_to(decay, count), UNITS), np.full(2 * UNITS, np.min(decay) / 10), 0]

    def unpack(flat: Array) -> tuple[Array, Array, Array, float]:
        hidden, hidden_bias, output = np.split(flat[:-1], [count * UNITS, (count + 1) * UNITS])
        return hidden.reshape(count, UNITS), hidden_bias, output, flat[-1]

    def cost(flat: Array) -> tuple[float, Array]:
        hidden, hidden_bias, output, output_bias = unpack(flat)
        units = np.tanh(standard @ hidden + hidden_bias)
        squashed = np.tanh((units @ output + output_bias) / bound)
        margin = sign * LN10 * bound * squashed
        outer = -weights * expit(-margin) * sign * LN10 * (1 - squashed**2)
        inner = outer[:, None] * output * (1 - units**2)
        gradient = np.r_[(standard.T @ inner).ravel(), inner.sum(0), outer @ units, outer.sum()]
        return weights @ np.logaddexp(0, -margin) + penalty @ flat**2, gradient + 2 * penalty * flat

    start = np.random.default_rng(seed).normal(0, 0.15, len(penalty))
    best = minimize(cost, start, jac=True, method="BFGS", options={"maxiter": MOST_STEPS, "gtol": 1e-4}).x
    hidden, hidden_bias, output, output_bias = unpack(best)
    hidden = hidden / scale[:, None]
    return DecisionNetwork(hidden, hidden_bias - mean @ hidden, output, output_bias, bound)
