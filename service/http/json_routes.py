"""The JSON routes, which score rows and take their true labels."""

from collections import defaultdict
from collections.abc import Awaitable
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...errors import UnsupportedError
from ..inference.calls import Answer, Call, Instances, Question
from ..inference.capacity import Share
from ..inference.engine import Engine
from ..inference.errors import InvalidError
from ..inference.limits import is_long
from ..rows.envelope import Body, Envelope, Feedback, open_body
from .replies import BLOCK_NUMBERS, LongArray, Reply, encode_in_parts, encode_json, json_reply
from .requests import Request

QUESTIONS = {
    "predict": Question(unsure=True),
    "decision_scores": Question(unsure=True, scores=True),
    "predict_proba": Question(unsure=True, probabilities=True),
    "explain": Question(unsure=True, explanation=True),
}


def routes_of(description: dict[str, Any]) -> list[str]:
    """Those of `QUESTIONS` that a stored version answers. An import without --data lacks some."""
    routes = ["predict", "decision_scores"]
    if description["temperature"]:
        routes.append("predict_proba")
    if "importance" in description["card"]:  # which is measured by explaining rows
        routes.append("explain")
    return routes


async def score(route: str, request: Request, model: str | None = None) -> Reply:
    body = await _read_json(request)
    envelope = await _open(request, body, Envelope)
    if model and envelope.model not in (None, model):
        raise InvalidError("The body names another model than the path does.")

    inputs = Instances(envelope.instances, len(body))
    question = _question_of(route, envelope)
    call = request.new_call(model or envelope.model, question, inputs, envelope.ids)
    answer = await request.engine.infer(call)
    if is_long(answer):
        return await request.encode_on_thread(partial(_long_reply, call, answer))
    return Reply([encode_json(_document(call, answer, _fields_by_row(answer)))])


async def trial(request: Request, model: str) -> Reply:
    """All that a version can say of one row. The console asks this on every keystroke."""
    body = await _read_json(request)
    envelope = await _open(request, body, Envelope)
    if len(envelope.instances) != 1:
        raise InvalidError("A trial takes one row.")
    version = (await request.engine.catalog.get(model)).model
    question = Question(
        is_trial=True,
        unsure=True,
        scores=True,
        probabilities_if_any=True,
        explanation=version.density is not None,
    )
    call = request.new_call(version.tag, question, Instances(envelope.instances, len(body)), None)
    answer = await request.engine.infer(call)
    call.ids = None  # they would name no row of the log
    return json_reply(_document(call, answer, _fields_by_row(answer)))


async def feedback(request: Request) -> Reply:
    body = await _read_json(request)
    return json_reply(await _take_feedback(request.engine, await _open(request, body, Feedback)))


async def answer_objects(engine: Engine, route: str, content: dict[str, Any]) -> dict[str, Any]:
    """What a route would reply, with Python's objects in place of JSON on both sides."""
    body = encode_json(content)
    if route == "feedback":
        return await _take_feedback(engine, open_body(body, Feedback, engine.settings.max_rows))
    envelope = open_body(body, Envelope, engine.settings.max_rows)
    call = Call(
        reference=envelope.model,
        question=_question_of(route, envelope),
        inputs=Instances(envelope.instances, len(body)),
        share=Share(engine.capacity),
        is_abandoned=lambda: False,
        ids=envelope.ids,
    )
    try:
        answer = await engine.infer(call)
    finally:
        call.share.release()
    return _document(call, answer, _fields_by_row(answer))


def _read_json(request: Request) -> Awaitable[bytes]:
    request.check_content_type()
    return request.read_body(request.engine.settings.max_body_bytes)


def _open(request: Request, body: bytes, kind: type[Body]) -> Awaitable[Body]:
    parse = partial(open_body, body, kind, request.engine.settings.max_rows)
    return request.parse(parse, len(body))


async def _take_feedback(engine: Engine, given: Feedback) -> dict[str, Any]:
    if engine.log is None:
        raise UnsupportedError("This server keeps no log: start it with --log-to.")
    loaded = await engine.catalog.get(given.model or engine.catalog.default_reference())
    engine.log.add_feedback(loaded.model.name, given)
    return {"model": loaded.model.name, "accepted": len(given.ids)}


def _question_of(route: str, envelope: Envelope) -> Question:
    question = QUESTIONS[route]
    if envelope.pairwise:
        if route != "decision_scores":
            raise InvalidError('Only /decision_scores takes "pairwise".')
        question = replace(question, pair_margins=True)
    if envelope.top_k:
        question = replace(question, top_k=envelope.top_k)
    return question


def _long_reply(call: Call, answer: Answer) -> Reply:
    row_count = len(answer.labels)
    step = max(1, row_count * BLOCK_NUMBERS // answer.count_numbers())
    arrays: dict[str, LongArray] = defaultdict(LongArray)
    for first in range(0, row_count, step):
        for key, block in _fields_by_row(answer.part(first, first + step)).items():
            arrays[key].extend(block)
    return Reply(list(encode_in_parts(_document(call, answer, arrays))))


def _document(call: Call, answer: Answer, fields_by_row: dict[str, Any]) -> dict[str, Any]:
    model = answer.model
    document = {"model": model.name, "version": model.version, **fields_by_row}
    if call.ids is not None:
        document["ids"] = call.ids
    if answer.scores is not None or answer.probabilities is not None:
        document["classes"] = list(model.classes)
    if answer.pair_margins is not None:
        document["pairs"] = [list(pair) for pair in model.pairs]
    if answer.warnings:
        document["warnings"] = answer.warnings
    return document


def _fields_by_row(answer: Answer) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {"predictions": answer.predictions}
    if answer.unsure is not None:
        fields["unsure"] = answer.unsure.tolist()
    if answer.top_labels is not None:
        classes = np.array(answer.model.classes, dtype=object)
        fields["top_classes"] = classes[answer.top_labels].tolist()
    if answer.top_probabilities is not None:
        fields["top_probabilities"] = answer.top_probabilities.tolist()
    if answer.scores is not None:
        fields["scores"] = answer.scores.tolist()
    if answer.probabilities is not None:
        fields["probabilities"] = answer.probabilities.tolist()
    if answer.pair_margins is not None:
        fields["pair_margins"] = answer.pair_margins.tolist()
    if answer.explanation is not None:
        fields |= answer.explanation.as_lists(answer.model.schema, answer.model.classes)
    return fields
