"""The kit that turns a feature function into a baseline."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveInt, field_validator

from harness.core.errors import Inapplicable, InputError, suggest
from harness.core.method import Augment, Context, Cost, Log, Method, Training, Workload
from harness.core.samples import Samples
from harness.kits.features import (
    colour,
    estimate,
    estimators,
    inner,
    nystroem,
    scaling,
    svm,
    tuning,
)
from harness.kits.features.kernel import scale_gamma
from harness.kits.features.selection import Fusion, check_criterion

UNNAMED_FEATURES = 100
"""How many features the plan assumes when a baseline does not name them."""


class FeatureBaseline(Method):
    """Features of single patches, standardised, into a tuned SVM."""

    seconds_per_pixel: ClassVar[float] = 2e-8
    """What `extract` takes on one core, for the plan."""
    min_size: ClassVar[int] = 1
    """The shortest side of a patch that `extract` can work on."""
    score_meaning: ClassVar[str] = (
        "the tanh of the SVM's margin between the class and the strongest other class, averaged "
        "over the patches: from -1 to 1, and above 0 favours the class; not a probability"
    )

    tune: bool = True
    """Choose C and gamma on grouped inner folds. Otherwise C is 10 and gamma is `scale`."""
    select: Literal["none", "fusion"] = "none"
    """With `fusion`, five searches vote on the features, inside every fold."""
    keep: PositiveInt | Literal["auto"] = "auto"
    """How many features `select` keeps; `auto` takes the best number on inner folds."""
    criterion: str = "trace"
    """What `select` maximises: the separability `trace`, or a scikit-learn scorer (slow)."""
    degraded_copies: Augment = None

    @abstractmethod
    def extract(self, patches: np.ndarray) -> np.ndarray:
        """(n, features) finite numbers from (n, height, width) `uint8` or `uint16` patches."""

    def feature_names(self) -> list[str]:
        """A name for each column of `extract`. Without them, the columns are numbered."""
        return []

    def extract_colour(self, patches: np.ndarray) -> np.ndarray:
        """As `extract`, from (n, 3, height, width), for a baseline that sets `uses_colour`.

        By default, `extract` of red, green and blue, and of red and blue less green.
        """
        return np.hstack([self.extract(plane) for plane in colour.planes(patches)])

    def colour_feature_names(self) -> list[str]:
        """A name for each column of `extract_colour`. Override the two together."""
        if type(self).extract_colour is not FeatureBaseline.extract_colour:
            return []
        return [f"{plane}_{name}" for plane in colour.PLANES for name in self.feature_names()]

    def classifier(self, seed: int) -> Any:
        """Override this to return a scikit-learn classifier, which replaces the tuned SVM."""
        return None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        replaced = cls.classifier is not FeatureBaseline.classifier
        if replaced and cls.score_meaning == FeatureBaseline.score_meaning:
            cls.score_meaning = (
                "the classifier's probability for the class, or its decision value if it gives "
                "none, averaged over the patches; not calibrated"
            )

    @field_validator("criterion")
    @classmethod
    def _known_criterion(cls, name: str) -> str:
        if name != "trace":
            from sklearn.metrics import get_scorer_names

            if name not in (valid := get_scorer_names()):
                raise ValueError(f"'{name}' is no scorer. {suggest(name, ['trace', *valid])}")
        return name

    def augmented_with(self) -> str | None:
        return self.degraded_copies

    def cost(self, workload: Workload) -> Cost:
        self._require_size(workload.shortest_side or min(workload.height, workload.width))
        named = len(self._names(workload.channels))
        features = named or UNNAMED_FEATURES
        samples = workload.train_samples + workload.test_samples
        seconds = estimate.seconds(workload, features, self.tune)
        memory = estimate.memory(workload, features)
        if self.select == "fusion":
            memory += estimate.selection_memory(features)
            check_criterion(self.criterion, named)
            runs = 1 + inner.FOLDS if self.keep == "auto" else 1
            seconds += runs * estimate.selection_seconds(features, self.criterion == "trace")
        return Cost(
            seconds=seconds,
            memory=memory,
            once_seconds=samples * workload.sample_pixels * self.seconds_per_pixel,
            disk=8 * samples * features,
        )

    def fit(self, train: Training, context: Context) -> dict[str, Any]:
        features, rng = self._features(train.samples), np.random.default_rng(context.seed)
        width, state = features.shape[1], scaling.fit(features)
        x = scaling.apply(state, features, np.float32)
        del features
        classifier = self.classifier(context.seed % 2**32)
        if self.select == "fusion":
            fusion = Fusion(x, train.labels, train.groups, self.criterion, classifier, rng)
            kept = fusion.select(fusion.best_size() if self.keep == "auto" else self.keep)
            x, state = x.take(kept, axis=1), {key: value[kept] for key, value in state.items()}
            names = self._names(train.samples.channels) or [f"feature_{i}" for i in range(width)]
            context.log.tally("selected_features", [names[column] for column in state["columns"]])
        context.log.note(features=x.shape[1])
        if classifier is not None and x.shape[1]:
            model = {"classifier": estimators.fit(classifier, x, train.labels)}
        else:
            model = fit_svm(x, train, self.tune, rng, context.log)
        return {"width": width, **state, **model}

    def score(self, fitted: dict[str, Any], samples: Samples, context: Context) -> np.ndarray:
        features = self._features(samples)
        if features.shape[1] != fitted["width"]:
            raise InputError(
                f"{self.name} was fitted on {fitted['width']} features, but these patches give "
                f"{features.shape[1]}. Make `extract` return as many for every patch."
            )
        x = scaling.apply(fitted, features)
        if "classifier" in fitted:
            return estimators.score(fitted["classifier"], x)
        return svm.score(fitted, x)

    def embed_samples(
        self, fitted: dict[str, Any], samples: Samples, context: Context
    ) -> np.ndarray:
        """All the features: those that `select` drops may still tell a new device apart."""
        return self._features(samples)

    def _features(self, samples: Samples) -> np.ndarray:
        # The kit's parameters leave the features as they are, so its variants share one cache.
        own = self.model_dump_json(exclude=set(FeatureBaseline.model_fields))
        return samples.features(self._extract_checked, f"extract {own}")

    def _names(self, channels: int) -> list[str]:
        return self.colour_feature_names() if channels == 3 else self.feature_names()

    def _require_size(self, side: int) -> None:
        if side < self.min_size:
            raise Inapplicable(
                f"{self.name} needs patches of at least {self.min_size} px a side, and one has "
                f"{side}. Give the patcher a larger size."
            )

    def _extract_checked(self, batch: np.ndarray) -> np.ndarray:
        self._require_size(min(batch.shape[-2:]))
        extract, naming = self.extract, self.feature_names
        if batch.ndim == 5:
            extract, naming = self.extract_colour, self.colour_feature_names
        x, names = np.asarray(extract(batch[:, 0])), naming()
        returned = f"{self.name}: `{extract.__name__}` returned"
        if x.ndim != 2 or len(x) != len(batch) or not x.size or x.dtype.kind not in "biuf":
            raise InputError(
                f"{returned} {x.dtype} of shape {x.shape} for {len(batch)} patches. "
                f"Return real numbers of shape ({len(batch)}, features)."
            )
        if names and len(names) != x.shape[1]:
            raise InputError(
                f"{returned} {x.shape[1]} features, but `{naming.__name__}` has {len(names)}. "
                "Give one name for each column."
            )
        if not np.isfinite(x).all():
            column = int(np.isfinite(x).all(axis=0).argmin())
            raise InputError(
                f"{returned} NaN or infinity for feature "
                f"{names[column] if names else column}. Every feature must be finite, also on a "
                "blank patch: look for a division by zero or a logarithm of it."
            )
        return x if x.dtype == np.float32 else x.astype(np.float64, copy=False)


def fit_svm(
    x: np.ndarray, train: Training, tune: bool, rng: np.random.Generator, log: Log
) -> dict[str, Any]:
    """Tune and fit the SVM on standardised features, and log the choices."""
    cost, gamma = svm.DEFAULT_C, scale_gamma(x.shape[1])
    if tune and (folds := inner.InnerFolds.draw(train.labels, train.groups, rng)).splits:
        cost, gamma = tuning.tune(x, train.labels, train.images, folds)
    elif tune:
        log.note(tuning="skipped: too few groups for inner folds")
    log.note(C=cost, gamma=gamma)
    if nystroem.needed(counts := np.bincount(train.labels)):
        log.note(kernel="Nystroem approximation", landmarks=nystroem.landmarks(counts))
        return nystroem.fit(x, train.labels, cost, gamma, rng)
    log.note(kernel="exact")
    return svm.fit_exact(x, train.labels, cost, gamma)
