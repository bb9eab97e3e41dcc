import cv2
import numpy as np
import pytest

from edge.features.keypoint_index import KeypointIndex, learn_vocabulary, words_of
from edge.features.keypoints import align
from edge.features.note_features import numeral_mask, ten_features
from edge.features.overlay import overlay
from edge.judges.banknote.note import Note
from tests.support.notes import design, jpeg, photo


def working(picture):
    return Note.from_file(jpeg(picture))


def test_the_ten_features_of_a_red_and_dark_green_note():
    note = np.zeros((100, 200, 3), np.uint8)
    note[:, :100, 0], note[:, 100:, 1] = 255, 51
    assert ten_features(note) == pytest.approx([1 / 6, 1, 0.6, 1 / 36, 0, 0.16, 1, 0, 0, 0], abs=0.003)


def test_the_numeral_mask_keeps_numerals_and_drops_specks():
    corner = np.full((60, 130), 220, np.uint8)
    cv2.putText(corner, "50", (8, 45), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 30, 3)
    corner[20:23, 110:113] = 30
    mask = numeral_mask(corner)
    assert mask[:, :75].mean() > 0.1 and not mask[:, 100:].any()


def test_alignment_and_overlay_survive_a_half_turn_and_dim_light():
    reference = working(design(1, 10))
    turned = Note((reference.colour[::-1, ::-1] * 0.3).astype(np.uint8))
    height, width = reference.grey.shape
    matrix = align(turned.keypoints, reference.keypoints).matrix
    assert matrix[:2, :2] == pytest.approx(-np.eye(2), abs=0.02)
    assert matrix[:2, 2] == pytest.approx([width - 1, height - 1], abs=1.5)
    assert overlay(turned.relief, reference.relief, matrix).agreement > 0.85
    sibling = overlay(working(design(1, 20)).relief, reference.relief, np.eye(3))
    assert sibling.best_part > 0.85 and sibling.worst_part < 0.1


def test_the_index_ranks_the_same_design_first():
    pictures = [working(design(1, value)).keypoints for value in range(1, 9)]
    vocabulary = learn_vocabulary(pictures, np.random.default_rng(0))
    index = KeypointIndex(pictures, vocabulary, np.concatenate([words_of(own, vocabulary) for own in pictures]))
    assert index.votes(working(np.rot90(photo(design(1, 6), 0), 2)).keypoints).argmax() == 5
    assert not index.votes(pictures[0][:0]).any()
