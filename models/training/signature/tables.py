"""Build the junction codebook, the measures' scales and the Hopfield memories' synthetic patterns."""

from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Array
from edge.features import canvas
from edge.features.ink import coverage, harden, pen_width
from edge.features.junctions import cluster, junction_shapes
from edge.features.signature_measures import JUNCTION_CLUSTERS, measure
from edge.features.trapezoids import code_strokes
from edge.hopfield.memory import pack
from edge.hopfield.mending import CORE, PATCH
from edge.hopfield.recall import pattern_of
from edge.judges.signature.traits import at_working_size
from edge.synthetic.pens import with_another_pen
from edge.synthetic.strokes import Signer
from models.training.signature.writers import Writer

SIGNERS, PATCHES_EACH, FIRST_SEED = 400, 15, 500_000


def _synthetic(rng: np.random.Generator) -> dict[str, Array]:
    patches, background = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + SIGNERS):
        ink = coverage(Signer(seed).sign(0, int(rng.integers(260, 340))))
        background.append(pattern_of(canvas.draw(ink, canvas.frame_of(ink), pen_width(ink))))
        turn = cv2.getRotationMatrix2D((ink.shape[1] / 2, len(ink) / 2), rng.uniform(0, 360), 1)
        inked = np.pad(cv2.warpAffine(ink, turn, ink.shape[::-1]) > 0.5, PATCH)
        places = np.argwhere(inked)
        centres = rng.choice(places, PATCHES_EACH) + rng.integers(-CORE // 2, CORE // 2, (PATCHES_EACH, 2))
        patches += [inked[y : y + PATCH, x : x + PATCH].ravel() for y, x in centres - PATCH // 2]
    return {"patches": pack(np.array(patches)), "background": np.array(background)}


def build(writers: list[Writer], target: Path) -> None:
    rng, coded = np.random.default_rng(0), []
    for writer in writers[::3]:
        first, second = (sample.astype(np.float32) / 255 for sample in writer.genuine[:2])
        for sample in (harden(first), with_another_pen(second, rng)[0]):
            ink, _, pen = at_working_size(sample, None)
            coded.append((ink, canvas.frame_of(ink), pen, code_strokes(ink, pen)))
    shapes = np.vstack([junction_shapes(strokes, frame.angle) for _, frame, _, strokes in coded])
    codebook = cluster(shapes, JUNCTION_CLUSTERS)
    measures = np.array([measure(*sample, codebook) for sample in coded])
    # Each measure is judged against how much it changes when the same person signs with another pen.
    scales = np.abs(measures[::2] - measures[1::2]).mean(0)
    np.savez_compressed(target, junctions=codebook, scales=scales, **_synthetic(rng))  # type: ignore[arg-type]
