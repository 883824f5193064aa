import hashlib
import io
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SVMSERVE, people

import svmserve


@pytest.fixture
def table(store):
    people().to_csv("My Churn.csv", index=False)
    people(200, seed=1).to_csv("test.csv", index=False)
    return "My Churn.csv"


def test_train_reports_the_version_and_its_lineage(cli, table):
    found = cli("train", table, "--test", "test.csv", "-C", 2, "--sigma", 1, "--json").json
    named = [found[key] for key in ("model", "version", "kernel", "C", "gamma", "classes")]
    assert named == ["my-churn", 1, "rbf", 2, 0.5, ["no", "yes"]]
    assert min(found["metrics"][split]["accuracy"] for split in ("cv", "test")) > 0.85
    assert found["data"]["sha256"] == hashlib.sha256(Path(table).read_bytes()).hexdigest()
    assert "numpy" in found["libraries"]
    assert cli("show", "my-churn", "--json").json == found


def test_the_command_gives_what_python_does(cli, table):
    """Its own process runs scikit-learn aside, which this one does not."""
    subprocess.run([SVMSERVE, "train", table, "--name", "m"], check=True, capture_output=True)
    first, second = cli("show", "m", "--json").json, cli("train", table, "--json").json
    assert all(first[key] == second[key] for key in ("baselines", "search", "importance"))


def test_train_says_what_it_understood(cli, table):
    lines = [" ".join(line.split()) for line in cli("train", table).out.splitlines()]
    assert {"region category EU, NA, US", "id left out an id", "age number 18 to 79"} <= set(lines)


def test_show_gives_the_hard_margins_width(cli):
    Path("t.csv").write_text("x,y\n0,a\n1,a\n4,b\n6,b\n")
    cli("train", "t.csv", "--kernel", "linear", "-C", "inf", "--scale", "none")
    found = cli("show", "t", "--json").json
    assert (found["C"], found["support_vectors"], found["margin"]) == ("inf", 2, pytest.approx(3))


def test_a_versions_life(cli, table):
    for _ in range(3):
        cli("train", table, "--name", "m", "-C", 1, "--kernel", "linear")

    def aliases():
        return cli("list", "--json").json["models"][0]["aliases"]

    assert aliases() == {"production": 1}
    assert cli("promote", "m:2").out == "m:2 is now production.\n"
    assert cli("promote", "m:latest", "--alias", "canary").code == 0
    assert aliases() == {"production": 2, "canary": 3}
    assert "canary" in cli("list").out
    assert cli("delete", "m:3") == (1, "", "Error: m:3 stays, since it is canary.")
    assert cli("rollback", "m", "--json").json["version"] == 1
    assert cli("unalias", "m:canary").code == cli("delete", "m:3").code == 0
    assert cli("train", table, "--name", "m", "--promote", "--json").json["version"] == 4
    assert aliases() == {"production": 4}


