"""Choosing a few of many patches, at random but from all over the image."""

import numpy as np


def spread(corners: np.ndarray, cap: int, rng: np.random.Generator) -> np.ndarray:
    """At most `cap` of the (top, left) rows, in their given order. A cap of 0 keeps all.

    The patches are halved again and again across their longer extent, into `cap` compact cells
    of about equal count, and one is drawn from each cell.
    """
    if not 0 < cap < len(corners):
        return corners
    chosen, cells = [], [(np.arange(len(corners)), cap)]
    while cells:
        members, draws = cells.pop()
        if draws == 1:
            chosen.append(members[rng.integers(len(members))])
            continue
        places = corners[members]
        members = members[np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")]
        half = draws // 2
        cut = len(members) * half // draws
        cells += [(members[:cut], half), (members[cut:], draws - half)]
    return corners[np.sort(chosen)]
