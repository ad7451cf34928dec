"""A board's conclusions, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from harness.analysis.board import Board, Entry
from harness.analysis.paired import Pair, Unpaired, compare_pair
from harness.analysis.stats import ALPHA, binomial_interval
from harness.core.text import visible

CLOSE = 0.02
"""A control this near the winner is about as good, however significant the gap."""

Audits = Mapping[str, Sequence[Mapping[str, Any]]]
"""Rows with `check`, `passed` and `detail`, by the key of the result that was audited."""


class Finding(NamedTuple):
    tone: Literal["plain", "warning", "alarm"]
    text: str


def score_text(entry: Entry) -> str:
    low, high = entry.row["balanced_accuracy_low"], entry.row["balanced_accuracy_high"]
    return f"{entry.score:.1%} balanced accuracy (95% interval {low:.1%} to {high:.1%})"


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def gap_text(pair: Pair) -> str:
    d, p = pair.difference, p_text(pair.p_holm)
    return (
        f"{100 * d.mean:z.1f} points (95% interval {100 * d.low:z.1f} to {100 * d.high:z.1f}; "
        f"Holm p {p if p.startswith('<') else f'= {p}'})"
    )


def names(entries: Sequence[Entry], most: int = 4) -> str:
    texts = [entry.marked for entry in entries]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def ceiling_note(board: Board) -> str:
    """Explains lower bounds that several good results would otherwise oddly share."""
    groups = board.entries[0].row["groups"]
    ceiling = binomial_interval(1.0, groups).low
    if all(entry.row["balanced_accuracy_low"] != ceiling for entry in board.scored):
        return ""
    return f"With {groups:,} groups, even a perfect score has a lower bound of {ceiling:.1%}."


def beats_chance(board: Board) -> bool:
    return any(entry.row["balanced_accuracy_low"] > board.chance for entry in board.scored)


def cautions(board: Board) -> list[Finding]:
    """Why the ranking may not mean what it seems to."""
    found = []
    if board.scored and not beats_chance(board):
        text = f"Nothing beats chance: no interval lies wholly above {board.chance:.1%}."
        found.append(Finding("alarm", text))
    elif board.winner:
        found += _rival_control(board, board.winner)
    if not board.first.setup.protocol.grouped:
        text = "UNGROUPED: groups span training and test, so these scores may be inflated."
        found.append(Finding("alarm", text))
    if unfinished := [entry for entry in board.entries if entry.marks]:
        failed = sum(entry.row["folds_failed"] for entry in unfinished)
        text = f"Incomplete: folds are missing in {len(unfinished)} of {len(board.entries)} results"
        text += f" ({failed} failed)" * bool(failed) + ". Repeat the run to finish them."
        found.append(Finding("alarm" if failed else "warning", text))
    if board.first.setup.simulated:
        text = "The data is simulated: these scores say nothing about real devices."
        found.append(Finding("warning", text))
    return found


def headline(board: Board) -> str:
    """The one sentence to remember."""
    if not board.scored:
        return "No fold has finished."
    top = board.winner or board.scored[0]
    but = " apart from a control" if top.score < board.scored[0].score else ""
    if not beats_chance(board):
        return f"No method is shown to beat chance. {top.marked} has {score_text(top)}."
    verb = f"scores highest{but}, with" if len(board.scored) > 1 else "has"
    return f"{top.marked} {verb} {score_text(top)}."


def verdicts(board: Board) -> list[Finding]:
    """What the paired tests say of the winner, and of CNNs against baselines."""
    if (top := board.winner) is None:
        return []
    by_sign: dict[int | None, list[Entry]] = {1: [], 0: [], -1: [], None: []}
    for other in board.scored:
        if other is not top:
            pair = board.pair(top, other)
            by_sign[pair.sign if pair else None].append(other)
    texts = []
    if tied := by_sign[0]:
        texts.append(f"It cannot be told apart from {names(tied)}.")
    if (beaten := by_sign[1]) and (nearest := board.pair(top, beaten[0])):
        rest = f" It also beats {names(beaten[1:], 3)}." if beaten[1:] else ""
        texts.append(f"It beats {beaten[0].marked} by {gap_text(nearest)}.{rest}")
    if better := by_sign[-1]:
        texts.append(f"On the folds that they share, it loses to {names(better)}.")
    if apart := by_sign[None]:
        texts.append(f"It is not paired with {names(apart)}: their folds differ.")
    if (cnn := board.best("cnn")) and (baseline := board.best("baseline")):
        texts.append(_cnn_against_baseline(board, cnn, baseline))
    return [Finding("plain", text) for text in texts]


def audit_findings(board: Board, audits: Audits) -> list[Finding]:
    """Every failed check, and how the winner's audit went."""
    found = []
    for entry in board.entries:
        rows = audits.get(entry.result.setup.key, [])
        for row in rows:
            if row["passed"] is False:
                text = f"{entry.name} FAILED the audit's {row['check']} check: {row['detail']}"
                found.append(Finding("alarm", visible(text)))
        if entry is not board.winner:
            continue
        if not rows and entry.row["balanced_accuracy_low"] > board.chance:
            text = "The best method is not audited: 'harness audit' tests if it reads the scene."
            found.append(Finding("plain", text))
        elif rows and not any(row["passed"] is False for row in rows):
            passed = ", ".join(row["check"] for row in rows if row["passed"]) or "no check"
            undecided = ", ".join(row["check"] for row in rows if row["passed"] is None)
            text = (
                f"In its audit the best method passed {passed}"
                + f"; no verdict on {undecided}" * bool(undecided)
            )
            found.append(Finding("plain", visible(f"{text}.")))
    return found


def conclusions(board: Board, audits: Audits) -> list[Finding]:
    """All that follows the headline."""
    found = [*verdicts(board), *audit_findings(board, audits), *cautions(board)]
    return sorted(found, key=lambda finding: ["plain", "alarm", "warning"].index(finding.tone))


def _cnn_against_baseline(board: Board, cnn: Entry, baseline: Entry) -> str:
    a, b = f"best CNN, {cnn.marked},", f"best baseline, {baseline.marked}"
    if (pair := board.pair(cnn, baseline)) is None:
        return f"The {a} is not paired with the {b}: their folds differ."
    if pair.sign > 0:
        return f"The {a} beats the {b}, by {gap_text(pair)}."
    if pair.sign < 0:
        return f"The {a} loses to the {b}, by {gap_text(pair.reversed())}."
    return f"The {a} cannot be told apart from the {b}: the CNN's lead is {gap_text(pair)}."


def _rival_control(board: Board, winner: Entry) -> list[Finding]:
    for control in (entry for entry in board.scored if entry.control):
        try:
            # Not adjusted: with more configurations the same gap would look ever more like a tie.
            tied = compare_pair(winner.result, control.result).p >= ALPHA
        except Unpaired:
            tied = False
        close = winner.score - control.score <= CLOSE
        if close or tied:
            how = "is about as good as" if close else "is not shown to be worse than"
            how = "scores higher than" if control.score - winner.score > CLOSE else how
            if control.row["balanced_accuracy_low"] > board.chance:
                so = "A high score here need not come from the device: see 'harness audit'."
            else:
                so = "The evidence for the winner is weak."
            text = (
                f"The control {control.name} ({control.score:.1%}) {how} the best method, "
                f"{winner.name} ({winner.score:.1%}). {so}"
            )
            return [Finding("alarm", text)]
    return []
