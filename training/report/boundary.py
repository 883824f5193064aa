"""The picture that explains an SVM: its regions, boundary, margins and support vectors."""

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np

from ...models.arrays import Floats, squared_lengths
from ...models.encoding import Encoding
from ...models.machines import Linear, Machine, Rbf
from ...models.model import Model
from ...models.profile import Picture
from ...models.scorer import Scorer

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
    scorer = Scorer(
        Encoding.identity(2), _on_plane(model.machine, picture), model.rule, len(model.classes)
    )
    scores = scorer.decide(grid)[1].T.reshape(-1, len(down), len(across))

    regions, margins = list[str](), list[str]()
    second, best = np.sort(scores, axis=0)[-2:]
    for own in scores:
        lead = own - np.where(own == best, second, best)
        rings = contourpy.contour_generator(across, down, lead, fill_type="OuterOffset").filled(
            0, np.inf
        )
        regions.append(
            "".join(
                _path(ring) + "Z"
                for xy, at in zip(*rings, strict=True)
                for ring in np.split(xy, at[1:-1])
            )
        )
        margins += map(
            _path, contourpy.contour_generator(across, down, own, line_type="Separate").lines(1)
        )
    is_exact = model.encoding.features <= 2
    return {
        "regions": regions,
        "margins": "".join(margins),
        "points": list(
            zip(
                to_pixels(points).tolist(),
                picture.labels.astype(int).tolist(),
                picture.is_support.tolist(),
                strict=True,
            )
        ),
        "axes": [_axis(model, at, low[at], high[at]) for at in (0, 1)],
        "is_exact": is_exact,
    }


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
    values = (
        np.arange(np.ceil(min(low, high) / step), np.floor(max(low, high) / step) + 1) * step + 0.0
    )
    shares = (values - low) / (high - low)
    pixels = (1 - shares) * HEIGHT if at else shares * WIDTH
    return Axis(
        title, [(round(p, 1), f"{v:.12g}") for p, v in zip(pixels.tolist(), values, strict=True)]
    )


def _path(line: Any) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line)
