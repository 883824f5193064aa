"""Imports that a command can do without."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out() -> None:
    """pyarrow imports pandas wherever it is installed, which doubles the time of a small job.

    It tries only once, so it is made to try while the import is barred.
    """
    import pyarrow

    sys.meta_path.insert(0, bar := _NoPandas())
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(bar)
