"""Load and run ONNX models."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime

from edge.arrays import Array

SHIPPED = Path(str(files("models")))


class Network:
    """Runs on the calling thread alone: several pages at once use the cores better than one page on all."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.version = hashlib.sha256(model).hexdigest()[:12]

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))


@cache
def shipped(name: str) -> Network:
    """The model `models/NAME.onnx`, loaded once."""
    return Network((SHIPPED / f"{name}.onnx").read_bytes())


@cache
def shipped_weights(name: str) -> Array:
    """The weights of the linear model `models/NAME.npz`, loaded once."""
    with np.load(SHIPPED / f"{name}.npz") as archive:
        return np.asarray(archive["weights"])
