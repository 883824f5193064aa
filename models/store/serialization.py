"""A model to and from its files: JSON and plain arrays, never a pickle."""

import io
import zipfile
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from ...compute.arrays import Array, Matrix, csr, is_dense
from ...errors import DamagedModelError
from ..columns.encoding import Encoding
from ..columns.schema import Label, Schema
from ..inspection.typicality import Density, Picture
from ..model import Model
from ..svm.machines import Linear, Machine, Rbf
from ..svm.multiclass import Rule
from . import manifest

Positive = Annotated[float, msgspec.Meta(gt=0)]


class _Description(msgspec.Struct):
    kernel: Literal["linear", "rbf"]
    gamma: Positive | None
    classes: Annotated[tuple[Label, ...], msgspec.Meta(min_length=2)]
    rule: Rule
    temperature: Positive | None
    schema: Schema
    card: dict[str, Any]


def to_files(model: Model) -> dict[str, bytes]:
    encoding, machine = model.encoding, model.machine
    arrays: dict[str, Array] = {
        "offset": encoding.offset,
        "scale": encoding.scale,
        "intercepts": machine.intercepts,
    }
    if encoding.projection is not None:
        arrays["projection"] = encoding.projection
    if isinstance(machine, Linear):
        arrays["weights"] = machine.weights
    else:
        arrays |= _vector_arrays(machine.vectors)
        arrays |= {"coefficients": machine.coefficients, "groups": machine.groups}
    for part, fitted in (("density", model.density), ("picture", model.picture)):
        if fitted:
            arrays |= {f"{part}_{name}": array for name, array in vars(fitted).items()}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    description = {
        "kernel": machine.kernel,
        "gamma": machine.gamma if isinstance(machine, Rbf) else None,
        "classes": model.classes,
        "rule": model.rule,
        "temperature": model.temperature,
        "schema": model.schema,
        "card": model.card,
    }
    return manifest.seal(description, buffer.getvalue())


def from_files(files: Mapping[str, bytes], tag: str) -> Model:
    raw = manifest.unseal(files, tag)
    try:
        described = msgspec.convert(raw, _Description)
        with np.load(io.BytesIO(files[manifest.ARRAYS]), allow_pickle=False) as archive:
            arrays = _Arrays(archive)
        encoding = _encoding(described.schema, arrays)
        machine = _machine(described, encoding.features, arrays)
        density = _density(described.schema.features, arrays) if "density_mean" in arrays else None
        picture = _picture(encoding.features, arrays) if "picture_axes" in arrays else None
    except (ValueError, KeyError, zipfile.BadZipFile, msgspec.ValidationError) as error:
        raise DamagedModelError(f"{tag} is damaged: {error}.") from None
    parts = (described.classes, described.rule, described.temperature, described.card)
    return Model(encoding, machine, *parts, density, picture)


class _Arrays(dict[str, Array]):
    def shaped(self, name: str, *shape: int | None) -> Array:
        """The compiled kernels check no bounds, so every shape is checked here. None is any."""
        array = np.ascontiguousarray(self[name], dtype=np.float64)
        if array.ndim != len(shape) or any(
            size not in (None, found) for size, found in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"the array {name!r} has the wrong shape")
        if not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} is not finite")
        return array


def _vector_arrays(vectors: Matrix) -> dict[str, Array]:
    if is_dense(vectors):
        return {"vectors": vectors}
    return {"values": vectors.data, "indices": vectors.indices, "starts": vectors.indptr}


def _encoding(schema: Schema, arrays: _Arrays) -> Encoding:
    return Encoding(
        schema,
        arrays.shaped("offset", len(schema.columns)),
        arrays.shaped("scale", schema.features),
        arrays.shaped("projection", schema.features, None) if "projection" in arrays else None,
    )


def _density(features: int, arrays: _Arrays) -> Density:
    components, k = arrays.shaped("density_centres", None, None).shape
    shapes = {
        "mean": (features,),
        "spread": (features,),
        "basis": (features, k),
        "noise": (1,),
        "log_weights": (components,),
        "centres": (components, k),
        "whiteners": (components, k, k),
        "quantiles": (None,),
    }
    return Density(**{name: arrays.shaped(f"density_{name}", *s) for name, s in shapes.items()})


def _picture(features: int, arrays: _Arrays) -> Picture:
    rows = len(arrays["picture_points"])
    shapes = {
        "origin": (features,),
        "axes": (features, 2),
        "points": (rows, 2),
        "labels": (rows,),
        "is_support": (rows,),
    }
    return Picture(**{name: arrays.shaped(f"picture_{name}", *s) for name, s in shapes.items()})


def _machine(described: _Description, features: int, arrays: _Arrays) -> Machine:
    classes = len(described.classes)
    outputs = {"binary": 1, "ovr": classes}.get(described.rule, classes * (classes - 1) // 2)
    intercepts = arrays.shaped("intercepts", outputs)
    if described.gamma is None:
        return Linear(arrays.shaped("weights", features, outputs), intercepts)
    by_class = len(arrays["groups"]) > 1
    groups = arrays.shaped("groups", classes if by_class else 1).astype(np.intp)
    if groups.min() < 0 or (by_class and described.rule not in ("ovo", "vote")):
        raise ValueError("its groups of vectors do not fit its rule")
    count = int(groups.sum())
    if "vectors" in arrays:
        vectors: Matrix = arrays.shaped("vectors", count, features)
    else:
        parts = (arrays.shaped("values", None), arrays["indices"], arrays["starts"])
        vectors = csr(parts, shape=(count, features))
        vectors.check_format()
    coefficients = arrays.shaped("coefficients", classes - 1 if by_class else outputs, count)
    return Rbf(vectors, coefficients, groups, intercepts, described.gamma)
