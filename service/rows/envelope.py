"""A request's outer object. Its rows stay as raw JSON until their model is known."""

import codecs
import re
from functools import cache
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from ...errors import did_you_mean
from ..inference.errors import InvalidError, MalformedError, detail, too_many_rows
from .non_finite import with_non_finite_as

_COUNT_FIRST_BYTES = 1 << 21  # a larger body has its rows counted before they are split
_LONGEST_KEY = 80  # characters of an unknown key that a message repeats
_UNKNOWN_KEY = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_OVERFLOWING = b"1e999"

RowId: TypeAlias = Annotated[str, Meta(min_length=1, max_length=256)] | int
TrueLabel: TypeAlias = Annotated[str, Meta(pattern=r"\S", max_length=4096)] | bool | int | float


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    shape: ClassVar[str]  # for a message
    by_row: ClassVar[tuple[str, ...]]  # the keys of arrays with an item for each row


class Envelope(_Body):
    shape: ClassVar[str] = '{"instances": [...]}'
    by_row: ClassVar[tuple[str, ...]] = ("instances", "ids")

    instances: list[msgspec.Raw]
    model: str | None = None
    pairwise: bool = False
    ids: list[RowId] | None = None
    top_k: Annotated[int, Meta(ge=1)] | None = None


class Feedback(_Body):
    shape: ClassVar[str] = '{"ids": [...], "labels": [...]}'
    by_row: ClassVar[tuple[str, ...]] = ("ids", "labels")

    ids: list[RowId]
    labels: list[TrueLabel]
    model: str | None = None


Body = TypeVar("Body", bound=_Body)


def open_body(body: bytes, kind: type[Body], max_rows: int) -> Body:
    try:
        if len(body) > _COUNT_FIRST_BYTES:
            _count_rows(body, kind.by_row, max_rows)
        opened = msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise _wrong_shape(kind, str(error)) from None
    except RecursionError:
        raise MalformedError("The body is nested too deeply.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # As a number that overflows, a NaN is refused with its row and column.
        mended = with_non_finite_as(body, nan=_OVERFLOWING, infinity=_OVERFLOWING)
        mended = mended.removeprefix(codecs.BOM_UTF8)
        if mended == body or mended.startswith(codecs.BOM_UTF8):
            raise MalformedError(f"The body is not JSON: {error}.") from None
        return open_body(mended, kind, max_rows)
    if len(getattr(opened, kind.by_row[0])) > max_rows:
        raise too_many_rows(max_rows)
    return opened


def _count_rows(body: bytes, keys: tuple[str, ...], limit: int) -> None:
    for first_rows in msgspec.structs.astuple(_counter(keys, limit).decode(body)):
        if first_rows and first_rows.extra:
            raise too_many_rows(limit)


@cache
def _counter(keys: tuple[str, ...], limit: int) -> msgspec.json.Decoder[Any]:
    """Sees whether there is a row past the limit, in constant memory: later rows are skipped."""
    names = [*(f"row{at}" for at in range(limit)), "extra"]
    fields = [(name, msgspec.Raw, None) for name in names]
    first_rows = msgspec.defstruct("FirstRows", fields, array_like=True)
    arrays: list[Any] = [(key, first_rows | None, None) for key in keys]
    return msgspec.json.Decoder(msgspec.defstruct("Counted", arrays))


def _wrong_shape(kind: type[_Body], cause: str) -> InvalidError:
    unknown = _UNKNOWN_KEY.fullmatch(cause)
    if unknown:
        key = unknown[1][:_LONGEST_KEY]
        cause = f"unknown key {key!r}{did_you_mean(key, kind.__struct_fields__)}"
    return InvalidError(
        f"The body must be like {kind.shape}: {cause}.", [detail(None, None, cause)]
    )
