"""Crossing a grid's datasets, patchers and methods into configurations."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from harness.core.errors import Inapplicable, InputError, PluginFault, bullets
from harness.core.method import Method
from harness.core.records import WHOLE, Catalogue, Split
from harness.planning.across import by_training_condition
from harness.planning.configuration import Configuration, configure
from harness.planning.dataset import (
    LoadedDataset,
    advice_on_groups,
    open_dataset,
    refuse_leaky_crops,
)
from harness.planning.devices import Devices
from harness.planning.grid.expand import BlockSpec, Expansion
from harness.planning.grid.request import Request
from harness.planning.grid.spec import ComponentSpec, label_of, name_of
from harness.planning.patching import Patches, place_patchers
from harness.registry.shipping import Code
from harness.store.results import Store
from harness.workers.local import LocalPool
from harness.workers.task import Pool

Splitter = Callable[[Catalogue, int], list[Split]]
"""From a catalogue and a seed to splits, as `Protocol.splits`."""


@dataclass
class Plan:
    configurations: list[Configuration] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """What cannot apply to the data, and why."""
    faults: dict[str, str] = field(default_factory=dict)
    """What should have run and cannot, because a plugin is broken."""
    duplicates: dict[str, str] = field(default_factory=dict)
    """What would train the same as another configuration, and which."""


class Planner:
    """Images are read on `local`. The folds will run on `pool`, which is `local` by default."""

    def __init__(
        self,
        request: Request,
        store: Store,
        local: LocalPool,
        timeout: float | None = None,
        pool: Pool | None = None,
    ) -> None:
        self.expansion = Expansion(request)
        self._store, self._local, self._timeout = store, local, timeout
        self._devices = Devices(request.device, pool or local)
        self._code_of = cache(Code.of)

    def plan(self, splitter: Splitter | None = None) -> Plan:
        grid = self.expansion.grid
        plan = Plan(faults={b.source: f"failed to load: {b.error}" for b in self.expansion.broken})
        for spec in self.expansion.datasets:
            try:
                data = open_dataset(spec.source, grid, self._local)
                refuse_leaky_crops(data, grid)
                with advice_on_groups(data):
                    divided = [
                        (each, (splitter or each.protocol.splits)(each.catalogue, grid.seed))
                        for each in by_training_condition(data, grid)
                    ]
            except InputError as error:
                if isinstance(spec.source, Path) or spec.source.named:
                    raise
                plan.faults[spec.source.cls.name] = str(error)
            else:
                for each, splits in divided:
                    self._add_dataset(plan, spec.blocks, each, splits)
        if not plan.configurations and not plan.faults:
            reasons = [f"{what}: {why}" for what, why in plan.skipped.items()]
            raise InputError(f"Nothing in this grid can run on this data:{bullets(reasons)}")
        return plan

    def one(self, splitter: Splitter | None = None) -> Configuration:
        """For the commands that work on a single configuration."""
        request = self.expansion.request
        if "*" in map(name_of, [*request.data, *request.patcher, *request.method]):
            raise InputError("Name one dataset, one patcher and one method, without '*'.")
        plan = self.plan(splitter)
        for what, why in plan.faults.items():
            raise InputError(f"{what}: {why}")
        # A method that reads slots has two default patchers; the later one gives it slots.
        return plan.configurations[-1]

    def configure(
        self, data: LoadedDataset, patches: Patches, method: Method, splits: Sequence[Split]
    ) -> Configuration:
        """On a device where it has already finished, or else on the first that has room."""
        code, options = self._code_of(type(method)), []
        for device in self._devices.candidates(method):
            try:
                made = configure(self.expansion, data, splits, patches, method, code, device)
            except Inapplicable:
                raise
            except (Exception, SystemExit) as error:
                raise PluginFault(f"{type(error).__name__}: {error}") from error
            if not made.missing(self._store):
                return made
            options.append(made)
        refusals = []
        for made in options:
            if (refusal := self._devices.refusal(made.cost, made.setup.device)) is None:
                return made
            refusals.append(refusal)
        raise refusals[-1]

    def _add_dataset(
        self, plan: Plan, blocks: list[BlockSpec], data: LoadedDataset, splits: list[Split]
    ) -> None:
        """What cannot apply is an error if the user named it, and is skipped otherwise."""
        pairs = [pair for block in blocks for pair in self._pairs(plan, block, data)]
        patchers = [spec.build(data.patcher_defaults) if spec else None for spec, _ in pairs]
        seed = self.expansion.grid.seed
        placed = place_patchers(data, patchers, seed, self._local, self._timeout)
        by_key = {each.setup.key: each for each in plan.configurations}
        named_but_skipped: dict[str, list[str]] = defaultdict(list)
        applicable = set()
        for (patcher_spec, spec), patcher, patches in zip(pairs, patchers, placed, strict=True):
            method: Method = spec.build()
            where = f"{data.part.label} | {label_of(patcher) if patcher else WHOLE.label}"
            named = patcher_spec is None or patcher_spec.named
            try:
                if isinstance(patches, Exception):
                    raise patches
                where, named = f"{where} | {label_of(method)}", named and spec.named
                configuration = self.configure(data, patches, method, splits)
            except Inapplicable as reason:
                if named:
                    raise InputError(f"{where}: {reason}") from None
                plan.skipped[where] = str(reason)
                if spec.named:
                    named_but_skipped[label_of(method)].append(f"{where}: {reason}")
                continue
            except PluginFault as fault:
                plan.faults[where] = str(fault)
            else:
                first = by_key.setdefault(configuration.setup.key, configuration)
                if first.setup.identity != configuration.setup.identity:
                    plan.duplicates[where] = first.setup.title
                if spec.display_name is not None:
                    setup = first.setup.model_copy(update={"display_name": spec.display_name})
                    by_key[setup.key] = replace(first, setup=setup)
            applicable.add(label_of(method))
        plan.configurations = list(by_key.values())
        for label, reasons in named_but_skipped.items():
            if label not in applicable:
                raise InputError("\n".join(dict.fromkeys(reasons)))

    def _pairs(
        self, plan: Plan, block: BlockSpec, data: LoadedDataset
    ) -> Iterator[tuple[ComponentSpec | None, ComponentSpec]]:
        """Each patcher with each method. None stands for whole images."""
        given = block.crop_patchers if data.crops and block.crop_patchers else block.patchers
        for method in block.methods:
            try:
                reads = method.build().reads()
            except Exception as error:
                plan.faults[method.cls.name] = f"{type(error).__name__}: {error}"
                continue
            if reads == "images":
                yield None, method
            elif given:
                yield from ((patcher, method) for patcher in given)
            else:
                yield self.expansion.default_patcher("crops" if data.crops else "images"), method
                if reads == "slots" and not data.crops:
                    yield self.expansion.default_patcher("slots"), method
