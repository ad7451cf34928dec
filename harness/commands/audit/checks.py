"""The rules that turn an audit's measurements into verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from harness.analysis.summary import above_chance, chance, interval
from harness.commands.audit.alterations import ALTERATIONS, SHRINK
from harness.commands.audit.stress import AVERAGES, UNALTERED
from harness.commands.audit.verdict import Verdict, information
from harness.core.records import Result

Answers = dict[Any, list[tuple[int, int]]]
LIMITS = information(
    "limits",
    "An audit rules out known shortcuts only. When each class is one sitting at the scanner, "
    "nothing separates ageing from the other differences between sittings.",
)


def score(result: Result) -> float:
    return interval(result).mean


def _keeps_half(other: Result, method: Result) -> bool:
    return score(other) - chance(method) >= (score(method) - chance(method)) / 2


def brightness(method: Result, control: Result) -> Verdict:
    mean, low, high = interval(control)
    facts = (
        f"Mean and standard deviation alone score {mean:.1%} ({low:.1%} to {high:.1%}); the "
        f"method scores {score(method):.1%}, and chance is {chance(method):.1%}."
    )
    if not above_chance(control):
        return Verdict("brightness", True, f"{facts} Brightness is not shown to beat chance.")
    if not _keeps_half(control, method):
        return Verdict("brightness", True, f"{facts} That is under half of the method's lead.")
    return Verdict(
        "brightness",
        False,
        f"{facts} Brightness has half or more of the method's lead, so a high score on this data "
        "proves nothing about the device.",
    )


def content(method: Result, erased: Result, retrained: Result, answers: Answers) -> Verdict:
    facts = (
        f"With the fine traces erased (shrunk {SHRINK} times and enlarged again), the trained "
        f"method goes from {score(method):.1%} to {score(erased):.1%}; retrained on erased images "
        f"it scores {score(retrained):.1%}. Chance is {chance(method):.1%}."
    )
    if not above_chance(method):
        passed, meaning = None, "The method is not shown to beat chance, so has no lead to lose."
    elif _keeps_half(erased, method):
        passed, meaning = False, "It keeps half its lead without the traces: it reads the scene."
    elif _keeps_half(retrained, method):
        passed, meaning = None, "The shortcut exists, but the method is not shown to use it."
    else:
        passed, meaning = True, "Its lead goes with the traces."
    averages = ""
    if AVERAGES[0] in answers:
        averages = (
            " It names {:.0%} of the per-class average images, {:.0%} of their constant versions "
            "and {:.0%} of their smoothed ones."
        ).format(*(_balanced(answers[name]) for name in AVERAGES))
    return Verdict("content", passed, f"{facts} {meaning}{averages}")


def permutation(real: float, shuffled: Sequence[float]) -> Verdict:
    if (best := max(shuffled)) >= real:
        detail = (
            f"Shuffled labels scored {best:.1%} within {len(shuffled)} permutations, and the real "
            f"ones {real:.1%}: the score may be luck."
        )
        return Verdict("permutation", False, detail)
    detail = (
        f"The real labels score {real:.1%}, above all {len(shuffled)} permutations (mean "
        f"{np.mean(shuffled):.1%}, best {best:.1%}): p = {1 / (len(shuffled) + 1):.2g}."
    )
    return Verdict("permutation", True, detail)


def robustness(answers: Answers) -> Iterator[Verdict]:
    for check, alterations in ALTERATIONS.items():
        scores = [f"{_balanced(answers[name]):.1%} {name}" for name in (UNALTERED, *alterations)]
        yield information(check, ", ".join(scores) + ".")
    thirds = sorted(key for key in answers if isinstance(key, tuple))
    rows, columns = ("top", "middle", "bottom"), ("left", "centre", "right")
    places = [f"{rows[r]} {columns[c]} {_balanced(answers[r, c]):.0%}" for r, c in thirds]
    if len(places) > 1:
        yield information("position", f"Single patches, by thirds: {', '.join(places)}.")
    else:
        yield information("position", "No single patches from different places are scored.")


def _balanced(pairs: list[tuple[int, int]]) -> float:
    truth, named = np.array(pairs).T
    return float(np.mean([(named[truth == label] == label).mean() for label in np.unique(truth)]))
