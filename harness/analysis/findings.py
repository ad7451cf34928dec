"""A ranking's conclusions, in plain words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from harness.analysis.conditions import degradation_findings
from harness.analysis.devices import twins_text
from harness.analysis.inference import ALPHA
from harness.analysis.ranking import Comparison, RankedResult, Ranking
from harness.analysis.selection import family_selection, overall_selection, sweep_selections
from harness.core.text import counted, visible
from harness.evaluation.embedding import FROM_SCORES
from harness.evaluation.metrics import withholds_classes

CLOSE = 0.02
"""A control this near the best method is about as good, however significant the gap."""
NEAR_CHANCE = 0.1
"""An interval that ends this near chance rules out a useful score."""
MOST_SWEEPS = 3
"""The report's table has the others."""


class Finding(NamedTuple):
    tone: Literal["plain", "warning", "alarm"]
    text: str


def headline(ranking: Ranking) -> str:
    """The best method and its score, as measured and corrected for its selection."""
    if (picked := overall_selection(ranking)) is None:
        return _best_score(ranking)
    return (
        f"{_best_score(ranking)} Corrected for selecting the best of {picked.candidates:,} on the "
        f"test folds, that is {picked.corrected:.1%}."
    )


def _best_score(ranking: Ranking) -> str:
    if (best := ranking.best) is None:
        return "No fold has finished."
    mean, low, high = best.interval
    score = f"{mean:.1%} {ranking.metric.title} (95% interval {low:.1%} to {high:.1%})"
    if not _beats_chance(ranking):
        return f"No method is shown to beat chance. {best.marked_name} has {score}."
    if len(ranking.scored) == 1:
        return f"{best.marked_name} has {score}."
    peers = [e for e in ranking.scored if e.scores.provisional == best.scores.provisional]
    ahead = [entry for entry in ranking.scored if entry.merit > best.merit]
    but = ""
    if any(entry.family != "control" for entry in ahead):
        but = " of those with enough folds to rank"
    elif ahead:
        but = " apart from a control"
    extreme = "best" if ranking.metric.lower_is_better else "highest"
    if len(tied := [entry for entry in peers if entry.score == best.score]) > 1:
        return f"{names(tied)} tie for the {extreme} score{but}. {best.name} has {score}."
    return f"{best.marked_name} scores {extreme}{but}, with {score}."


def conclusions(ranking: Ranking, more: Iterable[Finding] = ()) -> list[Finding]:
    """All that follows the headline, with `more` in its place by tone."""
    found = [Finding("plain", text) for text in (*_test_results(ranking), *_sweeps(ranking))]
    found += [Finding("plain", text) for text in degradation_findings(ranking)]
    if withholds_classes(ranking.first):
        found += _about_withheld(ranking)
    else:
        found += _untested_classes(ranking)
    found += [*more, *_weak_evidence(ranking), *_missing_folds(ranking)]
    if not ranking.first.setup.protocol.grouped:
        text = "UNGROUPED: groups span training and test, so these scores may be inflated."
        found.append(Finding("alarm", text))
    if ranking.first.setup.simulated:
        text = "The data is simulated: these scores say nothing about real devices."
        found.append(Finding("warning", text))
    return sorted(found, key=lambda finding: ["plain", "alarm", "warning"].index(finding.tone))


def p_text(p: float) -> str:
    """Rounded down, so that a significant p never reads 0.050."""
    return "< 0.001" if p < 0.001 else f"{int(1000 * p) / 1000:.3f}"


def interval_text(comparison: Comparison) -> str:
    """In points, with as many decimals as it takes to show on which side of zero it ends."""
    _, low, high = comparison.interval
    decimals = 1
    while decimals < 6 and round(100 * min(abs(low), abs(high)), decimals) == 0:
        decimals += 1
    return f"{100 * low:.{decimals}f} to {100 * high:.{decimals}f}"


def difference_text(comparison: Comparison) -> str:
    p = p_text(comparison.adjusted_p)
    return (
        f"{100 * comparison.difference.mean:z.1f} points (95% interval "
        f"{interval_text(comparison)}; adjusted p {p if p.startswith('<') else f'= {p}'})"
    )


