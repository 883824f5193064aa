"""CSV and TSV. Arrow parses regular blocks; Python's csv module explains irregular ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ...models.columns.schema import Spellings
from ..cells.notation import MISSING, Notation
from ..table import Chunk, Piece, ReadOptions, Table, Wanted
from .csv_records import Record, last_line_end, last_record_end, records
from .header import find_header, usual_width
from .text import Block, Text

_SEPARATORS = "\t;|,"  # a tie goes to the first: commas also stand in numbers
_SAMPLE_CELLS = 4000


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool  # a space follows each separator
    columns: int
    fields: int  # the columns, and any trailing separators
    notation: Notation


def open_csv(
    source: str,
    text: Text,
    options: ReadOptions,
    expected: Sequence[str],
    done: Callable[[], float],
) -> Table:
    head = Block(text.head if text.ended else text.head[: last_line_end(text.head)], 1, 0).text()
    separator = _separator(head, options.separator)
    spaced = separator == " " or head.count(separator + " ") > head.count(separator) / 2
    sample = _sample(records(head, separator, spaced))
    if not sample:
        raise InputError("it is empty." if text.ended else "its first line passes 1 MB.")
    header = find_header([record.cells for record in sample], expected, options.header)
    data = sample if header.row is None else sample[header.row + 1 :]
    # When scoring, a column that the model ignores says nothing about the ones that it reads.
    used = set(map(Spellings(header.names).find, expected)) if len(expected) > 1 else {None}
    cells = (c for row in data for at, c in enumerate(row.cells) if None in used or at in used)
    notation = Notation(options.decimal) if options.decimal else Notation.of(cells, separator)
    dialect = Dialect(separator, spaced, len(header.names), header.fields, notation)
    blocks = text.blocks(
        options.piece_bytes,
        skip_lines=0 if header.row is None else sample[header.row].last_line,
        last_end=partial(last_record_end, separator=separator),
    )
    pieces = (Piece(partial(_parse, block, dialect), done()) for block in blocks)
    return Table(
        source, header.names, lambda _: pieces, notation, has_header=header.row is not None
    )


def _sample(rows: Iterable[Record]) -> list[Record]:
    sample, cells = [], 0
    for record in rows:
        sample.append(record)
        cells += len(record.cells)
        if cells > _SAMPLE_CELLS and len(sample) > 40:
            break
    return sample


def _separator(head: str, given: str | None) -> str:
    """The one that splits the most rows into the same number of cells."""
    if given is not None:
        given = "\t" if given in (r"\t", "tab") else given
        if len(given.encode()) != 1 or given in '"\r\n':
            raise InputError(f"the separator must be one plain character, not {given!r}.")
        return given

    def agreement(separator: str) -> float:
        rows = [record.cells for record in islice(records(head, separator, True), 50)]
        width = usual_width(rows)
        return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0

    shares = {separator: agreement(separator) for separator in _SEPARATORS if separator in head}
    best = max(shares, key=shares.__getitem__, default=",")
    return best if shares.get(best) else ","


def _parse(block: Block, dialect: Dialect, wanted: Wanted) -> Chunk:
    block.check_encoding()
    if not (dialect.spaced and b'"' in block.content):
        # Numbers parse fastest at once. If one is odd, they are read as text, to be explained.
        early = dialect.notation.is_plain and any(wanted.values())
        for types in [wanted] * early + [dict.fromkeys(wanted, False)]:
            try:
                if chunk := _parse_regular(block, dialect, types):
                    return chunk
                break
            except pa.ArrowInvalid:
                continue
    found = records(block.text(), dialect.separator, dialect.spaced, block.first_line)
    return gather(list(found), dialect.columns, dialect.fields, wanted)


def _parse_regular(block: Block, dialect: Dialect, wanted: Wanted) -> Chunk | None:
    """None unless each line is one row, with a cell in some wanted column and none past the end."""
    trailing = range(dialect.columns, dialect.fields)
    types = {at: pa.float64() if number else pa.string() for at, number in wanted.items()}
    types |= dict.fromkeys(trailing, pa.string())
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block.content),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(dialect.fields))),
            use_threads=False,
            block_size=len(block.content) + 1,
        ),
        pyarrow.csv.ParseOptions(delimiter=dialect.separator),
        pyarrow.csv.ConvertOptions(
            column_types={str(at): kind for at, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=MISSING,
            check_utf8=False,
        ),
    )
    if table.num_rows != block.lines or _ends_in_open_quote(block, dialect):
        return None
    columns = {at: table[str(at)].chunk(0) for at in types}
    if any(not pc.all(_is_blank(columns.pop(at))).as_py() for at in trailing):
        return None
    empty = pa.scalar(True)
    for column in columns.values():
        empty = pc.and_(empty, _is_blank(column))
        if not pc.any(empty).as_py():
            break
    else:
        return None
    if dialect.spaced:
        columns |= {at: pc.ascii_ltrim(columns[at], " ") for at in wanted if not wanted[at]}
    return Chunk(columns, range(block.first_line, block.first_line + block.lines))


def _ends_in_open_quote(block: Block, dialect: Dialect) -> bool:
    """Arrow closes a quote at the end of its input without a word."""
    last_line = block.content[block.content.rfind(b"\n", 0, -1) + 1 :]
    return last_record_end(last_line, dialect.separator) < len(last_line)


def _is_blank(column: pa.Array) -> pa.Array:
    if column.type == pa.string():
        return pc.equal(pc.utf8_trim_whitespace(column), "")
    return column.is_null()


def gather(rows: Sequence[Record], columns: int, fields: int, wanted: Iterable[int]) -> Chunk:
    """Records as columns. One of the wrong width is an error, and is never shifted to fit."""
    chunk, table = Chunk({}, [record.line for record in rows]), []
    for at, (_, _, cells, problem) in enumerate(rows):
        padded = len(cells) == fields and not "".join(cells[columns:]).strip()
        if not (problem or padded or (len(cells) == columns and cells[-1].strip())):
            count = len(cells) - (fields - columns if not cells[-1].strip() else 0)
            problem = f"expected {columns} cells, found {count}"
        if problem:
            chunk.errors[at] = (None, problem)
            # Only the first cell is sure to be in its place. It is often an id, and worth keeping.
            cells = [cells[0], *[""] * columns]
        table.append(cells)
    chunk.columns = {at: pa.array([cells[at] for cells in table], pa.string()) for at in wanted}
    return chunk
