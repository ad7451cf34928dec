"""A set of comparable results, ranked: what the terminal and the report both show."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.analysis.paired import Pair, all_pairs
from harness.analysis.summary import comparable, summarise
from harness.core.records import Result
from harness.core.text import visible


@dataclass(frozen=True)
class Entry:
    """A result at its place, which counts from 0."""

    place: int
    result: Result
    row: dict[str, Any]
    name: str
    """Tells it from the others on its board."""

    @property
    def score(self) -> float:
        return self.row["balanced_accuracy"]

    @property
    def control(self) -> bool:
        return self.row["family"] == "control"

    @property
    def marks(self) -> list[str]:
        row = self.row
        marks = (
            [] if row["complete"] else [f"incomplete {row['folds_done']}/{row['folds_expected']}"]
        )
        return marks + ([f"{row['folds_failed']} FAILED"] if row["folds_failed"] else [])

    @property
    def marked(self) -> str:
        return f"{self.name} [{', '.join(self.marks)}]" if self.marks else self.name


@dataclass(frozen=True)
class Board:
    """Results on the same data, protocol, seed, grouping and channel, best first."""

    entries: tuple[Entry, ...]

    @property
    def first(self) -> Result:
        """Stands for all in what they share."""
        return self.entries[0].result

    @cached_property
    def scored(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.result.folds]

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Pair]:
        return all_pairs([entry.result for entry in self.scored])

    def pair(self, first: Entry, second: Entry) -> Pair | None:
        """`first` against `second`, or None when their folds differ."""
        if backwards := self.pairs.get((second.place, first.place)):
            return backwards.reversed()
        return self.pairs.get((first.place, second.place))

    def leaders(self, most: int) -> list[Entry]:
        """The best few, and the controls wherever they rank."""
        best = {entry.row["method"]: entry.place for entry in reversed(self.scored)}
        return [
            entry
            for entry in self.scored
            if entry.place < most or (entry.control and best[entry.row["method"]] == entry.place)
        ]

    def best(self, *families: str) -> Entry | None:
        return next((entry for entry in self.scored if entry.row["family"] in families), None)

    @property
    def winner(self) -> Entry | None:
        """The best method that is not a control."""
        return self.best("cnn", "baseline")

    @property
    def chance(self) -> float:
        return self.entries[0].row["chance"]

    @property
    def name(self) -> str:
        return visible(self.first.setup.dataset.label)

    @property
    def marks(self) -> list[str]:
        setup = self.first.setup
        return ["simulated"] * setup.simulated + ["UNGROUPED"] * (not setup.protocol.grouped)

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.marks)})" if self.marks else self.name

    @property
    def protocol(self) -> str:
        """The longest of the protocols, which differ only in their repeats."""
        return str(max((e.result.setup.protocol for e in self.entries), key=lambda p: p.repeats))

    @property
    def facts(self) -> str:
        setup, catalogue = self.first.setup, self.first.catalogue
        return visible(
            f"{len(catalogue.labels):,} images, {len(catalogue.classes)} classes "
            f"(chance {self.chance:.1%}), {self.entries[0].row['groups']:,} groups "
            f"({setup.grouping}); {self.protocol}; seed {setup.seed}; channel {setup.channel}; "
            f"data {setup.dataset_digest[:8]}"
        )


def boards(results: Iterable[Result]) -> list[Board]:
    return [_board(members) for members in comparable(results)]


def _board(results: list[Result]) -> Board:
    several_patchers = len({result.setup.patcher.label for result in results}) > 1
    several_devices = len({result.setup.device for result in results}) > 1
    entries = []
    for place, result in enumerate(results):
        setup = result.setup
        name = setup.method.label + f" on {setup.patcher.label}" * several_patchers
        name += f" ({setup.device})" * (several_devices and setup.device != "cpu")
        entries.append(Entry(place, result, summarise(result), visible(name)))
    return Board(tuple(entries))