def names(entries: Sequence[RankedResult], most: int = 4) -> str:
    texts = [entry.marked_name for entry in entries]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _test_results(ranking: Ranking) -> Iterator[str]:
    """What the paired tests say of the best method, and of CNNs against baselines."""
    if (best := ranking.best) is None:
        return
    tests = ranking.against_best
    if tied := [other for other in tests if not tests[other].significant]:
        yield f"{best.name} cannot be told apart from {names(tied)}."
    if beaten := [other for other in tests if tests[other].verdict == "better"]:
        yield f"{best.name} beats {beaten[0].marked_name} by {difference_text(tests[beaten[0]])}."
    if beaten[1:]:
        yield f"{best.name} also beats {names(beaten[1:])}."
    if better := [other for other in tests if tests[other].verdict == "worse"]:
        yield f"On the folds that they share, {best.name} loses to {names(better)}."
    if unpaired := [e for e in ranking.scored if e is not best and e not in tests]:
        yield f"{best.name} is not compared with {names(unpaired)}: their folds differ."
    cnn, baseline = ranking.best_of("cnn"), ranking.best_of("baseline")
    if cnn and baseline:
        yield _cnn_against_baseline(ranking, cnn, baseline) + _corrected_pair(
            ranking, cnn, baseline
        )
    elif cnn:
        yield "No baseline has a score, so nothing shows that a CNN is needed."
    elif baseline and len(ranking.entries) > 1:
        yield "The best method is itself a baseline; no CNN has a score."


def _cnn_against_baseline(ranking: Ranking, cnn: RankedResult, baseline: RankedResult) -> str:
    a, b = f"best CNN, {cnn.marked_name},", f"best baseline, {baseline.marked_name}"
    test, reverse = ranking.compare(cnn, baseline), ranking.compare(baseline, cnn)
    if test is None or reverse is None:
        return f"The {a} is not compared with the {b}: their folds differ."
    if test.verdict == "better":
        return f"The {a} beats the {b}, by {difference_text(test)}."
    if test.verdict == "worse":
        return f"The {a} loses to the {b}, by {difference_text(reverse)}."
    return f"The {a} cannot be told apart from the {b}: the CNN's lead is {difference_text(test)}."


def _corrected_pair(ranking: Ranking, cnn: RankedResult, baseline: RankedResult) -> str:
    """The family with more configurations had more chances to be lucky."""
    picks = [family_selection(ranking, entry.family) for entry in (cnn, baseline)]
    if not any(picks):
        return ""
    a, b = (p.corrected if p else e.score for p, e in zip(picks, (cnn, baseline), strict=True))
    return f" Corrected for selection, the CNN has {a:.1%} and the baseline {b:.1%}."


def _sweeps(ranking: Ranking) -> Iterator[str]:
    sweeps = sweep_selections(ranking)
    for method, picked in list(sweeps.items())[:MOST_SWEEPS]:
        yield (
            f"{visible(method)} ran in {picked.candidates:,} configurations. Its best has "
            f"{picked.best.score:.1%}; corrected for selection, {picked.corrected:.1%}."
        )
    if any(_sweeps_parameters(ranking, each.best) for each in sweeps.values()):
        yield (
            "To choose a parameter without seeing the test folds, tune it on inner splits: write "
            "KEY: {tune: [A, B]} in a grid, or KEY=tune(A|B) in --method."
        )


def _sweeps_parameters(ranking: Ranking, best: RankedResult) -> bool:
    """Whether the method ran with several values of a parameter. `augment` cannot be tuned."""
    own = best.result.setup.method
    parts = [entry.result.setup.method for entry in ranking.scored]
    return any(
        part.params.get(key) != value
        for part in parts
        if part.name == own.name
        for key, value in own.params.items()
        if key != "augment"
    )


def _about_withheld(ranking: Ranking) -> Iterator[Finding]:
    if twins := twins_text(ranking.first.catalogue):
        yield Finding("plain", visible(twins))
    without = [
        entry
        for entry in ranking.scored
        if entry.family != "control"
        and entry.result.folds[0].log.notes.get("embedding") == FROM_SCORES
    ]
    if without:
        text = (
            f"No embedding: {names(without)}. The scores for the known devices stand in for one, "
            "and may say little about other devices."
        )
        yield Finding("warning", text)


