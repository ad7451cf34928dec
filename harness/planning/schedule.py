"""The order in which folds run, so that a useful ranking stands early."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from harness.core.records import Split
from harness.planning.configuration import Configuration
from harness.planning.estimates import Estimates
from harness.store.results import Store
from harness.workers.task import Pool

Counts = list[tuple[Configuration, int]]
"""Configurations, each with a number of its folds."""

UNPROMISING = 4
"""In a race, an untried variant of a method that is clearly behind counts as this much dearer."""


class Schedule:
    """The folds that are missing.

    The first ranking is one whole repeat of each method's main configuration: the one with the
    fewest parameters set, and of those the cheapest. It comes before any variant.
    """

    def __init__(self, configurations: Sequence[Configuration], store: Store, pool: Pool) -> None:
        self.configurations = configurations
        self.estimates = Estimates(pool)
        self.waiting = {each.setup.key: deque(each.missing(store)) for each in configurations}
        self.unfinished = Counter({key: len(splits) for key, splits in self.waiting.items()})
        """Waiting or running."""
        self.behind: set[str] = set()
        """The keys that a race has found clearly behind."""
        for each in configurations:
            self.estimates.learn(each, store.folds(each.setup.key))
        methods = defaultdict(list)
        for each in configurations:
            methods[id(each.data), each.setup.method.name].append(each)
        self._main: dict[str, str] = {}
        """For each key, that of its method's main configuration."""
        for members in methods.values():
            main = min(
                members, key=lambda each: (each.setup.method.label.count("="), each.cost.seconds)
            )
            self._main |= {each.setup.key: main.setup.key for each in members}
        self._before_ranking = Counter(
            key
            for key in set(self._main.values())
            for split in self.waiting[key]
            if split.repeat == 1
        )

    def remaining(self) -> Counts:
        return [(each, self.unfinished[each.setup.key]) for each in self.configurations]

    def unstopped(self) -> Counts:
        """What remains of the configurations that are still in the race."""
        return [
            (each, n) for each, n in self.remaining() if n and not self.is_stopped(each.setup.key)
        ]

    def before_ranking(self) -> Counts:
        """The folds that the first ranking still needs."""
        return [(each, self._before_ranking[each.setup.key]) for each in self.configurations]

    @property
    def ranking_stands(self) -> bool:
        return not self._before_ranking.total()

    def is_stopped(self, key: str) -> bool:
        return key in self.behind and not self._before_ranking[key]

    def ended(self, each: Configuration, split: Split) -> None:
        self.unfinished[each.setup.key] -= 1
        if self._ranks_first(each, split):
            self._before_ranking[each.setup.key] -= 1

    def in_order(self) -> Iterator[tuple[Configuration, Split]]:
        """Every fold: repeat by repeat, and cheap configurations first."""
        folds = [
            (each, split)
            for each in sorted(self.configurations, key=self.estimates.work)
            for split in self.waiting[each.setup.key]
        ]
        yield from sorted(folds, key=lambda fold: (fold[1].repeat, not self._ranks_first(*fold)))

    def race(self, deadline: float) -> Iterator[tuple[Configuration, Split] | None]:
        """The first ranking, then equal time for each configuration that is not clearly behind.

        Each fold is chosen when it is asked for. None: no fold is worth starting now.
        """
        while True:
            left = deadline - time.monotonic()
            racing = [
                each
                for each in self.configurations
                if self.waiting[each.setup.key] and not self.is_stopped(each.setup.key)
            ]
            likely = [each for each in racing if self.estimates.fold(each) < left]
            # A core with nothing else to do may as well try, since an estimate can be too high.
            candidates = likely or [each for each in racing if self.estimates.least(each) < left]
            if candidates:
                chosen = min(candidates, key=self._priority)
                yield chosen, self.waiting[chosen.setup.key].popleft()
            else:
                yield None

    def _ranks_first(self, each: Configuration, split: Split) -> bool:
        return split.repeat == 1 and self._main[each.setup.key] == each.setup.key

    def _priority(self, each: Configuration) -> tuple[int, float]:
        """Lowest first: the time that it will have had beyond the first ranking."""
        key, seconds = each.setup.key, self.estimates.work(each)
        if self._ranks_first(each, self.waiting[key][0]):
            return 0, seconds
        started = len(each.splits) - len(self.waiting[key])
        if self._main[key] == key:
            started -= each.setup.protocol.per_repeat
        elif not started and self._main[key] in self.behind:
            seconds *= UNPROMISING
        return 1, (started + 1) * seconds
