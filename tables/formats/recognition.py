"""Which format a file has, by its name or its first bytes. One that is not read is named."""

import re

from ...errors import InputError
from ..inputs import plain_name
from ..table import Format, OpenFile
from .libsvm import looks_like_libsvm

_START_BYTES = 512

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "feather"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "excel"),
    **dict.fromkeys((".libsvm", ".svmlight"), "libsvm"),
    ".npy": "npy",
}
# These overrule the name. An .xls file goes by them alone, since many are exported as text.
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1\x00": "feather",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
}
_COMPRESSED = {b"\x1f\x8b": ".gz", b"BZh91AY": ".bz2", b"\xfd7zXZ": ".xz", b"(\xb5/\xfd": ".zst"}

# The formats that are not read: their suffixes, and a pattern for their first bytes.
_FOREIGN = {
    "an ARFF file": (".arff", rb"(?i:\s*@relation\s)"),
    "an SPSS file": (".sav .zsav .por", rb"\$FL[23]"),
    "a Stata file": (".dta", rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\x00"),
    "a SAS file": (".sas7bdat .xpt", rb"HEADER RECORD\*{7}"),
    "an SQLite database": (".sqlite .sqlite3", rb"SQLite format 3\x00"),
    "a DuckDB database": (".duckdb", rb"(?s:.{8})DUCK@\x00"),
    "an Access database": (".mdb .accdb", rb"\x00\x01\x00\x00Standard "),
    "an R data file": (".rds .rdata .rda", rb"RD[XA][23]\n"),
    "a MATLAB file": (".mat", rb"MATLAB \d\.\d MAT-file"),
    "an HDF5 file": (".h5 .hdf5", rb"\x89HDF"),
    "a NumPy archive": (".npz", rb"(?s:PK\x03\x04.{26})\w+\.npy"),
    "a pickle": (".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    "an Avro file": (".avro", rb"Obj\x01"),
    "an ORC file": (".orc", rb"ORC[\x00-\x08\x11]"),
    "a PDF file": (".pdf", rb"%PDF-"),
    "an HTML or XML file": (".html .htm .xml", rb"(?i:\s*<(\?xml|!doctype|html|table)\b)"),
    "a tar, 7z or RAR archive": (".tar .tgz .7z .rar", rb"7z\xbc\xaf|Rar!\x1a"),
}


def format_of_file(file: OpenFile) -> Format | None:
    """None if only its text can tell."""
    suffix = plain_name(file.name).suffix
    start = _first_bytes(file)
    for kind, (suffixes, pattern) in _FOREIGN.items():
        if suffix in suffixes.split() or re.match(pattern, start):
            raise _not_read(kind)
    for signature, ending in _COMPRESSED.items():
        if start.startswith(signature):
            raise InputError(f"it is compressed, not text: give it a name that ends in {ending}.")
    for signature, format_name in _SIGNATURES.items():
        if start.startswith(signature):
            return format_name
    return _SUFFIXES.get(suffix)


def format_of_text(head: bytes) -> Format:
    if re.match(rb"\s*(\[\s*)?\{", head):
        return "json"
    if re.match(rb"(?:\s|%[^\n]*)*+@relation\s", head, re.IGNORECASE):
        raise _not_read("an ARFF file")
    if looks_like_libsvm(head):
        return "libsvm"
    return "csv"


def _not_read(kind: str) -> InputError:
    return InputError(f"it is {kind}, which svmserve does not read: save it as CSV or Parquet.")


def _first_bytes(file: OpenFile) -> bytes:
    """They are left to be read again."""
    if hasattr(file.stream, "peek"):
        return bytes(file.stream.peek(_START_BYTES)[:_START_BYTES])
    start = file.stream.read(_START_BYTES)
    file.stream.seek(0)
    return start
