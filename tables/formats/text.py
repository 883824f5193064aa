"""Text files as blocks of UTF-8 that end where a record does."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..table import OpenFile

HEAD_BYTES = 1 << 20
MAX_RECORD_BYTES = 1 << 25

_LONGEST_LINE_REST = 1 << 16
_SIGN = "[£€¥°±¼½¾\N{EN DASH}]"
_SIGN_OF_AN_AMOUNT = re.compile(rf"{_SIGN} ?(?=\d)|(?<=\d) ?{_SIGN}".encode("cp1252"))


def count_lines(content: bytes) -> int:
    """The line ends, of which CR LF is one. numpy counts several times as fast as bytes.count."""
    codes = np.frombuffer(content, np.uint8)
    count = np.count_nonzero(codes == ord("\n"))
    if b"\r" in content:
        count += np.count_nonzero((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n")))
        if content.endswith(b"\r"):
            count += 1
    return int(count)


def last_line_end(content: bytes) -> int:
    # A final CR may be half of a CR LF.
    return content.rfind(b"\n") + 1 or content.rfind(b"\r", 0, -1) + 1


class Block(NamedTuple):
    content: bytes
    first_line: int
    lines: int

    @property
    def line_numbers(self) -> range:
        return range(self.first_line, self.first_line + self.lines)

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


def last_lines(blocks: Sequence[Block], size: int, most_lines: int | None) -> Block:
    """The whole lines among the last `size` bytes of consecutive blocks."""
    content = b"".join(block.content[-size - 1 :] for block in blocks)
    lines = content[-size:].splitlines(keepends=True)
    if len(content) > size:
        del lines[0]  # which is cut
    if most_lines:
        lines = lines[-most_lines:]
    return Block(b"".join(lines), blocks[-1].line_numbers.stop - len(lines), len(lines))


class Text:
    """A file whose `head` can be studied before its blocks are read."""

    def __init__(self, file: OpenFile, encoding: str | None) -> None:
        head = file.stream.read(HEAD_BYTES)
        self.file = file
        self.ended = len(head) < HEAD_BYTES
        self._to_utf8 = _converter(encoding or _encoding(head, self.ended))
        self.head = self._to_utf8(head, self.ended).removeprefix(codecs.BOM_UTF8)

    def whole_lines_of_head(self) -> str:
        end = len(self.head) if self.ended else last_line_end(self.head)
        return Block(self.head[:end], first_line=1, lines=0).text()

    def read(self) -> bytes:
        return b"".join(self._reads(HEAD_BYTES, start=0))

    def blocks(
        self, size: int, skip_lines: int = 0, last_end: Callable[[bytes], int] = last_line_end
    ) -> Iterator[Block]:
        """Blocks of about `size` bytes. `last_end` finds where the last whole record ends."""
        skipped = self.head.splitlines(keepends=True)[:skip_lines]
        line = skip_lines + 1
        rest = b""
        for more in self._reads(size, start=sum(map(len, skipped))):
            rest += more
            end = last_end(rest)
            if end:
                content = rest[:end]
                rest = rest[end:]
                block = Block(content, line, count_lines(content))
                line += block.lines
                yield block
            elif len(rest) > MAX_RECORD_BYTES:
                raise InputError(f"the row at line {line} passes 32 MB: is a quote left open?")
        if rest:
            if not rest.endswith(b"\n"):
                rest += b"\n"
            yield Block(rest, line, count_lines(rest))

    def _reads(self, size: int, start: int) -> Iterator[bytes]:
        for offset in range(start, len(self.head), size):
            yield self.head[offset : offset + size]
        stream = self.file.stream
        while not self.ended:
            # Ending on a line saves cutting the block, and carrying its rest to the next.
            raw = stream.read(size) + stream.readline(_LONGEST_LINE_REST)
            self.ended = not raw
            yield self._to_utf8(raw, self.ended)


def _encoding(head: bytes, is_whole: bool) -> str:
    if _is_utf8(head, is_whole):
        return "utf-8"  # a guess by how the text looks takes UTF-8 with many symbols for cp1252
    from charset_normalizer import from_bytes  # slow to import, and seldom needed

    if not is_whole:  # end on a whole character, in UTF-16 too
        head = head[: head.rfind(b"\n") // 2 * 2]
    guess = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if guess is None:  # a column of amounts such as £12 looks like garbled words to it
        guess = from_bytes(_SIGN_OF_AN_AMOUNT.sub(b"", head), cp_isolation=["cp1252"]).best()
    if guess is None:
        raise InputError("it is not UTF-8, UTF-16 or Windows-1252 text: name its --encoding.")
    return guess.encoding


def _is_utf8(head: bytes, is_whole: bool) -> bool:
    """Other encodings are hardly ever valid UTF-8, except for UTF-16, which has zero bytes."""
    try:
        codecs.utf_8_decode(head, "strict", is_whole)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head


def _converter(encoding: str) -> Callable[[bytes, bool], bytes]:
    try:
        codec = codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"there is no encoding called {encoding!r}.") from None
    if codec.name == "utf-8":
        return lambda raw, _final: raw
    decoder = codec.incrementaldecoder()
    return lambda raw, final: decoder.decode(raw, final).encode()
