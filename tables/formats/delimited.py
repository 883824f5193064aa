"""CSV and TSV. Arrow parses regular blocks; Python's csv module explains irregular ones."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import InputError
from ...models.columns.spelling import Spellings
from ..cells.notation import MISSING, Notation
from ..header import find_header
from ..not_data import caption_lines, total_and_note_lines
from ..table import Chunk, Hints, Piece, Table, Wanted
from .csv_records import Dialect, last_record_end, last_row_end, may_hold_literals, records
from .dialects import find_dialect
from .grid import Grid, Record
from .text import Block, Text, last_lines

_SAMPLED_CELLS = 4000
_SAMPLED_ROWS = 40
# Totals and notes are judged against a whole file up to this size, and else against its last lines.
TAIL_BYTES = 1 << 17
_TAIL_LINES = 300


def open_csv(text: Text, hints: Hints) -> Table:
    head = text.whole_lines_of_head()
    dialect = find_dialect(head, hints.options.separator, hints.names)
    sample = _sample(records(head, dialect))
    if not sample:
        raise InputError("it is empty." if text.ended else "its first line passes 1 MB.")
    rows = [record.cells for record in sample]
    lines = text.head.splitlines()
    # With commas, an extra cell is more likely part of a number, unless it is quoted as R does.
    row_names = dialect.separator != "," or lines[sample[-1].line - 1].startswith(b'"')
    header = find_header(rows, hints, row_names)

    header_line = b""
    lines_above = 0
    data = rows
    grid = Grid.of(header, rows, header.fields)
    if header.row is not None:
        header_line = lines[sample[header.row].line - 1]
        lines_above = sample[header.row].last_line
        data = rows[header.row + 1 :]
        grid = grid.passing_over(caption_lines(sample[header.row + 1 :]))
    notation = hints.notation(_cells_in_use(data, header.names, hints), dialect.separator)
    parser = _Parser(dialect=dialect, grid=grid, notation=notation, header_line=header_line)
    blocks = text.blocks(
        hints.options.piece_bytes, lines_above, partial(last_row_end, dialect=dialect)
    )
    return Table(
        source=text.file.name,
        names=header.names,
        pieces=lambda _: (Piece(parse, text.file.share_read()) for parse in parser.over(blocks)),
        notation=notation,
        has_header=header.row is not None,
    )


def _sample(rows: Iterable[Record]) -> list[Record]:
    sample = []
    cells = 0
    for record in rows:
        sample.append(record)
        cells += len(record.cells)
        if cells > _SAMPLED_CELLS and len(sample) > _SAMPLED_ROWS:
            break
    return sample


def _cells_in_use(rows: list[list[str]], names: list[str], hints: Hints) -> Iterator[str]:
    """A column that the model ignores says nothing about the decimal mark of those it reads."""
    used: Sequence[int] = range(len(names))
    if hints.schema:
        is_read = Spellings(hints.schema.names).find
        used = [at for at, name in enumerate(names) if is_read(name) is not None] or used
    return (row[at] for row in rows for at in used if at < len(row))


@dataclass(frozen=True, kw_only=True)
class _Parser:
    dialect: Dialect
    grid: Grid
    notation: Notation
    header_line: bytes

    def over(self, blocks: Iterable[Block]) -> Iterator["partial[Chunk]"]:
        """A function to parse each block. The last are held back until their footer is known."""
        held = deque[Block]()
        held_bytes = 0
        for block in blocks:
            held.append(block)
            held_bytes += len(block.content)
            while held_bytes - len(held[0].content) > TAIL_BYTES:
                held_bytes -= len(held[0].content)
                yield partial(self.parse, held.popleft())
        if not held:
            return
        is_whole = held_bytes <= TAIL_BYTES
        tail = last_lines(held, TAIL_BYTES, None if is_whole else _TAIL_LINES)
        found = records(tail.content.decode(errors="replace"), self.dialect, tail.first_line)
        rows = [record for record in found if self.grid.is_data(record)]
        lines = total_and_note_lines(rows, is_whole, self.notation.decimal)
        parser = replace(self, grid=self.grid.passing_over(lines))
        for block in held:
            yield partial(parser.parse, block)

    def parse(self, block: Block, wanted: Wanted) -> Chunk:
        block.check_encoding()
        if self._may_be_regular(block):
            # Numbers parse fastest at once. If one is odd, they are read as text, to be explained.
            attempts = [dict.fromkeys(wanted, False)]
            if self.notation.is_plain and any(wanted.values()):
                attempts.insert(0, wanted)
            for attempt in attempts:
                try:
                    columns = self._read_with_arrow(block, attempt)
                except pa.ArrowInvalid:
                    continue
                if self._are_regular(columns, block):
                    return self._chunk(columns, block, attempt)
                break
        return self.grid.gather(list(records(block.text(), self.dialect, block.first_line)), wanted)

    def _may_be_regular(self, block: Block) -> bool:
        """False for what Arrow would misread without a word."""
        if any(line in block.line_numbers for line in self.grid.not_data):
            return False
        if self.grid.header and self.header_line in block.content:
            return False
        if self.dialect.spaced and self.dialect.quote.encode() in block.content:
            return False
        if may_hold_literals(block.content, self.dialect):
            return False
        last_line = block.content[block.content.rfind(b"\n", 0, -1) + 1 :]
        ends_in_open_quote = last_record_end(last_line, self.dialect) < len(last_line)
        return not ends_in_open_quote

    def _read_with_arrow(self, block: Block, wanted: Wanted) -> dict[int, pa.Array]:
        """The wanted columns, and those that trailing separators make."""
        types = dict.fromkeys([*wanted, *self._trailing], pa.string())
        types |= {at: pa.float64() for at, is_number in wanted.items() if is_number}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.content),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(self.grid.fields))),
                use_threads=False,
                block_size=len(block.content) + 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator, quote_char=self.dialect.quote
            ),
            pyarrow.csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=[*MISSING, *self.notation.missing],
                check_utf8=False,
            ),
        )
        return {at: table[str(at)].chunk(0) for at in types if table.num_rows}

    @property
    def _trailing(self) -> range:
        return range(self.grid.columns, self.grid.fields)

    def _are_regular(self, columns: dict[int, pa.Array], block: Block) -> bool:
        """Whether each line is one row, with a cell in some wanted column and none past the end."""
        if any(len(column) != block.lines for column in columns.values()):
            return False
        trailing = [column for at, column in columns.items() if at in self._trailing]
        if not all(pc.all(_is_blank(column)).as_py() for column in trailing):
            return False
        is_empty = pa.scalar(True)
        for column in columns.values():
            is_empty = pc.and_(is_empty, _is_blank(column))
            if not pc.any(is_empty).as_py():
                return True
        return False

    def _chunk(self, columns: dict[int, pa.Array], block: Block, wanted: Wanted) -> Chunk:
        chunk = Chunk(columns={at: columns[at] for at in wanted}, lines=block.line_numbers)
        for position, is_number in wanted.items():
            if self.dialect.spaced and not is_number:
                chunk.columns[position] = pc.ascii_ltrim(columns[position], " ")
        return chunk


def _is_blank(column: pa.Array) -> pa.Array:
    if column.type == pa.string():
        return pc.equal(pc.utf8_trim_whitespace(column), "")
    return column.is_null()
