"""What a user may say about how to train. A setting that is given is not searched."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias, get_args

from ..errors import InputError

Kernel: TypeAlias = Literal["auto", "rbf", "linear"]
Scale: TypeAlias = Literal["standard", "minmax", "none"]
Loss: TypeAlias = Literal["squared-hinge", "hinge"]
Multiclass: TypeAlias = Literal["ovo", "ovr", "joint"]
Metric: TypeAlias = Literal["accuracy", "balanced-accuracy", "f1", "roc-auc", "log-loss"]
ClassWeight: TypeAlias = Literal["balanced"]

MAX_BUDGET = 1024

CHOICES = {
    "kernel": get_args(Kernel),
    "scale": get_args(Scale),
    "loss": get_args(Loss),
    "multiclass": get_args(Multiclass),
    "metric": get_args(Metric),
    "class_weight": get_args(ClassWeight),
}
_NUMBERS: dict[str, type] = {
    **dict.fromkeys(("C", "gamma", "sigma", "time_limit"), float),
    **dict.fromkeys(("pca", "budget", "seed"), int),
}


@dataclass(frozen=True)
class Settings:
    kernel: Kernel = "auto"
    C: float | None = None
    gamma: float | None = None
    sigma: float | None = None
    scale: Scale | None = None
    loss: Loss | None = None
    multiclass: Multiclass | None = None
    metric: Metric | None = None
    class_weight: ClassWeight | None = None
    min_recall: tuple[Any, float] | None = None  # a class, and the recall that it must reach
    pca: int | None = None
    whiten: bool = False
    budget: int | None = None
    seed: int = 0
    time_limit: float | None = None

    def __post_init__(self) -> None:
        """numpy's numbers become Python's, which JSON can hold."""
        for name, plain in _NUMBERS.items():
            if isinstance(value := getattr(self, name), Integral if plain is int else Real):
                object.__setattr__(self, name, plain(value))
            elif value is not None or name == "seed":
                kind = "a whole number" if plain is int else "a number"
                raise InputError(f"{name} must be {kind}, not {value!r}.")

    @property
    def wants_hinge(self) -> bool:
        return self.loss == "hinge" or math.inf == self.C

    def resolved(self) -> Self:
        """These settings, checked, with what they imply filled in."""
        self._check_values()
        gamma = self.gamma if self.sigma is None else 0.5 / self.sigma**2
        needs_rbf = self.kernel == "rbf" or gamma is not None or self.budget is not None
        is_primal = self.loss == "squared-hinge" or self.multiclass == "joint"
        for is_wrong, message in (
            (self.gamma and self.sigma, "Give --gamma or --sigma, not both."),
            (
                needs_rbf and self.kernel == "linear",
                "A linear model has no gamma, sigma or budget.",
            ),
            (self.whiten and not self.pca, "--whiten needs --pca."),
            (is_primal and math.inf == self.C, "-C inf needs the hinge loss, and ovo or ovr."),
            (self.loss and self.multiclass == "joint", "--multiclass joint has its own loss."),
            (
                needs_rbf and is_primal and not self.budget,
                "An RBF model needs --budget for the squared hinge or for --multiclass joint.",
            ),
        ):
            if is_wrong:
                raise InputError(message)
        return replace(
            self,
            kernel="rbf" if needs_rbf else "linear" if is_primal or self.loss else self.kernel,
            gamma=gamma,
            sigma=None,
            metric=self.metric or ("balanced-accuracy" if self.class_weight else "accuracy"),
        )

    def _check_values(self) -> None:
        for name, options in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *options):
                raise InputError(f"{name} must be one of {', '.join(options)}, not {value!r}.")
        for name in _NUMBERS:
            value = getattr(self, name)
            is_exempt = value is None or name == "seed" or (name, value) == ("C", math.inf)
            if not (is_exempt or 1e-100 < value < 1e100):
                raise InputError(f"{name} must be a positive number, not {value}.")
        if self.budget and self.budget > MAX_BUDGET:
            raise InputError(f"The budget can be at most {MAX_BUDGET} landmarks.")
        if not 0 <= self.seed < 2**32:
            raise InputError("The seed must be from 0 to 4294967295.")
        if self.min_recall and not 0 < self.min_recall[1] <= 1:
            raise InputError("The recall to reach must be above 0 and at most 1.")
