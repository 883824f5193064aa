"""`svmserve examples`."""

import os
from pathlib import Path

from click import argument, command

from ..errors import InputError
from . import options
from .output import say


@command()
@argument("folder", type=options.PATH, default=".", help="By default, the current one.")
def examples(folder: Path) -> None:
    """Write the tables that the manual's examples use, as CSV files."""
    import pyarrow
    import pyarrow.csv

    from ..training.examples import manual_tables

    tables = {folder / name: columns for name, columns in manual_tables().items()}
    for path in tables:
        if os.path.lexists(path):  # it may be the user's own table
            raise InputError(f"{path} already exists, so nothing was written. Name another folder.")

    folder.mkdir(parents=True, exist_ok=True)
    for path, columns in tables.items():
        arrays = {name: pyarrow.array(cells, from_pandas=True) for name, cells in columns.items()}
        table = pyarrow.table(arrays)
        pyarrow.csv.write_csv(table, path)
        say(f"Wrote {path}: {table.num_rows:,} rows of {', '.join(columns)}.")
