"""The kit that turns a feature function into a baseline."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from harness.contracts.method import Context, Cost, Method, Training, Workload
from harness.contracts.samples import Samples
from harness.errors import Inapplicable, InputError


class FeatureBaseline(Method):
    """Features of single patches, standardised, into a tuned SVM."""

    seconds_per_pixel: ClassVar[float] = 2e-8
    """What `extract` takes on one core, for the plan."""
    min_size: ClassVar[int] = 1
    """The shortest side of a patch that `extract` can work on."""

    tune: bool = True
    """Choose C and gamma on grouped inner folds. Otherwise C is 10 and gamma is `scale`."""
    select: Literal["none", "fusion"] = "none"
    """With `fusion`, five searches vote on the features, inside every fold."""
    keep: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"
    """How many features `select` keeps; `auto` takes the best number on inner folds."""
    criterion: str = "trace"
    """What `select` maximises: the separability `trace`, or a scikit-learn scorer (slow)."""

    @abstractmethod
    def extract(self, patches: np.ndarray) -> np.ndarray:
        """(n, features) numbers from (n, height, width) `uint8` or `uint16` patches."""

    def feature_names(self) -> list[str]:
        """A name for each column of `extract`. Without them, the columns are numbered."""
        return []

    def cost(self, workload: Workload) -> Cost:
        if min(workload.height, workload.width) < self.min_size:
            raise Inapplicable(f"{self.name} needs patches of {self.min_size} px or more")
        pixels = (workload.train_samples + workload.test_samples) * workload.sample_pixels
        return Cost(seconds=1.0, memory=1 << 28, once_seconds=pixels * self.seconds_per_pixel)

    def fit(self, train: Training, context: Context) -> dict[str, Any]:
        from sklearn.svm import SVC

        x = self._features(train.samples)
        mean, scale = x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), np.inf)
        svm = SVC(C=10, class_weight="balanced").fit((x - mean) / scale, train.labels)
        return {"mean": mean, "scale": scale, "svm": svm}

    def score(self, fitted: dict[str, Any], samples: Samples, context: Context) -> np.ndarray:
        x = (self._features(samples) - fitted["mean"]) / fitted["scale"]
        scores = fitted["svm"].decision_function(x)
        return scores if scores.ndim == 2 else np.stack([-scores, scores], 1)

    def _features(self, samples: Samples) -> np.ndarray:
        key = self.model_dump_json(exclude=set(FeatureBaseline.model_fields))
        return samples.features(self._checked, f"extract {key}").astype(np.float64)

    def _checked(self, batch: np.ndarray) -> np.ndarray:
        x = np.asarray(self.extract(batch[:, 0]))
        if x.ndim != 2 or len(x) != len(batch) or not np.isfinite(x).all():
            raise InputError(f"{self.name}: extract must return one row of finite numbers a patch")
        return x
