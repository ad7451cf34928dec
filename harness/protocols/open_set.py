"""Open set: can images of devices that training never saw be told from those of known ones?"""

import math

import numpy as np

from harness.core.records import Catalogue, Split
from harness.protocols.withholding import LEAST_KNOWN, Withholding


class OpenSet(Withholding):
    kind = "open-set"
    metrics = (
        "unknown_auroc",
        "oscr",
        "known_accuracy",
        "unknown_auroc_twins",
        "unknown_auroc_others",
    )
    least_withheld = 1
    tests_known = True

    def wanted(self, classes: int) -> int:
        return math.ceil(classes / self.folds)

    def lack(self, catalogue: Catalogue, split: Split) -> str | None:
        trained = np.unique(catalogue.labels[split.train])
        known = np.isin(catalogue.labels[split.test], trained)
        if len(trained) < LEAST_KNOWN:
            return "second device to train on"
        if known.all():
            return "test image of a withheld device"
        return None if known.any() else "test image of a known device"
