"""Text files as blocks of UTF-8 that end where a record does."""

import codecs
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from ...errors import InputError
from .csv_records import count_lines, last_line_end

HEAD_BYTES = 1 << 20
MAX_RECORD_BYTES = 1 << 25


class Block(NamedTuple):
    content: bytes
    first_line: int
    lines: int

    def text(self) -> str:
        try:
            return self.content.decode()
        except UnicodeDecodeError as error:
            line = self.first_line + count_lines(self.content[: error.start])
            raise InputError(
                f"line {line} is not UTF-8: name the file's encoding with --encoding, "
                "such as cp1252."
            ) from None

    def check_encoding(self) -> None:
        if not self.content.isascii():
            self.text()


class Text:
    """A stream whose `head` can be studied before its blocks are read."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        head = stream.read(HEAD_BYTES)
        self.ended = len(head) < HEAD_BYTES
        self._convert = _converter(encoding or _encoding(head, self.ended))
        self._stream = stream
        self.head = self._convert(head, self.ended).removeprefix(b"\xef\xbb\xbf")

    def blocks(
        self, size: int, skip_lines: int = 0, last_end: Callable[[bytes], int] = last_line_end
    ) -> Iterator[Block]:
        top = self.head.splitlines(keepends=True)[:skip_lines] if skip_lines else []
        skipped = sum(map(len, top))
        line, rest = skip_lines + 1, b""
        for more in self._reads(size, skipped):
            rest += more
            if end := last_end(rest):
                content, rest = rest[:end], rest[end:]
                yield (block := Block(content, line, count_lines(content)))
                line += block.lines
            elif len(rest) > MAX_RECORD_BYTES:
                raise InputError(f"the row at line {line} passes 32 MB: is a quote left open?")
        if rest:
            rest += b"" if rest.endswith(b"\n") else b"\n"
            yield Block(rest, line, count_lines(rest))

    def _reads(self, size: int, start: int) -> Iterator[bytes]:
        yield from (self.head[at : at + size] for at in range(start, len(self.head), size))
        while not self.ended:
            # Ending on a line saves cutting the block, and carrying its rest to the next.
            raw = self._stream.read(size) + self._stream.readline(1 << 16)
            self.ended = not raw
            yield self._convert(raw, self.ended)


def _encoding(head: bytes, is_whole: bool) -> str:
    from charset_normalizer import from_bytes

    if not is_whole:  # end on a whole character, in UTF-16 too
        head = head[: head.rfind(b"\n") // 2 * 2]
    guess = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if guess is None:
        raise InputError("it is not UTF-8, UTF-16 or Windows-1252 text: name its --encoding.")
    return guess.encoding


def _converter(encoding: str) -> Callable[[bytes, bool], bytes]:
    try:
        codec = codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"there is no encoding called {encoding!r}.") from None
    if codec.name == "utf-8":
        return lambda raw, _final: raw
    decoder = codec.incrementaldecoder()
    return lambda raw, final: decoder.decode(raw, final).encode()
