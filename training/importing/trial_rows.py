"""Made-up rows on which a converted model is compared with its original."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from ...compute.arrays import Array, Floats, dense
from ...models.columns.category import UNSEEN
from ...models.columns.rows import Rows
from ...models.model import Model
from ...models.svm.machines import Rbf
from .vectorizers import Vectorizer

_COUNT = 300
_SPARSE_NONZEROS = 50  # in each row
_BLANK_SHARE = 0.1
_MOST_TERMS = 12  # in a text
_GAPS = (" ", " ", " ", "", ", ", "  \n", " the ", " Café ")


def trial_rows(model: Model, vectorizers: Mapping[int, Sequence[Vectorizer]]) -> Rows:
    """With blanks and unseen categories, and near the support vectors, where a kernel is not 0."""
    rng = np.random.default_rng(0)
    schema = model.schema
    if schema.sparse_width:
        shape = (_COUNT, schema.sparse_width)
        density = min(1, _SPARSE_NONZEROS / schema.sparse_width)
        return Rows.from_sparse(sparse.random_array(shape, density=density, format="csr", rng=rng))

    encoding = model.encoding
    if vectorizers:
        features = rng.normal(size=(_COUNT, schema.features))
    else:
        features = _near_the_vectors(model, rng)
    unscaled = features / np.where(encoding.scale == 0, 1, encoding.scale)
    cells = encoding.offset + unscaled[:, schema.starts[:-1]]
    for at, category in schema.categories.items():
        cells[:, at] = rng.integers(int(UNSEEN), len(category.values), _COUNT)
    is_optional = np.array([column.is_optional for column in schema.columns])
    cells[is_optional & (rng.random(cells.shape) < _BLANK_SHARE)] = np.nan
    columns = list(cells.T)
    for position, own in vectorizers.items():
        columns[position] = _texts([term for each in own for term in each.terms], rng)
    return Rows.from_columns(columns)


def _near_the_vectors(model: Model, rng: np.random.Generator) -> Floats:
    encoding = model.encoding
    machine = model.machine
    features = rng.normal(size=(_COUNT, encoding.features))
    if isinstance(machine, Rbf):
        vectors = dense(machine.vectors[rng.integers(machine.vectors.shape[0], size=_COUNT)])
        features = vectors + features / np.sqrt(4 * machine.kernel.gamma * encoding.features)
    if encoding.projection is not None:
        features = features @ np.linalg.pinv(encoding.projection)
    return features


def _texts(terms: Sequence[str], rng: np.random.Generator) -> Array:
    """Known terms, some of them repeated or in capitals, with this and that between them."""
    texts = []
    for count in rng.integers(_MOST_TERMS, size=_COUNT):
        chosen = [terms[at] for at in rng.integers(len(terms), size=count)]
        chosen += [term.upper() for term in chosen[:1]] + chosen[:2]
        texts.append("".join(term + _GAPS[rng.integers(len(_GAPS))] for term in chosen))
    return np.array(texts, dtype=object)
