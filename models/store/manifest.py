"""The files of a stored model, and their checksums. docs/format.md describes them."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from ...errors import DamagedModelError
from ..card import read_card

FORMAT = 2  # the newest that this release reads

DESCRIPTION = "svm.json"
ARRAYS = "svm.npz"
CHECKSUMS = "svm.sha256"
FILES = (DESCRIPTION, ARRAYS, CHECKSUMS)


def seal(description: dict[str, Any], arrays: bytes) -> dict[str, bytes]:
    """A model's files by name."""
    files = {DESCRIPTION: _as_json(description) + b"\n", ARRAYS: arrays}
    checksums = b"".join(_checksum(name, content) for name, content in files.items())
    return files | {CHECKSUMS: checksums}


def unseal(files: Mapping[str, bytes], tag: str) -> dict[str, Any]:
    """The description, once its format, its card and the checksum of each given file are right."""
    try:
        description = msgspec.json.decode(files[DESCRIPTION], type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise DamagedModelError(f"{tag} is damaged: {DESCRIPTION} is not JSON.") from None
    stored_format = description.get("format")
    if isinstance(stored_format, int) and stored_format > FORMAT:
        raise DamagedModelError(
            f"{tag} is stored in format {stored_format}, and this release reads up to {FORMAT}: "
            "upgrade svmserve."
        )
    for name, content in files.items():
        if name != CHECKSUMS and _checksum(name, content) not in files[CHECKSUMS]:
            raise DamagedModelError(f"{tag} is damaged: {name} does not match its checksum.")
    try:
        description["card"] = read_card(description.get("card"))
    except msgspec.ValidationError as error:
        raise DamagedModelError(f"{tag} is damaged: its card is not valid ({error}).") from None
    return description


def bentoml_record(name: str, version: int, card: Mapping[str, Any]) -> bytes:
    """The model.yaml that BentoML's own commands read. JSON is valid YAML."""
    record = {
        "name": name,
        "version": str(version),
        "module": "svmserve",
        "api_version": "v1",
        "creation_time": datetime.now(UTC).isoformat(),
        "context": {"framework_name": "svmserve", "framework_versions": card.get("libraries", {})},
        "labels": {},
        "options": {},
        "metadata": {},
        "signatures": {},
    }
    return _as_json(record)


def _as_json(content: dict[str, Any]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content))


def _checksum(name: str, content: bytes) -> bytes:
    """One line as `sha256sum --check` reads it."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()
