"""Imports that a command can do without."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """pyarrow and scikit-learn import pandas if they can, which doubles the time of a small job."""
    sys.meta_path.insert(0, bar := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(bar)
