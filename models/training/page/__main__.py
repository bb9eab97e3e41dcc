"""Train the page networks: all three, or those named."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from edge.arrays import Array
from models.training.checksums import write_checksums
from models.training.page import materials, networks, scenes
from models.training.page.chances import fit_chances
from models.training.page.looks import fit_looks
from models.training.page.train import Training
from models.training.page.windows import Windows
from models.training.quantise import inner_layers, quantise

STEPS = {"layout": 4500, "finder": 48_000, "lifter": 15_000}
PARTS = [*STEPS, "looks", "chances"]
CALIBRATION_BATCHES = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--out", type=Path, default=Path("models"))
    parser.add_argument("--checkpoints", type=Path, default=Path("build"), help="a run resumes from what is here")
    parser.add_argument("--steps", type=int, help="instead of each network's usual number")
    arguments = parser.parse_args()
    arguments.checkpoints.mkdir(exist_ok=True)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(0)
    stock = materials.load(rng)
    windows = Windows(stock, rng)
    jobs: dict[str, tuple[torch.nn.Module, Callable[[], Sequence[tuple[Array, ...]]]]] = {
        "layout": (networks.Layout(), lambda: [windows.for_layout() for _ in range(48)]),
        "finder": (networks.Finder(), partial(windows.batch, 8)),
        "lifter": (networks.Lifter(), partial(scenes.batch, stock, rng, 5)),
    }
    for name in [name for name in STEPS if name in arguments.only]:
        network, batch = jobs[name]
        out = arguments.out / f"page-{name}.onnx"
        Training(network, arguments.checkpoints / f"{name}.pt").run(batch, arguments.steps or STEPS[name], out)
        if name == "finder":
            quantise(out, (sample[0][None] for _ in range(CALIBRATION_BATCHES) for sample in batch()), inner_layers)
        write_checksums()
    # These two run the shipped models, so they come last, and only make sense with the usual --out.
    for name, fit in (("looks", fit_looks), ("chances", fit_chances)):
        if name in arguments.only:
            np.savez(arguments.out / f"page-{name}.npz", weights=fit(stock, rng))
            write_checksums()


if __name__ == "__main__":
    main()