def test_evaluate_and_promote_if_better(cli, table):
    cli("train", table, "--name", "m", "--drop", "age", "--kernel", "linear")
    cli("train", table, "--name", "m", "--kernel", "linear")
    worse, better = cli("evaluate", "m:1", "m:2", "test.csv", "--json").json["models"]
    assert worse["accuracy"] < better["accuracy"]
    assert "precision" in cli("evaluate", "m:1", "m:2", "test.csv").out
    assert cli("promote", "m:2", "--if-better", "test.csv").code == 0
    refusal = cli("promote", "m:1", "--if-better", "test.csv")
    assert refusal.code == 1 and "worse than" in refusal.err
    assert cli("show", "m", "--json").json["version"] == 2


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["train", "none.csv"], 1, "none.csv cannot be read: No such file"),
        (["train", "test.csv", "--target", "lable"], 1, "did you mean 'label'"),
        (["train", "test.csv", "--gamma", "1", "--kernel", "linear"], 2, "no gamma"),
        (["train", "test.csv", "-C", "nan"], 2, "positive number"),
        (["train", "test.csv", "--min-recall", "yes"], 2, "CLASS=NUMBER"),
        (["train", "test.csv", "--min-recall", "maybe=0.5"], 1, "the model knows"),
        (["train", "test.csv", "--pca", "99"], 1, "at most 5"),
        (["show", "nothing"], 1, "no model named 'nothing'"),
        (["promote", "m"], 2, "Name a version"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code(cli, table, arguments, code, message):
    result = cli(*arguments)
    assert result.code == code and message in result.err


def test_a_column_name_cannot_drive_the_terminal(cli):
    people().rename(columns={"age": "\x1b[2Jage"}).to_csv("t.csv", index=False)
    out = cli("train", "t.csv").out
    assert "\x1b" not in out and r"\x1b[2Jage" in out


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("svmserve.cli.commands", {"numpy", "botocore", "pyarrow", "bentoml", "rich"}),
        ("svmserve.service.http.asgi", {"sklearn", "svmserve.training", "pyarrow", "contourpy"}),
    ],
)
def test_imports_stay_lean(module, unwanted, tmp_path):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert module in loaded and not unwanted & set(loaded)


def test_a_usage_error_spells_out_control_characters(cli):
    refused = cli("list", "\x1b[2Ja\nb")
    assert refused.code == 2 and "\x1b" not in refused.err and r"\x1b[2Ja\nb" in refused.err


def test_no_command_gives_the_help(cli):
    shown = cli()
    assert shown.code == 2 and shown.err == cli("--help").out


def test_a_tilde_that_names_no_user_is_a_plain_folder(cli):
    assert str(Path.cwd() / "~nobody-here") in cli("list", "--store", "~nobody-here").out


def test_a_blank_recall_is_refused(cli, table):
    refused = cli("train", table, "--min-recall", "")
    assert refused.code == 2 and "CLASS=NUMBER" in refused.err


def test_scoring_a_linear_model_imports_no_slow_library(cli, table):
    assert cli("train", table, "--name", "m", "--kernel", "linear").code == 0
    command = [sys.executable, "-X", "importtime", "-m", "svmserve", "score", "m", table]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyarrow" in loaded and not loaded & {"numba", "pydantic", "scipy", "sklearn"}


@pytest.mark.parametrize(("command", "usual"), [("report", "r.html"), ("export", "m.svm")])
def test_an_output_replaces_only_a_file_of_its_kind(cli, churn, table, command, usual):
    before = Path(table).read_bytes()
    refused = cli(command, "churn", "-o", table)
    assert refused.code == 1 and "is not replaced" in refused.err
    assert Path(table).read_bytes() == before
    assert [cli(command, "churn", "-o", usual).code for _ in range(2)] == [0, 0]


def test_the_version_and_a_store_that_is_not_there(cli):
    assert cli("--version").out == f"svmserve {svmserve.__version__}\n"
    assert "the store is empty or does not exist" in cli("show", "churn", "--store", "typo").err


def test_an_export_is_not_named_as_another_format(cli, churn):
    refused = cli("export", "churn", "-o", "m.onnx")
    assert refused.code == 1 and "name it m.svm" in refused.err and not Path("m.onnx").exists()


def test_if_better_takes_the_reading_options(cli, churn):
    people().to_csv("test.csv", index=False, sep=";", decimal=",")
    promote = ("promote", "churn:1", "--if-better", "test.csv", "--decimal")
    assert cli(*promote, ",").code == 0
    assert cli(*promote, ".").code == 1


def test_deleting_a_whole_model_asks_on_a_terminal(cli, churn, monkeypatch):
    typed = io.StringIO("n\ny\n")
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)
    assert cli("delete", "churn").code == 1 and svmserve.load("churn").version == 1
    assert cli("delete", "churn").code == 0 and cli("list", "--json").json == {"models": []}
