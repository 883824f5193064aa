"""What a call will cost, worked out and checked before any of its rows is read.

Costs are counted in cells and not in bytes: the row `{"a": 1}` is 8 bytes on the wire, and 10,000
cells to a model with 10,000 optional columns.
"""

from ..settings import ServiceSettings
from .calls import Answer, Call, Question
from .capacity import SMALL_BYTES
from .errors import TooLargeError, too_many_rows
from .loaded import LoadedModel

MAX_REPLY_NUMBERS = 5_000_000
_MAX_REPLY_BYTES = 1 << 28  # reached first only by explanations of columns with long names
_MAX_CELLS = 10_000_000  # 80 MB
_MAX_RANKED_AS_TEXT = 500_000  # each is a Python string, and costs several times what a number does

_BYTES_PER_NUMBER = 32  # 8 in an array, and up to 24 as text
_SHORTEST_CELL = len("0,")
_SHORTEST_NONZERO = len("0,1,")
_SHORTEST_WORD = len("to ")

# A call within these takes about a millisecond, and is answered without a change of thread.
SMALL_CELLS = 1 << 15
_SMALL_MULTIPLICATIONS = 30_000_000


class Limits:
    def __init__(self, settings: ServiceSettings) -> None:
        self._max_rows = settings.max_rows
        # Cells that a body spells out are never too many.
        self._max_cells = max(_MAX_CELLS, settings.max_body_bytes // _SHORTEST_CELL)

    def check_rows(self, row_count: int, loaded: LoadedModel) -> None:
        if row_count > self._max_rows:
            raise too_many_rows(self._max_rows)
        if row_count * loaded.cells > self._max_cells:
            raise _too_many(f"This model has {loaded.cells} cells", self._max_cells // loaded.cells)

    def check(self, call: Call, loaded: LoadedModel) -> int:
        """Refuse a call that is too large.

        Return the bytes that it holds until its reply is sent, or 0 if it is small.
        """
        row_count = call.row_count
        self.check_rows(row_count, loaded)
        numbers = _numbers_per_row(call.question, loaded)
        if row_count * numbers > MAX_REPLY_NUMBERS:
            raise _too_many(f"This reply has {numbers} numbers", MAX_REPLY_NUMBERS // numbers)
        if call.question.ranked_as_text:
            ranked = min(call.question.ranked_as_text, len(loaded.model.classes))
            if row_count * ranked > _MAX_RANKED_AS_TEXT:
                raise _too_many(f"This reply ranks {ranked} classes", _MAX_RANKED_AS_TEXT // ranked)
        is_small = (
            call.inputs.size <= SMALL_BYTES
            and row_count * (loaded.cells + numbers) <= SMALL_CELLS
            and row_count * loaded.multiplications <= _SMALL_MULTIPLICATIONS
            and not call.question.explanation
        )
        if is_small:
            return 0
        return call.inputs.size + _reply_bytes(call, loaded, numbers)


def is_long(answer: Answer) -> bool:
    """Whether to encode an answer on a thread, and a block at a time."""
    return answer.count_numbers() > SMALL_CELLS


def _too_many(cause: str, most_rows: int) -> TooLargeError:
    return TooLargeError(f"{cause} a row: send at most {most_rows} rows.")


def _numbers_per_row(question: Question, loaded: LoadedModel) -> int:
    model = loaded.model
    classes = len(model.classes)
    numbers = 0
    if question.scores:
        numbers += classes
    if question.takes_probabilities(model):
        numbers += classes
    if question.top_k:
        numbers += 2 * min(question.top_k, classes)
    if numbers < classes and question.needs_scores(model):
        numbers = classes  # they are held, though not sent
    if question.pair_margins:
        numbers += classes * (classes - 1) // 2
    if question.explanation:
        numbers += len(model.schema.columns) + len(model.machine.intercepts)
    return numbers


def _reply_bytes(call: Call, loaded: LoadedModel, numbers: int) -> int:
    per_row = (numbers + 1) * _BYTES_PER_NUMBER
    if not call.question.explanation:
        return call.row_count * per_row
    schema = loaded.model.schema
    per_row += sum(len(name.encode()) for name in schema.names)
    if call.row_count * per_row > _MAX_REPLY_BYTES:
        raise _too_many(f"This reply has {per_row} bytes", _MAX_REPLY_BYTES // per_row)
    size = call.row_count * per_row
    if schema.sparse_width:  # each nonzero gets a contribution
        size += call.inputs.size // _SHORTEST_NONZERO * _BYTES_PER_NUMBER
    if schema.text_slots:  # and so does each word
        size += call.inputs.size // _SHORTEST_WORD * _BYTES_PER_NUMBER
    return size
