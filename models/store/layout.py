"""What things in a store are called, and where they lie. docs/store.md describes the layout."""

import re

from ...errors import InputError

PRODUCTION = "production"
SHADOW = "shadow"
LATEST = "latest"

STATE_FILE = "state.json"
# An empty file beside the state, by which a lost state is told from one that never existed.
STATE_MARKER_FILE = "state.expected"
BENTOML_FILE = "model.yaml"
# BentoML fails on a folder whose name is not a valid tag. These are valid, and no model's name.
NUMBERS_FOLDER = "svmserve.numbers"
STAGING_FOLDER = "svmserve.staging"

_NAME = re.compile(r"[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?")
_ALIAS = re.compile(r"[a-z][a-z0-9_-]{0,62}")
_VERSION = re.compile(r"[1-9][0-9]{0,17}")


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


def check_name(name: str) -> None:
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name a model: use up to 63 lower-case letters and digits, "
            "with - or _ between them."
        )


def check_alias(alias: str) -> None:
    if alias == LATEST or not _ALIAS.fullmatch(alias):
        raise InputError(
            f"{alias!r} cannot be an alias: start with a lower-case letter, go on with "
            "letters, digits, - or _, and avoid 'latest'."
        )
