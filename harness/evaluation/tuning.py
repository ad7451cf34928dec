"""Any method, with parameters that each fit chooses on grouped folds of its training side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from harness.core.dealing import deal_groups
from harness.core.errors import Inapplicable
from harness.core.method import Context, Cost, Log, Method, Training, Workload
from harness.core.samples import Samples
from harness.evaluation.decision import correctness, fuse
from harness.evaluation.fold import fit_method, score_samples

INNER_FOLDS = 3
TABLE = "tuned_parameters"
"""In a fold's log, with a row for each candidate."""
_CHOICE, _STATE = "tuned.candidate", "tuned.state"


@dataclass(frozen=True)
class SearchSpace:
    """The values that are tried. A candidate is one combination of them."""

    values: dict[str, list[Any]]
    """For each tuned parameter, as JSON holds them."""
    labels: tuple[str, ...]
    """For each candidate, such as `rate=0.1,batch=8`."""
    changes: tuple[dict[str, Any], ...]
    """For each candidate, the parameters in which it differs from the first."""


class Chosen(NamedTuple):
    """What a tuned method's fit returns."""

    candidate: int
    fitted: Any


class InnerScore(NamedTuple):
    """Balanced accuracies on the inner folds. The second one only settles ties in the first."""

    per_image: float
    per_sample: float


