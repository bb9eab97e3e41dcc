"""Corners of a page's print, with ORB descriptors, and an index that finds them among many pages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.page.geometry import mapped, resizing

LANDMARK = np.dtype([("xy", "<f4", 2), ("bits", "<u2", 16)])
PAGE_PIXELS = 280_000  # a page is scaled to this area: A4 at 54 dpi
BORDER = 19  # pixels that ORB needs around a corner
SPREAD_CELL = 40  # pixels
WORDS = 12  # of a descriptor's sixteen 16-bit words, those that are indexed
COMMON = 48  # a word that more landmarks share says nothing, and is skipped; this bounds the time
NEAR = 58  # of 256 bits
NEARLY_AS_NEAR = 12


class Sizes(NamedTuple):
    """The sizes at which a page is searched for landmarks, relative to PAGE_PIXELS."""

    largest: float
    step: float
    levels: int


# Together these find a form that fills from half to twice as much of the scan's width as of its blank's.
BLANK_SIZES = Sizes(1.17, 1.17, 7)
SCAN_SIZES = Sizes(1, 1.4, 3)


class LandmarkPairs(NamedTuple):
    """Landmarks of a scan that resemble those of one indexed page."""

    page: int
    on_blank: Array
    on_scan: Array


def _spread(corners: Sequence[cv2.KeyPoint], count: int) -> list[cv2.KeyPoint]:
    """The strongest corners of each part of the page in turn, so that a heading or a code cannot take them all."""
    if len(corners) <= count:
        return list(corners)
    strongest_first = np.argsort([-corner.response for corner in corners], kind="stable")
    places = np.asarray(cv2.KeyPoint.convert(corners))[strongest_first]
    cells = (places // SPREAD_CELL).astype(int) @ [1, 1000]
    by_cell = np.argsort(cells, kind="stable")
    rank = np.empty(len(cells), int)
    rank[by_cell] = np.arange(len(cells)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return [corners[index] for index in strongest_first[np.argsort(rank, kind="stable")[:count]]]


def find_landmarks(dark: Grey, count: int, sizes: Sizes) -> Array:
    """Up to `count` LANDMARKs of a whole page's darkness, in its pixels."""
    small = resized(cv2.GaussianBlur(dark, (3, 3), 0.7), sizes.largest * math.sqrt(PAGE_PIXELS / dark.size))
    padded = cv2.copyMakeBorder(small, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=0)
    orb = cv2.ORB.create(3 * count, sizes.step, sizes.levels, BORDER, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=22)
    corners, descriptors = orb.compute(padded, _spread(orb.detect(padded), count))
    landmarks = np.zeros(len(corners), LANDMARK)
    if corners:
        landmarks["xy"] = mapped(resizing(small, dark), np.asarray(cv2.KeyPoint.convert(corners)) - BORDER)
        landmarks["bits"] = descriptors.view("<u2")
    return landmarks


class LandmarkIndex:
    """A landmark is compared only with those that share one whole word of its descriptor."""

    def __init__(self, pages: Sequence[Array]) -> None:
        self._pages = np.repeat(np.arange(len(pages), dtype=np.int32), [len(page) for page in pages])
        self._xy = np.concatenate([page["xy"] for page in pages])
        self._bits = np.concatenate([page["bits"] for page in pages])
        self._sorted = np.empty((WORDS, len(self._bits)), np.int32)
        self._starts = np.zeros((WORDS, 2**16 + 1), np.int32)
        for table in range(WORDS):
            words = np.ascontiguousarray(self._bits[:, table])
            self._sorted[table] = np.argsort(words, kind="stable")
            self._starts[table, 1:] = np.bincount(words, minlength=2**16).cumsum()

    def _sharing_a_word(self, bits: Array) -> tuple[Array, Array]:
        """Index pairs: a landmark of the scan, and an indexed one."""
        tables = np.arange(WORDS)
        words = bits[:, :WORDS].astype(np.intp)
        starts = self._starts[tables, words]
        sizes = self._starts[tables, words + 1] - starts
        sizes = np.where(sizes > COMMON, 0, sizes).ravel()
        firsts = (starts + tables * len(self._bits)).ravel()
        entries = np.repeat(firsts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return np.repeat(np.arange(sizes.size) // WORDS, sizes), self._sorted.take(entries)

    def pairings(self, landmarks: Array, most: int) -> list[LandmarkPairs]:
        """For the `most` pages that share the most landmarks with the scan, best first."""
        bits = np.ascontiguousarray(landmarks["bits"])
        ours, theirs = self._sharing_a_word(bits)
        differing = np.bitwise_count(bits.view("<u8").take(ours, 0) ^ self._bits.view("<u8").take(theirs, 0))
        distance = differing @ np.ones(4, np.float32)
        near = np.flatnonzero(distance < NEAR)
        near = near[np.argsort(distance[near], kind="stable")]
        # Each landmark of the scan keeps its nearest on each page.
        _, firsts = np.unique(self._pages[theirs[near]] * np.int64(len(bits)) + ours[near], return_index=True)
        ours, theirs, distance = (column[near[firsts]] for column in (ours, theirs, distance))
        nearest = np.full(len(bits), NEAR, np.float32)
        np.minimum.at(nearest, ours, distance)
        # A landmark that many pages have, such as a letterhead's, shares its one vote among them.
        voting = distance <= nearest[ours] + NEARLY_AS_NEAR
        weight = voting * (NEAR - distance) / np.maximum(np.bincount(ours, voting, len(bits)), 1)[ours]
        pages = self._pages[theirs]
        votes = np.bincount(pages, weight)
        best = [int(page) for page in np.argsort(-votes, kind="stable")[:most] if votes[page] > 0]
        return [
            LandmarkPairs(page, self._xy[theirs[pages == page]], landmarks["xy"][ours[pages == page]]) for page in best
        ]
