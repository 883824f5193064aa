"""True labels by id, from the log's feedback and from a file.

Ids are kept as 64-bit hashes, so ten million labels take 130 MB. Among that many rows and labels,
the chance that any two ids share a hash is about 1 in 100,000.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..compute.arrays import Array, Ints
from ..compute.compiler import compiled, subroutine
from ..errors import InputError
from ..models.columns.spelling import Label, cell_text, normal_spelling
from ..tables.cells.conversion import as_text, distinct, text_of_values
from ..tables.cells.labels import BLANK, UNKNOWN, match_labels
from ..tables.names import find_column, listed
from ..tables.sources import open_table, parts_of
from ..tables.streams import naming
from ..tables.table import ReadOptions, Table, locate
from .log.location import LogLocation
from .log.reader import map_tables

NO_LABEL = -1

_FILE_TIME = np.iinfo(np.int64).max  # a file's labels overrule any feedback
_FNV_OFFSET = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_POINT = ord(".")
_ZERO = ord("0")
_NINE = ord("9")


@dataclass(frozen=True, kw_only=True)
class LabelFile:
    source: Any  # a path, a URL or a data frame
    id_column: str = "id"
    target: str = "label"  # the model's name for its labels
    reading: ReadOptions


class _Part(NamedTuple):
    hashes: Array
    labels: pa.Array
    times: Ints


class Labels:
    """The latest label of each id."""

    def __init__(self, parts: Iterator[_Part]) -> None:
        codes_of_texts: dict[str, int] = {}
        hashes = [np.empty(0, np.uint64)]
        codes = [np.empty(0, np.int32)]
        times = [np.empty(0, np.int64)]
        for part in parts:
            own_codes = _codes(part.labels, codes_of_texts)
            has_label = own_codes != NO_LABEL
            hashes.append(part.hashes[has_label])
            codes.append(own_codes[has_label])
            times.append(part.times[has_label])

        all_hashes = _joined(hashes)
        order = np.lexsort((_joined(times), all_hashes))
        all_hashes.sort()
        is_latest = np.ones(len(order), dtype=bool)
        is_latest[:-1] = all_hashes[:-1] != all_hashes[1:]

        self.texts = list(codes_of_texts)
        self._codes = _joined(codes)[order][is_latest]
        self._hashes = all_hashes[is_latest]
        self._is_matched = np.zeros(len(self._hashes), dtype=bool)

    def __len__(self) -> int:
        return len(self._hashes)

    @property
    def unmatched(self) -> int:
        """How many labels `find` has never given."""
        return len(self) - int(np.count_nonzero(self._is_matched))

    def find(self, ids: pa.ChunkedArray) -> Ints:
        """Each id's label as its place in `texts`, or NO_LABEL."""
        codes = np.full(len(ids), NO_LABEL, dtype=np.intp)
        if not len(self):
            return codes
        hashes = hash_ids(ids.combine_chunks())
        order = hashes.argsort()  # a search for sorted values stays in the processor's cache
        hashes = hashes[order]
        places = self._hashes.searchsorted(hashes).clip(max=len(self) - 1)
        is_found = self._hashes[places] == hashes
        codes[order[is_found]] = self._codes[places[is_found]]
        self._is_matched[places[is_found]] = True
        return codes


def read_labels(
    location: LogLocation, name: str, *, since: datetime | None, file: LabelFile | None
) -> Labels:
    def parts() -> Iterator[_Part]:
        yield from map_tables(_feedback_part, location, "feedback", name, since)
        if file is not None:
            yield from _file_parts(file)

    return Labels(parts())


