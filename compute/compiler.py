"""How this package uses numba: cached on disk, free of the GIL, and announced once.

The cache is built on numba's internals, which is why pyproject.toml caps numba's version.
"""

import hashlib
import logging
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys
from numba.extending import overload, register_jitable

from .processor import LEVEL

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]*) import", re.MULTILINE)
_COMPILING_DECORATOR = re.compile(r"^@(compiled|\w*subroutine|inlined|intrinsic)$", re.MULTILINE)

ROUTINES: list[Any] = []  # every function that `compiled` has been given

log = logging.getLogger(__name__)

# numba calls this Python function for each array that it returns, and crashes if a pending Ctrl-C
# is raised in there. Behind a cache, which is written in C, no Python runs at that point. The
# function already remembers its results, so other users of numba see no difference.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def compiled(function: Function) -> Function:
    """Compile `function` on its first call, unless an earlier process has."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        dispatcher._cache = _Cache(function)
    except (RuntimeError, OSError):
        log.debug("No folder can hold numba's cache, so %s compiles in each process", function)
        dispatcher._cache = _NoCache()
    ROUTINES.append(dispatcher)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """For what only compiled code calls. It becomes machine code as a part of its callers."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def float32_subroutine(function: Function) -> Function:
    """For a branch that only a float32 first argument takes, since numba types every branch."""

    def never_called(*_: Any) -> None:
        pass

    def choose(*types: Any) -> Callable[..., Any]:
        if types[0].dtype == numba.float32:
            return function
        return never_called

    overload(function, jit_options={"error_model": "numpy"}, strict=False)(choose)
    return function


def inlined(function: Function) -> Function:
    """For a step of an inner loop, where a call would count references to its arrays."""
    return cast(Function, numba.njit(function, inline="always"))


def reachable_modules(module: str) -> set[str]:
    """`module`, and the modules of compiled code that it imports, directly or through them."""
    reached = {module}
    waiting = [module]
    while waiting:
        importer = waiting.pop()
        package = sys.modules[importer].__package__
        for relative_name in _RELATIVE_IMPORT.findall(_source(importer)):
            imported = resolve_name(relative_name, package)
            if imported not in reached and _COMPILING_DECORATOR.search(_source(imported)):
                reached.add(imported)
                waiting.append(imported)
    return reached


@cache
def _source(module: str) -> str:
    return Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")


@cache
def _fingerprint(module: str) -> str:
    """Of all the source that can end up in the machine code of `module`."""
    modules = sorted({__name__, *reachable_modules(module)})
    text = "".join(_source(each) for each in modules)
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _announce() -> None:
    """Explain the pause, the first time that the cache lacks something."""
    log.info("Compiling numeric routines for this processor, each once per install.")


class _NoCache(caching.NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce()


class _GivenFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR. Stock numba would not even read it, on a read-only file system."""

    def ensure_cache_path(self) -> None:
        if not Path(self.get_cache_path()).is_dir():
            super().ensure_cache_path()


class _Folders(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_GivenFolder, *caching.CompileResultCacheImpl._locator_classes)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Folders

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Stock numba looks only at the function's own file, and misses a change to its callees.
        self._cache_file = _CheckedFiles(
            cache_path=self._cache_path,
            filename_base=self._impl.filename_base,
            source_stamp=_fingerprint(function.__module__),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Stock numba first loads its whole compiler, which takes longer than most commands do."""
        rtsys.initialize(context)
        overload = self._load_overload(signature, context)
        if overload is None:
            overload = self._load_portable(signature, context)
        if overload is None:
            _announce()
        return overload

    def _load_portable(self, signature: Any, context: Any) -> Any:
        """What `portable` compiled for this processor's level, which has the same vectors."""
        _, (triple, _name, _features), digests = self._index_key(signature, context.codegen())
        entry = self._cache_file.load((signature, (triple, LEVEL, ""), digests))
        if entry is None:
            return None
        return self._impl.rebuild(context, entry)

    def save_overload(self, signature: Any, overload: Any) -> None:
        try:
            self._save_overload(signature, overload)
        except OSError as error:
            log.debug("numba's cache cannot be written: %s", error)


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """One function's cache files, in which whatever is damaged counts as absent.

    An entry's checksum also covers its key, since two processes that compile at the same time can
    give one file name to different entries.
    """

    def save(self, key: Any, entry: Any) -> None:
        payload = self._dump(entry)
        super().save(key, (self._checksum(key, payload), payload))

    def load(self, key: Any) -> Any:
        try:
            checksum, payload = super().load(key)
            if checksum == self._checksum(key, payload):
                return pickle.loads(payload)
        except Exception:  # a damaged pickle can raise anything
            log.debug("%s has no usable entry", self._index_path)
        return None

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:
            return {}

    def _checksum(self, key: Any, payload: bytes) -> int:
        label = f"{self._source_stamp} {key}"
        return zlib.crc32(payload, zlib.crc32(label.encode()))
