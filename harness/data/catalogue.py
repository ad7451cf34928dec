"""Joining a listing to its decoded pixels: the final names, labels and groups."""

from collections.abc import Sequence

import numpy as np

from harness.core.digest import digest
from harness.core.records import Catalogue
from harness.data.listing import Listing, class_order
from harness.data.pixels import Pixels


def copies(pixels: Pixels) -> np.ndarray:
    """For each image, the first one that has the same pixels."""
    _, first, inverse = np.unique(pixels.hashes.view("V32"), return_index=True, return_inverse=True)
    return first[inverse.ravel()]


def catalogue_of(
    listing: Listing, pixels: Pixels, order: Sequence[str] = (), *, grouped: bool = True
) -> Catalogue:
    classes, ordered = class_order(listing, order)
    records = [listing.records[index] for index in pixels.records.tolist()]
    paged = np.bincount(pixels.records)[pixels.records] > 1
    names = [
        f"{record.name}#{page + 1}" if several else record.name
        for record, page, several in zip(records, pixels.pages.tolist(), paged, strict=True)
    ]
    label_of = {name: index for index, name in enumerate(classes)}
    labels = np.array([label_of[record.label] for record in records], np.int64)
    stated = [(record.group if grouped else None) or record.name for record in records]
    groups, group_names = _merged(stated, copies(pixels))
    height, width = pixels.pack.shapes[0, 1:].tolist()
    return Catalogue(
        digest=digest(pixels.digest, names, labels, groups, classes, ordered),
        names=np.array(names),
        labels=labels,
        groups=groups,
        classes=classes,
        group_names=group_names,
        ordered=ordered,
        preview=pixels.preview,
        preview_shape=(height, width),
    )


def _merged(stated: list[str], twins: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """The stated groups, joined wherever they hold the same image."""
    names, groups = np.unique(stated, return_inverse=True)
    if (groups != groups[twins]).any():
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array((np.ones(len(groups)), (groups, groups[twins])), (len(names),) * 2)
        _, joined = connected_components(links, directed=False)
        names, groups = names[np.unique(joined, return_index=True)[1]], joined[groups]
    return groups.astype(np.int64), tuple(names.tolist())
