"""Templates as HTML. Jinja escapes every value, and a page loads nothing and runs no script."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_SHARED = Path(__file__).parent
_NO_VALUE = "\N{EN DASH}"

# They can be seen on a light and on a dark ground.
COLOURS = ("#3572d9", "#e07b14", "#1a9f78", "#d1487a", "#8b63d6", "#a5832b", "#0e9bb5")
GREY = "#97a2b4"
_GOLDEN_ANGLE = 137.5  # degrees; it keeps any number of hues apart
_LIGHTNESSES = (38, 48, 58)  # percent


def render_page(template: Path, **values: object) -> str:
    """The template may use the files beside it, and those of this package."""
    return _environment(template.parent).get_template(template.name).render(**values)


def colour(position: int) -> str:
    if position < len(COLOURS):
        return COLOURS[position]
    hue = position * _GOLDEN_ANGLE % 360
    lightness = _LIGHTNESSES[position % len(_LIGHTNESSES)]
    return f"hsl({hue:.0f} 62% {lightness}%)"


def percent(share: float | None) -> str:
    if share is None:
        return _NO_VALUE
    return f"{share:.1%}"


def number(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or _NO_VALUE
    digits = 3 if abs(value) < 100 else 6
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:g}"  # formatted again, so that 99.99 is 100 and not 1e+02


def count(amount: float, noun: str = "", plural: str = "") -> str:
    """Such as "1,200", "1 row" or "3 classes"."""
    if noun and amount != 1:
        noun = plural or f"{noun}s"
    return f"{amount:,.0f} {noun}".rstrip()


@cache
def _environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, _SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"percent": percent, "number": number, "count": count}
    return environment
