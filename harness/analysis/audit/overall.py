"""From all of an audit's measurements to its rows, and to one verdict."""

from collections.abc import Sequence

from harness.analysis.audit.answers import Answers
from harness.analysis.audit.content_check import check_content
from harness.analysis.audit.data_checks import check_shared_content, check_shortcuts
from harness.analysis.audit.equalising import ALL
from harness.analysis.audit.shortcut_checks import check_without, loses_lead
from harness.analysis.audit.survey import SHORTCUTS
from harness.analysis.audit.verdict import OVERALL, Verdict

SAME_SETTINGS = "Capture and save every class with the same settings and processing"


def judge(answers: Answers, luck: Verdict, unequal: Sequence[str]) -> list[Verdict]:
    """The overall verdict, then the data's checks, then the method's.

    `luck` is the check against chance. `unequal` names the metadata that differs between the
    classes and changes what the method sees, which no alteration can undo.
    """
    survey = answers.survey
    data = check_shortcuts(survey, [equalised for equalised, _ in answers.equalised])
    offered = [row.check for row in data if row.passed is False and row.check in SHORTCUTS]
    data.append(check_shared_content(survey))
    if not luck.passed:
        reason = (
            "The method is not shown to beat chance, so there is no result to attribute to the "
            "device. More groups would show a weak effect, if there is one."
        )
        names = ["content", *(f"without-{name}" for name in (*survey.shortcuts, ALL))]
        skipped = [Verdict(name, "method", None, "There is no lead to test.") for name in names]
        return [Verdict(OVERALL, "method", None, reason), *data, luck, *skipped]
    content = check_content(answers)
    without = {name: check_without(name, answers, name in offered) for name in survey.shortcuts}
    without[ALL] = check_without(ALL, answers, bool(offered))
    unequal = [] if answers.position_bound else unequal
    differing = [name for name in survey.shortcuts if name in offered or loses_lead(name, answers)]
    overall = Verdict(OVERALL, "method", *_overall(content, without, differing, offered, unequal))
    return [overall, *data, luck, content, *without.values()]


def _overall(
    content: Verdict,
    without: dict[str, Verdict],
    differing: Sequence[str],
    offered: Sequence[str],
    unequal: Sequence[str],
) -> tuple[bool | None, str]:
    """`offered` are the shortcuts found in the data. `differing` adds suspected ones."""
    failed = [name for name, row in without.items() if row.passed is False]
    undecided = [name for name, row in without.items() if row.passed is None]
    if failed:
        alone = [name for name in failed if name != ALL]
        causes = alone or offered
        rest = [name for name in without if name in (*differing, *undecided)]
        rest = [name for name in rest if name not in (*causes, ALL)]
        alike = "that" if alone else "all tested respects at once"
        reason = (
            f"The classes differ in {_listed(causes)}, and the method loses most of its lead once "
            f"they are made alike in {alike}. Settings or later processing can cause such a "
            "difference just as a device can, so the score does not show that the method reads "
            f"the device.{_also(rest, offered)} {SAME_SETTINGS}."
        )
        return False, reason if content.passed else f"{reason} {content.detail}"
    if not content.passed:
        return content.passed, content.detail + _also(differing, offered)
    if undecided:
        causes = [name for name in undecided if name != ALL] or differing
        return None, (
            "The method is not shown to keep its lead once the classes are made alike in "
            f"{_listed(causes) or 'all tested respects at once'}. {SAME_SETTINGS}, or add groups."
        )
    if unequal:
        return None, (
            f"The classes differ in {' and '.join(unequal)}, which changes what the method sees "
            f"and cannot be undone afterwards. {SAME_SETTINGS}."
        )
    if differing:
        return True, (
            f"{content.detail} The classes also differ in {_listed(differing)}, but the method "
            "keeps its lead when such shortcuts are taken away."
        )
    return True, f"{content.detail} No known shortcut accounts for its lead."


def _also(shortcuts: Sequence[str], offered: Sequence[str]) -> str:
    sentences = ""
    if found := [name for name in shortcuts if name in offered]:
        sentences += f" The classes also differ in {_listed(found)}."
    if suspected := [name for name in shortcuts if name not in offered]:
        sentences += f" The classes may differ in {_listed(suspected)}, though that is not shown."
    return sentences


def _listed(shortcuts: Sequence[str]) -> str:
    words = [SHORTCUTS[name] for name in shortcuts]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"
