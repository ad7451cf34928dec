"""From a grid's blocks to the patchers and methods that are wanted on each dataset."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.core.errors import InputError, suggest
from harness.planning.grid.request import Request
from harness.planning.grid.schema import Block, Grid
from harness.planning.grid.spec import MAX_CONFIGURATIONS, Spec, Wish, label_of, name_of, wishes
from harness.registry.registry import Axis, Broken, Registry


@dataclass(frozen=True)
class Product:
    """One block, resolved."""

    patchers: list[Wish]
    crop_patchers: list[Wish]
    methods: list[Wish]


@dataclass(frozen=True)
class Wanted:
    """One dataset, and the blocks that apply to it."""

    source: Path | Wish
    products: list[Product] = field(default_factory=list)


class Expansion:
    """Every name and parameter is checked here, before any image is opened."""

    def __init__(self, request: Request, grid: Grid, base: Path, registry: Registry) -> None:
        self.registry, self._base = registry, base
        self.broken: list[Broken] = []
        """Plugins that `*` would have matched, had they loaded."""
        wanted: dict[object, Wanted] = {}
        total = 0
        for block in grid.blocks:
            product = Product(
                self._axis("patcher", request.patcher, block.patchers, block),
                self._axis("patcher", request.patcher, block.crop_patchers, block),
                self._axis("method", request.method, block.methods, block),
            )
            for spec in request.data or block.data or grid.data:
                for source in self._sources(spec, Path() if request.data else base):
                    if isinstance(source, Wish) and source.cls.name in block.exclude:
                        continue
                    same = (
                        source.resolve() if isinstance(source, Path) else label_of(source.build())
                    )
                    wanted.setdefault(same, Wanted(source)).products.append(product)
                    total += max(1, len(product.patchers)) * len(product.methods)
                    _limit(total)
        self.datasets = list(wanted.values())

    def _axis(
        self, axis: Axis, given: Sequence[Spec], written: Sequence[Spec], block: Block
    ) -> list[Wish]:
        found: list[Wish] = []
        for spec in given or written:
            for wish in self._wishes(spec, axis, Path() if given else self._base):
                if given or wish.named or wish.cls.name not in block.exclude:
                    wish.build()
                    found.append(
                        replace(wish, named=False) if block.optional and not given else wish
                    )
            _limit(len(found))
        return found

    def _wishes(self, spec: Spec, axis: Axis, base: Path) -> Iterator[Wish]:
        if name_of(spec) == "*":
            self.broken += [b for b in self.registry.broken_on(axis) if b not in self.broken]
        return wishes(spec, axis, self.registry, base)

    def _sources(self, spec: Spec, base: Path) -> Iterator[Path | Wish]:
        """A registered name wins over a folder of that name, which `./name` still reaches."""
        names = [entry.cls.name for entry in self.registry.on("dataset")]
        names += [name for broken in self.registry.broken_on("dataset") for name in broken.names]
        registered = name_of(spec).lower() in ["*", *map(str.lower, names)]
        if registered or not isinstance(spec, str | Path):
            yield from self._wishes(spec, "dataset", base)
            return
        path = base / Path(str(spec).replace("\\", os.sep)).expanduser()
        if not path.exists():
            raise InputError(
                f"There is no folder, manifest or dataset '{path}'. {suggest(name_of(spec), names)}"
            )
        yield path


def _limit(count: int) -> None:
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"The grid is past the limit of {MAX_CONFIGURATIONS:,} configurations. Split it."
        )
