"""The size of a configuration's folds, and whether the data can supply them."""

from collections.abc import Sequence

import numpy as np

from harness.core.errors import Inapplicable, bullets
from harness.core.method import Method, Workload
from harness.core.records import Split
from harness.patches.cut import Layouts
from harness.patches.degrade import augmentations
from harness.planning.dataset import LoadedDataset
from harness.planning.patching import Patches


def workload_of(
    data: LoadedDataset, patches: Patches, method: Method, splits: Sequence[Split], device: str
) -> Workload:
    """The largest fold. Raises `Inapplicable` when the data cannot supply the folds."""
    layouts, catalogue = patches.layouts, data.catalogue
    if len(catalogue.classes) < method.least_classes:
        raise Inapplicable(
            f"it needs at least {method.least_classes} classes (a subfolder or a label each), and "
            f"these are all that the data has:{bullets(catalogue.classes)}"
        )
    if method.position_bound():
        _require_one_size(data)
    jointly = method.reads() == "slots"
    per_cut = 1 if jointly else layouts.slots
    split = max(splits, key=lambda each: layouts.counts[each.train].sum())
    train, test = int(layouts.counts[split.train].sum()), int(layouts.counts[split.test].sum())
    if split.quota:
        _require_quota(data, layouts, splits, split.quota)
        train, test = (count * len(catalogue.classes) for count in split.quota)
    versions = 1 + len(augmentations(method.augmented_with()))
    height, width = layouts.sizes.max(axis=0).tolist()
    return Workload(
        train_samples=train * per_cut * versions,
        test_samples=test * per_cut,
        train_images=min(len(split.train), train) * versions,
        slots=layouts.slots if jointly else 1,
        height=height,
        width=width,
        classes=len(catalogue.classes),
        patcher_slots=layouts.slots,
        strips=patches.strips,
        uniform=bool((layouts.sizes == layouts.sizes[0]).all()),
        shortest_side=int(layouts.sizes.min()),
        bits=data.pixels.pack.bits,
        device=device,
        channels=patches.cut.channels,
        versions=versions,
    )


def _require_one_size(data: LoadedDataset) -> None:
    shapes = data.pixels.pack.shapes[:, 1:]
    sizes, counts = np.unique(shapes, axis=0, return_counts=True)
    if len(sizes) > 1:
        height, width = usual = sizes[counts.argmax()]
        odd = np.flatnonzero((shapes != usual).any(axis=1))
        lines = [f"{data.catalogue.names[i]}: {shapes[i, 1]}x{shapes[i, 0]} px" for i in odd]
        raise Inapplicable(
            "it compares fixed positions, so all images need one size. Most are "
            f"{width}x{height} px; remove these, or choose another method:{bullets(lines)}"
        )


def _require_quota(
    data: LoadedDataset, layouts: Layouts, splits: Sequence[Split], quota: tuple[int, int]
) -> None:
    labels, classes = data.catalogue.labels, data.catalogue.classes
    for split in splits:
        sides = zip(("train", "test"), (split.train, split.test), quota, strict=True)
        for side, images, wanted in sides:
            found = np.bincount(labels[images], layouts.counts[images], len(classes)).astype(int)
            if found.min() < wanted:
                raise Inapplicable(
                    f"the hold-out asks for {wanted} {side} samples a class, and with groups kept "
                    f"apart '{classes[found.argmin()]}' has {found.min()} in repeat "
                    f"{split.repeat}. Add images, or lower `{side}` in the grid's protocol."
                )
