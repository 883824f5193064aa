"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Array: TypeAlias = NDArray[Any]

# A 2-D numpy array or a scipy CSR array. scipy is slow to import, so it is not named here.
Matrix: TypeAlias = Any

WIDE = 1024  # up to this many features, sparse rows are faster once they are made dense


def is_dense(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Floats:
    values: Floats = matrix if is_dense(matrix) else matrix.toarray()
    return values


def canonical(matrix: Matrix) -> Matrix:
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
    # Set afterwards, since the constructor would copy them.
    part, entries = csr((len(starts) - 1, matrix.shape[1])), slice(starts[0], starts[-1])
    part.data, part.indices = matrix.data[entries], matrix.indices[entries]
    part.indptr = starts - starts[0]
    return part


def scale_columns(matrix: Matrix, factors: Floats) -> Matrix:
    if is_dense(matrix):
        return matrix * factors
    values = matrix.data * factors[matrix.indices]
    return csr((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def squared_lengths(matrix: Matrix) -> Floats:
    """Of each row. A sparse row names no column twice."""
    if is_dense(matrix):
        return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
    squares, starts = np.append(matrix.data**2, 0), matrix.indptr
    return np.where(np.diff(starts), np.add.reduceat(squares, starts[:-1]), 0)


def stack(parts: list[Matrix]) -> Matrix:
    if is_dense(parts[0]):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def narrow_indices(matrix: Matrix) -> Matrix:
    """With the 32-bit indices that scikit-learn's compiled code needs."""
    if is_dense(matrix):
        return matrix
    indices, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return csr((matrix.data, indices, starts), shape=matrix.shape)


def csr(*parts: Any, **options: Any) -> Matrix:
    """Build a `scipy.sparse.csr_array`, importing scipy only now."""
    from scipy.sparse import csr_array

    return csr_array(*parts, **options)
