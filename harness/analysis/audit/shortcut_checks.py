"""The second question of an audit: does the method still work with each shortcut taken away?"""

import numpy as np

from harness.analysis.audit.answers import SHIFT, Answers
from harness.analysis.audit.controls import shortcut_control
from harness.analysis.audit.equalising import ALL, Equalised
from harness.analysis.audit.survey import SHORTCUTS
from harness.analysis.audit.verdict import Verdict, percent

NEVER_THE_DEVICE = ("compression", "borders")
"""For these it is enough that one class among many depends on them."""


def check_without(shortcut: str, answers: Answers, offered: bool) -> Verdict:
    """`offered` says whether the data's check found the shortcut."""
    name, what = f"without-{shortcut}", SHORTCUTS.get(shortcut, "all of these at once")
    trials = [(e, answers.correct(s)) for e, s in answers.equalised if e.shortcut == shortcut]
    if not trials:
        return Verdict(name, "method", *_nothing_equalised(shortcut, answers, offered))
    survey = answers.survey
    # The worst outcome counts: lost, then undecided, then kept.
    outcomes = [answers.keeps_half(correct) for _, correct in trials]
    ranks = [
        ([False, None, True].index(kept), survey.accuracy(correct).mean)
        for kept, (_, correct) in zip(outcomes, trials, strict=True)
    ]
    worst = ranks.index(min(ranks))
    (equalised, correct), kept = trials[worst], outcomes[worst]
    before = survey.accuracy(answers.correct(answers.unaltered)).mean
    facts = (
        f"With the classes made alike in {what} ({_describe(equalised, survey.classes)}), the "
        f"method goes from {before:.0%} to {percent(survey.accuracy(correct))}."
    )
    passed: bool | None = None
    if kept is None:
        meaning = "The data cannot tell whether that is more than half of its lead."
    elif (
        kept
        and offered
        and shortcut in NEVER_THE_DEVICE
        and (lost := _lost_class(answers, correct))
    ):
        meaning = f"It keeps its lead as a whole, but no longer recognises '{lost}'."
    elif kept:
        passed, meaning = True, "It keeps more than half of its lead."
    elif offered:
        passed, meaning = False, "It loses more than half of its lead."
    else:
        meaning = (
            "It loses more than half of its lead. But the classes differ only slightly in this, "
            "so the alteration itself may be what upsets it."
        )
    return Verdict(name, "method", passed, f"{facts} {meaning}")


def loses_lead(shortcut: str, answers: Answers) -> bool:
    trials = (scores for equalised, scores in answers.equalised if equalised.shortcut == shortcut)
    return any(answers.keeps_half(answers.correct(scores)) is False for scores in trials)


def _nothing_equalised(shortcut: str, answers: Answers, offered: bool) -> tuple[bool | None, str]:
    if shortcut == ALL:
        return True, "The classes differ in at most one of these, so there is nothing to combine."
    what = SHORTCUTS[shortcut]
    if not offered:
        return True, f"There is no difference in {what} to take away."
    cannot = f"The audit found no way to make the classes alike in {what}"
    if answers.position_bound:
        return True, f"{cannot}, but a shift of {SHIFT.pixels} px keeps it and ends the lead."
    if not answers.may_explain(shortcut_control(answers.survey, shortcut)):
        return True, f"{cannot}, but its control has less than half of the method's lead."
    return None, f"{cannot}, and its control may have half of the method's lead."


def _lost_class(answers: Answers, correct: np.ndarray) -> str | None:
    survey, before = answers.survey, answers.correct(answers.unaltered)
    for label, name in enumerate(survey.classes):
        if survey.keeps_half(correct, before, 0, survey.labels == label) is False:
            return name
    return None


def _describe(equalised: Equalised, classes: tuple[str, ...]) -> str:
    """What was done to the most altered class."""
    longest = max(equalised.steps, key=len)
    steps = ", then ".join(str(step) for step in longest)
    if equalised.reference is None:
        return f"by {steps}"
    return f"like '{classes[equalised.reference]}', for example by {steps}"
