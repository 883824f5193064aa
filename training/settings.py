"""What a user may say about how to train. A setting that is given is not searched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias, get_args

from ..errors import InputError

Features: TypeAlias = Literal["auto", "learned", "plain"]
KernelName: TypeAlias = Literal["auto", "rbf", "linear"]
Scale: TypeAlias = Literal["standard", "minmax", "none"]
Loss: TypeAlias = Literal["squared-hinge", "hinge"]
Multiclass: TypeAlias = Literal["ovo", "ovr", "joint"]
Metric: TypeAlias = Literal[
    "accuracy", "balanced-accuracy", "f1", "roc-auc", "average-precision", "log-loss"
]
ClassWeight: TypeAlias = Literal["balanced"]
Target: TypeAlias = tuple[Any, float]  # a class, and the share that it must reach

MAX_BUDGET = 1024

CHOICES = {
    "features": get_args(Features),
    "kernel": get_args(KernelName),
    "scale": get_args(Scale),
    "loss": get_args(Loss),
    "multiclass": get_args(Multiclass),
    "metric": get_args(Metric),
    "class_weight": get_args(ClassWeight),
}
# Each of these means something only for a textbook SVM, so giving one asks for that.
_TEXTBOOK_SETTINGS = ("C", "gamma", "sigma", "scale", "pca", "loss", "multiclass")
_REAL_NUMBERS = ("C", "gamma", "sigma", "time_limit")
_WHOLE_NUMBERS = ("pca", "budget")
_SMALLEST = 1e-100
_LARGEST = 1e100


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What to do about a model's probabilities. It never changes them."""

    cost: Mapping[Any, float] | None = None  # of missing a row of a class; 1 if not named
    min_recall: Target | None = None
    min_precision: Target | None = None
    unsure_below: float | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.cost, self.min_recall, self.min_precision))) > 1:
            raise InputError("Give only one of a cost, a minimum recall and a minimum precision.")
        if not isinstance(self.cost, Mapping | None):
            raise InputError(f"cost must be like {{'yes': 5}}, not {self.cost!r}.")
        for cost in (self.cost or {}).values():
            _positive("A cost", cost)
        _check_target("recall", self.min_recall)
        _check_target("precision", self.min_precision)
        if self.unsure_below is not None:
            _check_share("The probability below which a row is unsure", self.unsure_below)

    @property
    def moves_the_boundary(self) -> bool:
        return bool(self.cost or self.min_recall or self.min_precision)


@dataclass(frozen=True, kw_only=True)
class Settings:
    features: Features = "auto"
    kernel: KernelName = "auto"
    C: float | None = None
    gamma: float | None = None
    sigma: float | None = None
    scale: Scale | None = None
    loss: Loss | None = None
    multiclass: Multiclass | None = None
    metric: Metric | None = None
    class_weight: ClassWeight | None = None
    pca: int | None = None
    whiten: bool = False
    budget: int | None = None
    seed: int = 0
    time_limit: float | None = None
    policy: Policy = field(default_factory=Policy)

    @property
    def wants_hinge(self) -> bool:
        return self.loss == "hinge" or math.inf == self.C

    def resolved(self) -> Self:
        """These settings, checked, with what they imply filled in."""
        settings = self._with_checked_values()
        settings._check_together()
        gamma = settings.gamma
        if settings.sigma is not None:
            gamma = 0.5 / settings.sigma**2
        features = settings.features
        if settings._textbook_settings:
            features = "plain"
        kernel = settings.kernel
        if settings._needs_rbf:
            kernel = "rbf"
        elif settings._is_primal or settings.loss:
            kernel = "linear"
        return replace(settings, features=features, kernel=kernel, gamma=gamma, sigma=None)

    @property
    def _textbook_settings(self) -> list[str]:
        return [name for name in _TEXTBOOK_SETTINGS if getattr(self, name) is not None]

    @property
    def _needs_rbf(self) -> bool:
        return self.kernel == "rbf" or bool(self.gamma or self.sigma or self.budget)

    @property
    def _is_primal(self) -> bool:
        return self.loss == "squared-hinge" or self.multiclass == "joint"

    def _with_checked_values(self) -> Self:
        """numpy's numbers also become Python's, which JSON can hold."""
        for name, options in CHOICES.items():
            value = getattr(self, name)
            if value not in (None, *options):
                raise InputError(f"{name} must be one of {', '.join(options)}, not {value!r}.")
        numbers: dict[str, Any] = {"seed": _whole("seed", self.seed)}
        for name in (*_REAL_NUMBERS, *_WHOLE_NUMBERS):
            value = getattr(self, name)
            if value is None or (name == "C" and value == math.inf):
                continue
            if name in _WHOLE_NUMBERS:
                numbers[name] = int(_positive(name, _whole(name, value)))
            else:
                numbers[name] = _positive(name, value)
        if self.budget and self.budget > MAX_BUDGET:
            raise InputError(f"The budget can be at most {MAX_BUDGET} landmarks.")
        if not 0 <= self.seed < 2**32:
            raise InputError("The seed must be from 0 to 4294967295.")
        return replace(self, **numbers)

    def _check_together(self) -> None:
        if self.features == "learned" and self._textbook_settings:
            name = self._textbook_settings[0]
            raise InputError(f"{name} is a setting of the textbook model, on plain features.")
        if self.gamma and self.sigma:
            raise InputError("Give gamma or sigma, not both.")
        if self._needs_rbf and self.kernel == "linear":
            raise InputError("A linear model has no gamma, sigma or budget.")
        if self.whiten and not self.pca:
            raise InputError("whiten needs pca.")
        if self._is_primal and math.inf == self.C:
            raise InputError("An infinite C needs the hinge loss, and ovo or ovr.")
        if self.loss and self.multiclass == "joint":
            raise InputError("The joint multiclass model has its own loss.")
        if self._needs_rbf and self._is_primal and not self.budget:
            raise InputError("An RBF model needs a budget for the squared hinge or the joint loss.")


def _whole(name: str, value: Any) -> int:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def _positive(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not _SMALLEST < float(value) < _LARGEST:
        raise InputError(f"{name} must be a positive number, not {value}.")
    return float(value)


def _check_target(measure: str, target: Any) -> None:
    if target is None:
        return
    if not (isinstance(target, tuple | list) and len(target) == 2):
        raise InputError(f"min_{measure} must be like ('yes', 0.9), not {target!r}.")
    _check_share(f"The {measure} to reach", target[1])


def _check_share(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise InputError(f"{name} must be above 0 and at most 1.")
