"""The JSON routes that score rows."""

from collections import defaultdict
from functools import partial
from typing import Any

from msgspec import Raw

from ..inference.calls import Answer, Call, Instances, Question
from ..inference.capacity import Share
from ..inference.engine import Engine
from ..inference.errors import InvalidError
from ..rows.envelope import open_envelope
from .replies import BLOCK_NUMBERS, LongArray, Reply, encode_in_parts, encode_json
from .requests import Request, is_long

QUESTIONS = {
    "predict": Question(),
    "decision_scores": Question(scores=True),
    "predict_proba": Question(probabilities=True),
    "explain": Question(explanation=True),
}
_PAIRWISE = Question(scores=True, pair_margins=True)


async def score(route: str, request: Request, model: str | None = None) -> Reply:
    engine = request.engine
    request.check_content_type()
    body = await request.read_body(engine.settings.max_body_bytes)
    parse = partial(open_envelope, body, engine.settings.max_rows)
    envelope = await request.parse(parse, len(body))
    if model and envelope.model not in (None, model):
        raise InvalidError("The body names another model than the path does.")

    question = _question_of(route, envelope.pairwise)
    inputs = Instances(envelope.instances, len(body))
    answer = await engine.infer(request.new_call(model or envelope.model, question, inputs))
    if is_long(answer):
        return await request.encode_on_thread(partial(_long_reply, answer))
    return Reply([encode_json(_document(answer, _fields_by_row(answer)))])


async def answer_objects(
    engine: Engine, route: str, instances: list[Any], *, model: str | None, pairwise: bool
) -> dict[str, Any]:
    """What a route would reply, with Python's objects in place of JSON on both sides."""
    texts = [Raw(encode_json(instance)) for instance in instances]
    call = Call(
        reference=model,
        question=_question_of(route, pairwise),
        inputs=Instances(texts, sum(map(len, texts))),
        share=Share(engine.capacity),
        is_abandoned=lambda: False,
    )
    try:
        answer = await engine.infer(call)
    finally:
        call.share.release()
    return _document(answer, _fields_by_row(answer))


def _question_of(route: str, pairwise: bool) -> Question:
    if not pairwise:
        return QUESTIONS[route]
    if route != "decision_scores":
        raise InvalidError('Only /decision_scores takes "pairwise".')
    return _PAIRWISE


def _long_reply(answer: Answer) -> Reply:
    row_count = len(answer.labels)
    step = max(1, row_count * BLOCK_NUMBERS // answer.count_numbers())
    arrays: dict[str, LongArray] = defaultdict(LongArray)
    for first in range(0, row_count, step):
        for key, block in _fields_by_row(answer.part(first, first + step)).items():
            arrays[key].extend(block)
    return Reply(list(encode_in_parts(_document(answer, arrays))))


def _document(answer: Answer, fields_by_row: dict[str, Any]) -> dict[str, Any]:
    model = answer.model
    document = {"model": model.name, "version": model.version, **fields_by_row}
    if answer.scores is not None or answer.probabilities is not None:
        document["classes"] = list(model.classes)
    if answer.pair_margins is not None:
        document["pairs"] = [list(pair) for pair in model.pairs]
    if answer.warnings:
        document["warnings"] = answer.warnings
    return document


def _fields_by_row(answer: Answer) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {"predictions": answer.predictions}
    if answer.scores is not None:
        fields["scores"] = answer.scores.tolist()
    if answer.probabilities is not None:
        fields["probabilities"] = answer.probabilities.tolist()
    if answer.pair_margins is not None:
        fields["pair_margins"] = answer.pair_margins.tolist()
    if answer.explanation is not None:
        fields |= answer.explanation.as_lists(answer.model.schema, answer.model.classes)
    return fields
