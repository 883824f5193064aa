"""The titles and the ticks of the axes of the boundary's picture."""

from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Floats
from ...models.columns.encoding import Encoding

_MOST_STEPS = 6
_ROUND_STEPS = np.array([1, 2, 5, 10])


@dataclass(frozen=True, kw_only=True)
class Axis:
    title: str
    ticks: list[tuple[float, str]]  # the pixel and the text


def draw_axis(encoding: Encoding, feature: int, ends: Floats, pixels: tuple[int, int]) -> Axis:
    """A column in its own units where the plane is that column's, and else a component.

    `ends` are the axis's lowest and highest value, which are drawn at `pixels`.
    """
    if feature >= encoding.features:
        return Axis(title="", ticks=[])
    schema = encoding.schema
    is_one_column = schema.is_numeric and not schema.sparse_width and not encoding.knots
    if encoding.features > 2:
        title = f"principal component {feature + 1}"
    elif encoding.projection is not None:
        title = f"component {feature + 1}"
    elif is_one_column and encoding.scale[feature]:
        title = schema.names[feature]
        ends = encoding.offset[feature] + ends / encoding.scale[feature]
    else:
        title = f"feature {feature + 1}"
    if ends[0] == ends[1]:  # a constant so large that its neighbours round to it
        return Axis(title=title, ticks=[])

    values = _round_values(ends.min(), ends.max())
    shares = (values - ends[0]) / (ends[1] - ends[0])
    places = (pixels[0] + shares * (pixels[1] - pixels[0])).round(1).tolist()
    texts = [f"{value:.12g}" for value in values]
    return Axis(title=title, ticks=list(zip(places, texts, strict=True)))


def _round_values(low: float, high: float) -> Floats:
    least_step = (high - low) / _MOST_STEPS
    steps = _ROUND_STEPS * 10 ** np.floor(np.log10(least_step))
    step = steps[steps >= least_step][0]
    values: Floats = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return values + 0.0  # no -0
