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
BLUR = 0.7  # pixels, so that a scan and a digital blank look alike
BORDER = 19  # pixels that ORB needs around a corner
CORNER_CONTRAST = 22  # levels of darkness, for FAST
SPARE_CORNERS = 3  # so many times more are detected than kept
SPREAD_CELL = 40  # pixels
MOST_CELLS_ACROSS = 1000

WORDS = 12  # of a descriptor's sixteen 16-bit words, those that are indexed
WORD_VALUES = 2**16
COMMON = 48  # a word that more landmarks share says nothing, and is skipped; this bounds the time
# Distances between descriptors, of 256 bits.
NEAR = 58
NEARLY_AS_NEAR = 12


class Sizes(NamedTuple):
    """The sizes at which a page is searched for landmarks, relative to PAGE_PIXELS."""

    largest: float
    step: float
    levels: int


# Together these find a form that fills from half to twice as much of the scan's width as of its blank's.
BLANK_SIZES = Sizes(largest=1.17, step=1.17, levels=7)
SCAN_SIZES = Sizes(largest=1, step=1.4, levels=3)


class LandmarkPairs(NamedTuple):
    """Landmarks of a scan that resemble those of one indexed page."""

    page: int
    votes: float
    """The weight of the evidence for this page, to be compared with that for others."""
    on_blank: Array
    on_scan: Array


class _Matches(NamedTuple):
    """Pairs of a scan's landmark and an indexed one, by their indices, with the bits in which they differ."""

    scanned: Array
    indexed: Array
    distance: Array


def find_landmarks(dark: Grey, count: int, sizes: Sizes) -> Array:
    """Return up to `count` LANDMARKs of a whole page's darkness, in its pixels."""
    zoom = sizes.largest * math.sqrt(PAGE_PIXELS / dark.size)
    small = resized(cv2.GaussianBlur(dark, (3, 3), BLUR), zoom)
    padded = cv2.copyMakeBorder(small, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=0)
    orb = cv2.ORB.create(
        nfeatures=SPARE_CORNERS * count,
        scaleFactor=sizes.step,
        nlevels=sizes.levels,
        edgeThreshold=BORDER,
        scoreType=cv2.ORB_FAST_SCORE,
        fastThreshold=CORNER_CONTRAST,
    )
    corners, descriptors = orb.compute(padded, _spread(orb.detect(padded), count))
    landmarks = np.zeros(len(corners), LANDMARK)
    if corners:
        landmarks["xy"] = mapped(resizing(small, dark), np.asarray(cv2.KeyPoint.convert(corners)) - BORDER)
        landmarks["bits"] = descriptors.view("<u2")
    return landmarks


