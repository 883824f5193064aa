"""The files of a stored model, and their checksums. docs/format.md describes them."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from ...errors import DamagedModelError

FORMAT = 1

DESCRIPTION, ARRAYS, CHECKSUMS = "svm.json", "svm.npz", "svm.sha256"
FILES = (DESCRIPTION, ARRAYS, CHECKSUMS)


def seal(description: dict[str, Any], arrays: bytes) -> dict[str, bytes]:
    text = msgspec.json.format(msgspec.json.encode({"format": FORMAT, **description}))
    files = {DESCRIPTION: text + b"\n", ARRAYS: arrays}
    return {**files, CHECKSUMS: b"".join(_checksum(*file) for file in files.items())}


def unseal(files: Mapping[str, bytes], tag: str) -> dict[str, Any]:
    """The description, once its format and the checksum of each given file are right."""
    try:
        description = msgspec.json.decode(files[DESCRIPTION], type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise DamagedModelError(f"{tag} is damaged: {DESCRIPTION} is not JSON.") from None
    if isinstance(found := description.get("format"), int) and found > FORMAT:
        raise DamagedModelError(
            f"{tag} is stored in format {found}, and this release reads up to {FORMAT}: "
            "upgrade svmserve."
        )
    for name, content in files.items():
        if name != CHECKSUMS and _checksum(name, content) not in files[CHECKSUMS]:
            raise DamagedModelError(f"{tag} is damaged: {name} does not match its checksum.")
    return description


def bentoml_record(name: str, version: int, card: dict[str, Any]) -> bytes:
    """The model.yaml that BentoML's own commands read. JSON is valid YAML."""
    record = {
        "name": name,
        "version": str(version),
        "module": "svmserve",
        "api_version": "v1",
        "creation_time": datetime.now(UTC).isoformat(),
        "context": {"framework_name": "svmserve", "framework_versions": card.get("libraries", {})},
        **{key: {} for key in ("labels", "options", "metadata", "signatures")},
    }
    return msgspec.json.format(msgspec.json.encode(record))


def _checksum(name: str, content: bytes) -> bytes:
    """One line as `sha256sum --check` reads it."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()
