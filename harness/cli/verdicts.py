"""An audit's rows as a table in the terminal."""

from collections.abc import Sequence
from dataclasses import asdict

from rich import box
from rich.table import Column, Table
from rich.text import Text

from harness.analysis.audit.verdict import OVERALL, Verdict, sections_of, word_of

STYLES = {
    "passed": "green",
    "failed": "bold red",
    "inconclusive": "yellow",
    "found": "yellow",
    "note": "dim",
}


def verdict_table(verdicts: Sequence[Verdict]) -> Table:
    """The overall verdict comes last, so that it is on the screen when the command ends."""
    evidence = Column("evidence", overflow="fold", max_width=90)
    check = Column("check", no_wrap=True)
    table = Table(check, "result", evidence, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    rows = [asdict(verdict) for verdict in verdicts]
    sections = sections_of(rows)
    if overall := [row for row in rows if row["check"] == OVERALL]:
        sections["The verdict"] = [*overall]
    for heading, members in sections.items():
        table.add_row(Text(heading, "bold"))
        for row in members:
            word = word_of(row)
            table.add_row(row["check"], Text(word, STYLES.get(word, "")), Text(row["detail"]))
        table.add_section()
    return table
