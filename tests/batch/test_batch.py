import csv
import gzip
import io
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from helpers import SVMSERVE, people
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import svmserve
from svmserve.batch.job import Job, run_job
from svmserve.models.store.registry import Registry
from svmserve.models.svm.decisions import DecisionRule
from svmserve.tables.table import ReadOptions

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.bz2": lambda table, path: table.to_csv(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}
READERS = {
    "csv": pd.read_csv,
    "tsv.gz": lambda path: pd.read_csv(path, sep="\t"),
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.read_json(path, lines=True, precise_float=True),
}


def score(cli, content, *options):
    Path("in.csv").write_text(content)
    result = cli("score", "churn", "in.csv", *options)
    return result, list(csv.DictReader(io.StringIO(result.out)))


@pytest.mark.filterwarnings("ignore::svmserve.errors.DataWarning")  # of the blank and of MARS
@pytest.mark.parametrize("out", READERS)
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_pythons_answers_at_any_piece_size(churn, kind, out):
    table = people(200, seed=1)
    table.loc[3, "income"], table.loc[4, "region"] = np.nan, "MARS"
    WRITERS[kind](table, f"in.{kind}")
    for piece_bytes in (300, 1 << 20):
        reading = ReadOptions(piece_bytes=piece_bytes)
        job = Job(
            model="churn",
            source=f"in.{kind}",
            output=f"out.{out}",
            keep=["id"],
            scores=True,
            probabilities=True,
            reading=reading,
        )
        summary, found = run_job(job, Registry()), READERS[out](job.output)
        chances = ["probability_no", "probability_yes"]
        scores = ["score_no", "score_yes"]
        assert list(found) == ["id", "prediction", *scores, *chances, "model", "error"]
        assert found.id.tolist() == table.id.tolist()
        assert found.prediction.tolist() == churn.predict(table).tolist()
        assert set(found.model) == {"churn:1"} and found.error.isna().all()
        np.testing.assert_allclose(found[scores], churn.decision_scores(table), atol=1e-12)
        np.testing.assert_allclose(found[chances], churn.predict_proba(table), atol=1e-12)
        assert (summary["rows"], summary["blanks"], summary["unseen_categories"]) == (200, 1, 1)
    assert not list(Path().glob(".*"))


def test_bad_rows_are_named_and_the_rest_are_scored(cli, churn):
    lines = ["age,income,region", "79,9e4,NA", "50,60,000,EU", "50", "", "abc,1,EU", "?,NA,"]
    result, rows = score(cli, "\n".join([*lines, "1e308,1,EU", "18,1,EU", "40,5"]), "--json")
    assert [(row["prediction"], row["error"]) for row in rows] == [
        ("yes", ""),
        ("", "line 3: expected 3 cells, found 4"),
        ("", "line 4: expected 3 cells, found 1"),
        ("", "line 6, column 'age': 'abc' is not a number"),
        ("", "line 7: every column that the model reads is blank"),
        ("", "line 8: its numbers are so large that the score overflows"),
        ("no", ""),
        ("", "line 10: expected 3 cells, found 2"),
    ]
    summary = json.loads(result.err[result.err.index("{") :])
    assert (result.code, summary["scored"], summary["errors"]) == (3, 2, 6)
    assert [found["share"] for found in summary["classes"]] == [0.5, 0.5]


def test_json_lines_keep_their_types_and_name_bad_lines(cli, churn):
    row = '{"id": %s, "age": %s, "income": 1, "region": "EU"}\n'
    Path("in.jsonl").write_text(
        row % (7, 20) + row % ('"a"', "true") + "[1]\n" + row % (1.5, "NaN")
    )
    assert cli("score", "churn", "in.jsonl", "-o", "out.jsonl", "--keep", "id").code == 3
    found = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [(repr(row["id"]), row["error"]) for row in found] == [
        ("7", None),
        ("'a'", "line 2, column 'age': 'true' is not a number"),
        ("None", "line 3: it is not a JSON object"),
        ("1.5", None),
    ]


def test_too_many_errors_publish_nothing(cli, churn):
    Path("out.csv").write_text("yesterday")
    result, _ = score(
        cli, "age,income,region\nx,1,EU\ny,1,EU\n", "-o", "out.csv", "--max-errors", 1
    )
    assert result.code == 1 and "line 2, column 'age'" in result.err
    assert Path("out.csv").read_text() == "yesterday" and not list(Path().glob(".*"))


def test_kept_cells_stay_text(cli, store):
    svmserve.train(people().replace({"label": {"no": -1, "yes": 1}}).infer_objects(), name="churn")
    cells = ["007", "=1+1", "-5", "@x", 'a,"b"\nc', "-x", "+1e3"]
    table = pd.DataFrame({"=id": cells, "model": "T", "age": 18, "income": 1, "region": "EU"})
    keep = ("--keep", "=id", "--keep", "model")
    _, rows = score(cli, table.to_csv(index=False), *keep)
    assert [row["'=id"] for row in rows] == ["007", "'=1+1", "-5", "'@x", 'a,"b"\nc', "'-x", "+1e3"]
    assert {(row["input_model"], row["prediction"]) for row in rows} == {("T", "-1")}
    assert [row["=id"] for row in score(cli, table.to_csv(index=False), *keep, "--raw")[1]] == cells


@pytest.mark.parametrize("out", READERS)
def test_a_header_alone_gives_no_rows(cli, churn, out):
    assert score(cli, "age,income,region\n", "-o", f"out.{out}")[0].code == 0
    assert len(READERS[out](f"out.{out}")) == 0


