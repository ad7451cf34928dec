"""Verification: do two images share a source, when training saw neither device nor group?"""

import math

import numpy as np

from harness.core.records import Catalogue, Split
from harness.protocols.withholding import LEAST_KNOWN, Withholding


class Verification(Withholding):
    kind = "verification"
    metrics = ("eer", "cllr", "cllr_min", "eer_twins", "eer_others")
    least_withheld = 2
    tests_known = False

    def wanted(self, classes: int) -> int:
        """A third, or as many as it takes for a repeat to test every device."""
        return max(self.least_withheld, round(classes / 3), math.ceil(classes / self.folds))

    def lack(self, catalogue: Catalogue, split: Split) -> str | None:
        if len(np.unique(catalogue.labels[split.train])) < LEAST_KNOWN:
            return "second device to train on"
        labels, groups = catalogue.labels[split.test], catalogue.groups[split.test]
        devices = len(np.unique(labels))
        if devices < self.least_withheld:
            return "second device to test"
        if len(np.unique([labels, groups], axis=1).T) == devices:
            return "two test images of one device from different groups"
        return None
