"""Recipes that retrain the shipped models. The product never imports them."""

import edge  # noqa: F401  (turns onnxruntime telemetry off)
