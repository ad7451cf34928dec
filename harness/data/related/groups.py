"""The final groups: those that were stated or named, joined wherever images are related."""

from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from harness.core.digest import short
from harness.core.errors import InputError, bullets
from harness.core.text import counted
from harness.data.grouping import SUBFOLDERS
from harness.data.listing import UNGROUPED, Listing
from harness.data.pixels import Pixels, copies
from harness.data.related.names import name_families, names_a_source
from harness.registry.sources import closure
from harness.store.cache import Cache

FAMILIES = "families of file names"
MOST_RESCANS = 6
"""More alike images than this, if they are also most of their class, are one view or one form."""
COPY_RATIO = 0.1
"""Among the frames of one view, copies are this much nearer to each other than the rest are."""


@dataclass(frozen=True)
class Groups:
    indices: np.ndarray
    """Of each image, into `names`."""
    names: tuple[str, ...]
    description: str
    """Where they come from, and what was joined and why."""


def separate_files(listing: Listing, pixels: Pixels) -> Groups:
    """For a protocol that ignores groups. Identical images still stay together."""
    names, indices = np.unique(_per_image(listing, pixels, "name"), return_inverse=True)
    return _joined(names, indices, _identical(pixels), "ungrouped: split at random across groups")


def find_groups(
    listing: Listing, pixels: Pixels, cache: Cache, *, by_name: bool, by_content: bool
) -> Groups:
    files = _per_image(listing, pixels, "name")
    labels = np.unique(_per_image(listing, pixels, "label"), return_inverse=True)[1]
    # Folders and names are only evidence: each gives way to the next if the content refutes it.
    options: dict[str, list[str | None]] = {}
    if listing.grouping != UNGROUPED:
        options[listing.grouping] = [record.group for record in listing.records]
    if by_name and listing.grouping in (UNGROUPED, SUBFOLDERS):
        options[FAMILIES] = []
    options[UNGROUPED] = [None] * len(listing.records)
    notes = []
    for source, given in options.items():
        given = given or name_families(listing.records)
        stated = [given[record] or name for record, name in zip(pixels.records, files, strict=True)]
        names, groups = np.unique(stated, return_inverse=True)
        if source == FAMILIES and len(names) == len(listing.records):
            continue
        identical = related = _identical(pixels)
        alike = 0
        if by_content:
            related, alike = _without_fixed_views(*_links(pixels, groups, cache), labels)
        links = _between(groups, np.vstack([related, identical]))
        if source == UNGROUPED or not _are_sessions(groups, links, labels):
            break
        if source in (SUBFOLDERS, FAMILIES) and not all(map(names_a_source, names)):
            notes.append(f"the {source} are not groups, since they repeat the same images")
            continue
        if _in_every_class(links, labels):  # As when each printer printed one document many times.
            notes.append(
                "the same content recurs in every class and most groups, and is not joined"
            )
            links = _between(groups, identical)
        break

    description = source
    if source == FAMILIES:
        description += f", such as '{names[np.bincount(groups).argmax()]}'"
    if len(links):
        description += ", except that " if source == UNGROUPED else "; "
        description += (
            f"{counted(len(np.unique(links)), 'image')} were joined to others with the same "
            f"content, such as {files[links[0, 0]]} and {files[links[0, 1]]}"
        )
    if pixels.pages.any():
        notes.append("the pages of a file stay in one group")
    if alike:
        notes.append(f"{alike:,} alike images were taken for a fixed view or form, and not joined")
    # A record's first image stands for it, since all its pages are in one group.
    namesakes = np.searchsorted(pixels.records, np.array(listing.namesakes, int).reshape(-1, 2))
    if len(namesakes := _between(groups, namesakes)):
        notes.append(f"{len(namesakes):,} test files were joined to training files of their name")
    links = np.vstack([links, namesakes])
    result = _joined(names, groups, links, "; ".join([description, *notes]))
    lost = (_distinct(result.indices, labels) < 2) & (_distinct(groups, labels) > 1)
    if lost.any() and source != UNGROUPED:
        raise InputError(
            f"The groups ({source}) hold copies or rescans of each other's images, and joining "
            "them leaves a class with a single group. Remove the copies, or give --group-by with "
            "a column or pattern that names the page or scene. With --group-by image, the "
            "content alone decides. Related images:"
            + bullets([f"{files[a]} and {files[b]}" for a, b in links], 10)
        )
    return result


def _per_image(listing: Listing, pixels: Pixels, field: str) -> list[str]:
    return [getattr(listing.records[index], field) for index in pixels.records.tolist()]


def _identical(pixels: Pixels) -> np.ndarray:
    first = copies(pixels)
    repeated = np.flatnonzero(first != np.arange(len(first)))
    return np.column_stack([first[repeated], repeated])


def _between(groups: np.ndarray, links: np.ndarray) -> np.ndarray:
    return links[groups[links[:, 0]] != groups[links[:, 1]]]


def _links(pixels: Pixels, groups: np.ndarray, cache: Cache) -> tuple[np.ndarray, np.ndarray]:
    code = [source.text for source in closure(["harness.data.related.content"], own={"harness"})]
    key = short(pixels.digest, groups, code)
    found = cache.get("related", key, partial(_find_links, pixels, groups)).meta
    return found["pairs"], found["distances"]


def _find_links(pixels: Pixels, groups: np.ndarray, stream: BinaryIO) -> dict[str, Any]:
    from harness.data.related.content import find_links

    pairs, distances = find_links(pixels.pack, groups)
    return {"pairs": pairs, "distances": distances}


def _without_fixed_views(
    links: np.ndarray, distances: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, int]:
    """Drop the links that would make most of a class one group, and count their images.

    What most of a class shares is the view of a fixed camera, a form or a letter, not a page.
    """
    most = np.maximum(np.bincount(labels) * 2 / 3, MOST_RESCANS)
    alike = np.zeros(len(labels), bool)
    while True:
        sets = _components(len(labels), links)
        pairs, counts = np.unique(sets * len(most) + labels, return_counts=True)
        views = np.unique(pairs[counts > most[pairs % len(most)]] // len(most))
        if not views.size:
            return links, int(alike.sum())
        keep = np.ones(len(links), bool)
        for view in views:
            inside = sets[links[:, 0]] == view
            keep[inside] = distances[inside] < COPY_RATIO * np.quantile(distances[inside], 0.9)
            alike |= sets == view
        links, distances = links[keep], distances[keep]


def _are_sessions(groups: np.ndarray, links: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most images recur in most of their class's groups, as in `day1`, `day2`, `day3`."""
    sets = _components(len(groups), links) * (labels.max() + 1) + labels
    sets = np.unique(sets, return_inverse=True)[1]
    spread = _distinct(groups, sets)[sets]
    recurs = (spread > 1) & (2 * spread > _distinct(groups, labels)[labels])
    return bool(recurs.mean() > 0.5)


def _in_every_class(links: np.ndarray, labels: np.ndarray) -> bool:
    sets = _components(len(labels), links)
    return bool(np.mean(_distinct(labels, sets)[sets] > labels.max()) > 0.9)


def _distinct(values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """How many different values go with each index in `within`."""
    return np.bincount(np.unique(within * len(values) + values) // len(values))


def _joined(names: np.ndarray, groups: np.ndarray, links: np.ndarray, description: str) -> Groups:
    joined = _components(len(names), groups[links])
    firsts = np.unique(joined, return_index=True)[1]
    return Groups(joined[groups], tuple(names[firsts].tolist()), description)


def _components(count: int, links: np.ndarray) -> np.ndarray:
    if not len(links):  # Most runs, which then need not wait for SciPy to load.
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)
