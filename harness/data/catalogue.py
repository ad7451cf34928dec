"""Joining a listing to its decoded pixels and its final groups."""

from collections.abc import Sequence

import numpy as np

from harness.core.digest import digest
from harness.core.records import Catalogue
from harness.data.files import without_shared_folders
from harness.data.listing import Listing, class_order
from harness.data.pixels import Pixels
from harness.data.related.groups import Groups


def catalogue_of(
    listing: Listing, pixels: Pixels, groups: Groups, order: Sequence[str] = ()
) -> Catalogue:
    classes, ordered = class_order(listing, order)
    records = [listing.records[index] for index in pixels.records.tolist()]
    paged = np.bincount(pixels.records)[pixels.records] > 1
    pages = [
        f"#{page + 1}" if several else ""
        for page, several in zip(pixels.pages.tolist(), paged, strict=True)
    ]
    names = [record.name + page for record, page in zip(records, pages, strict=True)]
    former = [
        listing.former_names.get(r.name, r.name) + page
        for r, page in zip(records, pages, strict=True)
    ]
    label_of = {name: index for index, name in enumerate(classes)}
    labels = np.array([label_of[record.label] for record in records], np.int64)
    columns = dict.fromkeys(column for record in records for column in record.columns)
    height, width = pixels.pack.shapes[0, 1:].tolist()

    def digest_with(names: list[str]) -> str:
        return digest(pixels.digest, names, labels, groups.indices, classes, ordered)

    within = without_shared_folders(names)
    return Catalogue(
        digest=digest_with(within),
        former_digests=(digest_with(former),) if former != within else (),
        names=np.array(names),
        labels=labels,
        groups=groups.indices,
        classes=classes,
        group_names=groups.names,
        ordered=ordered,
        preview=pixels.preview,
        preview_shape=(height, width),
        columns={name: [str(r.columns.get(name, "")) for r in records] for name in columns},
    )
