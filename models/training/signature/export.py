"""Write the trained descriptor network as ONNX, with its weights stored in half precision."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from edge.features.canvas import HEIGHT, WIDTH
from models.training.signature.network import Descriptors


def export(checkpoint: Path, target: Path) -> None:
    network = Descriptors()
    network.load_state_dict(torch.load(checkpoint))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 1, HEIGHT, WIDTH),),
            target,
            input_names=["canvas"],
            output_names=["descriptors", "weights", "hesitancy"],
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(target)
    # onnxruntime folds the casts while loading, and computes in full precision.
    for tensor in model.graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.ndim == 4:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, target)
