"""One table, saved in any dialect or format with its columns shuffled, gives the same answers."""

import bz2
import csv
import gzip
import io
import lzma
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import train_linear
from saving import save, score

COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
WORDS = ["north", "NA", "São Paulo", "a, b", "x;y", 'the "best"', "it's", "01", "two\nlines"]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(30, 80))
    table = pd.DataFrame(
        {
            "count": rng.integers(-5, 40, rows),
            "net income": rng.normal(0, 10 ** rng.integers(0, 6), rows).round(2),
            "2024": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(4)),
            "Région": rng.choice(rng.choice(WORDS, 4, replace=False), rows),
            "member": rng.random(rows) < 0.5,
        }
    )
    is_high = table["count"] + 20 * table.member + rng.normal(0, 5, rows) > 27
    return table.assign(label=np.where(is_high, "high", "low"))


def as_csv(table, choose):
    separator = choose(",;\t|")
    text = table.to_csv(
        index=choose([False, True]),
        sep=separator,
        decimal=choose(".,"),
        quoting=choose([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        lineterminator=choose(["\n", "\r\n"]),
        na_rep=choose(["", "NA", "null", "."]),
    )
    title = choose(["", "Members by region\n\n", f"sep={separator}\n"])
    foot = choose(["", "\n\n", "\nSource: our own survey\n"])
    return (title + text + foot).encode(choose(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def as_excel(table, choose):
    content = io.BytesIO()
    table.to_excel(content, index=choose([False, True]), startrow=choose([0, 3]))
    return content.getvalue()


def as_feather(table, choose):
    content = io.BytesIO()
    table.to_feather(content, compression=choose(["lz4", "uncompressed"]))
    return content.getvalue()


def as_parquet(table, choose):
    typed = table.astype({"Région": choose([str, "category"]), "count": choose(["int16", float])})
    return typed.to_parquet(row_group_size=choose([7, 1000]))


def as_json(table, choose):
    return table.to_json(orient="records", indent=choose([0, 2])).encode()


def as_json_lines(table, choose):
    return table.to_json(orient="records", lines=True, force_ascii=choose([False, True])).encode()


WRITERS = {
    "csv": as_csv,
    "xlsx": as_excel,
    "feather": as_feather,
    "parquet": as_parquet,
    "json": as_json,
    "jsonl": as_json_lines,
}
CASES = [(suffix, seed) for suffix in WRITERS for seed in range(40 if suffix == "csv" else 5)]


@pytest.mark.parametrize(("suffix", "seed"), CASES)
def test_a_saved_table_trains_and_scores_as_the_table_does(cli, suffix, seed):
    table = random_table(seed)
    chance = random.Random(seed)
    shuffled = table[chance.sample(list(table), table.shape[1])]
    content = WRITERS[suffix](shuffled, chance.choice)
    compression = list(COMPRESSORS)[seed % len(COMPRESSORS)]
    file = save(COMPRESSORS[compression](content), f"t.{suffix}{compression}")

    model = train_linear(table)
    expected = model.decision_scores(table)[:, 0]
    scored = score(cli, file, "--scores", column="score_high")
    np.testing.assert_allclose(np.array(scored, float), expected, atol=1e-9)

    from_file = train_linear(file, name="other")
    assert sorted(from_file.columns) == sorted(model.columns)
    np.testing.assert_allclose(from_file.decision_scores(table)[:, 0], expected, atol=0.01)
