"""A request's outer object. Its rows stay as raw JSON until their model is known."""

import codecs
import re
from functools import cache
from typing import Any

import msgspec

from ...errors import did_you_mean
from ..inference.errors import InvalidError, MalformedError, detail, too_many_rows
from .non_finite import with_non_finite_as

_COUNT_FIRST_BYTES = 1 << 21  # a larger body has its rows counted before they are split
_LONGEST_KEY = 80  # characters of an unknown key that a message repeats
_UNKNOWN_KEY = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_OVERFLOWING = b"1e999"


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
        # As a number that overflows, a NaN is refused with its row and column.
        mended = with_non_finite_as(body, nan=_OVERFLOWING, infinity=_OVERFLOWING)
        mended = mended.removeprefix(codecs.BOM_UTF8)
        if mended == body or mended.startswith(codecs.BOM_UTF8):
            raise MalformedError(f"The body is not JSON: {error}.") from None
        return open_envelope(mended, max_rows)
    if len(envelope.instances) > max_rows:
        raise too_many_rows(max_rows)
    return envelope


@cache
def _counter(limit: int) -> msgspec.json.Decoder[Any]:
    """Sees whether there is a row past the limit, in constant memory: later rows are skipped."""
    names = [*(f"row{at}" for at in range(limit)), "extra"]
    fields = [(name, msgspec.Raw, None) for name in names]
    first_rows = msgspec.defstruct("FirstRows", fields, array_like=True)
    return msgspec.json.Decoder(msgspec.defstruct("Counted", [("instances", first_rows)]))


def _wrong_shape(cause: str) -> InvalidError:
    unknown = _UNKNOWN_KEY.fullmatch(cause)
    if unknown:
        key = unknown[1][:_LONGEST_KEY]
        cause = f"unknown key {key!r}{did_you_mean(key, Envelope.__struct_fields__)}"
    message = f'The body must be like {{"instances": [...]}}: {cause}.'
    return InvalidError(message, [detail(None, None, cause)])
