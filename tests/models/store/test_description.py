import io
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from made_models import made_model

from svmserve.errors import DamagedModelError
from svmserve.models.store import manifest
from svmserve.models.store.serialization import from_files, to_files
from svmserve.models.svm.decisions import Calibration, DecisionRule

FORMAT_1_KEYS = {"format", "kernel", "gamma", "classes", "rule", "temperature", "schema", "card"}


def described(model):
    return json.loads(to_files(model)[manifest.DESCRIPTION])


def reopened(model, change):
    """The model, after `change` to its description and its arrays, with the checksums right."""
    description = described(model)
    arrays = dict(np.load(io.BytesIO(to_files(model)[manifest.ARRAYS])))
    change(description, arrays)
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return from_files(manifest.seal(description, buffer.getvalue()), "m:1")


def with_schema(model, **changes):
    schema = msgspec.structs.replace(model.schema, **changes)
    return replace(model, encoding=replace(model.encoding, schema=schema))


def test_a_model_is_written_in_the_lowest_format_that_holds_it():
    model, _ = made_model(0, components=3)
    stored = described(model)
    assert stored["format"] == 1
    assert stored.keys() == FORMAT_1_KEYS
    assert stored["schema"].keys() == {"columns", "target", "layout", "sparse_width", "first_index"}
    newer = [
        made_model(0, knots=(3,))[0],
        made_model(0, shifted=True)[0],
        made_model(0, sparse_width=9)[0],
        replace(model, calibration=Calibration(temperature=1.0, biases=(0.0, 1.0))),
        replace(model, decision=DecisionRule(unsure_below=0.8)),
        with_schema(model, decimal=","),
        with_schema(model, missing=("n/v",)),
    ]
    assert [described(each)["format"] for each in newer] == [2] * len(newer)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("shape", [{"knots": (1, 7), "components": 5}, {"sparse_width": 2000}])
def test_format_2_gives_back_the_same_answers(kernel, shape):
    model, rows = made_model(0, kernel, "ovr", shifted=True, **shape)
    biases = tuple(np.arange(4.0))  # numpy's own floats, as training gives them
    model = replace(model, calibration=Calibration(temperature=np.float64(2), biases=biases))
    loaded = from_files(to_files(model), "m:1")
    assert loaded.calibration == model.calibration
    assert loaded.decision == model.decision
    np.testing.assert_array_equal(loaded.scorer.decide(rows)[1], model.scorer.decide(rows)[1])


DAMAGES = {
    "unknown field `link`": lambda d, _: d.update(link="logit"),
    "unknown field `locale`": lambda d, _: d["schema"].update(locale="de"),
    "unknown field `log`": lambda d, _: d["schema"]["columns"][0].update(log=True),
    "unknown field `top`": lambda d, _: d["decision"].update(top=2),
    "Invalid value 'colour'": lambda d, _: d["schema"]["columns"][0].update(kind="colour"),
    "unknown array 'rotation'": lambda _, arrays: arrays.update(rotation=np.ones(2)),
    "lacks the array 'scale'": lambda _, arrays: arrays.pop("scale"),
    "keys that format 1 lacks": lambda d, _: d.update(format=1),
    "upgrade svmserve": lambda d, _: d.update(format=3),
    "do not fit its classes": lambda d, _: d["decision"].update(shifts=[0.0]),
    "does not fit its kernel": lambda d, _: d.update(gamma=None),
    "a value that it lacks": lambda d, _: d["schema"]["columns"][1].update(fill=9),
    "not finite and ascending": lambda d, _: d["splines"]["a"].reverse(),
    "no number column": lambda d, _: d["splines"].update(b=[0.0]),
    "a column that it lacks": lambda d, _: d["splines"].update(z=[0.0]),
    "'projection' has the wrong shape": lambda d, _: d["splines"]["a"].append(99.0),
    "its card is not valid": lambda d, _: d["card"].update(notes=3),
}


@pytest.mark.parametrize("message", DAMAGES)
def test_whatever_is_unknown_or_does_not_fit_is_refused(message):
    model, _ = made_model(0, knots=(3,), components=2)
    with pytest.raises(DamagedModelError, match=message):
        reopened(model, DAMAGES[message])


def test_a_card_keeps_unknown_keys_and_gains_those_that_it_predates():
    def change(description, _):
        description["card"]["reviewer"] = "Ada"
        del description["card"]["warnings"]

    card = reopened(made_model(0)[0], change).card
    assert card["reviewer"] == "Ada"
    assert card["warnings"] == []
