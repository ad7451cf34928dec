"""The names of exported files, which say what data and protocol they hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from harness.analysis.ranking import Ranking
from harness.core.digest import short

MOST_DATASET, MOST_PROTOCOL = 40, 80


def file_stems(rankings: Sequence[Ranking]) -> list[str]:
    """A different one for each ranking, also where file names ignore case."""
    stems = [_stem(ranking) for ranking in rankings]
    uses = Counter(stem.lower() for stem in stems)
    return [
        stem if uses[stem.lower()] == 1 else f"{stem}-{_digest(ranking)}"
        for stem, ranking in zip(stems, rankings, strict=True)
    ]


def slug(text: str) -> str:
    """ASCII letters, digits and hyphens, which LaTeX's `input` takes as they are."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub("[^A-Za-z0-9]+", "-", unaccented).strip("-")


def _stem(ranking: Ranking) -> str:
    """Without the repeats, so that a paper's files are replaced when more are run."""
    setup = ranking.first.setup
    words = [ranking.name[-MOST_DATASET:], *ranking.marks]
    words.append(setup.protocol.label.removesuffix("UNGROUPED")[:MOST_PROTOCOL])
    if setup.seed:
        words.append(f"seed {setup.seed}")
    # Colour results are ranked with the grey ones.
    if setup.channel not in ("grey", "colour"):
        words.append(setup.channel)
    return slug(" ".join(words))


def _digest(ranking: Ranking) -> str:
    setup = ranking.first.setup
    return short(setup.dataset_digest, setup.protocol.settings, setup.grouping)[:6]
