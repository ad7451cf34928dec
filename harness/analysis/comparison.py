"""What `harness compare` says: every pair as a row, and the conclusions in words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from harness.analysis.board import Board, boards
from harness.analysis.findings import Audits, conclusions, headline, p_text
from harness.analysis.paired import Pair, Unpaired
from harness.analysis.ranking import heading, lines, narrow_table
from harness.analysis.stats import MARGIN
from harness.core.errors import InputError, bullets, suggest
from harness.core.records import Part, Result

VERDICTS = {1: "better", 0: "cannot be told apart", -1: "worse"}
PAIR_HEADS = ["lead", "95% interval", "Holm p", "P(<, =, >) %"]
MOST_PAIRS = 15
"""With more, the terminal shows only the winner's."""


def select(
    results: Sequence[Result], data: Sequence[str], patchers: Sequence[str], methods: Sequence[str]
) -> list[Result]:
    """The results whose parts have one of these labels or names. An empty filter keeps all."""
    chosen = list(results)
    filters = [
        ("data", "dataset", data),
        ("patcher", "patcher", patchers),
        ("method", "method", methods),
    ]
    for option, kind, wanted in filters:
        for word in wanted:
            parts = [getattr(result.setup, kind) for result in chosen]
            if not any(_matches(part, word) for part in parts):
                hint = suggest(word, {part.label for part in parts})
                raise InputError(f"--{option} {word} matches no stored result. {hint}")
        if wanted:
            chosen = [r for r in chosen if any(_matches(getattr(r.setup, kind), w) for w in wanted)]
    return chosen


def paired_boards(results: Sequence[Result]) -> list[Board]:
    """The boards, or `Unpaired` when there are several results and no two share their folds."""
    found = boards(results)
    scored = [(board, entry) for board in found for entry in board.scored]
    if len(scored) > 1 and not any(board.pairs for board in found):
        raise Unpaired(
            "No two of these results were tested on the same folds, so they cannot be paired. "
            "Run them with the same data, protocol, grouping, channel and seed."
            + bullets([f"{entry.result.setup.title}: {board.facts}" for board, entry in scored])
        )
    return found


def pair_rows(board: Board) -> list[dict[str, Any]]:
    """A flat row for every pair, the higher-ranked one first. Differences are fractions."""
    rows = []
    for pair in board.pairs.values():
        a, b, d = board.entries[pair.first].row, board.entries[pair.second].row, pair.difference
        rows.append(
            {
                "dataset": a["dataset"],
                "first_patcher": a["patcher"],
                "first_method": a["method"],
                "second_patcher": b["patcher"],
                "second_method": b["method"],
                "verdict": VERDICTS[pair.sign],
                "difference": d.mean,
                "difference_low": d.low,
                "difference_high": d.high,
                "t": d.t,
                "p": d.p,
                "p_holm": pair.p_holm,
                "significant": pair.significant,
                "probability_worse": d.worse,
                "probability_equal": d.equal,
                "probability_better": d.better,
                "folds": d.folds,
                "complete": a["complete"] and b["complete"],
                "folds_failed": a["folds_failed"] + b["folds_failed"],
            }
            | {name: a[name] for name in ("grouping", "grouped", "seed", "channel", "simulated")}
        )
    return rows


def comparison(found: Sequence[Board], audits: Audits) -> RenderableType:
    parts: list[RenderableType] = []
    for board in found:
        parts += [*heading(board), Text(), Text(headline(board), "bold")]
        parts += [*lines(conclusions(board, audits)), Text()]
        parts += [_table(board), Text()] if board.pairs else []
    if len(found) > 1:
        parts.append(Text("Results under different headings have different folds: never paired."))
    if any(board.pairs for board in found):
        key = (
            "Leads are in points of balanced accuracy. * marks p < 0.05 after Holm's adjustment "
            "over all pairs of a heading, which --method and --patcher narrow; intervals are not "
            "adjusted. The last column gives the probabilities of worse, equal within "
            f"{100 * MARGIN:g} point, and better."
        )
    else:
        key = "There is nothing to compare with yet: run a second configuration on the same data."
    return Group(*parts, Text(key, "dim"))


def _matches(part: Part, word: str) -> bool:
    return word in (part.label, part.name) or Path(word).name == Path(part.label).name


def _table(board: Board) -> Table:
    pairs, top = list(board.pairs.values()), board.winner or board.scored[0]
    words, few = "pair", len(pairs) <= MOST_PAIRS
    if not few:
        pairs = [pair for other in board.scored if (pair := board.pair(top, other))]
        words = f"{top.name} against"
    table = narrow_table(words, PAIR_HEADS)
    for pair in pairs:
        a, b = board.entries[pair.first], board.entries[pair.second]
        place = f"{a.place + 1}-{b.place + 1}" if few else str(b.place + 1)
        table.add_row(
            place, Text(f"{a.marked} vs {b.marked}" if few else b.marked), *pair_figures(pair)
        )
    return table


def pair_figures(pair: Pair) -> list[str]:
    d = pair.difference
    odds = " ".join("-" if p is None else f"{100 * p:3.0f}" for p in (d.worse, d.equal, d.better))
    return [
        f"{100 * d.mean:+z.1f}",
        f"{100 * d.low:z.1f} to {100 * d.high:z.1f}",
        "* " * pair.significant + p_text(pair.p_holm),
        odds,
    ]
