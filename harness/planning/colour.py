"""What `--channel colour` does with images that have no colour."""

import numpy as np

from harness.core.errors import InputError, bullets
from harness.core.records import Catalogue
from harness.core.text import counted

MOST_GREY_GAP = 0.1
"""The most by which two classes may differ in their share of grey images."""


def refuse_grey_classes(dataset: str, coloured: np.ndarray, catalogue: Catalogue) -> None:
    """Any method that sees colour can tell a grey image from a colour one."""
    grey, labels = ~coloured, catalogue.labels
    counts, sizes = np.bincount(labels, grey).astype(int), np.bincount(labels)
    if round(np.ptp(counts / sizes), 6) > MOST_GREY_GAP:
        lines = [
            f"{catalogue.classes[label]}: {counts[label]:,} of {sizes[label]:,} are grey, such as "
            f"{catalogue.names[grey & (labels == label)][0]}"
            for label in np.flatnonzero(counts)
        ]
        raise InputError(
            f"In {dataset}, some classes have more grey images than others, so a method that sees "
            "colour could name the class from that alone. Use --channel grey, or remove the grey "
            f"images:{bullets(lines)}"
        )


def colour_note(coloured: np.ndarray) -> str:
    """For the plan of a run that asked for colour."""
    if not coloured.any():
        return "No image has colour, so every method gets grey."
    note = "Methods marked (colour) get red, green and blue; the others get grey."
    if grey := int((~coloured).sum()):
        note += f" With no colour, and so with three equal planes: {counted(grey, 'image')}."
    return note
