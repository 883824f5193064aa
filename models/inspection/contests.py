"""Each row's nearest rival class, and the margin by which the winner beats it."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Floats, Ints
from ..svm.machines import pair_outputs
from ..svm.multiclass import class_scores, margin_shifts
from ..svm.scorer import Scorer


class Contests(NamedTuple):
    """The winner's margin over its rival is (outputs * mix).sum(axis=1) + head_starts."""

    rivals: Ints
    mix: Floats  # (rows, outputs)
    head_starts: Floats  # what the decision rule adds


def find_contests(scorer: Scorer, outputs: Floats, winners: Ints) -> Contests:
    """`outputs` are the machine's own: (rows, outputs)."""
    shifts = np.zeros(scorer.classes)
    if scorer.shifts is not None:
        shifts = margin_shifts(np.array(scorer.shifts), scorer.rule)
    if scorer.rule == "ovr":
        rivals, mix = _one_vs_rest(outputs, winners, shifts)
    elif scorer.rule == "sigmoids":
        # Its scores are not linear in the outputs, so the members' mean margin is explained.
        scores = class_scores(outputs, scorer.rule, scorer.classes)
        rivals, mix = _one_vs_rest(scores, winners, shifts)
        members = outputs.shape[1] // scorer.classes
        mix = np.tile(mix / members, members)
    elif scorer.rule == "binary":
        # Its output favours the second class, where a pair's margin favours the first.
        rivals, mix = _one_vs_one(-outputs, winners, shifts)
        mix = -mix
    else:
        rivals, mix = _one_vs_one(outputs, winners, shifts)
    return Contests(rivals, mix, shifts[winners] - shifts[rivals])


def _one_vs_rest(outputs: Floats, winners: Ints, shifts: Floats) -> tuple[Ints, Floats]:
    every = np.arange(len(winners))
    scores = outputs + shifts
    scores[every, winners] = -np.inf
    rivals = scores.argmax(axis=1)
    mix = np.zeros(outputs.shape)
    mix[every, winners] = 1
    mix[every, rivals] = -1
    return rivals, mix


def _one_vs_one(outputs: Floats, winners: Ints, shifts: Floats) -> tuple[Ints, Floats]:
    every = np.arange(len(winners))
    classes = len(shifts)
    pairs = pair_outputs(classes)[winners]
    signs = np.sign(np.arange(classes) - winners[:, None])
    leads = signs * np.take_along_axis(outputs, pairs, axis=1) - shifts
    leads[every, winners] = np.inf
    rivals = leads.argmin(axis=1)
    mix = np.zeros(outputs.shape)
    mix[every, pairs[every, rivals]] = signs[every, rivals]
    return rivals, mix
