"""A five-layer Takagi-Sugeno ANFIS whose outputs are log odds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.fitting.genetic import genetic_algorithm
from edge.fitting.swarm import particle_swarm

Trainer = Callable[[Callable[[Array], float], Array, int, np.random.Generator], Array]
TRAINERS: dict[str, Trainer] = {"genetic algorithm": genetic_algorithm, "particle swarm": particle_swarm}


def _with_ones(inputs: Array) -> Array:
    return np.column_stack([inputs, np.ones(len(inputs), inputs.dtype)])


def _firing(inputs: Array, centres: Array, widths: Array) -> Array:
    """Layers 1 to 3, (N, rules): Gaussian memberships, their product for each rule, and its share of all."""
    logs = -0.5 * np.square((inputs[:, None] - centres) / widths).sum(axis=2)
    strengths = np.exp(logs - logs.max(axis=1, keepdims=True))
    shares: Array = strengths / strengths.sum(axis=1, keepdims=True)
    return shares


def _terms(inputs: Array, centres: Array, widths: Array) -> Array:
    """(N, rules * (inputs + 1)). Layers 4 and 5 are linear in these."""
    return (_firing(inputs, centres, widths)[:, :, None] * _with_ones(inputs)[:, None]).reshape(len(inputs), -1)


@dataclass(frozen=True)
class Anfis:
    centres: Array
    """(rules, inputs), as are the widths."""
    widths: Array
    consequents: Array
    """(rules, inputs + 1, outputs): each rule's linear function, its constant last."""
    cost: float = 0.0
    """What training left of the penalised log loss."""

    @classmethod
    def of_one_rule(cls, rule: Array) -> "Anfis":
        """From a linear function (inputs + 1, outputs)."""
        return cls(np.zeros((1, len(rule) - 1)), np.ones((1, len(rule) - 1)), rule[None])

    def __call__(self, inputs: Array) -> Array:
        """(N, inputs) to (N, outputs)."""
        outputs: Array = _terms(inputs, self.centres, self.widths) @ np.concatenate(self.consequents)
        return outputs

    def to_onnx(self) -> bytes:
        from onnx import TensorProto, helper, numpy_helper  # here, as it is slow to load and judging does without

        constants = {
            "centres": self.centres,
            "widths": self.widths,
            "minus_half": np.array(-0.5),
            "slopes": self.consequents[:, :-1],
            "offsets": self.consequents[:, -1],
        }
        tensors = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()]
        tensors += [numpy_helper.from_array(np.array([axis], np.int64), f"axis{axis}") for axis in (1, 2)]
        node = helper.make_node
        nodes = [
            node("Unsqueeze", ["inputs", "axis1"], ["for_each_rule"]),
            node("Sub", ["for_each_rule", "centres"], ["offset"]),
            node("Div", ["offset", "widths"], ["distance"]),
            node("Mul", ["distance", "distance"], ["squared"]),
            # Layers 1 and 2 work in logarithms, so that an input far from every rule does not give 0 / 0.
            node("Mul", ["squared", "minus_half"], ["layer1_membership"]),
            node("ReduceSum", ["layer1_membership", "axis2"], ["layer2_firing"], keepdims=1),
            node("Softmax", ["layer2_firing"], ["layer3_share"], axis=1),
            node("Einsum", ["inputs", "slopes"], ["sloped"], equation="ni,rio->nro"),
            node("Add", ["sloped", "offsets"], ["consequent"]),
            node("Mul", ["layer3_share", "consequent"], ["layer4_weighted"]),
            node("ReduceSum", ["layer4_weighted", "axis1"], ["log_odds"], keepdims=0),
        ]
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])]
            for name, width in (("inputs", self.centres.shape[1]), ("log_odds", self.consequents.shape[2]))
        )
        graph = helper.make_graph(nodes, "anfis", inputs, outputs, tensors)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def logistic_fit(
    terms: Array, truth: Array, prior: Array, stiffness: Array, start: Array, steps: int
) -> tuple[Array, float]:
    """Weights for one output and their cost, by Newton's method. `stiffness` pulls each toward its `prior`."""

    def cost(weights: Array) -> float:
        logits = terms @ weights
        return float((np.logaddexp(0, logits) - truth * logits).sum() + 0.5 * stiffness @ np.square(weights - prior))

    weights, least = start, cost(start)
    for _ in range(steps):
        belief = 0.5 + 0.5 * np.tanh(terms @ weights / 2)
        scaled = terms * np.sqrt(belief * (1 - belief))[:, None]
        slope = terms.T @ (belief - truth) + stiffness * (weights - prior)
        step = np.linalg.solve(scaled.T @ scaled + np.diag(stiffness), slope)
        before = least
        for share in 0.5 ** np.arange(8):
            if (tried := cost(weights - share * step)) < least:
                weights, least = weights - share * step, tried
                break
        if before - least < 0.01 * least:
            break
    return weights, least


def fit_anfis(
    inputs: Array,
    truth: Array,
    trainer: Trainer,
    *,
    rules: int,
    stiffness: Array,
    prior: Array | None = None,
    population: int = 12,
    rounds: int = 12,
    seed: int = 0,
) -> Anfis:
    """Fit (N, inputs) to yes-or-no `truth` (N, outputs).

    The trainer searches the membership functions; for each set that it tries, the consequents are solved for.
    `stiffness` (inputs + 1,) holds every rule near the linear function `prior` (inputs + 1, outputs), by default zero.
    """
    rng, spread = np.random.default_rng(seed), inputs.std(axis=0) + 1e-3
    prior = np.zeros((inputs.shape[1] + 1, truth.shape[1])) if prior is None else prior
    priors, stiff = np.tile(prior.T, rules), np.tile(stiffness, rules)
    # Every rule starts from the best single one, which leaves few Newton steps to each trial.
    starts = [
        np.tile(logistic_fit(_with_ones(inputs), wanted, rule, stiffness * rules, rule, 30)[0], rules)
        for wanted, rule in zip(truth.T, prior.T, strict=True)
    ]

    def solved(genes: Array, steps: int) -> Anfis:
        centres, log_widths = genes.reshape(2, rules, -1)
        widths = spread * np.exp(log_widths.clip(0, 3))  # narrower rules would each learn a few notes by heart
        terms = _terms(inputs, centres, widths)
        fits = [logistic_fit(terms, truth[:, n], priors[n], stiff, start, steps) for n, start in enumerate(starts)]
        consequents = np.column_stack([weights for weights, _ in fits]).reshape(rules, -1, truth.shape[1])
        return Anfis(centres, widths, consequents, sum(cost for _, cost in fits))

    centres = inputs[rng.integers(len(inputs), size=(population, rules))].reshape(population, -1)
    first = np.hstack([centres, rng.normal(0.7, 0.3, centres.shape)])
    return solved(trainer(lambda genes: solved(genes, 2).cost, first, rounds, rng), 30)
