"""Work that is timed in the same run as the product, so that a ratio holds on any machine."""

import statistics
import time
from collections.abc import Callable, Iterable

import cv2
import numpy as np
from onnx import numpy_helper, parser

from edge.inference import Network

# The layers of SigNet (Hafemann, Sabourin and Oliveira, 2017), the usual open signature network.
SIGNET = """<ir_version: 8, opset_import: ["": 17]> signet (float[1,1,150,220] x) => (float[1,2048] y) {
    c1 = Conv <strides = [4, 4]> (x, w1)  r1 = Relu (c1)
    p1 = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (r1)
    c2 = Conv <pads = [2, 2, 2, 2]> (p1, w2)  r2 = Relu (c2)
    p2 = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (r2)
    c3 = Conv <pads = [1, 1, 1, 1]> (p2, w3)  r3 = Relu (c3)
    c4 = Conv <pads = [1, 1, 1, 1]> (r3, w4)  r4 = Relu (c4)
    c5 = Conv <pads = [1, 1, 1, 1]> (r4, w5)  r5 = Relu (c5)
    p5 = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (r5)
    flat = Flatten (p5)  f6 = MatMul (flat, w6)  r6 = Relu (f6)  f7 = MatMul (r6, w7)  y = Relu (f7)
}"""
SIGNET_INPUT = (1, 1, 150, 220)
WEIGHT_SPREAD = 0.02
TIMED_PASSES = 40
SIGNET_WEIGHTS = [
    (96, 1, 11, 11),
    (256, 96, 5, 5),
    (384, 256, 3, 3),
    (384, 384, 3, 3),
    (256, 384, 3, 3),
    (3840, 2048),
    (2048, 2048),
]


def median_ms[Item](work: Callable[[Item], object], items: Iterable[Item]) -> float:
    """Return the median time that `work` takes for an item."""
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def signet_ms() -> float:
    """Return the time of one forward pass of SigNet, with random weights."""
    rng = np.random.default_rng(0)
    model = parser.parse_model(SIGNET)
    for layer, shape in enumerate(SIGNET_WEIGHTS, 1):
        weights = WEIGHT_SPREAD * rng.standard_normal(shape, np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, f"w{layer}"))
    pictures = rng.random((TIMED_PASSES, *SIGNET_INPUT), np.float32)
    return median_ms(Network(model.SerializeToString()), pictures)


def decode_ms(files: Iterable[bytes]) -> float:
    """Return the median time of decoding a file to grey at full size, and nothing else."""
    return median_ms(lambda data: cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE), files)
