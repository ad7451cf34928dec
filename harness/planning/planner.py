"""Checking everything that a run asks for, and working out its configurations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from harness.core.errors import Inapplicable, InputError, bullets
from harness.core.method import Method
from harness.core.patcher import Patcher
from harness.core.protocol import Protocol
from harness.core.records import Catalogue, Split
from harness.evaluation.fold import core_digest
from harness.patches.cut import GIVE_UP_AFTER, Cut, DoesNotFit, load_layouts
from harness.planning.configuration import WHOLE, Configuration, Patches, configure
from harness.planning.dataset import LoadedDataset, open_dataset, part_of, refuse_leaky_crops
from harness.planning.grid.expand import Expansion, Product, Wanted
from harness.planning.grid.request import Request
from harness.planning.grid.spec import Wish, label_of, name_of
from harness.protocols.split import make_splits
from harness.registry.registry import Registry
from harness.registry.shipping import Code, Shipped
from harness.store.results import Store
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Place, Pool, Task

Splitter = Callable[[Catalogue, Protocol, int], list[Split]]


class PluginFault(Exception):
    """A plugin raised while the run was being planned. The other configurations go on."""


@dataclass
class Plan:
    configurations: list[Configuration] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """What cannot apply to the data, and why."""
    faults: dict[str, str] = field(default_factory=dict)
    """What should have run and cannot, because a plugin is broken."""


class Planner:
    """Creating one checks every name and parameter; `plan` then checks the data."""

    def __init__(
        self, request: Request, store: Store, local: LocalPool, timeout: float | None = None
    ) -> None:
        self.request, self._local, self._timeout = request, local, timeout
        self.grid, base = request.amended_grid()
        self.registry = Registry([Path(file) for file in self.grid.plugins])
        self.expansion = Expansion(request, self.grid, base, self.registry)
        self._code: Callable[[Any], Code] = cache(Code.of)
        self._store = store

    def plan(self, pool: Pool | None = None, splitter: Splitter = make_splits) -> Plan:
        """Images are read here; the folds will run on `pool`, which is here too by default."""
        self._room = cache((pool or self._local).room)
        if self.request.device == "cuda" and self._room("cuda") is None:
            raise InputError("--device cuda was asked for, but no worker has a CUDA GPU.")
        self._plan = Plan(
            faults={b.source: f"failed to load: {b.error}" for b in self.expansion.broken}
        )
        for wanted in self.expansion.datasets:
            try:
                data = open_dataset(wanted.source, self.grid, self._local)
                refuse_leaky_crops(data, self.grid)
                splits = splitter(data.catalogue, self.grid.protocol, self.grid.seed)
            except InputError as error:
                if isinstance(wanted.source, Path) or wanted.source.named:
                    raise
                self._plan.faults[wanted.source.cls.name] = str(error)
            else:
                self._add_dataset(wanted, data, splits)
        if not self._plan.configurations and not self._plan.faults:
            reasons = [f"{what}: {why}" for what, why in self._plan.skipped.items()]
            raise InputError(f"Nothing in this grid can run on this data:{bullets(reasons)}")
        return self._plan

    def one(self, splitter: Splitter = make_splits) -> Configuration:
        """For the commands that work on a single configuration."""
        request = self.request
        if "*" in map(name_of, [*request.data, *request.patcher, *request.method]):
            raise InputError("Name one dataset, one patcher and one method, without '*'.")
        plan = self.plan(splitter=splitter)
        for what, why in plan.faults.items():
            raise InputError(f"{what}: {why}")
        # A method that reads slots has two default patchers; the later one gives it slots.
        return plan.configurations[-1]

    def patches(
        self, data: LoadedDataset, patchers: Sequence[Patcher | None]
    ) -> list[Patches | Exception]:
        """Place each patcher on every image, in workers, where a crash or a hang is contained."""
        content, seed = data.pixels.digest, self.grid.seed
        shipped = [self._ship(patcher) if patcher else None for patcher in patchers]
        cuts = [Cut(data.origin, content, each, seed, core_digest()) for each in shipped]
        local, timeout = self._local, self._timeout
        missing = {c.layout_key: c for c in cuts if not local.cache.find("layouts", c.layout_key)}
        answers = local.run(Task(_place, cut, timeout=timeout) for cut in missing.values())
        faults = {task.argument.layout_key: answer for task, answer in answers if answer}
        placed: list[Patches | Exception] = []
        for patcher, cut in zip(patchers, cuts, strict=True):
            if cut.layout_key in faults:
                placed.append(_explained(faults[cut.layout_key], data))
            elif patcher is None or cut.patcher is None:
                placed.append(Patches(WHOLE, cut, load_layouts(cut, local.cache)))
            else:
                part = part_of(patcher, cut.patcher)
                placed.append(Patches(part, cut, load_layouts(cut, local.cache), patcher.strips))
        return placed

    def _ship(self, component: Any) -> Shipped[Any]:
        return Shipped.of(component, self._code(type(component)))

    def _add_dataset(self, wanted: Wanted, data: LoadedDataset, splits: list[Split]) -> None:
        pairs = [pair for product in wanted.products for pair in self._pairs(product, data)]
        patchers = [wish.build(data.patcher_defaults) if wish else None for wish, _ in pairs]
        named: dict[str, list[str]] = {}
        ran, keys = set(), {each.setup.key for each in self._plan.configurations}
        placed = self.patches(data, patchers)
        for (patcher_wish, wish), patcher, patches in zip(pairs, patchers, placed, strict=True):
            method: Method = wish.build()
            where = f"{data.part.label} | {label_of(patcher) if patcher else WHOLE.label}"
            strict = patcher_wish is None or patcher_wish.named
            try:
                if isinstance(patches, Exception):
                    raise patches
                where, strict = f"{where} | {label_of(method)}", strict and wish.named
                configuration = self.configure(data, patches, method, splits)
            except Inapplicable as reason:
                if strict:
                    raise InputError(f"{where}: {reason}") from None
                self._plan.skipped[where] = str(reason)
                named.setdefault(label_of(method), []).extend([f"{where}: {reason}"] * wish.named)
                continue
            except PluginFault as fault:
                self._plan.faults[where] = str(fault)
            else:
                if configuration.setup.key not in keys:
                    keys.add(configuration.setup.key)
                    self._plan.configurations.append(configuration)
            ran.add(label_of(method))
        for label, reasons in named.items():
            if reasons and label not in ran:
                raise InputError("\n".join(dict.fromkeys(reasons)))

    def _pairs(self, product: Product, data: LoadedDataset) -> Iterator[tuple[Wish | None, Wish]]:
        """No patcher stands for whole images."""

        def default(name: str) -> Wish:
            return Wish(self.registry.find("patcher", name).cls, named=False)

        given = (data.crops and product.crop_patchers) or product.patchers
        for method in product.methods:
            try:
                reads = method.build().reads()
            except Exception as error:
                self._plan.faults[method.cls.name] = f"{type(error).__name__}: {error}"
                continue
            if reads == "images":
                yield None, method
                continue
            names = [data.default_patcher, *["crop-five"] * (reads == "slots" and not data.crops)]
            for patcher in given or map(default, names):
                yield patcher, method

    def configure(
        self, data: LoadedDataset, patches: Patches, method: Method, splits: Sequence[Split]
    ) -> Configuration:
        wants_gpu = method.uses_gpu and self.request.device != "cpu"
        device = "cuda" if wants_gpu and self._room("cuda") is not None else "cpu"
        shipped, command = self._ship(method), self.request.command()
        try:
            made = configure(data, patches, method, shipped, splits, self.grid, device, command)
        except Inapplicable:
            raise
        except (Exception, SystemExit) as error:
            raise PluginFault(f"{type(error).__name__}: {error}") from error
        room = self._room(device) or 0
        if made.cost.memory > room and self._store.missing(made.setup.key, splits):
            raise Inapplicable(
                f"it needs about {made.cost.memory / 1e9:,.1f} GB of {device.upper()} memory, and "
                f"{max(room, 0) / 1e9:,.1f} GB is free. Use smaller patches or fewer of them."
            )
        return made


def _place(cut: Cut, place: Place) -> None:
    load_layouts(cut, place.cache)


def _explained(fault: Fault, data: LoadedDataset) -> Exception:
    if not isinstance(fault.refusal, DoesNotFit):
        return PluginFault(fault.error)
    refused = fault.refusal.args[0]
    (first, reason), *others = [(data.catalogue.names[i], why) for i, why in refused.items()]
    also = bullets([f"{name}: {why}" for name, why in others])
    if len(refused) in (GIVE_UP_AFTER, len(data.catalogue.names)) and max(refused) < len(refused):
        also = ""  # Every image that was tried; a list would say no more.
    return Inapplicable(f"{first}: {reason}{also}")
