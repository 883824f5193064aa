"""The JSON routes that score rows."""

from functools import partial
from typing import Any

from ...compute.arrays import Matrix
from ..inference.engine import Core
from ..inference.questions import QUESTIONS, Question, Served, pairwise_scores
from ..rows.envelope import open_envelope
from .errors import HttpError
from .messages import Reply, Request, encode_json

_SLOW_TO_SPLIT = 1 << 21  # bytes


async def score(core: Core, request: Request, question: str, model: str | None = None) -> Reply:
    request.check_content_type()
    body = await request.body(core.max_body)
    split = partial(open_envelope, body, core.settings.max_rows)
    envelope = split() if len(body) < _SLOW_TO_SPLIT else await core.off_loop(request, split)
    if model and envelope.model not in (None, model):
        raise HttpError(422, "The body names another model than the path does.")
    served = await core.served(request, model or envelope.model)
    request.rows = len(envelope.instances)
    ask = pick_question(question, envelope.pairwise)

    def read(served: Served) -> Matrix:
        return served.reader.read(envelope.instances)

    def finish(answer: dict[str, Any]) -> Reply:
        core.mirror(request, read, answer["predictions"])
        return Reply(encode_json(answer))

    if question != "explain" and core.is_small(body, served, request.rows):
        return finish(await core.batcher.ask(served, ask, envelope.instances))
    return await core.off_loop(request, lambda: finish(ask(served, read(served))))


def pick_question(name: str, pairwise: bool) -> Question:
    if not pairwise:
        return QUESTIONS[name]
    if name != "decision_scores":
        raise HttpError(422, 'Only /decision_scores takes "pairwise".')
    return pairwise_scores
