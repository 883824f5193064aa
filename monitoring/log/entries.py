"""Answers as a server hands them to the log, and many of them as one table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from msgspec import Struct

from ...compute.arrays import Floats, Ints
from ...models.columns.rows import Rows
from ...models.columns.schema import Originals
from ...models.columns.spelling import cell_text
from ...models.model import Model
from .records import IdMaker, Role, prediction_table


class Predicted(Struct, kw_only=True, gc=False):
    """Rows that one version answered at one time. The log keeps its parts, so none may change."""

    model: Model
    rows: Rows
    labels: Ints  # positions in `model.classes`
    role: Role
    time: float  # seconds since 1970
    # Asked later, on the log's thread, and only for what `rows` lack, such as unseen categories.
    originals: Originals
    held_bytes: int = 0  # what `originals` and `ids` keep alive, besides `rows`
    ids: Sequence[object] | None = None  # the log makes up any that are absent
    probabilities: Floats | None = None  # the log works out any that are absent


def table_of(entries: Sequence[Predicted], id_maker: IdMaker) -> pa.Table:
    """All entries must be of one model. The work is done once for all, not once for each."""
    counts = np.array([len(entry.labels) for entry in entries])
    starts = np.cumsum(counts) - counts

    def originals(column: str, rows: Ints) -> list[object]:
        """`rows` are in order, so each entry's are together."""
        owners, firsts = np.unique(starts.searchsorted(rows, side="right") - 1, return_index=True)
        values: list[object] = []
        for owner, own_rows in zip(owners, np.split(rows, firsts[1:]), strict=True):
            values += entries[owner].originals(column, own_rows - starts[owner])
        return values

    ids: list[str] = []
    for entry in entries:
        if entry.ids is None:
            ids += id_maker.make(len(entry.labels))
        else:
            ids += map(cell_text, entry.ids)

    known = [entry.probabilities for entry in entries if entry.probabilities is not None]
    probabilities = None
    if len(known) == len(entries):
        probabilities = np.concatenate(known)

    entry_of_row = np.arange(len(entries)).repeat(counts)
    return prediction_table(
        entries[0].model,
        Rows.concatenate([entry.rows for entry in entries]),
        times=np.array([entry.time for entry in entries]).repeat(counts),
        ids=ids,
        roles=pa.array([entry.role for entry in entries]).take(entry_of_row),
        labels=np.concatenate([entry.labels for entry in entries]),
        probabilities=probabilities,
        originals=originals,
    )
