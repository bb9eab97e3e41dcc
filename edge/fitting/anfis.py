"""Fit an ANFIS (adaptive neuro-fuzzy inference system) of the Takagi-Sugeno type, whose outputs are log odds.

It is a mixture of linear functions, called rules. Its five layers are: each input's Gaussian membership in each
rule; their product, the rule's firing strength; the rule's share of all strengths; that share times the rule's
linear function (its consequent); and the sum over the rules.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.fitting.genetic import genetic_algorithm
from edge.fitting.logistic import logistic_fit
from edge.fitting.swarm import particle_swarm

Trainer = Callable[[Callable[[Array], float], Array, int, np.random.Generator], Array]
"""Takes a cost function, a first population, a number of rounds and a generator. Returns the best genes."""
TRAINERS: dict[str, Trainer] = {"genetic algorithm": genetic_algorithm, "particle swarm": particle_swarm}

TRIAL_STEPS = 2  # of Newton's method, for each set of memberships that a trainer tries
FULL_STEPS = 30  # of Newton's method, for a fit that is kept
# Widths are searched as natural logs of multiples of the input's standard deviation.
LOG_WIDTH_RANGE = (0, 3)  # narrower rules would each learn a few samples by heart
FIRST_LOG_WIDTH_MEAN = 0.7
FIRST_LOG_WIDTH_DEVIATION = 0.3


@dataclass(frozen=True)
class Anfis:
    """The parameters of an ANFIS. It is run as the model that `to_onnx` gives."""

    centres: Array
    """(rules, inputs): the means of the Gaussian memberships."""
    widths: Array
    """(rules, inputs): their standard deviations."""
    consequents: Array
    """(rules, inputs + 1, outputs): each rule's linear function, its constant last."""
    cost: float = 0.0
    """The penalised log loss at the end of fitting."""

    @classmethod
    def of_one_rule(cls, rule: Array) -> Anfis:
        """Return the ANFIS that equals the linear function `rule` (inputs + 1, outputs)."""
        shape = (1, len(rule) - 1)
        return cls(np.zeros(shape), np.ones(shape), rule[None])

    def to_onnx(self) -> bytes:
        """Return an ONNX model from `inputs` (N, inputs) to `log_odds` (N, outputs)."""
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
        inputs = helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["rows", self.centres.shape[1]])
        outputs = helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, ["rows", self.consequents.shape[2]])
        graph = helper.make_graph(nodes, "anfis", [inputs], [outputs], tensors)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def _with_ones(inputs: Array) -> Array:
    """Append the column of ones that a linear function's constant multiplies."""
    return np.column_stack([inputs, np.ones(len(inputs), inputs.dtype)])


def _rule_shares(inputs: Array, centres: Array, widths: Array) -> Array:
    """Compute layers 1 to 3: each rule's share of the firing strength, (N, rules)."""
    log_strengths = -0.5 * np.square((inputs[:, None] - centres) / widths).sum(axis=2)
    strengths = np.exp(log_strengths - log_strengths.max(axis=1, keepdims=True))
    return strengths / strengths.sum(axis=1, keepdims=True)


def _linear_terms(inputs: Array, centres: Array, widths: Array) -> Array:
    """Return the terms (N, rules * (inputs + 1)) whose sum, weighted by the consequents, is the output."""
    shares = _rule_shares(inputs, centres, widths)
    terms = shares[:, :, None] * _with_ones(inputs)[:, None]
    return terms.reshape(len(inputs), -1)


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
    """Fit an ANFIS that predicts the yes-or-no `truth` (N, outputs) from `inputs` (N, inputs).

    The trainer searches the membership functions; for each set that it tries, the consequents are solved for.
    `stiffness` (inputs + 1,) holds every rule near the linear function `prior` (inputs + 1, outputs), by default zero.
    """
    rng = np.random.default_rng(seed)
    outputs = truth.shape[1]
    deviations = inputs.std(axis=0) + 1e-3
    if prior is None:
        prior = np.zeros((inputs.shape[1] + 1, outputs))
    prior_of_all_rules = np.tile(prior.T, rules)
    stiffness_of_all_rules = np.tile(stiffness, rules)

    # Every rule starts from the best single one, which leaves few Newton steps to each trial.
    starts = []
    for wanted, prior_rule in zip(truth.T, prior.T, strict=True):
        single_rule = logistic_fit(_with_ones(inputs), wanted, prior_rule, stiffness * rules, prior_rule, FULL_STEPS)
        starts.append(np.tile(single_rule.weights, rules))

    def solve(genes: Array, steps: int) -> Anfis:
        """Fit the consequents for the memberships that `genes` holds: all centres, then all log widths."""
        centres, log_widths = genes.reshape(2, rules, -1)
        widths = deviations * np.exp(log_widths.clip(*LOG_WIDTH_RANGE))
        terms = _linear_terms(inputs, centres, widths)
        fits = [
            logistic_fit(terms, truth[:, output], prior_of_all_rules[output], stiffness_of_all_rules, start, steps)
            for output, start in enumerate(starts)
        ]
        consequents = np.column_stack([fit.weights for fit in fits]).reshape(rules, -1, outputs)
        return Anfis(centres, widths, consequents, sum(fit.cost for fit in fits))

    drawn_samples = rng.integers(len(inputs), size=(population, rules))
    first_centres = inputs[drawn_samples].reshape(population, -1)
    first_log_widths = rng.normal(FIRST_LOG_WIDTH_MEAN, FIRST_LOG_WIDTH_DEVIATION, first_centres.shape)
    first_population = np.hstack([first_centres, first_log_widths])
    best_genes = trainer(lambda genes: solve(genes, TRIAL_STEPS).cost, first_population, rounds, rng)
    return solve(best_genes, FULL_STEPS)
