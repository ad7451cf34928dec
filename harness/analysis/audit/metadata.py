"""Checks that need no measurement of the images: metadata, and duplicates."""

from collections import Counter

import numpy as np

from harness.analysis.audit.permutation import permute
from harness.analysis.audit.verdict import Verdict
from harness.core.errors import bullets
from harness.core.records import Catalogue
from harness.data.decode import probe
from harness.data.pixels import copies
from harness.planning.dataset import LoadedDataset

PERMUTATIONS = 499
LEVEL = 0.01


def facts_of(data: LoadedDataset) -> dict[str, list[str]]:
    """Each fact about each image, as text."""
    pack = data.pixels.pack
    facts = {
        "size": [f"{width}x{height}" for _, height, width in pack.shapes.tolist()],
        "depth": [f"{8 * size}-bit" for size in pack.itemsizes.tolist()],
    }
    files = [probe(record.path) if record.path else None for record in data.listing.records]
    pages = zip(data.pixels.records, data.pixels.pages, strict=True)
    headers = [found[page] if (found := files[record]) else None for record, page in pages]
    return facts | {
        "format": [f"{h.format} {h.mode}" if h else "generated" for h in headers],
        "dpi": ["{:.0f}x{:.0f}".format(*h.dpi) if h and h.dpi else "unstated" for h in headers],
        "JPEG tables": [(h and h.jpeg_tables) or "none" for h in headers],
    }


def telling_facts(facts: dict[str, list[str]], data: LoadedDataset) -> dict[str, str]:
    """Each fact that predicts the class, with a line that says how well."""
    catalogue, found = data.catalogue, {}
    for name, texts in facts.items():
        codings = [np.unique(texts, return_inverse=True)[1]]
        if name == "size" and codings[0].max() >= 2 * len(catalogue.classes):
            # Sizes that all differ a little can still fall into a range for each class.
            steps = np.linspace(0, 1, 2 * len(catalogue.classes) + 1)[1:-1]
            sides = data.pixels.pack.shapes[:, 1:].T
            codings += [np.digitize(side, np.quantile(side, steps)) for side in sides]
        scores = [_lookup_accuracy(c, catalogue.labels) for c in codings if _predicts(c, catalogue)]
        if scores:
            found[name] = (
                f"{name} alone sorts {max(scores):.0%} of the images into their class "
                f"(chance {1 / len(catalogue.classes):.0%}; {_examples(texts, catalogue)})"
            )
    return found


def check_metadata(telling: dict[str, str]) -> Verdict:
    if not telling:
        detail = "Size, depth, format, dpi and JPEG tables do not predict the class."
        return Verdict("metadata", "data", True, detail)
    detail = (
        "Metadata predicts the class. Capture and save all classes alike, or a method may learn "
        f"this instead of the device:{bullets(list(telling.values()))}"
    )
    return Verdict("metadata", "data", False, detail)


def check_duplicates(data: LoadedDataset) -> Verdict:
    first, names, labels = copies(data.pixels), data.catalogue.names, data.catalogue.labels
    repeated = np.flatnonzero(first != np.arange(len(first)))
    if not repeated.size:
        return Verdict("duplicates", "data", True, "No two images have the same pixels.")
    clash = labels != labels[first]
    lines = [
        f"{names[i]} = {names[first[i]]} (with different labels)" for i in repeated if clash[i]
    ]
    lines += [f"{names[i]} = {names[first[i]]}" for i in repeated if not clash[i]]
    return Verdict(
        "duplicates",
        "data",
        False,
        f"{len(repeated):,} of the images repeat another. Copies share a group, so they cannot "
        f"leak, but they count twice; remove them:{bullets(lines, 10)}",
    )


def _lookup_accuracy(codes: np.ndarray, labels: np.ndarray) -> float:
    """The balanced accuracy of naming, for each value, the class that it is most typical of."""
    classes = labels.max() + 1
    counts = np.bincount(codes * classes + labels, minlength=(codes.max() + 1) * classes)
    table = counts.reshape(-1, classes)
    return float((table / table.sum(axis=0)).max(axis=1).sum() / classes)


def _predicts(codes: np.ndarray, catalogue: Catalogue) -> bool:
    if codes.min() == codes.max():
        return False
    score, rng = _lookup_accuracy(codes, catalogue.labels), np.random.default_rng(0)
    # Too few groups for a test, but one value a class leaves no doubt.
    if np.isclose(score, 1) and len(np.unique(codes)) == len(catalogue.classes):
        return True
    as_good = 0
    for _ in range(PERMUTATIONS):
        shuffled = permute(catalogue.labels, catalogue.groups, rng)
        as_good += _lookup_accuracy(codes, shuffled) >= score - 1e-12
        if (as_good + 1) / (PERMUTATIONS + 1) > LEVEL:
            return False
    return True


def _examples(texts: list[str], catalogue: Catalogue) -> str:
    """An example class for each of the commonest values."""
    examples: dict[str, str] = {}
    for label, name in enumerate(catalogue.classes):
        values = Counter(texts[i] for i in np.flatnonzero(catalogue.labels == label))
        examples.setdefault(values.most_common(1)[0][0], name)
    return ", ".join(f"'{name}' is mostly {value}" for value, name in list(examples.items())[:4])