def test_a_file_with_no_header_is_read_by_position(cli, churn):
    for content in ("79,9e4,NA\n", "a1,79,9e4,NA\n", "a1,79,9e4,NA,no\n"):
        assert score(cli, content)[1] == [{"prediction": "yes", "model": "churn:1", "error": ""}]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "in.csv: it is empty"),
        ("age,incme,region\n1,2,EU\n", [], "no column 'income' (did you mean 'incme'?)"),
        ("1,2\n", [], "no header and 2 columns"),
        ("1,2,EU\n", ["-o", "./in.csv"], "is also an input"),
        ("1,2,EU\n", ["-o", "link.csv"], "is also an input"),
        ("1,2,EU\n", ["-o", "out.xlsx"], "must end in"),
        ("1,2,EU\n", ["-o", "nowhere/out.csv"], "does not exist"),
        ("1,2,EU\n", ["-o", "/dev/full"], "No space left on device"),
    ],
)
def test_refusals(cli, churn, content, options, message):
    Path("link.csv").symlink_to("in.csv")
    result, _ = score(cli, content, *options)
    assert result.code == 1 and message in result.err
    assert Path("in.csv").read_text() == content


def test_a_disk_that_fills_leaves_no_output(churn):
    people(5000).to_csv("in.csv", index=False)
    command = f"ulimit -f 20; {SVMSERVE} score churn in.csv -o out.csv"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert "Traceback" not in done.stderr and not Path("out.csv").exists()


@pytest.mark.parametrize("source", ["parts", "parts/*.csv"])
def test_a_folder_or_glob_is_read_in_order(cli, churn, source):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    Path("parts/b.csv").write_text("region;age;income\nEU;x;1\n")
    Path("parts/a.csv").write_text("age,income,region\n79,9e4,NA\n")
    first, second = csv.DictReader(io.StringIO(cli("score", "churn", source).out))
    assert first["prediction"] == "yes" and "parts/b.csv: line 2" in second["error"]


def test_standard_input(store):
    def run(*arguments, content):
        return subprocess.run(
            [SVMSERVE, *arguments], input=content, capture_output=True, check=True
        )

    run("train", "-", "--kernel", "linear", content=people().to_parquet())
    scored = run("score", "model", "-", content=b"age,income,region\n79,9e4,NA\n")
    assert scored.stdout == b"prediction,model,error\nyes,model:1,\n"


def test_fsspec_paths(cli, churn):
    memory = fsspec.filesystem("memory")
    memory.pipe("/in/a.csv.gz", gzip.compress(b"age,income,region\n79,9e4,NA\n"))
    assert cli("score", "churn", "memory://in", "-o", "memory://out/a.csv").code == 0
    assert memory.cat("/out/a.csv") == b"prediction,model,error\nyes,churn:1,\n"
    assert memory.find("/out") == ["/out/a.csv"]


def test_libsvm_text_from_training_to_scores(cli, store):
    X, y = sparse.random_array((90, 3000), density=0.01, format="csr", rng=0), np.arange(90) % 3
    dump_svmlight_file(X.toarray(), y, "t.svm", zero_based=False)
    cli("train", "t.svm", "-C", 1, "--gamma", 0.1)
    model = svmserve.load("t")
    with Path("t.svm").open("a") as file:
        file.write("5:1 9999:1\n")
    summary = cli("score", "t", "t.svm", "-o", "out.csv", "--scores", "--json").json
    expected = model.decision_scores(X[:, : model.model.schema.width])
    np.testing.assert_allclose(
        pd.read_csv("out.csv").filter(like="score")[:90], expected, atol=1e-12
    )
    assert (summary["scored"], summary["unseen_categories"]) == (91, 1)


def test_pipes_by_name_and_a_log_that_is_appended_to(churn):
    Path("log").write_text("earlier\n")
    command = f"{SVMSERVE} score churn <(echo 79,9e4,NA) -o /dev/stdout >> log"
    subprocess.run(["bash", "-c", command], check=True)
    assert Path("log").read_text() == "earlier\nprediction,model,error\nyes,churn:1,\n"


def test_a_lone_sign_is_no_formula(cli, store):
    svmserve.train(
        people().replace({"label": {"no": "-", "yes": "+"}}), name="churn", C=1, kernel="linear"
    )
    _, rows = score(cli, "age,income,region\n79,9e4,NA\n18,1,EU\n")
    assert [row["prediction"] for row in rows] == ["+", "-"]


@pytest.mark.parametrize("out", ["csv", "jsonl"])
def test_kept_nanoseconds_are_written_in_full(churn, out):
    times = ["2024-01-02 03:04:05.123456789", "2024-01-02 03:04:05", None]
    table = people(3).assign(at=pd.to_datetime(times, format="ISO8601").as_unit("ns"))
    table.to_parquet("in.parquet")
    command = [SVMSERVE, "score", "churn", "in.parquet", "--keep", "at", "-o", f"out.{out}"]
    subprocess.run(command, check=True)  # the command does without pandas, which reads them
    written = pd.to_datetime(READERS[out](f"out.{out}")["at"], format="ISO8601")
    assert written.tolist() == table["at"].tolist()


def test_unsure_rows_are_marked_and_counted(cli, churn):
    Registry().add("churn", replace(churn.model, decision=DecisionRule(unsure_below=0.9)))
    people().to_csv("in.csv", index=False)
    summary = cli("score", "churn:2", "in.csv", "-o", "out.csv", "--json").json
    expected = churn.predict_proba(people()).max(axis=1) < 0.9
    assert pd.read_csv("out.csv").unsure.tolist() == expected.tolist()
    assert summary["unsure"] == expected.sum() > 0
