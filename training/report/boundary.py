"""The picture that explains an SVM: its regions, boundary, margins and support vectors."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from contourpy import contour_generator

from ...compute.arrays import Array, Floats, squared_lengths
from ...models.columns.encoding import Encoding
from ...models.inspection.typicality import Picture
from ...models.model import Model
from ...models.svm.machines import Linear, Machine, Rbf
from ...models.svm.scorer import Scorer

WIDTH, HEIGHT = 720, 480
_CELL = 4  # pixels between the points that are scored


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: list[tuple[float, str]]  # pixel and text


def draw_boundary(model: Model, picture: Picture) -> dict[str, Any]:
    points = picture.points.copy()
    if not picture.axes[:, 1].any():
        points[:, 1] = np.random.default_rng(0).random(len(points))  # spread out, to be seen
    low, high = np.quantile(points, [0.002, 0.998], axis=0)
    pad = np.where(high > low, (high - low) * 0.07, 1)
    low, high = low - pad, high + pad

    def to_pixels(places: Floats) -> Floats:
        share = (places - low) / (high - low)
        return np.column_stack([share[:, 0] * WIDTH, (1 - share[:, 1]) * HEIGHT]).round(1)

    across, down = np.arange(0, WIDTH + 1, _CELL), np.arange(0, HEIGHT + 1, _CELL)
    shares = np.stack(np.meshgrid(across / WIDTH, 1 - down / HEIGHT), axis=-1)
    grid = (low + shares * (high - low)).reshape(-1, 2) * picture.axes.any(axis=0)
    machine, classes = _on_plane(model.machine, picture), len(model.classes)
    scores = Scorer(Encoding.identity(2), machine, model.rule, classes).decide(grid)[1]
    regions, margins = _contours(across, down, scores.T.reshape(classes, len(down), len(across)))
    dots = (to_pixels(points), picture.labels.astype(int), picture.is_support)
    return {
        "regions": regions,
        "margins": margins,
        "points": list(zip(*(column.tolist() for column in dots), strict=True)),
        "axes": [_axis(model, at, low[at], high[at]) for at in (0, 1)],
        "is_exact": model.encoding.features <= 2,
    }


def _contours(across: Array, down: Array, scores: Floats) -> tuple[list[str], str]:
    """SVG paths: one around the region that each class wins, and one along all the margins."""
    trace = partial(contour_generator, across, down, line_type="Separate", fill_type="OuterOffset")
    regions, margins = list[str](), list[str]()
    second, best = np.sort(scores, axis=0)[-2:]
    for own in scores:
        shapes = trace(own - np.where(own == best, second, best)).filled(0, np.inf)
        rings = [ring for xy, at in zip(*shapes, strict=True) for ring in np.split(xy, at[1:-1])]
        regions.append("".join(_path(ring) + "Z" for ring in rings))
        margins += map(_path, trace(own).lines(1))
    return regions, "".join(margins)


def _on_plane(machine: Machine, picture: Picture) -> Machine:
    """A machine of two features that answers as `machine` does on the plane."""
    origin, axes = picture.origin, picture.axes
    if isinstance(machine, Linear):
        return Linear(axes.T @ machine.weights, machine.intercepts + origin @ machine.weights)
    # The kernel splits into a factor along the plane, and a fixed one for the distance off it.
    vectors = machine.vectors
    along = vectors @ axes - origin @ axes
    lengths = squared_lengths(vectors) - 2 * vectors @ origin + origin @ origin
    off = (lengths - (along**2).sum(axis=1)).clip(min=0)
    coefficients = machine.coefficients * np.exp(-machine.gamma * off)
    return Rbf(along, coefficients, machine.groups, machine.intercepts, machine.gamma)


def _axis(model: Model, at: int, low: float, high: float) -> Axis:
    """A column in its own units where the plane is that column's, and else a component."""
    schema, encoding = model.schema, model.encoding
    if at >= encoding.features:
        return Axis("", [])
    title = f"principal component {at + 1}"
    if encoding.features <= 2 and encoding.projection is None:
        if schema.categories or schema.sparse_width or not encoding.scale[at]:
            title = f"feature {at + 1}"
        else:
            title = schema.names[at]
            low, high = encoding.offset[at] + np.array([low, high]) / encoding.scale[at]
    rough = abs(high - low) / 6
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
    step = steps[steps >= rough][0]
    first, last = np.ceil(min(low, high) / step), np.floor(max(low, high) / step)
    values = np.arange(first, last + 1) * step + 0.0  # no -0
    shares = (values - low) / (high - low)
    pixels = ((1 - shares) * HEIGHT if at else shares * WIDTH).round(1).tolist()
    return Axis(title, [(p, f"{v:.12g}") for p, v in zip(pixels, values, strict=True)])


def _path(line: Any) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line)
