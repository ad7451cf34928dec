"""The positive evidence: what shows that a method reads something other than the content."""

import numpy as np

from harness.analysis.audit.answers import ERASE, SHIFT, Answers
from harness.analysis.audit.controls import thumbnail_control
from harness.analysis.audit.data_checks import links_all_classes
from harness.analysis.audit.verdict import Verdict, percent
from harness.evaluation.decision import correctness

SAME_CONTENT = "Capture the same pages or scenes with every device, and audit again."


def check_content(answers: Answers) -> Verdict:
    return Verdict("content", "method", *_judge(answers))


def _judge(answers: Answers) -> tuple[bool | None, str]:
    survey = answers.survey
    erased = answers.correct(answers.erased)
    if answers.keeps_half(erased) and not answers.position_bound:
        return False, (
            f"It still scores {percent(survey.accuracy(erased))} on images shrunk "
            f"{1 / ERASE.factor:.0f} times, which keep the scene and its lighting but no fine "
            "trace of a device."
        )
    linked, control = links_all_classes(survey), thumbnail_control(survey)
    if answers.may_explain(control):
        lacking = "" if linked else "No content is shared between the classes. "
        return None, (
            f"{lacking}The classes show visibly different things: a thumbnail alone scores "
            f"{percent(survey.accuracy(control))}, so the method may be reading those. "
            f"{SAME_CONTENT}"
        )
    shifted = survey.accuracy(answers.correct(answers.shifted))
    if answers.position_bound and _holds_without_exclusive_content(answers):
        return True, (
            f"It reads a trace at fixed positions: a shift of {SHIFT.pixels} px, which keeps the "
            f"scene, lowers its score to {percent(shifted)}, where chance is "
            f"{survey.chance:.0%}, and no visible scene marks a class."
        )
    if not linked:
        return None, (
            "No content is shared between the classes, and the method is not shown to read a "
            f"trace of the sensor at fixed positions (shifted, it scores {shifted.mean:.0%}). It "
            f"may be telling scenes or materials apart. {SAME_CONTENT}"
        )
    return _judge_shared_content(answers)


def _holds_without_exclusive_content(answers: Answers) -> bool:
    """A scene that recurs in one class alone lies at fixed positions too."""
    survey, correct = answers.survey, answers.correct(answers.unaltered)
    rest = ~survey.content.exclusive
    if len(np.unique(survey.labels[rest])) < len(survey.classes):
        return False
    overall = np.full(len(correct), survey.accuracy(correct).mean)
    return bool(survey.keeps_half(correct, overall, survey.chance, rest))


def _judge_shared_content(answers: Answers) -> tuple[bool | None, str]:
    """Between two classes that show the same content, a reader of content is right by half."""
    survey, scores = answers.survey, answers.unaltered
    own, first = scores[np.arange(len(scores)), survey.labels], np.zeros(len(scores), int)
    wins = np.column_stack(
        [correctness(np.column_stack([own, rival]), first) for rival in scores.T]
    )
    others = survey.labels[:, None] != np.arange(len(survey.classes))
    overall = survey.accuracy(wins.mean(axis=1, where=others)).mean
    shared = survey.content.shared
    among = shared.sum(axis=1) > 0
    on_shared = (wins * shared).sum(axis=1) / np.maximum(shared.sum(axis=1), 1)
    kept = survey.keeps_half(on_shared, np.full(len(scores), overall), 0.5, among)
    facts = (
        "Where another class shows the same content, it prefers the true class in "
        f"{percent(survey.accuracy(on_shared, among))} of the comparisons; a reader of content "
        "would in 50%."
    )
    if kept:
        return True, f"It tells the same content apart under different classes. {facts}"
    if kept is False:
        return False, f"Most of its lead depends on the content. {facts}"
    return None, f"Too little content is shared between the classes. {facts} {SAME_CONTENT}"
