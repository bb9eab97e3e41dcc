"""Load and run the shipped models."""

import hashlib
import io
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from edge.arrays import Array
from edge.errors import DeskFault

_PACKAGE = Path(__file__).resolve().parent
# An installed package holds the models. In a checkout they lie beside it.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
CHECKSUMS = SHIPPED / "SHA256SUMS"  # as `sha256sum` writes it


class Network:
    """An ONNX model. It runs on the calling thread alone: several pages at once use the cores better."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.version = hashlib.sha256(model).hexdigest()[:12]

    def __call__(self, *inputs: Array) -> list[Array]:
        """Run the model on its inputs, in their order, and return its outputs."""
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))


def checksum_line(file_name: str, content: bytes) -> bytes:
    """A file's line in CHECKSUMS."""
    return f"{hashlib.sha256(content).hexdigest()}  {file_name}".encode()


def read_shipped(file_name: str) -> bytes:
    """The content of a file in `models/`. Raises DeskFault unless it is the one that was shipped.

    A model with changed weights usually still loads, and would give wrong verdicts without a sign.
    """
    path = SHIPPED / file_name
    try:
        content = path.read_bytes()
        listed = CHECKSUMS.read_bytes().splitlines()
    except OSError as error:
        raise DeskFault(f"Cannot read the model {path} ({error}): install Inkgate again") from error
    if checksum_line(file_name, content) not in listed:
        raise DeskFault(f"The model {path} is damaged (it does not fit {CHECKSUMS.name}): install Inkgate again")
    return content


@cache
def shipped(name: str) -> Network:
    """The model `models/NAME.onnx`, loaded once."""
    return Network(read_shipped(f"{name}.onnx"))


@cache
def shipped_weights(name: str) -> Array:
    """The weights of the linear model `models/NAME.npz`, loaded once."""
    with np.load(io.BytesIO(read_shipped(f"{name}.npz"))) as archive:
        return np.asarray(archive["weights"])
