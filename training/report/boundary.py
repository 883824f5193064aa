"""The picture that explains an SVM: its regions, boundary, margins and support vectors."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from contourpy import contour_generator

from ...compute.arrays import Array, Floats, squared_lengths
from ...models.columns.encoding import Encoding
from ...models.columns.rows import Rows
from ...models.inspection.typicality import Picture
from ...models.model import Model
from ...models.svm.machines import Linear, Machine
from .axes import Axis, draw_axis

WIDTH = 720
HEIGHT = 480
_CELL = 4  # pixels between the points that are scored
_SHOWN_QUANTILES = (0.002, 0.998)  # an outlier would squeeze the other rows into a corner
_PADDING = 0.07


@dataclass(frozen=True, kw_only=True)
class Boundary:
    regions: list[str]  # an SVG path around what each class wins
    margins: str  # an SVG path along all the margins
    points: list[tuple[list[float], int, float]]  # the pixel, the class, and 1 on or in the margin
    axes: list[Axis]
    is_exact: bool  # whether the plane is the whole of the machine's space


def draw_boundary(model: Model, picture: Picture) -> Boundary:
    points = picture.points.copy()
    if not picture.axes[:, 1].any():
        points[:, 1] = np.random.default_rng(0).random(len(points))  # spread out, to be seen
    low, high = np.quantile(points, _SHOWN_QUANTILES, axis=0)
    padding = np.where(high > low, (high - low) * _PADDING, 1)
    low = low - padding
    high = high + padding

    across = np.arange(0, WIDTH + 1, _CELL)
    down = np.arange(0, HEIGHT + 1, _CELL)
    grid_shares = np.stack(np.meshgrid(across / WIDTH, 1 - down / HEIGHT), axis=-1)
    grid = (low + grid_shares * (high - low)).reshape(-1, 2) * picture.axes.any(axis=0)
    machine = _on_plane(model.machine, picture)
    scorer = replace(model.scorer, encoding=Encoding.identity(2), machine=machine)
    _, scores = scorer.decide(Rows(grid))
    shape = (len(model.classes), len(down), len(across))

    shares = (points - low) / (high - low)
    pixels = np.column_stack([shares[:, 0] * WIDTH, (1 - shares[:, 1]) * HEIGHT]).round(1)
    labels = picture.labels.astype(int).tolist()
    ends = np.column_stack([low, high])
    return Boundary(
        regions=_regions(across, down, scores.T.reshape(shape)),
        margins=_margins(across, down, model.decision.unshifted(scores).T.reshape(shape)),
        points=list(zip(pixels.tolist(), labels, picture.is_support.tolist(), strict=True)),
        axes=[
            draw_axis(model.encoding, 0, ends[0], (0, WIDTH)),
            draw_axis(model.encoding, 1, ends[1], (HEIGHT, 0)),
        ],
        is_exact=model.encoding.features <= 2,
    )


_trace = partial(contour_generator, line_type="Separate", fill_type="OuterOffset")


def _regions(across: Array, down: Array, scores: Floats) -> list[str]:
    """`scores` is (classes, down, across)."""
    second, best = np.sort(scores, axis=0)[-2:]
    regions = []
    for own in scores:
        lead = own - np.where(own == best, second, best)
        rings = []
        for corners, ring_starts in zip(*_trace(across, down, lead).filled(0, np.inf), strict=True):
            rings += np.split(corners, ring_starts[1:-1])
        regions.append("".join(_path(ring) + "Z" for ring in rings))
    return regions


def _margins(across: Array, down: Array, scores: Floats) -> str:
    lines: list[Array] = []
    for own in scores:
        lines += map(np.asarray, _trace(across, down, own).lines(1))
    return "".join(map(_path, lines))


def _on_plane(machine: Machine, picture: Picture) -> Machine:
    """A machine of two features that answers as `machine` does on the plane."""
    origin = picture.origin
    axes = picture.axes
    if isinstance(machine, Linear):
        return Linear(axes.T @ machine.weights, machine.intercepts + origin @ machine.weights)
    # The kernel splits into a factor along the plane, and a fixed one for the distance off it.
    vectors = machine.vectors
    along = vectors @ axes - origin @ axes
    squares = squared_lengths(vectors) - 2 * (vectors @ origin) + origin @ origin
    off = (squares - (along**2).sum(axis=1)).clip(min=0)
    coefficients = machine.coefficients * np.exp(-machine.kernel.gamma * off)
    return replace(machine, vectors=along, coefficients=coefficients)


def _path(line: Array) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line)
