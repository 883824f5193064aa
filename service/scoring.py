"""The JSON routes that score rows."""

from functools import partial

from .answers import QUESTIONS, Question, Served, pairwise_scores
from .core import Core
from .envelope import Envelope, open_envelope
from .errors import HttpError
from .exchange import JSON, Reply, Request, encode_json

# What clients call a JSON body when they are not told to: curl -d sends the form type.
_ACCEPTED = (b"application/json", b"application/x-www-form-urlencoded", b"text/plain", b"")
_SLOW_TO_SPLIT = 1 << 21  # bytes


async def score(core: Core, request: Request, question: str, model: str | None = None) -> Reply:
    content_type = request.headers.get(b"content-type", JSON)
    if content_type != JSON and content_type.partition(b";")[0].strip().lower() not in _ACCEPTED:
        raise HttpError(415, "The body must be JSON, sent as application/json.")
    body = await request.body(core.max_body)
    if len(body) < _SLOW_TO_SPLIT:
        envelope = open_envelope(body, core.settings.max_rows)
    else:
        envelope = await core.off_loop(
            request, partial(open_envelope, body, core.settings.max_rows)
        )
    if model and envelope.model not in (None, model):
        raise HttpError(422, "The body names another model than the path does.")
    served = await core.served(request, model or envelope.model)
    request.rows = len(envelope.instances)
    ask = pick_question(question, envelope.pairwise)
    if core.is_small(body, served, request.rows):
        return Reply(encode_json(await core.batcher.ask(served, ask, envelope.instances)))
    return await core.off_loop(request, partial(_answer, served, ask, envelope))


def pick_question(name: str, pairwise: bool) -> Question:
    if not pairwise:
        return QUESTIONS[name]
    if name != "decision_scores":
        raise HttpError(422, 'Only /decision_scores takes "pairwise".')
    return pairwise_scores


def _answer(served: Served, ask: Question, envelope: Envelope) -> Reply:
    return Reply(encode_json(ask(served, served.reader.read(envelope.instances))))
