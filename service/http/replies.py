"""A reply, and JSON that is encoded a block at a time where it is long.

As Python floats, five million numbers would take 160 MB, and encoding them in one call would
keep every other request from the GIL for half a second.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from ...compute.threads import checkpoint
from ..inference.limits import SMALL_CELLS

JSON = b"application/json"
BLOCK_NUMBERS = SMALL_CELLS

Headers = Sequence[tuple[bytes, bytes]]

encode_json = msgspec.json.Encoder().encode


class Reply(msgspec.Struct):
    parts: list[bytes]  # of the body
    content_type: bytes = JSON
    status: int = 200
    headers: Headers = ()


def json_reply(content: Any) -> Reply:
    return Reply([encode_json(content)])


class LongArray:
    """A JSON array that is encoded as it grows. `encode_in_parts` puts it into a document."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def extend(self, block: list[Any]) -> None:
        checkpoint()
        if not block:
            return
        items = encode_json(block)[1:-1]
        if self.parts:
            items = b"," + items
        self.parts.append(items)


def encode_in_parts(value: Any) -> Iterator[bytes]:
    """The JSON of a value that may hold a `LongArray` at any depth."""
    if isinstance(value, LongArray):
        yield b"["
        yield from value.parts
        yield b"]"
    elif isinstance(value, dict):
        yield b"{"
        for position, (key, member) in enumerate(value.items()):
            if position:
                yield b","
            yield encode_json(key) + b":"
            yield from encode_in_parts(member)
        yield b"}"
    elif isinstance(value, list):
        yield b"["
        for position, item in enumerate(value):
            if position:
                yield b","
            yield from encode_in_parts(item)
        yield b"]"
    else:
        yield encode_json(value)
