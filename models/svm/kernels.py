"""The two kernels, as values that can be compared, sorted into tables and sent to workers."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias


@dataclass(frozen=True)
class LinearKernel:
    """k(x, y) = x·y."""

    name: ClassVar[str] = "linear"


@dataclass(frozen=True)
class RbfKernel:
    """k(x, y) = exp(-gamma |x - y|²)."""

    name: ClassVar[str] = "rbf"

    gamma: float


Kernel: TypeAlias = LinearKernel | RbfKernel
LINEAR = LinearKernel()


def gamma_of(kernel: Kernel) -> float | None:
    """As JSON states it: a linear kernel has none."""
    if isinstance(kernel, RbfKernel):
        return kernel.gamma
    return None
