"""Verdicts as a table in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from harness.commands.audit.verdict import Verdict

_WORDS = {
    True: ("passed", "green"),
    False: ("FAILED", "bold red"),
    None: ("inconclusive", "yellow"),
}


def verdict_table(verdicts: Sequence[Verdict]) -> Table:
    evidence = Column("evidence", overflow="fold", max_width=90)
    table = Table(
        "check", "verdict", evidence, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for verdict in verdicts:
        word = ("note", "dim") if verdict.informational else _WORDS[verdict.passed]
        table.add_row(verdict.check, Text(*word), verdict.detail)
    return table
