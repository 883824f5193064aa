"""Wide rows as 16-bit integers, which an x86 processor multiplies twice as fast as float32.

A row x is rounded to x' = step * integers, with a step of its own. The products are summed exactly,
in 32 bits, over *chunks* of 128 features. The step is the finest with which no chunk is longer than
sqrt(2^31), so by Cauchy-Schwarz no sum overflows.

A quantised row is a row of 4-byte *words*, so `packing` lays it out as it does any float32 row:

    word      0         1              n - 3      n - 2   n - 1
           [ i0 i1 ] [ i2 i3 ]  ...  [ i98 i99 ] [ step ] [ loss ]

With e = |x - x'| / |x|, the *loss* is e + e², and a little for the float32 sum of the chunks. Then

    |x·y - x'·y'| <= (loss_x + loss_y) |x| |y| <= (loss_x + loss_y) (|x|² + |y|²) / 2.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array, Floats, Ints
from ...compute.compiler import compiled, float32_subroutine, inlined
from ...compute.simd import (
    HAS_PAIR_PRODUCTS,
    add_pair_products,
    as_float32,
    fma,
    highest,
    lane_count,
    load,
    maximum,
    splat,
    store,
    total,
)

STEP_WORD = -2
LOSS_WORD = -1

_QUANTISE_FROM_WIDTH = 192  # on narrower rows the product is too small a share of the work
_CHUNK = 128
_LONGEST_CHUNK = 46_300  # under sqrt(2^31) by more than rounding can add
_LARGEST_INTEGER = 32_766
_SMALLEST_STEP = 1e-18  # so that the product of two is a normal float32
_LOSS_PER_CHUNK = 2.0**-23
_ROUNDER = 1.5 * 2.0**52  # adding and subtracting it rounds a float64 to a whole number


class Quantised(NamedTuple):
    words: Array  # (rows, words), as float32
    half_norms: Array  # |x|²/2
    rounded_half_norms: Array  # |x'|²/2


def is_worth_quantising(width: int) -> bool:
    return HAS_PAIR_PRODUCTS and width >= _QUANTISE_FROM_WIDTH


def quantise(matrix: Floats, centre: Floats, scale: float) -> Quantised:
    """The rows (matrix - centre) * scale."""
    count, width = matrix.shape
    words = np.zeros((count, math.ceil(width / 2) + 2), np.float32)
    quantised = Quantised(words, np.empty(count, np.float32), np.empty(count, np.float32))
    _quantise(matrix, centre, scale, quantised, words.view(np.int16))
    return quantised


@compiled
def _quantise(
    matrix: Floats, centre: Floats, scale: float, out: Quantised, integers: Array
) -> None:
    count, width = matrix.shape
    chunks = (width + _CHUNK - 1) // _CHUNK
    values = np.zeros(chunks * _CHUNK)
    for row in range(count):
        for j in range(width):
            values[j] = (matrix[row, j] - centre[j]) * scale
        step, squared_norm = _finest_step(values)
        rounded_squared_norm, squared_error = _round_to_steps(values, step)
        for j in range(width):
            integers[row, j] = np.int32(values[j])

        error = np.sqrt(squared_error / max(squared_norm, 1e-300))
        out.words[row, STEP_WORD] = step
        out.words[row, LOSS_WORD] = error + error**2 + chunks * _LOSS_PER_CHUNK
        out.half_norms[row] = squared_norm / 2
        out.rounded_half_norms[row] = rounded_squared_norm / 2
        values[width:] = 0  # a step that overflowed has left NaN there


@inlined
def _finest_step(values: Floats) -> tuple[float, float]:
    """The step, which is a float32 number, and |values|²."""
    squared_norm = 0.0
    longest = 0.0
    largest = splat(0, values)
    for start in range(0, len(values), _CHUNK):
        sums = splat(0, values)
        for j in range(start, start + _CHUNK, lane_count(values)):
            squares = load(values, j) * load(values, j)
            sums = sums + squares
            largest = maximum(squares, largest)
        squared_length = total(sums)
        squared_norm += squared_length
        longest = max(longest, squared_length)
    step = max(np.sqrt(longest) / _LONGEST_CHUNK, np.sqrt(highest(largest)) / _LARGEST_INTEGER)
    return float(np.float32(max(step, _SMALLEST_STEP))), squared_norm


@inlined
def _round_to_steps(values: Floats, step: float) -> tuple[float, float]:
    """Replace x by whole numbers of steps, and return |x'|² and |x - x'|²."""
    rounder = splat(_ROUNDER, values)
    squares = squared_errors = splat(0, values)
    for j in range(0, len(values), lane_count(values)):
        exact = load(values, j)
        steps = fma(exact, splat(1 / step, values), rounder) - rounder
        store(values, j, steps)
        rounded = steps * splat(step, values)
        error = exact - rounded
        squares = fma(rounded, rounded, squares)
        squared_errors = fma(error, error, squared_errors)
    return total(squares), total(squared_errors)


@float32_subroutine
def add_products(
    words: Array, which: Ints, panels: Array, first: int, last: int, out: Array
) -> None:
    """out[r, p - first] += x'·y', for the rows `which` and the points from `first` to `last`.

    Four rows share each load of a panel. The last row stands in for any that are missing.
    """
    _, width, lanes = panels.shape
    pairs = width + STEP_WORD
    bottom = len(which) - 1
    integers = words.view(np.int32)
    point_integers = panels.view(np.int32)
    for p in range(first, last, lanes):
        panel = p * width
        point_steps = load(panels, panel + pairs * lanes)
        for top in range(0, len(which), 4):
            a = which[top] * width
            b = which[min(top + 1, bottom)] * width
            c = which[min(top + 2, bottom)] * width
            d = which[min(top + 3, bottom)] * width
            for start in range(0, pairs, _CHUNK // 2):
                sum_a = sum_b = sum_c = sum_d = splat(0, integers)
                for j in range(start, min(start + _CHUNK // 2, pairs)):
                    y = load(point_integers, panel + j * lanes)
                    sum_a = add_pair_products(splat(integers[np.uintp(a + j)], integers), y, sum_a)
                    sum_b = add_pair_products(splat(integers[np.uintp(b + j)], integers), y, sum_b)
                    sum_c = add_pair_products(splat(integers[np.uintp(c + j)], integers), y, sum_c)
                    sum_d = add_pair_products(splat(integers[np.uintp(d + j)], integers), y, sum_d)
                rows = (a, b, c, d)
                sums = (sum_a, sum_b, sum_c, sum_d)
                for k in range(4):
                    if top + k <= bottom:
                        at = (top + k) * out.shape[1] + p - first
                        steps = splat(words[np.uintp(rows[k] + pairs)], out) * point_steps
                        store(out, at, fma(as_float32(sums[k]), steps, load(out, at)))
