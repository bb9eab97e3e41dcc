"""Which of a person's references are in use."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from edge.arrays import Array

MOST_REFERENCES = 12
FIRST_KEPT = 3  # they anchor the set, so that a series of accepted imitations cannot lead it away
NEWEST_KEPT = 3
HALF_LIFE_DAYS = 730  # at this age, a reference must add twice the variety to be chosen


def in_use(keys: Array, days: Sequence[date]) -> list[int]:
    """The indices of up to MOST_REFERENCES, given the search key and the day of each in the order of enrolment.

    After the first and the newest, each is from a day that has none yet if possible, and otherwise unlike those chosen.
    """
    count = len(days)
    if count <= MOST_REFERENCES:
        return list(range(count))
    directions = keys / np.linalg.norm(keys.astype(np.float32), axis=1, keepdims=True)
    newest_first = sorted(range(FIRST_KEPT, count), key=lambda index: (days[index], index), reverse=True)
    freshness = 0.5 ** (np.array([(max(days) - day).days for day in days]) / HALF_LIFE_DAYS)
    chosen = [*range(FIRST_KEPT), *newest_first[:NEWEST_KEPT]]
    while len(chosen) < MOST_REFERENCES:
        variety = 1 - (directions @ directions[chosen].T).max(1)
        days_chosen = {days[index] for index in chosen}
        rest = [index for index in newest_first if index not in chosen]
        of_other_days = [index for index in rest if days[index] not in days_chosen] or rest
        chosen.append(of_other_days[int(np.argmax((variety * freshness)[of_other_days]))])
    return sorted(chosen)