class Tuned(Method):
    """Mixed into a method's class, so that its name and all that it declares stay the same.

    The parameters are those of the first candidate. Every hook that depends on them, or that is
    handed what was fitted, must be passed on to the candidates here.
    """

    untuned: ClassVar[type[Method]]
    search_space: SearchSpace = Field(exclude=True)

    @classmethod
    def of(cls, candidates: Mapping[str, Method], keys: Sequence[str]) -> "Tuned":
        """From methods of one class, by label, which differ in the parameters `keys`."""
        methods = list(candidates.values())
        first, dumps = dict(methods[0]), [each.model_dump(mode="json") for each in methods]
        space = SearchSpace(
            values={key: _distinct([dump[key] for dump in dumps]) for key in keys},
            labels=tuple(candidates),
            changes=tuple({k: v for k, v in each if _differ(v, first[k])} for each in methods),
        )
        tuned = _tuned_class(type(methods[0]))
        return tuned.model_construct(methods[0].model_fields_set, **first, search_space=space)

    @model_serializer(mode="wrap")
    def _as_in_a_grid(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return dump(self) | {key: {"tune": each} for key, each in self.search_space.values.items()}

    def candidates(self) -> list[Method]:
        own = {key: value for key, value in self if key in self.untuned.model_fields}
        return [self.untuned.model_construct(**own | each) for each in self.search_space.changes]

    def external_digest(self) -> str:
        return "".join(each.external_digest() for each in self.candidates())

    def position_bound(self) -> bool:
        return any(each.position_bound() for each in self.candidates())

    def precision_on(self, workload: Workload) -> str:
        return " or ".join(_distinct([each.precision_on(workload) for each in self.candidates()]))

    def canonical(self, workload: Workload) -> Self:
        return self

    def cost(self, workload: Workload) -> Cost:
        checked = workload.train_samples // INNER_FOLDS
        smaller = replace(
            workload,
            train_samples=workload.train_samples - checked,
            test_samples=checked,
            train_images=workload.train_images - workload.train_images // INNER_FOLDS,
        )
        inner, final = [], []
        for label, candidate in zip(self.search_space.labels, self.candidates(), strict=True):
            try:
                inner.append(candidate.cost(smaller))
                final.append(candidate.cost(workload))
            except Inapplicable as reason:
                raise Inapplicable(f"with {label}, {reason}") from None
        return Cost(
            seconds=INNER_FOLDS * sum(c.seconds for c in inner) + max(c.seconds for c in final),
            memory=max(c.memory for c in inner + final),
            threads=max(c.threads for c in final),
            once_seconds=sum(c.once_seconds for c in final),
            disk=sum(c.disk for c in final),
        )

    def fit(self, train: Training, context: Context) -> Chosen:
        candidates, space = self.candidates(), self.search_space
        folds = list(inner_folds(train, np.random.default_rng(context.seed)))
        if len({label for _, check in folds for label in np.unique(check.labels)}) < 2:
            raise Inapplicable(
                f"tuning {', '.join(space.values)} needs two classes that each have two or more "
                "groups on the training side. Add groups, use more folds, or give a single value"
            )
        scores = [_inner_score(candidate, folds, context) for candidate in candidates]
        if not (finished := {i: score for i, score in enumerate(scores) if score is not None}):
            raise FloatingPointError(
                f"{self.name} diverged with each of {'; '.join(space.labels)}. Try lower rates."
            )
        best = max(finished, key=finished.__getitem__)
        fitted = fit_method(candidates[best], train, context)
        values = candidates[best].model_dump(mode="json")
        context.log.note(**{f"tuned.{key}": str(values[key]) for key in space.values})
        context.log.table(
            TABLE,
            candidate=space.labels,
            inner_balanced_accuracy=np.array([s.per_image if s else None for s in scores]),
            chosen=np.arange(len(scores)) == best,
        )
        return Chosen(best, fitted)

    def score(self, fitted: Chosen, samples: Samples, context: Context) -> np.ndarray:
        return self.candidates()[fitted.candidate].score(fitted.fitted, samples, context)

    def embed_samples(
        self, fitted: Chosen, samples: Samples, context: Context
    ) -> np.ndarray | None:
        return self.candidates()[fitted.candidate].embed_samples(fitted.fitted, samples, context)

    def own_threshold(self, fitted: Chosen, samples: Samples) -> float | None:
        return self.candidates()[fitted.candidate].own_threshold(fitted.fitted, samples)

    def dump(self, fitted: Chosen) -> dict[str, Any]:
        dumped = self.candidates()[fitted.candidate].dump(fitted.fitted)
        # A plain dict stays flat, so that it is still saved without pickle.
        state = dumped if type(dumped) is dict else {_STATE: dumped}
        return state | {_CHOICE: fitted.candidate}

    def restore(self, saved: dict[str, Any], context: Context) -> Chosen:
        state = dict(saved)
        chosen = state.pop(_CHOICE)
        return Chosen(chosen, self.candidates()[chosen].restore(state.get(_STATE, state), context))


def inner_folds(train: Training, rng: np.random.Generator) -> Iterator[tuple[Training, Training]]:
    """Pairs of sides to fit on and to check on. No group is on both, and a fit has every class.

    As on the test side, only unaltered images are checked.
    """
    original = True if train.versions is None else train.versions == 0
    fold = deal_groups(train.labels, train.groups, [1] * INNER_FOLDS, rng)
    for held in range(INNER_FOLDS):
        unseen = ~np.isin(train.labels, train.labels[fold != held])
        withheld = (fold == held) & ~np.isin(train.groups, train.groups[unseen])
        # Samples are listed class by class, so their order would give the labels away.
        check = rng.permutation(np.flatnonzero(withheld & original))
        if len(check):
            yield _part(train, np.flatnonzero(~withheld)), _part(train, check)


def _inner_score(
    method: Method, folds: Sequence[tuple[Training, Training]], context: Context
) -> InnerScore | None:
    """None when its training diverges, which is an answer about a rate and no fault of the fold."""
    parts = []
    for fit, check in folds:
        inner = replace(context, log=Log())
        try:
            fitted = fit_method(method, fit, inner)
        except FloatingPointError:
            return None
        parts.append(score_samples(method, fitted, check.samples, inner, fit.classes))
        del fitted  # Two at once would need more memory than the plan allows.
    scores = np.concatenate(parts)
    labels = np.concatenate([check.labels for _, check in folds])
    images = np.concatenate([check.images for _, check in folds])
    image_labels = labels[np.unique(images, return_index=True)[1]]
    return InnerScore(
        _balanced_accuracy(fuse(scores, images)[1], image_labels),
        _balanced_accuracy(scores, labels),
    )


def _balanced_accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    """Rounded, so that equal scores tie in whatever order they were summed."""
    right = correctness(scores, labels)
    return round(float(np.mean([right[labels == each].mean() for each in np.unique(labels)])), 12)


def _part(train: Training, rows: np.ndarray) -> Training:
    values = {field.name: getattr(train, field.name) for field in fields(train)}
    columns: dict[str, Any] = {
        name: value[rows]
        for name, value in values.items()
        if isinstance(value, np.ndarray | Samples)
    }
    return replace(train, **columns, validation=None)


def _distinct(values: Sequence[Any]) -> list[Any]:
    return [value for i, value in enumerate(values) if value not in values[:i]]


def _differ(first: Any, second: Any) -> bool:
    return first is not second and first != second


@cache
def _tuned_class(method: type[Method]) -> type[Tuned]:
    # The module says whose method it is: a saved model of a built-in never loads a pickle.
    body = {"__module__": method.__module__, "untuned": method}
    return type(f"Tuned{method.__name__}", (Tuned, method), body)
