"""Training episodes: a few genuine signatures of one writer and a few forgeries, each with its own pen."""

from collections import defaultdict

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey, Ink
from edge.features.canvas import HEIGHT, WIDTH, Frame, draw, frame_of
from edge.features.ink import harden, pen_width, relative_darkness
from edge.synthetic.pens import with_another_pen
from edge.synthetic.strokes import Signer
from models.training.signature.damage import as_if_lifted
from models.training.signature.writers import TEXT_COLUMNS, Corpora, Writer

GENUINE = 4
FORGED = 3
SHARES = {  # of the episodes
    "bengali": 0.09,
    "hindi": 0.11,
    "utsig": 0.24,
    "dutch2009": 0.18,
    "svc": 0.1,
    "media": 0.16,
    "cedar-and": 0.08,
    "hanzi": 0.02,
    "synthetic": 0.02,
}
LIFTED_SHARE = 0.2
RIVALS = 12  # how many of the likest hands may stand in for a text's forgers
GRID = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)


def _inked(sample: Grey, slant: float, zoom: float, rng: Generator) -> tuple[Ink, float]:
    """The sample in some pen, and how much that scaled it. A small `zoom` makes every pen broad for the writing."""
    height, width = sample.shape
    if slant:
        shear = np.array([[1, slant, max(-slant * height, 0)], [0, 1, 0]])
        sample = cv2.warpAffine(sample, shear, (width + int(abs(slant) * height) + 1, height))
    darkness: Ink = sample.astype(np.float32) / 255
    if zoom < 1:
        darkness = cv2.resize(darkness, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.25:
        pressure = rng.uniform(0.45, 1.2, (5, 12)).astype(np.float32)
        darkness = darkness * cv2.resize(pressure, darkness.shape[::-1])
    ink, scaled = (harden(darkness), 1.0) if rng.random() < 0.35 else with_another_pen(darkness, rng)
    if rng.random() < LIFTED_SHARE:
        ink = as_if_lifted(ink, pen_width(ink), rng)
    return ink, scaled


def _jittered(frame: Frame, rng: Generator) -> Frame:
    x, y, angle, along, across = frame
    jitter = rng.normal(0, 1, 5)
    return Frame(
        x + 0.05 * along * jitter[0],
        y + 0.1 * across * jitter[1],
        angle + 0.02 * jitter[2] * across / along,
        along * np.exp(0.025 * jitter[3]),
        across * np.exp(0.035 * jitter[4]),
    )


def _canvases(samples: list[Grey], rng: Generator) -> list[Ink]:
    """One for each sample, and last the first sample again: in the same place, but in another pen."""
    slant = rng.uniform(-0.5, 0.5) if rng.random() < 0.5 else 0
    zoom = rng.uniform(0.55, 0.9) if rng.random() < 0.4 and samples[0].size > 40_000 else 1
    inks = [_inked(sample, slant, zoom, rng) for sample in [*samples, samples[0]]]
    frames = [_jittered(frame_of(ink), rng) for ink, _ in inks[:-1]]
    x, y, angle, along, across = frames[0]
    ratio = inks[-1][1] / inks[0][1]
    frames.append(Frame(x * ratio, y * ratio, angle, along * ratio, across * ratio))
    return [draw(ink, frame, pen_width(ink)) for (ink, _), frame in zip(inks, frames, strict=True)]


def _smooth_warp(rng: Generator, pixels: float, rows: int) -> Array:
    coarse = rng.normal(0, pixels, (rows, 2 * rows, 2)).astype(np.float32)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def _side_by_side(samples: list[Grey]) -> Grey:
    height = max(len(sample) for sample in samples)
    return np.hstack([np.pad(s, (((height - len(s)) // 2, (height - len(s) + 1) // 2), (3, 3))) for s in samples])


def _outline(writer: Writer) -> Array:
    """A coarse picture of how the hand writes its text, as a unit vector."""
    coarse = np.mean([cv2.resize(sample, (24, 12), interpolation=cv2.INTER_AREA) for sample in writer.genuine[:5]], 0)
    coarse = np.sqrt(coarse).ravel()
    coarse -= coarse.mean()
    return np.asarray(coarse / np.linalg.norm(coarse))


def _rivals(writers: list[Writer]) -> dict[int, list[Writer]]:
    """For each writer's index, the other hands that write the same text most alike."""
    by_text = defaultdict(list)
    for index, writer in enumerate(writers):
        by_text[writer.text].append(index)
    rivals = {}
    for indices in by_text.values():
        outlines = np.array([_outline(writers[index]) for index in indices])
        for index, likeness in zip(indices, outlines @ outlines.T, strict=True):
            rivals[index] = [writers[indices[other]] for other in np.argsort(-likeness)[1 : RIVALS + 1]]
    return rivals


class Episodes:
    """An endless, seeded supply of episodes from these corpora."""

    def __init__(self, corpora: Corpora, rng: Generator) -> None:
        self.corpora = {**corpora, "synthetic": []}
        self.rng = rng
        self._rivals = {corpus: _rivals(corpora[corpus]) for corpus in TEXT_COLUMNS if corpus in corpora}

    def _some[T](self, items: list[T], count: int) -> list[T]:
        return [items[index] for index in self.rng.choice(len(items), count, replace=len(items) < count)]

    def _across_sittings(self, writer: Writer) -> list[Grey]:
        """GENUINE samples, from as many different sittings as the writer has."""
        taken: dict[str, int] = defaultdict(int)
        turns: list[tuple[int, int, int]] = []
        for index in self.rng.permutation(len(writer.genuine)).tolist():
            turns.append((taken[writer.sittings[index]], len(turns), index))
            taken[writer.sittings[index]] += 1
        return [writer.genuine[index] for _, _, index in sorted(turns)[:GENUINE]]

    def _text(self, corpus: str) -> list[Grey]:
        """One hand's text; the same text in like hands stands in for forgeries."""
        index = int(self.rng.integers(len(self.corpora[corpus])))
        forgers = self._some(self._rivals[corpus][index], FORGED)
        return self._across_sittings(self.corpora[corpus][index]) + [self._some(f.genuine, 1)[0] for f in forgers]

    def _made_up(self) -> list[Grey]:
        signer = Signer(int(self.rng.integers(10**6, 10**9)))  # far from the seeds of the demo and the tests
        pictures = [signer.sign(attempt, 250) for attempt in range(GENUINE)]
        pictures += [signer.forge(attempt, 250, self.rng.uniform(0.12, 0.25)) for attempt in range(FORGED)]
        return [cv2.convertScaleAbs(relative_darkness(picture), alpha=255) for picture in pictures]

    def _samples(self, corpus: str) -> tuple[list[Grey], bool]:
        """GENUINE + FORGED samples, and whether the forgeries have yet to be made by warping."""
        if corpus == "synthetic":
            return self._made_up(), False
        if corpus == "media":
            return self._text(corpus), False
        if corpus in TEXT_COLUMNS:  # one short word is too little for a signature
            words = [self._text(corpus) for _ in range(self.rng.integers(2, 4))]
            return [_side_by_side(list(row)) for row in zip(*words, strict=True)], False
        tries = self._some(self.corpora[corpus], 4)
        writer = next((writer for writer in tries if writer.forged), tries[0])
        if not writer.forged:
            return self._some(writer.genuine, GENUINE + FORGED), True
        return self._across_sittings(writer) + self._some(writer.forged, FORGED), False

    def next(self) -> Array:
        """(GENUINE + FORGED + 1, HEIGHT, WIDTH). Mirrors, slants and warps shared by all of it make a new writer."""
        rng = self.rng
        shares = np.array([SHARES[corpus] for corpus in self.corpora])
        samples, imitate = self._samples(str(rng.choice(list(self.corpora), p=shares / shares.sum())))
        if samples[0].shape[1] < 1.8 * samples[0].shape[0] and rng.random() < 0.3:
            samples = [np.ascontiguousarray(sample.T) for sample in samples]
        scale = HEIGHT / 96
        shared = _smooth_warp(rng, 3.5 * scale, 3) if rng.random() < 0.5 else None
        canvases = []
        for index, canvas in enumerate(_canvases(samples, rng)):
            warp = shared
            if imitate and GENUINE <= index < GENUINE + FORGED:
                warp = (
                    _smooth_warp(rng, 3 * scale, 5)
                    + _smooth_warp(rng, 0.5 * scale, 20)
                    + (0 if shared is None else shared)
                )
            canvases.append(canvas if warp is None else cv2.remap(canvas, GRID + warp, None, cv2.INTER_CUBIC))  # type: ignore[call-overload]
        return np.stack(canvases)[:, :: rng.choice([1, -1]), :: rng.choice([1, -1])]
