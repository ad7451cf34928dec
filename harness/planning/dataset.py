"""Opening a dataset for a run: listed, decoded, grouped and checked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness.core.channel import single_plane
from harness.core.component import Component
from harness.core.dataset import Dataset
from harness.core.digest import short
from harness.core.errors import InputError, TooFewGroups
from harness.core.records import Catalogue, Part
from harness.data.catalogue import catalogue_of
from harness.data.layouts import grouping_advice
from harness.data.listing import UNGROUPED, Listing, class_order, list_records, listing_of
from harness.data.pixel_digests import refuse_other_pixels
from harness.data.pixels import Origin, Pixels, load_pixels
from harness.data.related.groups import find_groups, separate_files
from harness.data.second_set import joined_listing
from harness.data.simulate import MARK
from harness.patches.cut import ColourSource
from harness.planning.colour import refuse_grey_classes
from harness.planning.grid.schema import Grid
from harness.planning.grid.spec import ComponentSpec, label_of
from harness.protocols import Protocol
from harness.registry.shipping import Shipped
from harness.workers.local import LocalPool
from harness.workers.task import Fault, Place, Task

CROP_SIDE = 200
"""Images up to this size are taken for ready-cut crops, and not cut again by default."""
LEAKY_SIDE = 224
"""Up to this size, the largest that crops usually have, images must come with groups."""


def usual_side(pixels: Pixels) -> float:
    return float(np.median(pixels.pack.shapes.max(axis=1)))


@dataclass(frozen=True)
class LoadedDataset:
    part: Part
    identity: object
    """What makes it the same dataset in a later run, whatever has become of its images."""
    listing: Listing
    origin: Origin
    pixels: Pixels
    catalogue: Catalogue
    grouping: str
    """Where the groups come from, and what was joined and why."""
    simulated: bool
    patcher_defaults: dict[str, Any]
    protocol: Protocol
    notes: tuple[str, ...] = ()
    """For the plan: how the protocol uses the images, where that is not plain."""
    colour: ColourSource | None = None
    """Under `--channel colour`, unless no image has any. `origin` and `pixels` are then grey."""
    colour_pixels: Pixels | None = None
    """Under `--channel colour`, also if no image has any."""

    @property
    def crops(self) -> bool:
        return usual_side(self.pixels) <= CROP_SIDE

    @cached_property
    def content(self) -> str:
        """A digest of all in the data that decides a score: pixels, labels and groups."""
        catalogue = self.catalogue
        return short(self.pixels.digest, catalogue.labels, catalogue.groups, catalogue.ordered)

    @property
    def may_leak(self) -> bool:
        sides = self.pixels.pack.shapes.max(axis=1)
        if self.listing.grouping != UNGROUPED:
            sides = sides[np.isin(self.pixels.records, self.listing.ungrouped)]
        return bool(sides.size and np.median(sides) <= LEAKY_SIDE)


def part_of(component: Component, shipped: Shipped[Any]) -> Part:
    params = component.model_dump(mode="json")
    return Part(label=label_of(component), name=component.name, params=params, code=shipped.inputs)


def real_source(source: Path) -> Path:
    """The same for a folder and for the manifest in it, however they are reached."""
    real = source.resolve()
    return real.parent if real.stem.lower() == "manifest" and real.suffix else real


def open_dataset(source: Path | ComponentSpec, grid: Grid, pool: LocalPool) -> LoadedDataset:
    shipped, defaults = None, {}
    identity: object
    if isinstance(source, Path):
        listing = list_records(source, grid.group_by, grid.label_by)
        real = real_source(source)
        part, identity = Part(label=str(source), name=real.stem), os.path.relpath(real)
        simulated = _is_simulated(real)
    else:
        dataset: Dataset = source.build()
        shipped = Shipped.of(dataset)
        part = part_of(dataset, shipped)
        identity = [part.name, part.params]
        try:
            listing = listing_of(dataset.records(), grid.group_by, grid.label_by)
            simulated, defaults = dataset.simulated, dict(dataset.patcher_defaults())
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"The dataset {part.label} failed: {error!r}") from error
    if grid.label_by is not None:
        identity = [identity, grid.label_by]
    order = grid.order
    if grid.test_data is not None:
        second = Path(grid.test_data)
        classes, ordered = class_order(listing, order)
        test = list_records(second, grid.group_by, grid.label_by)
        listing = joined_listing(listing, test, by_name=grid.group_by != "image")
        if ordered and {record.label for record in listing.records} == set(classes):
            order = list(classes)
        identity = [identity, os.path.relpath(real_source(second))]
        simulated = simulated or _is_simulated(real_source(second))
    origin = Origin.of(listing.records, shipped, single_plane(grid.channel))
    pixels = _decoded(origin, part, pool)
    refuse_other_pixels(listing.records, pixels, origin.channel)
    if grid.chosen_protocol().grouped:
        # A simulator that states its groups knows which of its images are related.
        known = simulated and shipped is not None and listing.grouping != UNGROUPED
        known = known and grid.test_data is None
        by_name = grid.group_by is None
        groups = find_groups(listing, pixels, pool.cache, by_name=by_name, by_content=not known)
    else:
        groups = separate_files(listing, pixels)
    catalogue = catalogue_of(listing, pixels, groups, order)
    data = LoadedDataset(
        part,
        identity,
        listing,
        origin,
        pixels,
        catalogue,
        groups.description,
        simulated,
        defaults,
        grid.chosen_protocol(),
    )
    return _with_colour(data, pool) if grid.channel == "colour" else data


def refuse_leaky_crops(data: LoadedDataset, grid: Grid) -> None:
    if data.may_leak and grid.group_by is None and grid.chosen_protocol().grouped:
        in_test_set = grid.test_data is not None and 0 not in data.listing.ungrouped
        name = grid.test_data if in_test_set else data.part.label
        raise InputError(
            f"{name} looks like ready-cut crops ({LEAKY_SIDE} px or less) and has no "
            "groups, so crops of one page could fall on both sides of a fold and inflate the "
            "scores. Put each page's crops in a subfolder, or give --group-by COLUMN or REGEX. "
            "If no two come from the same page, say --group-by image."
        )


@contextmanager
def advice_on_groups(data: LoadedDataset) -> Iterator[None]:
    """Where the folders explain a lack of groups, give the option that mends it."""
    try:
        yield
    except TooFewGroups:
        if advice := grouping_advice(data.listing):
            raise InputError(f"{data.part.label} has too few groups. {advice}") from None
        raise


def _with_colour(data: LoadedDataset, pool: LocalPool) -> LoadedDataset:
    origin = Origin.of(data.listing.records, data.origin.plugin, "colour")
    pixels = _decoded(origin, data.part, pool)
    refuse_grey_classes(data.part.label, pixels.coloured, data.catalogue)
    source = ColourSource(origin, pixels.digest) if pixels.coloured.any() else None
    return replace(data, colour=source, colour_pixels=pixels)


def _decoded(origin: Origin, part: Part, pool: LocalPool) -> Pixels:
    if pool.cache.find("pixels", origin.key) is None:
        [(_, fault)] = pool.run([Task(_decode, origin)])
        if isinstance(fault, Fault):
            raise InputError(f"{part.label}: {fault.error}")
    return load_pixels(origin, pool.cache)


def _is_simulated(source: Path) -> bool:
    return ((source if source.is_dir() else source.parent) / MARK).exists()


def _decode(origin: Origin, place: Place) -> None:
    load_pixels(origin, place.cache)
