"""`svmserve threshold`, and the options of a decision rule, which `train` shares."""

from typing import Any

from click import BadParameter, Context, Parameter, command, option

from ..errors import InputError
from ..models.store.registry import Registry
from ..training.settings import Policy
from . import options
from .cards import print_version
from .startup import without_pandas


def _class_and_number(text: str) -> tuple[str, float]:
    label, equals, number = text.rpartition("=")
    try:
        if equals:
            return label, float(number)
    except ValueError:
        pass
    raise BadParameter(f"{text!r} is not CLASS=NUMBER, such as Yes=0.9.")


def _target(_context: Context, _option: Parameter, text: str | None) -> tuple[str, float] | None:
    if text is None:
        return None
    return _class_and_number(text)


def _costs(_context: Context, _option: Parameter, texts: list[str]) -> dict[str, float] | None:
    return dict(map(_class_and_number, texts)) or None


cost = option(
    "--cost",
    metavar="CLASS=W",
    multiple=True,
    callback=_costs,
    help="What missing a row of this class costs. Other classes cost 1.",
)
_DECISION = (
    cost,
    option(
        "--min-recall", metavar="CLASS=R", callback=_target, help="Catch this share of a class."
    ),
    option(
        "--min-precision",
        metavar="CLASS=P",
        callback=_target,
        help="Answer a class only where it is right this often.",
    ),
    option(
        "--unsure-below",
        metavar="P",
        type=float,
        help="Mark a row as unsure if no class has this probability.",
    ),
)


def decision(command: options.Command) -> options.Command:
    """Adds an option for each field of `Policy`."""
    for add in reversed(_DECISION):
        command = add(command)
    return command


def checked_policy(given: dict[str, Any]) -> Policy:
    try:
        return Policy(
            cost=given["cost"],
            min_recall=given["min_recall"],
            min_precision=given["min_precision"],
            unsure_below=given["unsure_below"],
        )
    except InputError as error:
        raise BadParameter(str(error)) from None


@command()
@options.model
@decision
@option("--reset", is_flag=True, help="Keep nothing of the version's own rule.")
@option("--data", metavar="FILE", help="Labelled rows on which to meet a target.")
@options.promote
@options.reading
@options.store
@options.json
@without_pandas()
def threshold(
    model: str,
    reset: bool,
    data: str | None,
    promote: bool,
    store: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Store a new version with another decision rule, without a refit."""
    policy = checked_policy(given)
    if policy == Policy() and not reset:
        raise BadParameter("Give --cost, --min-recall, --min-precision, --unsure-below or --reset.")

    from .. import api
    from ..tables.table import ReadOptions

    rule = {name: given.pop(name) for name in vars(policy)}
    changed = api.threshold(
        model,
        **rule,
        reset=reset,
        data=data,
        store=store,
        promote=promote,
        reading=ReadOptions(**given),
    )
    print_version(Registry(store), changed.name, changed.version, as_json)
