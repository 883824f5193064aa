"""Wide vectors for numba, whose own vectoriser cannot keep a block of sums in registers.

A `Lanes` value holds BYTES of float32 or float64, and supports + - * /. LLVM spreads it over the
registers of whatever processor runs it. `load` and `store` take a flat position in a C-ordered
array and check no bounds.

Each `@intrinsic` takes the types of its arguments, and returns its signature with a function that
emits its LLVM instructions. BYTES differs between processors, so no array whose layout depends on
it may leave the process.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from .arrays import Array
from .compiler import compiled
from .processor import FEATURES, LEVEL

# Four vectors must fit the registers: 16 of AVX-512's 32, 8 of AVX2's 16, 16 of NEON's 32.
BYTES = 256 if LEVEL == "x86-64-v4" else 64
HAS_PAIR_PRODUCTS = "avx2" in FEATURES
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


@intrinsic
def lane_count(_: Any, like: Any) -> Any:
    """How many numbers of the precision of the array `like` one vector holds, as a constant."""

    def emit(context: Any, _builder: Any, _signature: Any, _arguments: Any) -> Any:
        return context.get_constant(types.intp, Lanes(like.dtype).count)

    return types.intp(like), emit


@compiled
def aligned(size: int, like: Array) -> Array:
    """An uninitialised array that starts on a cache line: loads across two lines cost double."""
    padded = np.empty(size + CACHE_LINE // like.itemsize, like.dtype)
    address = np.intp(padded.ctypes.data)
    bytes_to_next_line = -address % CACHE_LINE
    start = bytes_to_next_line // like.itemsize
    return padded[start : start + size]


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
        in_first_lane = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return _pick(builder, in_first_lane, [0] * empty.type.count)

    return Lanes(like.dtype)(like.dtype, like), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return a(a, a, a), _emitting(_multiply_add)


@intrinsic
def add_pair_products(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a0 * b0 + a1 * b1 + c, where each int32 lane of a and b holds two int16 numbers.

    It is right on any processor, and quick where HAS_PAIR_PRODUCTS, since LLVM knows the pattern.
    """

    def build(builder: Any, a: Any, b: Any, c: Any) -> Any:
        count = 2 * a.type.count
        narrow = ir.VectorType(ir.IntType(16), count)
        wide = ir.VectorType(ir.IntType(32), count)
        wide_a = builder.sext(builder.bitcast(a, narrow), wide)
        wide_b = builder.sext(builder.bitcast(b, narrow), wide)
        products = builder.mul(wide_a, wide_b)
        even = _pick(builder, products, range(0, count, 2))
        odd = _pick(builder, products, range(1, count, 2))
        return builder.add(builder.add(even, odd), c)

    return a(a, a, a), _emitting(build)


@intrinsic
def as_float32(_: Any, integers: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        return builder.sitofp(vector, ir.VectorType(ir.FloatType(), vector.type.count))

    return Lanes(types.float32)(integers), _emitting(build)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""
    return a(a, a, a, a), _emitting(_where_greater)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of a and b in each lane, or b where either is NaN."""
    return a(a, a), _emitting(_maximum)


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes."""
    return values.dtype(values), _reducing(ir.IRBuilder.fadd)


@intrinsic
def highest(_: Any, values: Any) -> Any:
    """The largest of the lanes."""
    return values.dtype(values), _reducing(_maximum)


class _Precision(NamedTuple):
    mantissa_bits: int
    degree: int  # of a polynomial that gives 2^t on [-1/2, 1/2] to a few rounding errors
    lowest_exponent: float  # results stay clear of the subnormal numbers, which are slow


_PRECISIONS = {
    32: _Precision(mantissa_bits=23, degree=5, lowest_exponent=-100.0),
    64: _Precision(mantissa_bits=52, degree=10, lowest_exponent=-960.0),
}


@intrinsic
def exp2(_: Any, exponents: Any) -> Any:
    """2^t for t <= 0, as 2^round(t) times a polynomial in the rest.

    float32 stops at 2^-100, and float64 is 0 below 2^-960.
    """
    bits = exponents.dtype.bitwidth
    precision = _PRECISIONS[bits]
    chebyshev = np.polynomial.Chebyshev.interpolate(np.exp2, precision.degree, domain=[-0.5, 0.5])
    coefficients = chebyshev.convert(kind=np.polynomial.Polynomial).coef.tolist()

    def build(builder: Any, t: Any) -> Any:
        floats = t.type
        integers = ir.VectorType(ir.IntType(bits), floats.count)
        zero = _constant(floats, 0.0)
        floor = _constant(floats, precision.lowest_exponent)
        t = _maximum(builder, t, floor)
        t = _where_greater(builder, zero, t, t, zero)

        # Adding this constant rounds t, and leaves the integer in the lowest bits.
        rounder = _constant(floats, 1.5 * 2.0**precision.mantissa_bits)
        rounded = builder.fadd(t, rounder)
        rest = builder.fsub(t, builder.fsub(rounded, rounder))
        power = _constant(floats, coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            power = _multiply_add(builder, power, rest, _constant(floats, coefficient))

        # Adding an integer to a float's exponent field multiplies it by that power of two.
        exponent_field = builder.shl(
            builder.bitcast(rounded, integers), _constant(integers, precision.mantissa_bits)
        )
        scaled = builder.add(builder.bitcast(power, integers), exponent_field)
        power = builder.bitcast(scaled, floats)
        if bits == 32:
            return power
        return _where_greater(builder, t, floor, power, zero)

    return exponents(exponents), _emitting(build)


def _emitting(build: Callable[..., Any]) -> Callable[..., Any]:
    """`build(builder, *operands)` in the form that numba calls."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return build(builder, *arguments)

    return emit


def _reducing(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Combines the lanes by halves, so that a sum rounds each only log2(lanes) times."""

    def build(builder: Any, vector: Any) -> Any:
        while vector.type.count > 1:
            half = vector.type.count // 2
            lower = _pick(builder, vector, range(half))
            upper = _pick(builder, vector, range(half, 2 * half))
            vector = combine(builder, lower, upper)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _emitting(build)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """To the vector at a position of an array, which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vector = context.get_value_type(Lanes(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


def _constant(vector_type: Any, value: Any) -> Any:
    return ir.Constant(vector_type, [value] * vector_type.count)


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{a.type.count}{a.type.element.intrinsic_name}"
    signature = ir.FunctionType(a.type, [a.type, a.type, a.type])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, [a, b, c])


def _where_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _where_greater(builder, a, b, a, b)


def _define_operator(python_operator: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), _emitting(instruction)

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, Lanes):
            return implementation
        return None

    overload(python_operator)(choose)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
