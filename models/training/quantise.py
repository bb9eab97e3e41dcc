"""Turn a model's convolutions into 8-bit ones, which run in little more than half the time."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from edge.arrays import Array


class _Examples(CalibrationDataReader):
    def __init__(self, name: str, inputs: Iterable[Array]) -> None:
        self._feeds = ({name: example} for example in inputs)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _in_full_precision(model: onnx.ModelProto) -> None:
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for cast in [node for node in model.graph.node if node.op_type == "Cast" and node.input[0] in stored]:
        tensor = stored[cast.input[0]]
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), cast.output[0]))
        model.graph.node.remove(cast)


def inner_layers(nodes: Sequence[NodeProto]) -> Sequence[NodeProto]:
    """All after the first convolution, whose input is ink, and before the last, whose output is read finely."""
    convolutions = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    return nodes[convolutions[1] : convolutions[-1]]


def quantise(path: Path, inputs: Iterable[Array], chosen: Callable[[Sequence[NodeProto]], Sequence[NodeProto]]) -> None:
    """In place. `inputs` are typical ones, from which each layer's range is taken."""
    model = onnx.load(path)
    _in_full_precision(model)
    quantize_static(
        model,
        path,
        _Examples(model.graph.input[0].name, inputs),
        quant_format=QuantFormat.QOperator,
        nodes_to_quantize=[node.name for node in chosen(list(model.graph.node))],
        activation_type=QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # full-range weights saturate on x86 but not on Arm, and the two would disagree
    )
