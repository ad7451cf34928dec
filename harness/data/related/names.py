"""Families of file names, such as `page03_crop1` and `page03_crop2`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from harness.core.dataset import Record

_SOURCE = re.compile(
    r"(?<![a-z])(?:page|pg|sheet|doc|document|scene|subject|person|patient)_?\d+(?!\d)"
)
"""Names what an image shows, and so means the same in every class."""
_DERIVED = re.compile(
    r"(?<![a-z])(?:(?:crop(?:ped)?|patch|tile|block|roi|part|piece|region|char|glyph|copy|rescan"
    r"|aug(?:mented)?|rot(?:ated)?|[hv]?flip(?:ped)?|resized|scaled|edited)(?:_?\d+)*"
    r"|x_?\d+_?y_?\d+|y_?\d+_?x_?\d+)(?![a-z])"
)
"""Marks a part or a version of another image."""
_DATE = re.compile(r"(?<!\d)(19|20)\d\d_?[01]\d_?[0-3]\d")
_ENDING = re.compile(r"\.[a-z][a-z\d]{1,3}$")
LEAST_FAMILIES = 3


def name_families(records: Sequence[Record]) -> list[str | None]:
    """The family of each record, or None.

    A running number (`IMG_0001`, `Nikon_D70_0_1234`) makes no family, and nor does a beginning
    that most of a class shares.
    """
    classes = defaultdict(list)
    for index, record in enumerate(records):
        classes[record.label].append(index)
    families: list[str | None] = [None] * len(records)
    for label, members in classes.items():
        names = [records[index].name for index in members]
        for index, family in zip(members, _class_families(names, label), strict=True):
            families[index] = family
    return families


def names_a_source(name: str) -> bool:
    """Such as `page03` and `Sheet 2`, unlike `day1`."""
    return _source(_words(name)) is not None


def _class_families(names: list[str], label: str) -> list[str | None]:
    label_word = re.compile(rf"(?<![^_]){re.escape(_words(label))}(?![^_])")
    stems = [_words(_ENDING.sub("", name.rpartition("/")[2].casefold())) for name in names]
    roots = [_words(_DERIVED.sub("", label_word.sub("", stem))) for stem in stems]
    sources = [_source(root) for root in roots]
    if len(set(sources)) < LEAST_FAMILIES and not any(map(_DERIVED.search, stems)):
        sources = [None] * len(names)
    numbered = _numbered_parts(roots) if not any(sources) else [None] * len(names)
    # `a.tif`, `a.jpg` and `a_crop2.png`. In other folders, `IMG_0001` is another photograph.
    versions = [
        f"{name.rpartition('/')[0]}/{root}" for name, root in zip(names, roots, strict=True)
    ]
    counts = Counter(versions)
    return [
        source or part or (version if 1 < counts[version] < len(names) and root else None)
        for source, part, version, root in zip(sources, numbered, versions, roots, strict=True)
    ]


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def _source(root: str) -> str | None:
    """The name up to its last page or scene number."""
    ends = [match.end() for match in _SOURCE.finditer(root)]
    return root[: ends[-1]] if ends else None


def _numbered_parts(roots: list[str]) -> list[str | None]:
    """Beginnings whose endings recur, as in `017_1`, `017_2`, `018_1`, `018_2`."""
    words = [re.sub(r"(?<=\d)(?=[a-z]$)", "_", root).split("_") for root in roots]
    if not any(map(_DATE.search, roots)):
        for cut in range(min(4, max(map(len, words)) - 1), 0, -1):
            starts = ["_".join(each[:-cut] or each) for each in words]
            endings = {tuple(each[-cut:]) for each in words if len(each) > cut}
            sizes = Counter(starts).values()
            families = sum(size > 1 for size in sizes)
            recur = len(endings) <= min(3 * max(sizes), 0.8 * len(set(roots)))
            if families >= LEAST_FAMILIES and max(sizes) <= 2 / 3 * len(roots) and recur:
                return list(starts)
    return [None] * len(roots)
