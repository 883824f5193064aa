"""Moving what a pipeline does before its SVM into an encoding and a machine."""

import dataclasses

import numpy as np

from ...compute.arrays import Floats, Matrix, Sparse, csr, is_dense
from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.svm.machines import Linear, Machine
from ..checks import MAX_WEIGHTS


def absorb(
    machine: Machine, unscaled: Encoding, responses: Sparse, origin: Floats
) -> tuple[Encoding, Machine]:
    """For an SVM whose input is `basis @ responses + origin`. The origin moves into it."""
    machine = _shifted(machine, origin)
    if unscaled.vocabularies and isinstance(machine, Linear):
        return unscaled, Linear(responses @ machine.weights, machine.intercepts)
    if not _only_scales_and_reorders(responses):
        if unscaled.vocabularies and np.prod(responses.shape) > MAX_WEIGHTS:
            raise InputError("The steps after the vectorizer are too wide for an RBF model.")
        return dataclasses.replace(unscaled, projection=responses.toarray()), machine

    encoding = _scaled(unscaled, responses.sum(axis=1))
    permutation = responses.astype(bool)  # (features, the SVM's inputs)
    if isinstance(machine, Linear):
        return encoding, Linear(permutation @ machine.weights, machine.intercepts)
    vectors = _row_major(machine.vectors @ permutation.T)
    return encoding, dataclasses.replace(machine, vectors=vectors)


def _scaled(unscaled: Encoding, scale: Floats) -> Encoding:
    """`scale` has one number for each feature of the basis."""
    plain_scales = np.split(scale, unscaled.starts[1:])
    vocabularies = {}
    for position, block in unscaled.term_blocks.items():
        plain_scales[position] = np.ones(unscaled.schema.columns[position].width)
        vocabularies[position] = [
            dataclasses.replace(vocabulary, scale=scale[first : first + len(vocabulary)])
            for vocabulary, first in block.placed()
        ]
    scale = np.concatenate(plain_scales)
    return dataclasses.replace(unscaled, scale=scale, vocabularies=vocabularies)


def _shifted(machine: Machine, origin: Floats) -> Machine:
    """The machine that answers for x as `machine` does for x + origin."""
    if isinstance(machine, Linear):
        return Linear(machine.weights, machine.intercepts + origin @ machine.weights)
    vectors = machine.vectors
    if is_dense(vectors):
        vectors = vectors - origin
    elif origin.any():
        vectors = vectors - csr(origin[None])[[0] * vectors.shape[0]]
    return dataclasses.replace(machine, vectors=_row_major(vectors))


def _only_scales_and_reorders(responses: Sparse) -> bool:
    outputs_of_each_feature = np.diff(responses.indptr)
    features_of_each_output = np.diff(responses.tocsc().indptr)
    return bool(outputs_of_each_feature.max() <= 1 and (features_of_each_output == 1).all())


def _row_major(matrix: Matrix) -> Matrix:
    if is_dense(matrix):
        return np.ascontiguousarray(matrix)
    return csr(matrix)
