"""One version as one file, to carry it to another store: a zip archive of its files."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from ...errors import DamagedModelError, InputError
from ..model import Model
from . import manifest
from .files import check_replaceable, replace_file
from .registry import Registry
from .serialization import from_files

_SUFFIX = ".svm"
# Any other suffix, such as .onnx or .pkl, would promise a format that the file does not have.
_HONEST_SUFFIXES = (_SUFFIX, ".zip", "")
_ZIP_SIGNATURE = b"PK"
_MAX_UNPACKED_BYTES = 1 << 32


def export(registry: Registry, reference: str, path: Path) -> tuple[str, int]:
    check_replaceable(path, _SUFFIX)
    if path.suffix.lower() not in _HONEST_SUFFIXES:
        raise InputError(
            f"An export is in svmserve's own format, and not {path.suffix}: "
            f"name it {path.with_suffix(_SUFFIX)}."
        )
    name, version = registry.resolve(reference)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file, content in registry.checked_files(name, version).items():
            archive.writestr(zipfile.ZipInfo(f"{name}/{file}"), content, zipfile.ZIP_DEFLATED)
    replace_file(path, buffer.getvalue())
    return name, version


def is_portable(path: Path) -> bool:
    """By name too, so that a damaged export is never taken for a pickle."""
    with path.open("rb") as file:
        return path.suffix.lower() == _SUFFIX or file.read(2) == _ZIP_SIGNATURE


def read_portable(path: Path) -> Model:
    """The model, with the name that it was exported under."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise DamagedModelError(f"{path} unpacks to more than 4 GB.")
            name = archive.namelist()[0].partition("/")[0]
            files = {file: archive.read(f"{name}/{file}") for file in manifest.FILES}
    except (zipfile.BadZipFile, zlib.error, LookupError, EOFError, RuntimeError):
        raise DamagedModelError(f"{path} is damaged, or is not from `svmserve export`.") from None
    return replace(from_files(files, str(path)), name=name)