def _untested_classes(ranking: Ranking) -> Iterator[Finding]:
    tested, classes = ranking.entries[0].scores.tested_classes, len(ranking.first.catalogue.classes)
    if tested < classes:
        text = (
            f"The test side has only {tested} of the {classes} classes. Always naming one that it "
            f"has would score {ranking.chance:.1%}, so that counts as chance."
        )
        yield Finding("warning", text)


def _beats_chance(ranking: Ranking) -> bool:
    return any(entry.scores.beats_chance() for entry in ranking.scored)


def _weak_evidence(ranking: Ranking) -> Iterator[Finding]:
    """Whether chance, luck or a control explains the best score."""
    if (best := ranking.best) is None:
        return
    chance, count = ranking.chance, len(ranking.scored)
    if not _beats_chance(ranking):
        if ranking.metric.lower_is_better:
            end = min(entry.interval.low for entry in ranking.scored)
            reach = f"no interval lies wholly below {chance:.1%}, and the lowest ends at {end:.1%}"
        else:
            end = max(entry.interval.high for entry in ranking.scored)
            reach = f"no interval lies wholly above {chance:.1%}, and the highest ends at {end:.1%}"
        if ranking.metric.sign * (end - chance) <= NEAR_CHANCE:
            yield Finding("alarm", f"Nothing beats chance: {reach}.")
        else:
            text = f"Too little data to tell whether any method beats chance: {reach}."
            units = "devices" if withholds_classes(ranking.first) else "groups"
            yield Finding("alarm", f"{text} More {units} would narrow the intervals.")
        return
    if not any(entry.scores.beats_chance(ALPHA / count) for entry in ranking.scored):
        text = (
            f"One of {count:,} configurations can clear chance by luck. Allowing for their number, "
            "there is too little data to tell whether any of them beats chance."
        )
        yield Finding("warning", text)
    if best.family != "control" and (control := ranking.best_of("control")):
        yield from _control_as_good(ranking, best, control)


def _control_as_good(
    ranking: Ranking, best: RankedResult, control: RankedResult
) -> Iterator[Finding]:
    test = ranking.against_best.get(control)
    if control.merit - best.merit > CLOSE:
        relation = "does better than" if ranking.metric.lower_is_better else "scores higher than"
    elif best.merit - control.merit <= CLOSE:
        relation = "is about as good as"
    # Not adjusted: with more configurations the same gap would look ever more like a tie.
    elif test and test.difference.p >= ALPHA:
        relation = "is not shown to be worse than"
    else:
        return
    if control.scores.beats_chance():
        good = "good" if ranking.metric.lower_is_better else "high"
        meaning = f"A {good} score here need not come from the device: see 'harness audit'."
    else:
        meaning = "The evidence for the best method is weak."
    text = (
        f"The control {control.name} ({control.score:.1%}) {relation} the best method, "
        f"{best.name} ({best.score:.1%}). {meaning}"
    )
    yield Finding("alarm", text)


def _missing_folds(ranking: Ranking) -> Iterator[Finding]:
    def with_status(status: str) -> list[RankedResult]:
        return [entry for entry in ranking.entries if entry.result.status == status]

    if stopped := with_status("stopped early"):
        text = f"Stopped early, being clearly behind: {counted(len(stopped), 'configuration')}."
        yield Finding("plain", text)
    if waiting := with_status("not reached"):
        listed = ", ".join(entry.name for entry in waiting)
        yield Finding("plain", f"Not reached: {listed}. The same command goes on with them.")
    if unfinished := with_status("incomplete"):
        text = (
            f"Incomplete: folds are missing in {len(unfinished)} of {len(ranking.entries)} "
            "results. The same command goes on with them."
        )
        yield Finding("warning", text)
    provisional = [entry for entry in ranking.scored if entry.scores.provisional]
    if 0 < len(provisional) < len(ranking.scored):
        text = f"Too few folds to rank, and so listed after the others: {names(provisional)}."
        yield Finding("plain", text)
    if failed := sum(len(entry.result.failures) for entry in ranking.entries):
        yield Finding("alarm", f"{counted(failed, 'fold')} failed. The same command retries them.")
