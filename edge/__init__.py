"""Inkgate: signature, handwriting and banknote checks for intake desks."""

import os

__version__ = "0.3.0"

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
