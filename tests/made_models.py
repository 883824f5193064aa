"""Random models of every shape, made without training, and a plain evaluation of their basis."""

import numpy as np
from scipy import sparse

from svmserve.models.columns.category import Category
from svmserve.models.columns.encoding import Encoding
from svmserve.models.columns.number import Number
from svmserve.models.columns.rows import Rows
from svmserve.models.columns.schema import Schema
from svmserve.models.model import Model
from svmserve.models.svm.decisions import Calibration, DecisionRule
from svmserve.models.svm.kernels import RbfKernel
from svmserve.models.svm.machines import Linear, Rbf
from svmserve.models.svm.multiclass import output_count
from svmserve.training.assessment.density import fit_density
from svmserve.training.card import new_card

VECTORS = 24


def made_encoding(rng, knots=(), values=3, sparse_width=None, components=None):
    """A number, a category, a number with blanks, a category with blanks, and a last number."""
    names = tuple(f"v{at}" for at in range(values))
    columns = (
        Number(name="a", fill=0.3),
        Category(name="b", values=names, fill=1, common=1),
        Number(name="c", fill=-0.2, blanks=True),
        Category(name="d", values=("x", "y"), fill=2, blanks=True),
        Number(name="e", fill=0.0),
    )
    schema = Schema(columns=columns, sparse_width=sparse_width)
    parts = {
        "schema": schema,
        "offset": np.where(schema.is_category, 0, rng.normal(size=5)),
        "scale": rng.uniform(0.5, 1.5, schema.features),
        "knots": {2 * at: np.sort(rng.normal(size=count)) for at, count in enumerate(knots)},
    }
    if components:
        parts["projection"] = rng.normal(0, 0.4, (Encoding(**parts).basis_width, components))
    return Encoding(**parts)


def made_rows(rng, encoding, count=60):
    """With blanks, unseen categories, and numbers on and outside the knots."""
    schema = encoding.schema
    cells = rng.normal(0, 1.5, (count, schema.cells))
    for position, category in schema.categories.items():
        cells[:, position] = rng.integers(-1, len(category.values), count)
    for position, knots in encoding.knots.items():
        cells[::4, position] = rng.choice(knots, len(cells[::4]))
    cells[rng.random(cells.shape) < 0.1] = np.nan
    if not schema.sparse_width:
        return Rows(cells)
    shape = (count, schema.sparse_width)
    return Rows(cells, sparse.random_array(shape, density=5 / shape[1], format="csr", rng=rng))


def made_model(seed, kernel="rbf", rule="binary", shifted=False, **shape):
    """A model and rows for it. `shape` is passed to `made_encoding`."""
    rng = np.random.default_rng(seed)
    encoding = made_encoding(rng, **shape)
    classes = 2 if rule == "binary" else 4
    outputs = output_count(rule, classes)
    intercepts = rng.normal(0, 0.1, outputs)
    machine = Linear(rng.normal(size=(encoding.features, outputs)), intercepts)
    if kernel == "rbf":
        groups = classes if rule in ("ovo", "vote") else 1
        machine = Rbf(
            vectors=encoding.encode(made_rows(rng, encoding, VECTORS)),
            coefficients=rng.normal(size=(classes - 1 if groups > 1 else outputs, VECTORS)),
            groups=np.full(groups, VECTORS // groups),
            intercepts=intercepts,
            kernel=RbfKernel(0.1),
        )
    rows = made_rows(rng, encoding)
    shifts = tuple(rng.normal(0, 0.5, classes).tolist()) if shifted else None
    model = Model(
        encoding=encoding,
        machine=machine,
        classes=tuple(range(classes)),
        rule=rule,
        calibration=Calibration(temperature=0.7),
        decision=DecisionRule(shifts=shifts),
        card=new_card(),
        density=fit_density(encoding, rows, rng),
    )
    return model, rows


def plain_basis(encoding, rows):
    """The basis as docs/format.md defines it, a column at a time."""
    schema = encoding.schema
    parts = []
    for position, column in enumerate(schema.columns):
        is_blank = np.isnan(rows.cells[:, position])
        cells = np.where(is_blank, column.fill, rows.cells[:, position])
        scale = encoding.scale[schema.starts[position] : schema.starts[position + 1]]
        if position in encoding.knots:
            knots = encoding.knots[position]
            parts += [np.interp(cells, knots, hat) for hat in np.eye(len(knots))]
            if column.blanks:
                parts.append(is_blank)
        elif column.kind == "number":
            parts.append((cells - encoding.offset[position]) * scale)
        else:
            parts.append((cells[:, None] == np.arange(column.width)) * scale)
    if schema.sparse_width:
        parts.append(rows.sparse.toarray() * encoding.scale[schema.starts[-1] :])
    return np.column_stack(parts)