def label_meanings(
    labels: Sequence[str], classes: Sequence[Label]
) -> tuple[list[str | None], Ints]:
    """All that a label can mean, and the place among those of each label, and then of NO_LABEL.

    The first meaning is None, for a blank. The classes follow, however a label spells them, and
    then the labels that are no class.
    """
    found, _ = match_labels(pa.array([*labels, None], pa.string()), classes, ())
    unknown = np.flatnonzero(found == UNKNOWN)
    meanings = np.where(found == BLANK, 0, found + 1)
    meanings[unknown] = 1 + len(classes) + np.arange(len(unknown))
    return [None, *map(cell_text, classes), *(labels[at] for at in unknown.tolist())], meanings


def hash_ids(ids: pa.Array) -> Array:
    """17.0 is the id 17, since pandas writes it so in a column that has a blank."""
    texts = ids.cast(pa.large_string())
    _, offsets, characters = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, offset=8 * texts.offset)
    return _fnv_hashes(np.array(starts), np.frombuffer(bytearray(characters or b""), np.uint8))


@compiled
def _fnv_hashes(starts: Ints, characters: Array) -> Array:
    """The FNV-1a hash of each characters[starts[i] : starts[i + 1]]."""
    hashes = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        value = _FNV_OFFSET
        for at in range(starts[row], _end_of_id(characters, starts[row], starts[row + 1])):
            value = (value ^ np.uint64(characters[at])) * _FNV_PRIME
        hashes[row] = value
    return hashes


@subroutine
def _end_of_id(characters: Array, start: int, end: int) -> int:
    """Before the ".0" of a whole number, and otherwise `end`."""
    point = end - 2
    if point <= start or characters[point] != _POINT or characters[point + 1] != _ZERO:
        return end
    for at in range(start, point):
        if not _ZERO <= characters[at] <= _NINE:
            return end
    return point


def _joined(parts: list[Any]) -> Array:
    """Empties `parts`, so that nothing is held twice for long."""
    joined: Array = np.concatenate(parts)
    parts.clear()
    return joined


def _codes(labels: pa.Array, codes_of_texts: dict[str, int]) -> Array:
    """Each label's code. Texts that are new are added to `codes_of_texts`."""
    values, places = distinct(labels)
    codes = np.full(len(values), NO_LABEL, dtype=np.int32)
    for place, value in enumerate(values):
        if value is not None and cell_text(value).strip():
            codes[place] = codes_of_texts.setdefault(cell_text(value), len(codes_of_texts))
    return codes[places]


def _feedback_part(table: pa.Table) -> _Part:
    return _Part(
        hashes=hash_ids(table["id"].combine_chunks()),
        labels=table["label"].combine_chunks(),
        times=table["time"].cast(pa.int64()).to_numpy(),
    )


def _file_parts(file: LabelFile) -> Iterator[_Part]:
    for source in parts_of(file.source):
        with open_table(source, file.reading, [file.id_column]) as table:
            ids_at = find_column(file.id_column, table)
            labels_at = _label_column(table, ids_at, file.target)
            for piece in table.pieces([ids_at, labels_at]):
                with naming(table.source):
                    chunk = piece.parse({ids_at: False, labels_at: False})
                    if chunk.errors:
                        row = min(chunk.errors)
                        problem = locate(table.unit, chunk.lines[row], *chunk.errors[row])
                        raise InputError(f"{problem}.")
                labels = _without(chunk.columns[labels_at], file.reading.missing)
                hashes = hash_ids(as_text(chunk.columns[ids_at]))
                yield _Part(hashes, labels, np.full(len(hashes), _FILE_TIME))


def _without(labels: pa.Array, missing: Sequence[str]) -> pa.Array:
    values, places = distinct(labels, missing)
    return text_of_values(values).take(places)


def _label_column(table: Table, ids_at: int, target: str) -> int:
    names = [normal_spelling(name) for name in table.names]
    for wanted in (normal_spelling(target), "label"):
        if wanted in names:
            return names.index(wanted)
    if len(names) == 2:
        return 1 - ids_at
    raise InputError(
        f"{table.source} has no column {target!r} for the labels; it has {listed(table.names)}."
    )
