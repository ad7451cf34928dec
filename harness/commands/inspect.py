"""`harness inspect`: a dataset's metadata and duplicates, and a picture of what a patcher cuts."""

from dataclasses import dataclass
from pathlib import Path

from harness.analysis.audit.metadata import (
    check_duplicates,
    check_metadata,
    facts_of,
    telling_facts,
)
from harness.analysis.audit.verdict import Verdict
from harness.commands.resources import Resources
from harness.core.digest import short
from harness.core.files import atomic, require_ours
from harness.planning.dataset import LoadedDataset, open_dataset
from harness.planning.grid.expand import Expansion
from harness.planning.grid.request import Request
from harness.planning.grid.spec import component_specs, label_of
from harness.planning.patching import Patches, place_patchers
from harness.report.patches import draw_patches
from harness.store.results import Store

DEFAULT_NAME = "harness-inspect.png"


@dataclass(frozen=True)
class Inspection:
    data: LoadedDataset
    facts: dict[str, list[str]]
    verdicts: list[Verdict]
    patcher: str
    patches: Patches | Exception
    """An exception says why the patcher does not apply. Then there is no picture."""


def inspect(request: Request, patcher: str | None, out: Path) -> Inspection:
    """Without a patcher, the dataset's default is drawn."""
    store = Store()
    # Not every picture format can carry a marker, so the digests of our pictures are kept.
    written = store.home / "inspected"
    if not (out.is_file() and (written / short(out.read_bytes())).exists()):
        markers = [b"Matplotlib"] if out.name == DEFAULT_NAME else []
        require_ours(out, *markers)
    expansion = Expansion(request)
    with Resources().local_pool(store) as pool:
        data = open_dataset(expansion.datasets[0].source, expansion.grid, pool)
        spec = expansion.default_patcher("crops" if data.crops else "images")
        if patcher:
            spec, *_ = component_specs(patcher, "patcher", expansion.registry)
        chosen = spec.build(data.patcher_defaults)
        [patches] = place_patchers(data, [chosen], expansion.grid.seed, pool)
    if not isinstance(patches, Exception):
        picture = draw_patches(data, patches, out.suffix)
        with atomic(out, durable=False) as stream:
            stream.write(picture)
        written.mkdir(parents=True, exist_ok=True)
        (written / short(picture)).touch()
    facts = facts_of(data)
    verdicts = [check_metadata(telling_facts(facts, data)), check_duplicates(data)]
    return Inspection(data, facts, verdicts, label_of(chosen), patches)
