"""The engine by itself, as a transport other than HTTP would use it."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import msgspec
import numpy as np
import pytest
from helpers import (
    ROW,
    blobs,
)

import svmserve
from svmserve.models.store.registry import Registry
from svmserve.service.faults import repeat_in_background
from svmserve.service.inference.calls import Call, Instances, Question
from svmserve.service.inference.capacity import Share
from svmserve.service.inference.engine import Engine
from svmserve.service.inference.errors import AbandonedError, InvalidError
from svmserve.service.settings import ServiceSettings


@pytest.fixture
def engine(churn):
    engine = Engine(ServiceSettings(model="churn"), Registry())
    engine.catalog.load("churn")
    return engine


def call_for(engine, rows, is_abandoned=lambda: False, **question):
    texts = [msgspec.Raw(json.dumps(row).encode()) for row in rows]
    return Call(
        reference=None,
        question=Question(**question),
        inputs=Instances(texts, sum(map(len, texts))),
        share=Share(engine.capacity),
        is_abandoned=is_abandoned,
    )


def infer_at_once(engine, *calls):
    """Each call's answer, or its error."""

    async def gather():
        return await asyncio.gather(*map(engine.infer, calls), return_exceptions=True)

    with ThreadPoolExecutor(1) as pool:  # a browser test may have left a loop on this thread
        return pool.submit(asyncio.run, gather()).result()


def test_the_engine_loads_nothing_of_http():
    code = "import sys, svmserve.service.inference.engine; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"svmserve.service.http", "starlette", "uvicorn", "bentoml"}


def test_calls_in_one_batch_get_their_own_rows_and_warnings(engine, churn):
    observed = []
    engine.observers.append(observed.append)
    tables = [[ROW], [ROW | {"age": 70}, ROW | {"region": "MARS"}], [], [ROW | {"age": 20}]]
    answers = infer_at_once(engine, *(call_for(engine, rows, scores=True) for rows in tables))
    assert [len(each.calls) for each in observed] == [4]
    for rows, answer in zip(tables, answers, strict=True):
        (alone,) = infer_at_once(engine, call_for(engine, rows, scores=True))
        assert (answer.predictions, list(answer.warnings)) == (
            alone.predictions,
            list(alone.warnings),
        )
        np.testing.assert_allclose(answer.scores, alone.scores, atol=1e-12)
    assert [warning["row"] for warning in answers[1].warnings] == [1]


def test_a_bad_call_fails_alone_and_observers_hear_of_each_answer_once(engine):
    observed = []
    engine.observers.append(observed.append)
    calls = [call_for(engine, [row]) for row in (ROW, ROW | {"age": "x"}, ROW)]
    first, bad, last = infer_at_once(engine, *calls)
    assert isinstance(bad, InvalidError)
    assert first.predictions == last.predictions == ["no"]
    assert sum(len(each.rows) for each in observed) == 2


def test_a_failing_observer_costs_no_answer_and_logs_no_value(engine, caplog):
    secret = "private" + "-value"
    engine.observers.insert(0, Mock(side_effect=KeyError(secret)))
    (answer,) = infer_at_once(engine, call_for(engine, [ROW]))
    assert answer.predictions == ["no"]
    assert "Trouble with the observer: KeyError" in caplog.text and secret not in caplog.text


def test_few_bytes_of_many_cells_leave_the_event_loop(store):
    X, y = blobs(40, 400, 2)
    X[np.arange(400) % 40, np.arange(400)] = np.nan
    svmserve.train(X, y, name="wide", kernel="linear", C=1)
    engine = Engine(ServiceSettings(model="wide"), Registry())
    calls = [call_for(engine, [{"column_1": 1}] * count) for count in (1, 1000)]
    answers = infer_at_once(engine, *calls)
    assert [len(answer.labels) for answer in answers] == [1, 1000]
    assert [call.share.has_slot for call in calls] == [False, True]


@pytest.mark.parametrize("checks_passed", [0, 1])
def test_an_abandoned_explanation_is_dropped_before_or_during_the_work(engine, checks_passed):
    is_abandoned = Mock(side_effect=[False] * checks_passed + [True] * 1000)
    call = call_for(engine, [ROW] * 10_000, is_abandoned, explanation=True)
    (outcome,) = infer_at_once(engine, call)
    assert isinstance(outcome, AbandonedError)


def test_a_background_thread_outlives_its_errors(caplog):
    finished = threading.Event()
    steps = iter([*[lambda: 1 / 0] * 2, finished.set, threading.Event().wait])
    repeat_in_background("example", lambda: next(steps)(), pause=0)
    assert finished.wait(60)
    assert caplog.text.count("Trouble with the example: ZeroDivisionError") == 1
