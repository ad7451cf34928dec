"""A baseline that recognises what it was trained on, so that any leak scores far above chance."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import harness


class Memoriser(harness.FeatureBaseline):
    """The label of the training patch with the nearest thumbnail."""

    name = "memoriser"

    def extract(self, patches):
        count, height, width = patches.shape
        blocks = patches[:, : height // 4 * 4, : width // 4 * 4].astype(np.float32)
        return blocks.reshape(count, 4, height // 4, 4, -1).mean(axis=(2, 4)).reshape(count, -1)

    def classifier(self, seed):
        return KNeighborsClassifier(1)


@harness.hookimpl
def harness_baselines():
    return [Memoriser]
