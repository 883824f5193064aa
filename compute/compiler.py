"""How this package uses numba: cached on disk, free of the GIL, and announced once."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDERS = ("compute", "models", "training")  # all that may hold compiled code

log = logging.getLogger(__name__)

# numba calls this Python function for each array that it returns, and crashes if a pending Ctrl-C
# is raised in there. Behind a cache, which is written in C, no Python runs at that point.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def compiled(function: Function) -> Function:
    jit = numba.njit(function, nogil=True, error_model="numpy")
    try:
        jit._cache = _Cache(function)
    except RuntimeError:
        log.debug("No folder can hold numba's cache, so %s compiles in each process", function)
    return cast(Function, jit)


def inlined(function: Function) -> Function:
    """For a step of an inner loop, where a call would count references to its arrays."""
    return cast(Function, numba.njit(function, inline="always"))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Stock numba first loads its whole compiler, which takes longer than most commands do."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Stock numba misses a change to another file whose functions this one calls."""
        return super()._index_key(signature, codegen), _sources()


@cache
def _sources() -> str:
    root = Path(__file__).parent.parent
    paths = sorted(path for folder in _FOLDERS for path in (root / folder).rglob("*.py"))
    texts = [text for text in map(Path.read_bytes, paths) if b"@compiled" in text]
    return hashlib.sha256(b"".join(texts)).hexdigest()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause when the cache is cold."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith("svmserve."):
            self.announced = True
            log.info("Compiling numeric routines for this processor, each once per install.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
