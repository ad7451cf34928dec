"""Methods that should fail. Where one succeeds, the data holds a shortcut."""

import numpy as np

import harness


class Majority(harness.Method):
    """Control: always the class with the most training images. It reads no pixel."""

    name = "majority"
    control = True
    score_meaning = "the share of training images in the class, the same for every image"

    def cost(self, workload: harness.Workload) -> harness.Cost:
        return harness.Cost(seconds=0.001, memory=64 * workload.train_samples)

    def fit(self, train: harness.Training, context: harness.Context) -> dict[str, np.ndarray]:
        _, first = np.unique(train.images, return_index=True)
        return {"shares": np.bincount(train.labels[first], minlength=train.classes) / len(first)}

    def score(
        self, fitted: dict[str, np.ndarray], samples: harness.Samples, context: harness.Context
    ) -> np.ndarray:
        shares = fitted["shares"].copy()
        commonest = np.flatnonzero(shares == shares.max())
        # A tie would name no class, so of equally common classes it chooses the first.
        shares[commonest[1:]] -= 1e-9
        return np.tile(shares, (len(samples), 1))


class Brightness(harness.FeatureBaseline):
    """Control: the SVM on a patch's mean and standard deviation alone."""

    name = "brightness"
    control = True
    seconds_per_pixel = 1e-9

    def extract(self, patches: np.ndarray) -> np.ndarray:
        # Integer sums are exact, and need no floating-point copy of a whole scan.
        count = patches[0].size
        mean = patches.sum(axis=(1, 2), dtype=np.uint64) / count
        square = np.einsum("nij,nij->n", patches, patches, dtype=np.uint64) / count
        return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))], axis=1)

    def feature_names(self) -> list[str]:
        return ["mean", "standard_deviation"]


@harness.hookimpl
def harness_baselines() -> list[type[harness.Method]]:
    return [Majority, Brightness]
