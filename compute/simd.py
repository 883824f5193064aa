"""Wide vectors for numba, whose own vectoriser cannot keep a block of sums in registers.

A `Lanes` value holds BYTES of float32 or float64. LLVM spreads it over the registers of whatever
processor runs it. `load` and `store` take a flat position in a C-ordered array and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen
from numba.extending import models, overload, register_model

from .arrays import Array
from .compiler import compiled

# Four rows of sums must fit the registers: 16 of AVX-512's 32, 8 of AVX2's 16, 16 of NEON's 32.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
BYTES = 256 if "+avx512f" in _FEATURES else 64
CACHE_LINE = 64

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * BYTES // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


@compiled
def aligned(size: int, like: Array) -> Array:
    """An uninitialised array that starts on a cache line: loads across two lines cost double."""
    spare = np.empty(size + CACHE_LINE // like.itemsize, like.dtype)
    skip = (CACHE_LINE - np.intp(spare.ctypes.data) % CACHE_LINE) % CACHE_LINE // like.itemsize
    return spare[skip : skip + size]


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vector = context.get_value_type(Lanes(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


def _multiply_add(builder: Any, *operands: Any) -> Any:
    vector = operands[0].type
    name = f"llvm.fmuladd.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(vector, [vector] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the precision of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return _pick(builder, first, [0] * empty.type.count)

    return Lanes(like.dtype)(like.dtype, like), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return a(a, a, a), lambda _context, builder, _signature, abc: _multiply_add(builder, *abc)


def _where_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""
    return a(a, a, a, a), lambda _context, builder, _signature, four: _where_greater(builder, *four)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Folds the lanes by halves, so that a sum rounds each only log2(lanes) times."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while half := vector.type.count // 2:
            upper = _pick(builder, vector, range(half, 2 * half))
            vector = combine(builder, _pick(builder, vector, range(half)), upper)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return intrinsic(lambda _, values: (values.dtype(values), emit))


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
highest = _reduction(lambda builder, a, b: _where_greater(builder, a, b, a, b))


@intrinsic
def exp2(_: Any, exponents: Any) -> Any:
    """2^t for t <= 0, as 2^round(t) times a polynomial in the rest, to a few rounding errors.

    Subnormal results would be slow, so float32 stops at 2^-100, and float64 is 0 below 2^-960.
    """
    bits = exponents.dtype.bitwidth
    mantissa, degree, floor = (23, 6, -100.0) if bits == 32 else (52, 11, -960.0)
    fit = np.polynomial.Chebyshev.interpolate(np.exp2, degree, domain=[-0.5, 0.5])
    leading, *lower = fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (t,) = arguments
        integers = ir.VectorType(ir.IntType(bits), t.type.count)

        def every(value: float, kind: Any = t.type) -> Any:
            return ir.Constant(kind, [value] * kind.count)

        t = _where_greater(builder, t, every(floor), t, every(floor))
        t = _where_greater(builder, every(0.0), t, t, every(0.0))
        # Adding this constant rounds t, and leaves the integer in the lowest bits.
        rounder = every(1.5 * 2**mantissa)
        rounded = builder.fadd(t, rounder)
        rest = builder.fsub(t, builder.fsub(rounded, rounder))
        power = every(leading)
        for coefficient in lower:
            power = _multiply_add(builder, power, rest, every(coefficient))
        shift = builder.shl(builder.bitcast(rounded, integers), every(mantissa, integers))
        power = builder.bitcast(builder.add(builder.bitcast(power, integers), shift), t.type)
        return power if bits == 32 else _where_greater(builder, t, every(floor), power, every(0.0))

    return exponents(exponents), emit


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _context, builder, _signature, ab: getattr(builder, instruction)(*ab)

    overload(python_operator)(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