def _spread(corners: Sequence[cv2.KeyPoint], count: int) -> list[cv2.KeyPoint]:
    """The strongest corners of each part of the page in turn, so that a heading or a code cannot take them all."""
    if len(corners) <= count:
        return list(corners)
    strongest_first = np.argsort([-corner.response for corner in corners], kind="stable")
    places = np.asarray(cv2.KeyPoint.convert(corners))[strongest_first]
    cells = (places // SPREAD_CELL).astype(int) @ [1, MOST_CELLS_ACROSS]
    by_cell = np.argsort(cells, kind="stable")
    first_of_its_cell = np.searchsorted(cells[by_cell], cells[by_cell])
    rank_in_cell = np.empty(len(cells), int)
    rank_in_cell[by_cell] = np.arange(len(cells)) - first_of_its_cell
    chosen = strongest_first[np.argsort(rank_in_cell, kind="stable")[:count]]
    return [corners[index] for index in chosen.tolist()]


class LandmarkIndex:
    """The landmarks of many pages. One is compared only with those that share a whole word of its descriptor."""

    def __init__(self, pages: Sequence[Array]) -> None:
        self._pages = np.repeat(np.arange(len(pages), dtype=np.int32), [len(page) for page in pages])
        self._xy = np.concatenate([page["xy"] for page in pages])
        self._bits = np.concatenate([page["bits"] for page in pages])
        # One table for each word: the landmarks sorted by it, and where those with each value start.
        self._sorted = np.empty((WORDS, len(self._bits)), np.int32)
        self._starts = np.zeros((WORDS, WORD_VALUES + 1), np.int32)
        for table in range(WORDS):
            words = np.ascontiguousarray(self._bits[:, table])
            self._sorted[table] = np.argsort(words, kind="stable")
            self._starts[table, 1:] = np.bincount(words, minlength=WORD_VALUES).cumsum()

    def pairings(self, landmarks: Array, most: int) -> list[LandmarkPairs]:
        """Pair a scan's landmarks with those of the `most` pages that share the most with it, best first."""
        matches = self._nearest_on_each_page(np.ascontiguousarray(landmarks["bits"]))
        pages = self._pages[matches.indexed]
        votes = np.bincount(pages, _vote_weights(matches, len(landmarks)))
        pairings = []
        for page in np.argsort(-votes, kind="stable")[:most].tolist():
            if votes[page] > 0:
                on_page = pages == page
                on_blank = self._xy[matches.indexed[on_page]]
                on_scan = landmarks["xy"][matches.scanned[on_page]]
                pairings.append(LandmarkPairs(page, float(votes[page]), on_blank, on_scan))
        return pairings

    def _nearest_on_each_page(self, bits: Array) -> _Matches:
        """For each of a scan's descriptors, the nearest on each page that has a NEAR one."""
        scanned, indexed = self._sharing_a_word(bits)
        differing = bits.view("<u8").take(scanned, axis=0)
        differing ^= self._bits.view("<u8").take(indexed, axis=0)
        counts = np.bitwise_count(differing).astype(np.int16)
        distance = counts[:, 0] + counts[:, 1] + counts[:, 2] + counts[:, 3]  # several times quicker than sum(axis=1)
        near = np.flatnonzero(distance < NEAR)
        nearest_first = near[np.argsort(distance[near], kind="stable")]
        page_and_landmark = self._pages[indexed[nearest_first]] * np.int64(len(bits)) + scanned[nearest_first]
        _, firsts = np.unique(page_and_landmark, return_index=True)
        kept = nearest_first[firsts]
        return _Matches(scanned[kept], indexed[kept], distance[kept])

    def _sharing_a_word(self, bits: Array) -> tuple[Array, Array]:
        """Two arrays of indices: a landmark of the scan, and an indexed one with which it shares a word."""
        tables = np.arange(WORDS)
        words = bits[:, :WORDS].astype(np.intp)
        starts = self._starts[tables, words]
        run_lengths = self._starts[tables, words + 1] - starts
        run_lengths[run_lengths > COMMON] = 0
        scanned = np.repeat(np.arange(len(bits)), run_lengths.sum(axis=1))
        # All runs laid end to end, as positions in the flattened tables.
        run_starts = (starts + tables * len(self._bits)).ravel()
        run_lengths = run_lengths.ravel()
        entries_before = run_lengths.cumsum() - run_lengths
        entries = np.repeat(run_starts - entries_before, run_lengths) + np.arange(len(scanned))
        return scanned, self._sorted.take(entries)


def _vote_weights(matches: _Matches, landmark_count: int) -> Array:
    """A nearer match counts for more. A landmark that many pages have, such as a letterhead's, shares its vote."""
    nearest = np.full(landmark_count, NEAR, matches.distance.dtype)
    np.minimum.at(nearest, matches.scanned, matches.distance)
    is_voting = matches.distance <= nearest[matches.scanned] + NEARLY_AS_NEAR
    pages_voted_for = np.bincount(matches.scanned, is_voting, landmark_count)
    return np.asarray(is_voting * (NEAR - matches.distance) / np.maximum(pages_voted_for, 1)[matches.scanned])
