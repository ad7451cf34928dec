"""From a grid's blocks to the patchers and methods that are wanted on each dataset."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.core.errors import InputError, suggest
from harness.core.method import Method
from harness.core.patcher import DefaultFor
from harness.patches.degrade import augmentations
from harness.planning.conditions import degradation_conditions
from harness.planning.grid.display_name import split_display_name
from harness.planning.grid.request import Request
from harness.planning.grid.schema import Block
from harness.planning.grid.spec import (
    MAX_CONFIGURATIONS,
    ComponentSpec,
    Spec,
    component_specs,
    label_of,
    name_of,
)
from harness.registry.registry import Axis, BrokenPlugin, Registry


@dataclass(frozen=True)
class BlockSpec:
    """One block, with its names looked up and its sweeps expanded."""

    patchers: list[ComponentSpec]
    crop_patchers: list[ComponentSpec]
    methods: list[ComponentSpec]


@dataclass(frozen=True)
class DatasetSpec:
    """One dataset, and the blocks that apply to it."""

    source: Path | ComponentSpec
    blocks: list[BlockSpec] = field(default_factory=list)


class Expansion:
    """A request with its plugins loaded and every name and parameter checked. No image is read."""

    def __init__(self, request: Request) -> None:
        grid, base = request.amended_grid()
        self.request, self.grid, self._base = request, grid, base
        degradation_conditions(grid)
        self.registry = Registry([Path(file) for file in grid.plugins])
        self.broken: list[BrokenPlugin] = []
        """Plugins that `*` would have matched, had they loaded."""
        datasets: dict[object, DatasetSpec] = {}
        total = 0
        for block in grid.blocks:
            resolved = BlockSpec(
                self._axis("patcher", request.patcher, block.patchers, block),
                self._axis("patcher", request.patcher, block.crop_patchers, block),
                self._axis("method", request.method, block.methods, block),
            )
            for spec in request.data or block.data or grid.data:
                for source in self._sources(spec, Path() if request.data else base):
                    if isinstance(source, ComponentSpec) and source.cls.name in block.exclude:
                        continue
                    same = (
                        source.resolve() if isinstance(source, Path) else label_of(source.build())
                    )
                    datasets.setdefault(same, DatasetSpec(source)).blocks.append(resolved)
                    total += max(1, len(resolved.patchers)) * len(resolved.methods)
                    _limit(total)
        self.datasets = list(datasets.values())

    def default_patcher(self, purpose: DefaultFor) -> ComponentSpec:
        classes = (entry.cls for entry in self.registry.on("patcher"))
        # A subclass of a default patcher is not a default itself.
        found = next(cls for cls in classes if vars(cls).get("default_for") == purpose)
        return ComponentSpec(found, named=False)

    def _axis(
        self, axis: Axis, given: Sequence[Spec], written: Sequence[Spec], block: Block
    ) -> list[ComponentSpec]:
        found: list[ComponentSpec] = []
        for spec in given or written:
            for each in self._specs(spec, axis, Path() if given else self._base):
                if given or each.named or each.cls.name not in block.exclude:
                    if isinstance(built := each.build(), Method):
                        augmentations(built.augmented_with())
                    found.append(
                        replace(each, named=False) if block.optional and not given else each
                    )
            _limit(len(found))
        return found

    def _specs(self, spec: Spec, axis: Axis, base: Path) -> Iterator[ComponentSpec]:
        spec, display_name = split_display_name(spec)
        if display_name is not None and (axis != "method" or name_of(spec) == "*"):
            raise InputError(
                f"'as={display_name}' is a display name, which can be given only to a method that "
                "is named. Remove it."
            )
        if name_of(spec) == "*":
            self.broken += [b for b in self.registry.broken_on(axis) if b not in self.broken]
        specs = component_specs(spec, axis, self.registry, base)
        return (replace(each, display_name=display_name) for each in specs)

    def _sources(self, spec: Spec, base: Path) -> Iterator[Path | ComponentSpec]:
        if path := dataset_path(spec, base, self.registry):
            yield path
        else:
            yield from self._specs(spec, "dataset", base)


def dataset_path(spec: Spec, base: Path, registry: Registry) -> Path | None:
    """None for a registered name. It wins over a folder of that name, which `./name` reaches."""
    names = [entry.cls.name for entry in registry.on("dataset")]
    names += [name for broken in registry.broken_on("dataset") for name in broken.names]
    if name_of(spec).lower() in ["*", *map(str.lower, names)] or not isinstance(spec, str | Path):
        return None
    path = base / Path(str(spec).replace("\\", os.sep)).expanduser()
    if not path.exists():
        raise InputError(
            f"There is no folder, manifest or dataset '{path}'. {suggest(name_of(spec), names)}"
        )
    return path


def _limit(count: int) -> None:
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"The grid is past the limit of {MAX_CONFIGURATIONS:,} configurations. Split it."
        )
