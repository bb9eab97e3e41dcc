"""Training episodes: a few genuine signatures of one writer and a few forgeries, each with its own pen."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey, Ink
from edge.features.canvas import HEIGHT, WIDTH, Frame, draw, frame_of
from edge.features.ink import harden, pen_width, relative_darkness
from edge.synthetic.pens import with_another_pen
from edge.synthetic.strokes import Signer
from models.training.signature.writers import Writer

GENUINE, FORGED = 4, 3
SHARES = {
    "bengali": 0.14,
    "hindi": 0.17,
    "utsig": 0.3,
    "dutch2009": 0.23,
    "cedar-and": 0.09,
    "hanzi": 0.04,
    "synthetic": 0.03,
}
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
    return (harden(darkness), 1) if rng.random() < 0.35 else with_another_pen(darkness, rng)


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
    (x, y, angle, along, across), ratio = frames[0], inks[-1][1] / inks[0][1]
    frames.append(Frame(x * ratio, y * ratio, angle, along * ratio, across * ratio))
    return [draw(ink, frame, pen_width(ink)) for (ink, _), frame in zip(inks, frames, strict=True)]


def _smooth_warp(rng: Generator, pixels: float, rows: int) -> Array:
    coarse = rng.normal(0, pixels, (rows, 2 * rows, 2)).astype(np.float32)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def _side_by_side(samples: list[Grey]) -> Grey:
    height = max(len(sample) for sample in samples)
    return np.hstack([np.pad(s, (((height - len(s)) // 2, (height - len(s) + 1) // 2), (3, 3))) for s in samples])


class Episodes:
    def __init__(self, corpora: dict[str, dict[str, Writer]], rng: Generator) -> None:
        self.corpora, self.rng = {**corpora, "synthetic": {}}, rng
        self.names = {corpus: sorted(writers) for corpus, writers in corpora.items()}

    def _some(self, samples: list[Grey], count: int) -> list[Grey]:
        return [samples[i] for i in self.rng.choice(len(samples), count, replace=len(samples) < count)]

    def _any_writer(self, corpus: str, glyph: str = "") -> Writer:
        names = [name for name in self.names[corpus] if name.endswith(glyph)]
        return self.corpora[corpus][names[self.rng.integers(len(names))]]

    def _words(self, corpus: str) -> list[Grey]:
        """A signature made of words or characters; the same words in other hands stand in for forgeries."""
        columns = []
        for _ in range(self.rng.integers(2, 4)):
            glyph = f"/{self.rng.integers(5, 16)}" if corpus == "hanzi" else ""
            own = self._any_writer(corpus, glyph)
            others = [w for w in (self._any_writer(corpus, glyph) for _ in range(24)) if w is not own]
            # Hands of a like shape are the harder negatives.
            others.sort(key=lambda w: np.abs(np.log(np.divide(w.genuine[0].shape, own.genuine[0].shape))).sum())
            columns.append(self._some(own.genuine, GENUINE) + [self._some(w.genuine, 1)[0] for w in others[:FORGED]])
        return [_side_by_side(list(row)) for row in zip(*columns, strict=True)]

    def _made_up(self) -> list[Grey]:
        signer = Signer(int(self.rng.integers(10**6, 10**9)))  # far from the seeds of the demo and the tests
        pictures = [signer.sign(attempt, 250) for attempt in range(GENUINE)]
        pictures += [signer.forge(attempt, 250, self.rng.uniform(0.12, 0.25)) for attempt in range(FORGED)]
        return [cv2.convertScaleAbs(relative_darkness(picture), alpha=255) for picture in pictures]

    def _signatures(self, corpus: str) -> tuple[list[Grey], bool]:
        if corpus == "synthetic":
            return self._made_up(), False
        writer = self._any_writer(corpus)
        for _ in range(3):
            writer = writer if writer.forged else self._any_writer(corpus)
        if not writer.forged:
            return self._some(writer.genuine, GENUINE + FORGED), True
        return self._some(writer.genuine, GENUINE) + self._some(writer.forged, FORGED), False

    def next(self) -> Array:
        """(GENUINE + FORGED + 1, 96, 192). Mirrors, slants and warps shared by all of it make a new writer."""
        rng = self.rng
        shares = np.array([SHARES[corpus] for corpus in self.corpora])
        corpus = str(rng.choice(list(self.corpora), p=shares / shares.sum()))
        samples, imitate = (
            (self._words(corpus), False) if corpus in ("cedar-and", "hanzi") else self._signatures(corpus)
        )
        if samples[0].shape[1] < 1.8 * samples[0].shape[0] and rng.random() < 0.3:
            samples = [np.ascontiguousarray(sample.T) for sample in samples]
        shared = _smooth_warp(rng, 3.5, 3) if rng.random() < 0.5 else None
        canvases = []
        for index, canvas in enumerate(_canvases(samples, rng)):
            warp = shared
            if imitate and GENUINE <= index < GENUINE + FORGED:
                warp = _smooth_warp(rng, 3, 5) + _smooth_warp(rng, 0.5, 20) + (0 if shared is None else shared)
            canvases.append(canvas if warp is None else cv2.remap(canvas, GRID + warp, None, cv2.INTER_CUBIC))  # type: ignore[call-overload]
        return np.stack(canvases)[:, :: rng.choice([1, -1]), :: rng.choice([1, -1])]
