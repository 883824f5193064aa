"""LIBSVM text: a label, then index:value pairs. The rows stay sparse."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...compute.arrays import csr
from ..cells.notation import PLAIN
from ..table import Chunk, Piece, ReadOptions, Table, Wanted
from .text import Block, Text

_PAIR = rf"[0-9]{{1,9}}:{PLAIN}"
_LINE = rf"^([^\s:]+|{_PAIR})(\s+{_PAIR})*$"
_IGNORED = r"#.*|\sqid:[0-9]+"


def looks_like_libsvm(head: bytes) -> bool:
    lines = [re.sub(_IGNORED, "", line) for line in head[:65536].decode("latin-1").splitlines()]
    starts = [line.split()[:2] for line in lines[:20] if line.strip()]
    if not starts or any(re.search("[,;|]", word) for words in starts for word in words):
        return False
    return re.fullmatch(rf"{PLAIN}|{_PAIR}", starts[0][0]) is not None and any(
        re.fullmatch(_PAIR, words[-1]) for words in starts
    )


def open_libsvm(source: str, text: Text, options: ReadOptions, done: Callable[[], float]) -> Table:
    blocks = text.blocks(options.piece_bytes)
    return Table(
        source,
        ["label"],
        lambda _: (Piece(partial(_parse, block), done()) for block in blocks),
        has_header=False,
        sparse=True,
    )


def _parse(block: Block, wanted: Wanted) -> Chunk:
    block.check_encoding()
    lines = pa.array(block.content.splitlines(), pa.binary()).view(pa.string())
    lines = pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, _IGNORED, ""))
    filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
    lines = lines.take(filled)
    is_valid = pc.match_substring_regex(lines, _LINE)
    lines = pc.if_else(is_valid, lines, "")

    words = pc.ascii_split_whitespace(lines)
    is_pair = pc.match_substring(words.flatten(), ":")
    rows = pc.list_parent_indices(words).filter(is_pair).to_numpy()
    pairs = pc.split_pattern(words.flatten().filter(is_pair), ":")
    indices = pc.list_element(pairs, 0).cast(pa.int32()).to_numpy()
    values = pc.list_element(pairs, 1).cast(pa.float64()).to_numpy()
    features = csr((values, (rows, indices)), shape=(len(lines), indices.max(initial=0) + 1))

    is_repeated = np.diff(features.indptr) < np.bincount(rows, minlength=len(lines))
    problems = {
        "an index is repeated": np.flatnonzero(is_repeated),
        "a value is not a finite number": rows[np.isinf(values)],
        "expected a label, then index:value pairs": pc.indices_nonzero(pc.invert(is_valid)),
    }
    errors = {row: (None, cause) for cause, bad in problems.items() for row in bad.tolist()}
    # A line may have no label. +1 and 1.0 are the class 1.
    labels = pc.replace_substring_regex(pc.list_element(words, 0), r"^\+|\.0*$|.*:.*", "")
    numbers = (filled + block.first_line).tolist()
    return Chunk(dict.fromkeys(wanted, labels), numbers, dict(errors), features)
