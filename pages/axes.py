"""The axes of a chart.

Places are percentages of the plot, from its top left, so that a chart fits any screen while its
text keeps its size.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

_ROUND_STEPS = (1, 2, 5, 10)
_DIGITS = 6  # to which a count of steps is rounded, so that 0.3 / 0.1 is 3


class Tick(NamedTuple):
    place: float
    text: str


class Axis(NamedTuple):
    title: str
    ticks: list[Tick]


@dataclass(frozen=True, kw_only=True)
class Scale:
    """From `low` to `high`, with a tick at each multiple of `step`."""

    low: float
    high: float
    step: float

    @classmethod
    def between(cls, low: float, high: float, *, steps: int = 5, least_step: float = 0) -> Self:
        """With just these ends, and at most this many round steps."""
        wanted = max((high - low) / steps, least_step) or 1
        power = 10.0 ** math.floor(math.log10(wanted))
        step = next(power * times for times in _ROUND_STEPS if power * times >= wanted)
        return cls(low=low, high=high, step=step)

    @classmethod
    def around(cls, low: float, high: float, *, steps: int = 5, least_step: float = 0) -> Self:
        """Widened, so that each end has a tick."""
        step = cls.between(low, high, steps=steps, least_step=least_step).step
        first = math.floor(round(low / step, _DIGITS))
        last = max(math.ceil(round(high / step, _DIGITS)), first + 1)
        if first == round(high / step, _DIGITS) > 0:  # so that a lone 100% is at the top
            first -= 1
            last -= 1
        return cls(low=first * step, high=last * step, step=step)

    def x(self, value: float) -> float:
        if self.high == self.low:
            return 50
        return 100 * (value - self.low) / (self.high - self.low)

    def y(self, value: float) -> float:
        return 100 - self.x(value)

    def across(self, title: str, form: str = ",.12g") -> Axis:
        return Axis(title, [Tick(self.x(value), format(value, form)) for value in self._marked()])

    def up(self, title: str, form: str = ",.12g") -> Axis:
        return Axis(title, [Tick(self.y(value), format(value, form)) for value in self._marked()])

    def _marked(self) -> list[float]:
        first = math.ceil(round(self.low / self.step, _DIGITS))
        last = math.floor(round(self.high / self.step, _DIGITS))
        return [index * self.step for index in range(first, last + 1)]
