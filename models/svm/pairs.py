"""From one-vs-one pair margins to classes.

Pairs are ordered (0, 1), (0, 2), ..., (1, 2), ..., and a positive margin favours the first class.
"""

import numpy as np

from ...compute.arrays import Floats
from ...compute.compiler import compiled


@compiled
def worst_margins(margins: Floats, classes: int) -> Floats:
    """Each class's smallest margin over any rival: (rows, pairs) to (rows, classes).

    A row with a margin that is not finite gets NaN as its first score.
    """
    scores = np.full((len(margins), classes), np.inf)
    for row in range(len(margins)):
        pair = 0
        zero_or_nan = 0.0
        for i in range(classes):
            worst = scores[row, i]
            for j in range(i + 1, classes):
                margin = margins[row, pair]
                worst = min(worst, margin)
                scores[row, j] = min(scores[row, j], -margin)
                zero_or_nan += 0 * margin  # `min` may drop a NaN, and this does not
                pair += 1
            scores[row, i] = worst
        scores[row, 0] += zero_or_nan
    return scores
