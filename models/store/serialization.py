"""A model to and from its files: JSON and plain arrays, never a pickle."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import fields

import msgspec
import numpy as np

from ...compute.arrays import Array, Floats, Matrix, csr, is_dense
from ...errors import DamagedModelError
from ..card import read_card
from ..columns.encoding import Encoding
from ..held_out import HeldOut
from ..inspection.typicality import Density, Picture
from ..model import Model
from ..svm.kernels import RbfKernel
from ..svm.machines import Linear, Machine, Rbf
from ..svm.multiclass import output_count
from ..text.vocabulary import Vocabulary
from . import manifest
from .description import Description, describe

ANY = None  # in a shape, a size that may be anything


def to_files(model: Model) -> dict[str, bytes]:
    arrays = _encoding_arrays(model.encoding) | _machine_arrays(model.machine)
    parts = {"density": model.density, "picture": model.picture, "held_out": model.held_out}
    for prefix, part in parts.items():
        if part is not None:
            for field in fields(part):
                arrays[f"{prefix}_{field.name}"] = getattr(part, field.name)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return manifest.seal(describe(model), buffer.getvalue())


def from_files(files: Mapping[str, bytes], tag: str) -> Model:
    stored = manifest.unseal(files, tag)
    try:
        described = msgspec.convert(stored, Description)
        with np.load(io.BytesIO(files[manifest.ARRAYS]), allow_pickle=False) as archive:
            arrays = _Arrays(archive)
        arrays.pop("allow_pickle", None)  # before 2.2, numpy stored that option as an array
        return _model(described, arrays)
    except (ValueError, zipfile.BadZipFile, msgspec.ValidationError) as error:
        raise DamagedModelError(f"{tag} is damaged: {error}.") from None


def _encoding_arrays(encoding: Encoding) -> dict[str, Array]:
    arrays = {"offset": encoding.offset, "scale": encoding.scale}
    if encoding.projection is not None:
        arrays["projection"] = encoding.projection
    vocabularies = [each for own in encoding.vocabularies.values() for each in own]
    if vocabularies:
        arrays["term_hashes"] = np.concatenate([each.hashes for each in vocabularies])
        arrays["term_idf"] = np.concatenate([each.idf for each in vocabularies])
        arrays["term_scale"] = np.concatenate([each.scale for each in vocabularies])
    return arrays


def _compact(weights: Floats) -> Array:
    """As float32, if that loses nothing. Training rounds the weights of a large model so."""
    with np.errstate(over="ignore"):
        short = weights.astype(np.float32)
    if np.array_equal(short, weights):
        return short
    return weights


def _machine_arrays(machine: Machine) -> dict[str, Array]:
    arrays: dict[str, Array] = {"intercepts": machine.intercepts}
    if isinstance(machine, Linear):
        arrays["weights"] = _compact(machine.weights)
        return arrays
    arrays["coefficients"] = machine.coefficients
    arrays["groups"] = machine.groups
    vectors = machine.vectors
    if is_dense(vectors):
        arrays["vectors"] = vectors
    else:
        arrays["values"] = vectors.data
        arrays["indices"] = vectors.indices
        arrays["starts"] = vectors.indptr
    return arrays


class _Arrays(dict[str, Array]):
    """Hands out each stored array once, so that any that nothing asked for are left over."""

    def take(self, name: str, *shape: int | None) -> Floats:
        """The compiled kernels check no bounds, so every shape is checked here."""
        if name not in self:
            raise ValueError(f"it lacks the array {name!r}")
        array = np.ascontiguousarray(self.pop(name), dtype=np.float64)
        sizes = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (ANY, found) for wanted, found in sizes):
            raise ValueError(f"the array {name!r} has the wrong shape")
        if not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} is not finite")
        return array


def _model(described: Description, arrays: _Arrays) -> Model:
    encoding = _encoding(described, arrays)
    model = Model(
        encoding=encoding,
        machine=_machine(described, encoding.features, arrays),
        classes=described.classes,
        rule=described.rule,
        calibration=described.calibration,
        decision=described.decision,
        card=read_card(described.card),
        density=_density(described.schema.features, arrays),
        picture=_picture(encoding.features, arrays),
        held_out=_held_out(len(described.classes), arrays),
    )
    if arrays:
        raise ValueError(f"it has the unknown array {min(arrays)!r}")
    return model


def _encoding(described: Description, arrays: _Arrays) -> Encoding:
    schema = described.schema
    positions = {name: position for position, name in enumerate(schema.names)}
    projection = None
    if "projection" in arrays:
        projection = arrays.take("projection", ANY, ANY)
    encoding = Encoding(
        schema=schema,
        offset=arrays.take("offset", schema.cells),
        scale=arrays.take("scale", schema.features),
        projection=projection,
        knots={positions[name]: np.array(knots) for name, knots in described.splines.items()},
        vocabularies=_vocabularies(described, arrays),
    )
    if projection is not None and len(projection) != encoding.basis_width:
        raise ValueError("the array 'projection' has the wrong shape")
    return encoding


def _vocabularies(described: Description, arrays: _Arrays) -> dict[int, list[Vocabulary]]:
    if not described.vocabularies:
        return {}
    terms = sum(each.terms for each in described.vocabularies)
    hashes = arrays.pop("term_hashes", np.empty(0))
    if hashes.shape != (terms,):
        raise ValueError("the array 'term_hashes' has the wrong shape")
    idf = arrays.take("term_idf", terms)
    scale = arrays.take("term_scale", terms)
    by_position: dict[int, list[Vocabulary]] = {}
    first = 0
    for each in described.vocabularies:
        own = slice(first, first + each.terms)
        vocabulary = Vocabulary(
            tokenizer=each.tokenizer,
            weighting=each.weighting,
            hashes=hashes[own],
            idf=idf[own],
            scale=scale[own],
        )
        by_position.setdefault(described.schema.names.index(each.column), []).append(vocabulary)
        first = own.stop
    return by_position


def _machine(described: Description, features: int, arrays: _Arrays) -> Machine:
    classes = len(described.classes)
    outputs = output_count(described.rule, classes)
    if described.rule == "sigmoids":
        outputs *= max(1, np.size(arrays.get("intercepts", 0)) // outputs)
    intercepts = arrays.take("intercepts", outputs)
    kernel = described.kernel_value
    if not isinstance(kernel, RbfKernel):
        return Linear(arrays.take("weights", features, outputs), intercepts)

    groups = arrays.take("groups", ANY).astype(np.intp)
    is_by_class = len(groups) == classes and described.rule in ("ovo", "vote")
    if not (is_by_class or len(groups) == 1) or groups.min() < 0:
        raise ValueError("its groups of vectors do not fit its rule")
    count = int(groups.sum())
    coefficient_rows = classes - 1 if is_by_class else outputs
    return Rbf(
        vectors=_vectors(count, features, arrays),
        coefficients=arrays.take("coefficients", coefficient_rows, count),
        groups=groups,
        intercepts=intercepts,
        kernel=kernel,
    )


def _vectors(count: int, features: int, arrays: _Arrays) -> Matrix:
    if "vectors" in arrays:
        return arrays.take("vectors", count, features)
    values = arrays.take("values", ANY)
    indices = arrays.take("indices", len(values)).astype(np.intp)
    starts = arrays.take("starts", count + 1).astype(np.intp)
    vectors = csr((values, indices, starts), shape=(count, features))
    vectors.check_format()
    return vectors


def _density(features: int, arrays: _Arrays) -> Density | None:
    if "density_mean" not in arrays:
        return None
    centres = arrays.take("density_centres", ANY, ANY)
    components, axes = centres.shape
    return Density(
        mean=arrays.take("density_mean", features),
        spread=arrays.take("density_spread", features),
        basis=arrays.take("density_basis", features, axes),
        noise=arrays.take("density_noise", 1),
        log_weights=arrays.take("density_log_weights", components),
        centres=centres,
        whiteners=arrays.take("density_whiteners", components, axes, axes),
        quantiles=arrays.take("density_quantiles", ANY),
    )


def _picture(features: int, arrays: _Arrays) -> Picture | None:
    if "picture_points" not in arrays:
        return None
    points = arrays.take("picture_points", ANY, 2)
    return Picture(
        origin=arrays.take("picture_origin", features),
        axes=arrays.take("picture_axes", features, 2),
        points=points,
        labels=arrays.take("picture_labels", len(points)),
        is_support=arrays.take("picture_is_support", len(points)),
    )


def _held_out(classes: int, arrays: _Arrays) -> HeldOut | None:
    if "held_out_labels" not in arrays:
        return None
    labels = arrays.take("held_out_labels", ANY).astype(np.intp)
    return HeldOut(
        labels=labels,
        scores=arrays.take("held_out_scores", len(labels), classes),
        own_scores=arrays.take("held_out_own_scores", len(labels), classes),
    )
