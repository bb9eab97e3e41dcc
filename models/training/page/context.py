"""Fit the weights of the finder's page-wide clues, and store them in its file."""

import json
from pathlib import Path

import cv2
import numpy as np
import onnx

from edge.inference import Network
from edge.page.context import context
from edge.page.finder import FINDER_DPI, candidates, overlaps
from edge.page.layout import VIEW_DPI
from models.training.page.samples import Pages


def fit_context(pages: Pages, path: Path) -> None:
    network, clues, truths = Network(path.read_bytes()), [], []
    for page in pages.real + pages.composed:
        # At an odd scale, so that the finder errs on pages it was trained on about as it does on others.
        zoom = FINDER_DPI / VIEW_DPI * np.exp(pages.rng.normal(0, 0.15, 2))
        size = np.ceil(zoom * page.dark.shape[::-1] / 32).astype(int) * 32
        dark = cv2.warpAffine(page.dark, np.c_[np.diag(zoom), [0, 0]], tuple(size))
        edges, scores = candidates(dark, network)
        if len(scores):
            boxes = page.boxes * np.tile(zoom, 2) / FINDER_DPI
            clues.append(context(dark, FINDER_DPI, edges, scores))
            truths += [overlaps(boxes, one)[0].max(initial=0) > 0.35 for one in edges]
    known, ridge = np.vstack(clues), 0.5
    weights = np.zeros(known.shape[1])
    for _ in range(20):  # logistic regression, by Newton's method
        chance = 1 / (1 + np.exp(-known @ weights))
        curvature = known.T * (chance * (1 - chance)) @ known + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curvature, known.T @ (np.array(truths) - chance) - ridge * weights)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"context": json.dumps(weights.round(4).tolist())})
    onnx.save(model, path)
