"""A board's conclusions, in plain words."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from harness.analysis.board import Board, Entry
from harness.analysis.paired import Pair, Unpaired, compare_pair
from harness.analysis.stats import ALPHA

CLOSE = 0.02
"""A control this near the winner is about as good, however significant the gap."""


class Finding(NamedTuple):
    tone: Literal["plain", "warning", "alarm"]
    text: str


def score_text(entry: Entry) -> str:
    low, high = entry.row["balanced_accuracy_low"], entry.row["balanced_accuracy_high"]
    return f"{entry.score:.1%} balanced accuracy (95% interval {low:.1%} to {high:.1%})"


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def gap_text(pair: Pair, flip: bool = False) -> str:
    d = pair.difference
    mean, low, high = (-d.mean, -d.high, -d.low) if flip else (d.mean, d.low, d.high)
    p = p_text(pair.p_holm)
    return (
        f"{100 * mean:.1f} points (95% interval {100 * low:.1f} to {100 * high:.1f}; "
        f"Holm p {p if p.startswith('<') else f'= {p}'})"
    )


def names(entries: Sequence[Entry], most: int = 5) -> str:
    more = f" and {len(entries) - most} more" if len(entries) > most else ""
    return "; ".join(entry.marked for entry in entries[:most]) + more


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
        text = f"Incomplete: {len(unfinished)} of {len(board.entries)} configurations lack folds"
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
            pair = _pair(board, top, other)
            sign = None if pair is None else pair.sign * (1 if top.place < other.place else -1)
            by_sign[sign].append(other)
    texts = []
    if tied := by_sign[0]:
        texts.append(f"It cannot be told apart from {names(tied)}.")
    if beaten := by_sign[1]:
        lead = _versus(board, top, beaten[0])
        rest = f" It also beats {names(beaten[1:], 3)}." if beaten[1:] else ""
        texts.append(lead + rest)
    texts += [_versus(board, top, other) for other in by_sign[-1]]
    if apart := by_sign[None]:
        texts.append(f"It is not paired with {names(apart)}: their folds differ.")
    cnn, baseline = board.best("cnn"), board.best("baseline")
    if cnn and baseline:
        pair = _pair(board, cnn, baseline)
        sign = pair.sign * (1 if cnn.place < baseline.place else -1) if pair else 0
        answer = {1: "Yes", 0: "Not shown", -1: "No"}[sign]
        question = "Does the best CNN beat the best baseline?"
        texts.append(f"{question} {answer}: {_versus(board, cnn, baseline)}")
    return [Finding("plain", text) for text in texts]


def _pair(board: Board, a: Entry, b: Entry) -> Pair | None:
    return board.pairs.get((min(a.place, b.place), max(a.place, b.place)))


def _versus(board: Board, a: Entry, b: Entry) -> str:
    if (pair := _pair(board, a, b)) is None:
        return f"{a.marked} and {b.marked} were tested on different folds, and are not paired."
    # On the folds that both have, the lower-ranked one may be ahead.
    flip = pair.difference.mean < 0
    ahead, behind = sorted((a, b), key=lambda entry: entry.place, reverse=flip)
    if pair.significant:
        return f"{ahead.marked} beats {behind.marked} by {gap_text(pair, flip)}."
    return (
        f"{ahead.marked} and {behind.marked} cannot be told apart; "
        f"the first leads by {gap_text(pair, flip)}."
    )


def _rival_control(board: Board, winner: Entry) -> list[Finding]:
    for control in (entry for entry in board.scored if entry.row["family"] == "control"):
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
                so = "The classes differ in a way that needs no device trace: run `harness audit`."
            else:
                so = "The evidence for the winner is weak."
            text = (
                f"The control {control.name} ({control.score:.1%}) {how} the best method, "
                f"{winner.name} ({winner.score:.1%}). {so}"
            )
            return [Finding("alarm", text)]
    return []
