"""Placing patchers on a dataset's images, in workers, where a crash or a hang is contained."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from harness.core.errors import Inapplicable, PluginFault, bullets
from harness.core.patcher import Patcher
from harness.core.records import WHOLE, Part
from harness.evaluation.fold import core_digest
from harness.patches.cut import GIVE_UP_AFTER, Cut, DoesNotFit, Layouts, load_layouts
from harness.planning.dataset import LoadedDataset, part_of
from harness.registry.shipping import Code, Shipped
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Place, Task


@dataclass(frozen=True)
class Patches:
    """A patcher that has been placed on every image."""

    part: Part
    cut: Cut
    layouts: Layouts
    strips: bool = False


def place_patchers(
    data: LoadedDataset,
    patchers: Sequence[Patcher | None],
    seed: int,
    pool: LocalPool,
    timeout: float | None = None,
) -> list[Patches | Exception]:
    """For each patcher its patches, or why it has none. None stands for whole images."""
    code_of, content = cache(Code.of), data.pixels.digest
    shipped = [Shipped.of(each, code_of(type(each))) if each else None for each in patchers]
    cuts = [Cut(data.origin, content, each, seed, core_digest()) for each in shipped]
    missing = {c.layout_key: c for c in cuts if not pool.cache.find("layouts", c.layout_key)}
    answers = pool.run(Task(_place, cut, timeout=timeout) for cut in missing.values())
    faults = {task.argument.layout_key: answer for task, answer in answers if answer}
    placed: list[Patches | Exception] = []
    for patcher, cut in zip(patchers, cuts, strict=True):
        if cut.layout_key in faults:
            placed.append(_explained(faults[cut.layout_key], data))
        elif patcher is None or cut.patcher is None:
            placed.append(Patches(WHOLE, cut, load_layouts(cut, pool.cache)))
        else:
            part = part_of(patcher, cut.patcher)
            placed.append(Patches(part, cut, load_layouts(cut, pool.cache), patcher.strips))
    return placed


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
