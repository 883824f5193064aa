"""LIBSVM text: a label, then index:value pairs. The rows stay sparse."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...compute.arrays import csr
from ..cells.notation import PLAIN
from ..table import Chunk, Hints, Piece, Table, Wanted
from .text import Block, Text

_PAIR = rf"[0-9]{{1,9}}:{PLAIN}"
_LINE = rf"^([^\s:]+|{_PAIR})(\s+{_PAIR})*$"
_SEVERAL_LABELS = r"[0-9]+(,[0-9]+)+"
_IGNORED = r"#.*|\sqid:[0-9]+"
_SAMPLED_BYTES = 1 << 16
_SAMPLED_LINES = 20


def looks_like_libsvm(head: bytes) -> bool:
    lines = head[:_SAMPLED_BYTES].decode("latin-1").splitlines()[:_SAMPLED_LINES]
    starts = [re.sub(_IGNORED, "", line).split()[:2] for line in lines]
    starts = [words for words in starts if words]
    if not starts or not re.fullmatch(f"{PLAIN}|{_PAIR}|{_SEVERAL_LABELS}", starts[0][0]):
        return False
    words = [word for start in starts for word in start if not re.fullmatch(_SEVERAL_LABELS, word)]
    if any(re.search("[,;|]", word) for word in words):
        return False
    return any(re.fullmatch(_PAIR, word) for word in words)


def open_libsvm(text: Text, hints: Hints) -> Table:
    blocks = text.blocks(hints.options.piece_bytes)
    pieces = (Piece(partial(_parse, block), text.file.share_read()) for block in blocks)
    return Table(
        source=text.file.name,
        names=["label"],
        pieces=lambda _: pieces,
        notation=hints.notation(),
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
    words = pc.ascii_split_whitespace(pc.if_else(is_valid, lines, ""))

    is_pair = pc.match_substring(words.flatten(), ":")
    rows = pc.list_parent_indices(words).filter(is_pair).to_numpy()
    pairs = pc.split_pattern(words.flatten().filter(is_pair), ":")
    indices = pc.list_element(pairs, 0).cast(pa.int32()).to_numpy()
    values = pc.list_element(pairs, 1).cast(pa.float64()).to_numpy()
    features = csr((values, (rows, indices)), shape=(len(lines), indices.max(initial=0) + 1))
    # A line may have no label. +1 and 1.0 are the class 1.
    labels = pc.replace_substring_regex(pc.list_element(words, 0), r"^\+|\.0*$|.*:.*", "")

    is_repeated = np.diff(features.indptr) < np.bincount(rows, minlength=len(lines))
    bad_rows = {
        "an index is repeated": np.flatnonzero(is_repeated),
        "a value is not a finite number": rows[np.isinf(values)],
        "expected a label, then index:value pairs": pc.indices_nonzero(pc.invert(is_valid)),
    }
    if wanted:
        cause = "the file is multi-label, and a model gives each row one class"
        bad_rows[cause] = pc.indices_nonzero(pc.match_substring(labels, ","))
    return Chunk(
        columns=dict.fromkeys(wanted, labels),
        lines=(filled + block.first_line).tolist(),
        errors={row: (None, cause) for cause, bad in bad_rows.items() for row in bad.tolist()},
        sparse=features,
    )
