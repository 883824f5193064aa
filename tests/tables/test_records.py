"""A record's answer does not depend on the keys of the records beside it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROW, people

import svmserve

RESPELT = {"age": 40, " Income": 55000, "region": "EU"}
MISSPELT = {"age": 40, "incom": 55000, "region": "EU"}
SHORT = {"age": 40, "region": "EU"}


@pytest.mark.parametrize("records", [[RESPELT], [ROW, RESPELT], [RESPELT, ROW]])
def test_a_key_in_another_case_is_the_same_key(churn, records):
    np.testing.assert_allclose(
        churn.predict_proba(records), churn.predict_proba([ROW] * len(records))
    )


@pytest.mark.parametrize(
    ("record", "cause"), [(MISSPELT, "misspelt as 'incom'"), (SHORT, "missing")]
)
def test_python_refuses_a_missing_key_beside_whole_records(churn, record, cause):
    with pytest.raises(svmserve.SvmserveError, match=f"row 1, column 'income': .*{cause}"):
        churn.predict([ROW, record])


def test_a_column_that_had_blanks_may_be_left_out_but_not_misspelt():
    model = svmserve.train(people().assign(income=lambda t: t.income.where(t.age > 25)), C=1)
    blank = model.predict_proba([ROW | {"income": None}])
    np.testing.assert_allclose(model.predict_proba([ROW, SHORT])[1:], blank)
    with pytest.raises(svmserve.SvmserveError, match="misspelt as 'incom'"):
        model.predict([MISSPELT])


def test_json_lines_take_a_missing_key_as_blank_unless_it_is_misspelt(cli, churn):
    Path("in.jsonl").write_text("\n".join(map(json.dumps, [ROW, RESPELT, SHORT, MISSPELT])))
    assert cli("score", "churn", "in.jsonl", "-o", "out.csv", "--scores").code == 3
    found = pd.read_csv("out.csv")
    assert found.score_yes[0] == found.score_yes[1] != found.score_yes[2]
    assert found.error[:3].isna().all() and "misspelt as 'incom'" in found.error[3]


def test_keys_that_one_record_tells_apart_stay_apart():
    rng = np.random.default_rng(0)
    records = [{"a": a, "A": b, "label": a > 0} for a, b in rng.normal(size=(40, 2)).tolist()]
    assert svmserve.train([{"a": 1.0, "label": True}, *records], C=1).columns == ("a", "A")


def test_evaluate_takes_labels_as_train_does(churn):
    table = people(50, seed=1)
    assert churn.evaluate(table.drop(columns="label"), table.label) == churn.evaluate(table)
