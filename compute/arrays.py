"""The kinds of array that pass between modules, and operations that suit both dense and sparse."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


class Sparse(Protocol):
    """What is used of `scipy.sparse.csr_array`, which has no types and is slow to import.

    Row i has the values data[indptr[i]:indptr[i + 1]], in the columns that `indices` gives.
    """

    data: Array
    indices: Array
    indptr: Array
    has_canonical_format: bool

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def size(self) -> int: ...
    @property
    def nnz(self) -> int: ...
    @property
    def T(self) -> Any: ...
    def __getitem__(self, key: Any) -> Any: ...
    def __matmul__(self, other: Any) -> Any: ...
    def __rmatmul__(self, other: Any) -> Any: ...
    def __sub__(self, other: Any) -> "Sparse": ...
    def __mul__(self, other: Any) -> "Sparse": ...
    def __truediv__(self, other: Any) -> "Sparse": ...
    def __pow__(self, exponent: float) -> "Sparse": ...
    def __abs__(self) -> "Sparse": ...
    def multiply(self, other: Any) -> "Sparse": ...
    def astype(self, dtype: Any) -> "Sparse": ...
    def copy(self) -> "Sparse": ...
    def sum(self, axis: int) -> Array: ...
    def mean(self, axis: int) -> Array: ...
    def max(self, axis: int) -> "Sparse": ...
    def resize(self, rows: int, columns: int) -> None: ...
    def sum_duplicates(self) -> None: ...
    def eliminate_zeros(self) -> None: ...
    def sort_indices(self) -> None: ...
    def check_format(self) -> None: ...
    def toarray(self) -> Array: ...
    def tocsc(self) -> Any: ...
    def tocoo(self) -> Any: ...


Matrix: TypeAlias = Array | Sparse  # (rows, columns)

WIDE = 1024  # up to this many features, sparse rows are faster once they are made dense


def is_dense(matrix: Matrix) -> "TypeIs[Array]":
    return isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Floats:
    if is_dense(matrix):
        return matrix
    return matrix.toarray()


def csr(*parts: Any, **options: Any) -> Sparse:
    """Build a `scipy.sparse.csr_array`."""
    from scipy.sparse import csr_array  # slow to import, and dense models need none

    matrix: Sparse = csr_array(*parts, **options)
    return matrix


def canonical(matrix: Sparse) -> Sparse:
    """Sparse rows with their indices in order and none repeated. The given ones are not changed."""
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def row_range(matrix: Matrix, first: int, last: int) -> Matrix:
    """matrix[first:last]. scipy's own slice takes longer than a product with the rows."""
    if is_dense(matrix):
        return matrix[first:last]
    starts = matrix.indptr[first : last + 1]
    entries = slice(starts[0], starts[-1])
    part = csr((len(starts) - 1, matrix.shape[1]))
    # Set afterwards, since the constructor would copy them.
    part.data = matrix.data[entries]
    part.indices = matrix.indices[entries]
    part.indptr = starts - starts[0]
    return part


def scale_columns(matrix: Matrix, factors: Floats) -> Matrix:
    if is_dense(matrix):
        return matrix * factors
    values = matrix.data * factors[matrix.indices]
    return csr((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def squared_lengths(matrix: Matrix) -> Floats:
    """|x|² of each row. A sparse row must name no column twice."""
    if is_dense(matrix):
        return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
    # The extra zero gives empty rows at the end a place to start.
    squares = np.append(matrix.data**2, 0)
    sums = np.add.reduceat(squares, matrix.indptr[:-1])
    has_entries = np.diff(matrix.indptr) > 0
    return np.where(has_entries, sums, 0)


def nonzeros(matrix: Any, axis: int) -> Ints:
    """How many entries of a dense or sparse matrix are not zero, along `axis`."""
    return np.asarray((matrix != 0).sum(axis=axis))


def stack(parts: list[Any]) -> Matrix:
    """The rows of all the parts, which are all dense or all sparse."""
    if is_dense(parts[0]):
        return np.concatenate(parts)
    from scipy.sparse import vstack  # as in `csr`

    stacked: Sparse = vstack(parts, format="csr")
    return stacked


def narrow_indices(matrix: Matrix) -> Matrix:
    """With the 32-bit indices that scikit-learn's compiled code needs."""
    if is_dense(matrix):
        return matrix
    indices = matrix.indices.astype(np.int32)
    starts = matrix.indptr.astype(np.int32)
    return csr((matrix.data, indices, starts), shape=matrix.shape)


def take_columns(matrix: Array, positions: Ints) -> Array:
    """matrix[:, positions]. `take` is quicker, but first copies a matrix that lies by columns."""
    if matrix.flags.c_contiguous:
        return matrix.take(positions, axis=1)
    return matrix[:, positions]
