"""Train the page networks: all three, or those named."""

import argparse
import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from edge.arrays import Array
from models.training.page import materials, networks, samples
from models.training.page.context import fit_context
from models.training.page.train import export, fit
from models.training.quantise import inner_layers, quantise

# Steps and learning rate of each round, and the batch size.
ROUNDS = {
    "layout": [(4500, 1.0)],
    "finder": [(2100, 1.0), (3400, 0.8), (600, 0.15)],
    "lifter": [(4000, 1.0), (1300, 0.4)],
}
BATCH = {"layout": 48, "finder": 10, "lifter": 8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=ROUNDS, nargs="+", default=list(ROUNDS))
    parser.add_argument("--out", type=Path, default=Path("models"))
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(0)
    stock = materials.load(rng)
    pages, scenes = samples.Pages(stock, rng), samples.Scenes(stock, rng)
    jobs: dict[str, tuple[torch.nn.Module, Callable[[], tuple[Array, ...]]]] = {
        "layout": (networks.Layout(), pages.for_layout),
        "finder": (networks.Finder(), pages.for_finder),
        "lifter": (networks.Lifter(), scenes.for_lifter),
    }
    for name in arguments.only:
        network, sample = jobs[name]
        for steps, rate in ROUNDS[name]:
            before = copy.deepcopy(network.state_dict())
            fit(network, sample, steps, BATCH[name], rate)
        if name == "finder":  # the mean of its last two rounds errs less than either
            network.load_state_dict({key: (before[key] + last) / 2 for key, last in network.state_dict().items()})
        export(network, arguments.out / f"page-{name}.onnx")
        if name == "finder":
            fit_context(pages, arguments.out / "page-finder.onnx")
            quantise(
                arguments.out / "page-finder.onnx",
                (sample()[0][None].astype(np.float32) for _ in range(80)),
                inner_layers,
            )


if __name__ == "__main__":
    main()
