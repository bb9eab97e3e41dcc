"""Erase dust and printed matter from a mask of ink, so that only handwriting is left."""

from edge.arrays import Array, Mask
from edge.features.marks import Marks, Neighbours, find_marks, find_neighbours, mixed_with_neighbours, regularity
from edge.inference import shipped

PRINT_NETWORK = "handwriting-print"
SMALLEST_MARK = 7  # pixels of ink at 300 dpi; anything smaller is dust
VOTING_ROUNDS = 2  # how often each mark's odds are mixed with its neighbours'

# The log10 odds above which a mark counts as handwritten. A page can spare a word that looks printed. A row of
# characters cannot, and its characters are often drawn like print.
LEAST_ODDS_ON_PAGE = -0.3
LEAST_ODDS_IN_ROW = -0.8

# Among print, a handwritten mark and its close neighbours need some ink: a share of the print's, or a fixed amount.
CLOSE_NEIGHBOUR = 0.1  # a neighbour's weight
SHARE_OF_PRINT = 0.02
ALWAYS_ENOUGH_INK = 500  # pixels


def erase_dust(mask: Mask) -> Marks | None:
    """Erase specks from the mask in place. Return the marks that are left, or None if there are none."""
    if not mask.any():
        return None
    marks = find_marks(mask)
    is_dust = marks.areas < SMALLEST_MARK
    marks.erase(mask, is_dust)
    if is_dust.all():
        return None
    return marks.only(~is_dust)


def _odds_of_handwriting(marks: Marks, neighbours: Neighbours) -> Array:
    """Return the log10 odds (M,) that a hand made each mark, with a vote for its neighbours."""
    (own_odds,) = shipped(PRINT_NETWORK)(regularity(marks, neighbours))
    odds = own_odds[:, None]
    for _ in range(VOTING_ROUNDS):
        odds = mixed_with_neighbours(odds, marks, neighbours)
    return odds[:, 0]


def erase_print(mask: Mask, boxed: bool) -> None:
    """Erase dust and printed marks from the mask in place. `boxed` is for a row of characters."""
    marks = erase_dust(mask)
    if not marks:
        return
    neighbours = find_neighbours(marks.boxes)
    least_odds = LEAST_ODDS_IN_ROW if boxed else LEAST_ODDS_ON_PAGE
    by_hand = _odds_of_handwriting(marks, neighbours) > least_odds

    # Among much print, a lone mark that passes for handwriting is an odd letter or dirt.
    handwritten_areas = marks.areas * by_hand
    ink_beside = handwritten_areas[neighbours.indices].sum(1, where=neighbours.weights > CLOSE_NEIGHBOUR)
    least_ink = min(SHARE_OF_PRINT * marks.areas[~by_hand].sum(), ALWAYS_ENOUGH_INK)
    by_hand &= marks.areas + ink_beside > least_ink
    marks.erase(mask, ~by_hand)
