"""Build the codebooks, what is usual for each measure and distance, and the Hopfield memories' synthetic patterns."""

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.features import canvas
from edge.features.elastic import Cells
from edge.features.ink import coverage, harden, pen_width
from edge.features.junctions import cluster, junction_shapes
from edge.features.signature_measures import JUNCTION_CLUSTERS, measure
from edge.features.trapezoids import code_strokes
from edge.hopfield.memory import pack
from edge.hopfield.mending import CORE, PATCH
from edge.hopfield.recall import pattern_of
from edge.judges.signature.distances import pair
from edge.judges.signature.traits import TABLES, at_working_size, described, distance_from_usual, tables, traits_of
from edge.synthetic.pens import with_another_pen
from edge.synthetic.strokes import Signer
from models.training.signature.writers import Writer

SIGNERS = 400
PATCHES_EACH = 15
FIRST_SEED = 500_000
USUAL_CELLS = 256  # the size of the descriptors' codebook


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


def _pairs(writers: list[Writer], each: int, rng: np.random.Generator) -> list[Ink]:
    """For each writer so many pairs of signatures, one after the other, of which the second is in another pen."""
    inks = []
    for writer in writers:
        for index in range(each):
            inks.append(harden(writer.genuine[index] / np.float32(255)))
            inks.append(with_another_pen(writer.genuine[-1 - index] / np.float32(255), rng)[0])
    return inks


def _stroke_tables(inks: list[Ink]) -> dict[str, Array]:
    """`inks` are pairs of signatures of one hand, one after the other."""
    coded = []
    for sample in inks:
        ink, _, pen = at_working_size(sample, None)
        coded.append((ink, canvas.frame_of(ink), pen, code_strokes(ink, pen)))
    shapes = np.vstack([junction_shapes(strokes, frame.angle) for _, frame, _, strokes in coded])
    codebook = cluster(shapes, JUNCTION_CLUSTERS)
    measures = np.array([measure(*sample, codebook) for sample in coded])
    # Each measure is judged against how much it changes when the same person signs with another pen.
    return {"junctions": codebook, "scales": np.abs(measures[::2] - measures[1::2]).mean(0)}


def _cells(ink: Ink) -> Cells:
    return described(canvas.draw(ink, canvas.frame_of(ink), pen_width(ink)))[0]


def _cell_tables(known: list[Ink], unseen: list[Ink]) -> dict[str, Array]:
    """A codebook of the known signatures' descriptors, and how far unseen ones usually lie from it."""
    codebook = cluster(np.vstack([_cells(ink).descriptor[::2] for ink in known]), USUAL_CELLS)
    codebook /= np.linalg.norm(codebook, axis=1, keepdims=True)
    distances = [distance_from_usual(_cells(ink), codebook) for ink in unseen]
    return {"cells": codebook, "rarity": np.array([np.mean(distances), np.std(distances)])}


def _save(arrays: dict[str, Array]) -> None:
    np.savez_compressed(TABLES, **arrays)  # type: ignore[arg-type]
    tables.cache_clear()


def build(known: list[Writer], unseen: list[Writer]) -> None:
    """Write the tables for the descriptor network that is installed, which was trained on the `known` writers."""
    rng = np.random.default_rng(0)
    arrays = _synthetic(rng)
    inks = _pairs(unseen, 2, rng)
    arrays |= _stroke_tables(inks) | _cell_tables(_pairs(known, 1, rng)[::2], inks)
    _save(arrays)  # traits need these
    traits = [traits_of(ink, None) for ink in inks]
    distances = [pair(one, other).distances for one, other in zip(traits[::2], traits[1::2], strict=True)]
    _save(arrays | {"usual": np.median(distances, axis=0)})
