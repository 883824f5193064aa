"""A request's outer object. Its rows stay as raw JSON until their model is known."""

import re
from functools import cache
from typing import Any

import msgspec

from ...errors import did_you_mean
from ..inference.errors import (
    InvalidError,
    MalformedError,
    detail,
    too_many_rows,
)

_COUNT_FIRST_BYTES = 1 << 21  # a larger body has its rows counted before they are split
_STRING_OR_NON_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|Infinity')


class Envelope(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    instances: list[msgspec.Raw]
    model: str | None = None
    pairwise: bool = False


_DECODER = msgspec.json.Decoder(Envelope)


def open_envelope(body: bytes, max_rows: int) -> Envelope:
    try:
        if len(body) > _COUNT_FIRST_BYTES and _counter(max_rows).decode(body).instances.extra:
            raise too_many_rows(max_rows)
        envelope = _DECODER.decode(body)
    except msgspec.ValidationError as error:
        raise _wrong_shape(str(error)) from None
    except RecursionError:
        raise MalformedError("The body is nested too deeply.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # JSON has no NaN. As a number that overflows, it is refused with its row and column.
        mended = _STRING_OR_NON_FINITE.sub(lambda match: match[1] or b"1e999", body)
        if (mended := mended.removeprefix(b"\xef\xbb\xbf")) != body:
            return open_envelope(mended, max_rows)
        raise MalformedError(f"The body is not JSON: {error}.") from None
    if len(envelope.instances) > max_rows:
        raise too_many_rows(max_rows)
    return envelope


@cache
def _counter(limit: int) -> msgspec.json.Decoder[Any]:
    """Sees whether there is a row past the limit, in constant memory: later rows are skipped."""
    names = [*(f"row{at}" for at in range(limit)), "extra"]
    head = msgspec.defstruct("Head", [(n, msgspec.Raw, None) for n in names], array_like=True)
    return msgspec.json.Decoder(msgspec.defstruct("Counted", [("instances", head)]))


def _wrong_shape(cause: str) -> InvalidError:
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        key = unknown[1][:80]
        cause = f"unknown key {key!r}{did_you_mean(key, Envelope.__struct_fields__)}"
    message = f'The body must be like {{"instances": [...]}}: {cause}.'
    return InvalidError(message, [detail(None, None, cause)])
