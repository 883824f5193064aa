"""A model's card: the record of how it was made. docs/format.md lists its keys."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from .. import __version__


def new_card(**facts: Any) -> dict[str, Any]:
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "data": {},
        "settings": {},
        "support_vectors": None,
        "margin": None,
        "metrics": {},
        "search": [],
        "notes": [],
        "libraries": dict(_libraries()),
        **facts,
    }


@cache
def _libraries() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "scikit-learn")}
    return {"python": platform.python_version(), "svmserve": __version__, **libraries}
