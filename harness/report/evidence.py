"""The audit's evidence maps as one picture: real test images, and where the method looked."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from harness.analysis.audit.evidence import EvidenceMap
from harness.core.records import Catalogue
from harness.core.text import visible
from harness.evaluation.decision import TIE, decide
from harness.report.drawing import STYLE, WIDTH, shorten

COLOURS = colormaps["RdBu_r"]


def draw_evidence(maps: Sequence[EvidenceMap], catalogue: Catalogue) -> bytes:
    """A PNG with each image above its map. Each map is scaled to its own strongest cell."""
    stream = io.BytesIO()
    with rc_context(STYLE):
        aspect = np.clip(max(m.picture.shape[0] / m.picture.shape[1] for m in maps), 0.5, 1.5)
        figure = Figure(figsize=(WIDTH, 1.1 + 2 * aspect * WIDTH / len(maps)), layout="constrained")
        panels = figure.subplots(2, len(maps), squeeze=False)
        for each, (above, below) in zip(maps, panels.T, strict=True):
            dark, light = np.percentile(each.picture, [0.5, 99.5])
            extent = (0, each.picture.shape[1], each.picture.shape[0], 0)
            for axes in (above, below):
                axes.imshow(each.picture, "gray", vmin=dark, vmax=light, extent=extent)
                axes.set(xticks=[], yticks=[])
                axes.spines[:].set_visible(True)
            support = each.support / (np.abs(each.support).max() or 1)
            below.imshow(support, COLOURS, vmin=-1, vmax=1, alpha=0.65, extent=extent)
            above.set_title(_title(each, catalogue), size=7)
        scale = ScalarMappable(Normalize(-1, 1), COLOURS)
        bar = figure.colorbar(
            scale, ax=panels, location="bottom", shrink=0.5, aspect=35, alpha=0.65
        )
        bar.set_ticks([-1, 0, 1], labels=["against the true class", "no effect", "for it"])
        figure.savefig(stream, format="png", dpi=150)
    return stream.getvalue()


def _title(each: EvidenceMap, catalogue: Catalogue) -> str:
    answer = int(decide(each.scores[None])[0])
    lines = [
        str(catalogue.names[each.image]),
        f"is {catalogue.classes[catalogue.labels[each.image]]}",
        "a tie" if answer == TIE else f"named {catalogue.classes[answer]}",
    ]
    return "\n".join(shorten(visible(line), 30) for line in lines)
