"""The base of every network plugin: supply `build`, and get the one trainer."""

from typing import Any

import numpy as np

from harness.core.method import Context, Cost, Training, Workload
from harness.core.samples import Samples
from harness.kits.cnn import embedding, sizing, trainer
from harness.kits.cnn.fitted import Fitted
from harness.kits.cnn.trainable import Trainable


class Model(Trainable):
    """A network. Only `build` is required; the other hooks of `Trainable` adjust the trainer."""

    def cost(self, workload: Workload) -> Cost:
        return sizing.estimate(self, workload)

    def fit(self, train: Training, context: Context) -> Fitted:
        return trainer.fit(self, train, context)

    def score(self, fitted: Fitted, samples: Samples, context: Context) -> np.ndarray:
        return fitted.logits(samples).cpu().double().softmax(1).numpy()

    def embed_samples(
        self, fitted: Fitted, samples: Samples, context: Context
    ) -> np.ndarray | None:
        return embedding.embed(fitted, samples)

    def dump(self, fitted: Fitted) -> dict[str, Any]:
        return fitted.arrays()

    def restore(self, saved: dict[str, Any], context: Context) -> Fitted:
        channels = saved.get("channels", 1)  # Release 0.2.0 had no colour.
        return Fitted.of_arrays(self._builder(channels), saved, context, channels)
