"""The picture that explains an SVM: its regions, its boundary and its margins.

Places are percentages of the plot, from its top left.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator

from ...compute.arrays import Array, Floats, Ints, squared_lengths
from ...compute.threads import small_job
from ...models.columns.encoding import Encoding
from ...models.columns.rows import Rows
from ...models.inspection.typicality import Picture
from ...models.model import Model
from ...models.svm.machines import Linear, Machine
from ...pages.axes import Axis, Scale

_ACROSS = np.linspace(0, 100, 181)  # the places that are scored
_DOWN = np.linspace(0, 100, 121)
_SHOWN_QUANTILES = (0.002, 0.998)  # an outlier would squeeze the other rows into a corner
_PADDING = 0.07
# A slice through more features is drawn only if it can be read, and is nearly true.
_MOST_SLICED_CLASSES = 12
_MOST_LOST_ACCURACY = 0.1  # balanced, so that a slice cannot pass by hiding a rare class


class Dot(NamedTuple):
    x: float
    y: float
    label: int
    is_in_margin: bool


@dataclass(frozen=True, kw_only=True)
class Boundary:
    regions: list[str]  # an SVG path around what each class wins
    margins: str  # an SVG path along all the margins
    dots: list[Dot]
    across: Axis
    up: Axis
    is_exact: bool  # whether the plane is the whole of the machine's space
    accuracy: float  # the share of the dots that lie in their own class's region


def draw_boundary(model: Model, balanced_accuracy: float | None) -> Boundary | None:
    """None if a picture would mislead. `balanced_accuracy` is that of the whole model."""
    picture = model.picture
    is_exact = model.encoding.features <= 2
    if picture is None or (not is_exact and len(model.classes) > _MOST_SLICED_CLASSES):
        return None
    machine = _on_plane(model.machine, picture)
    scorer = replace(model.scorer, encoding=Encoding.identity(2), machine=machine)
    labels = picture.labels.astype(int)
    answers, _ = scorer.decide(Rows(picture.points))
    if not is_exact and not _is_nearly_true(labels, answers, balanced_accuracy or 1):
        return None

    points = picture.points.copy()
    if not picture.axes[:, 1].any():
        points[:, 1] = np.random.default_rng(0).random(len(points))  # spread out, to be seen
    low, high = np.quantile(points, _SHOWN_QUANTILES, axis=0)
    padding = np.where(high > low, (high - low) * _PADDING, 1)
    low = low - padding
    high = high + padding

    grid_shares = np.stack(np.meshgrid(_ACROSS / 100, 1 - _DOWN / 100), axis=-1)
    grid = (low + grid_shares * (high - low)).reshape(-1, 2) * picture.axes.any(axis=0)
    with small_job(scorer.is_small_job(len(grid))):
        _, scores = scorer.decide(Rows(grid))
    shape = (len(model.classes), len(_DOWN), len(_ACROSS))

    x, y = 100 * ((points - low) / (high - low)).T
    marks = (x, 100 - y, labels, picture.is_support > 0)
    across_title, across = _scale(model.encoding, 0, low[0], high[0])
    up_title, up = _scale(model.encoding, 1, low[1], high[1])
    return Boundary(
        regions=_regions(scores.T.reshape(shape)),
        margins=_margins(model.decision.unshifted(scores).T.reshape(shape)),
        dots=list(map(Dot, *(mark.tolist() for mark in marks))),
        across=across.across(across_title),
        up=up.up(up_title) if up_title else Axis("rows, spread out to be seen", []),
        is_exact=is_exact,
        accuracy=float(np.mean(answers == labels)),
    )


def _is_nearly_true(labels: Ints, answers: Ints, balanced_accuracy: float) -> bool:
    """Whether a slice that gives these `answers` shows a boundary, and about the model's own."""
    if len(np.unique(answers)) < 2:
        return False
    recalls = [np.mean(answers[labels == label] == label) for label in np.unique(labels)]
    return bool(np.mean(recalls) >= balanced_accuracy - _MOST_LOST_ACCURACY)


def _scale(encoding: Encoding, feature: int, low: float, high: float) -> tuple[str, Scale]:
    """An axis's title and scale: a column in its own units where the plane is that column's."""
    schema = encoding.schema
    is_one_column = schema.is_numeric and not schema.sparse_width and not encoding.knots
    if feature >= encoding.features:
        title = ""
    elif encoding.features > 2 or encoding.projection is not None:
        title = f"{('first', 'second')[feature]} blend of the columns"
    elif is_one_column and encoding.scale[feature] > 0:
        title = schema.names[feature]
        low, high = encoding.offset[feature] + np.array([low, high]) / encoding.scale[feature]
    else:
        title = f"feature {feature + 1}"
    return title, Scale.between(low, high)


_trace = partial(contour_generator, _ACROSS, _DOWN, line_type="Separate", fill_type="OuterOffset")


def _regions(scores: Floats) -> list[str]:
    """`scores` is (classes, down, across)."""
    second, best = np.sort(scores, axis=0)[-2:]
    regions = []
    for own in scores:
        lead = own - np.where(own == best, second, best)
        rings = []
        for corners, ring_starts in zip(*_trace(lead).filled(0, np.inf), strict=True):
            rings += np.split(corners, ring_starts[1:-1])
        regions.append("".join(_path(ring) + "Z" for ring in rings))
    return regions


def _margins(scores: Floats) -> str:
    lines: list[Array] = []
    for own in scores:
        lines += map(np.asarray, _trace(own).lines(1))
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
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in line)
