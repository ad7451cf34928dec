"""Whether two images share a source: the calibration, and the answer for each pair."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from harness.analysis.casework.rates import basis_of, log10_lr, rate_of, ratios_of
from harness.analysis.casework.records import Questioned, WeighedPair
from harness.analysis.casework.wording import ONE_DEVICE, TWO_DEVICES, ratio_in_words
from harness.core.records import Result
from harness.evaluation.embedding import EmbeddingSpace
from harness.evaluation.likelihood_ratio import Calibration
from harness.evaluation.pairs import Pairs, support_of
from harness.store.validation import Matching, Rate, Validation


def calibrate_matching(result: Result) -> Matching:
    """From a result of `verification`.

    For the error rates, each fold's pairs get their ratios from the other folds' calibration.
    """
    catalogue, folds = result.catalogue, result.folds
    labels, groups = catalogue.labels, catalogue.groups

    def fitted(pairs: Pairs) -> Calibration:
        support = support_of(pairs.first, pairs.second, labels, groups)
        return Calibration.fit(pairs.similarity, pairs.same, support, pairs.weights)

    pairs, matched = Pairs.of(folds, catalogue), []
    for fold in folds:
        others = Pairs.of([other for other in folds if other is not fold], catalogue)
        matched.append(fitted(others).log10_lr(Pairs.of([fold], catalogue).similarity) > 0)
    mistaken = np.concatenate(matched) != pairs.same
    lower, higher = np.sort([labels[pairs.first], labels[pairs.second]], axis=0)

    def rate(kept: np.ndarray) -> Rate:
        kinds = lower * len(catalogue.classes) + higher
        units = lower, higher, groups[pairs.first], groups[pairs.second]
        return rate_of(mistaken[kept], kinds[kept], *(each[kept] for each in units))

    images = np.concatenate([pairs.first, pairs.second])
    return Matching(
        basis=basis_of(result, images),
        devices=len(np.unique(labels[images])),
        ratios=ratios_of(fitted(pairs), pairs.similarity, pairs.same, pairs.weights),
        false_match=rate(~pairs.same),
        missed_match=rate(pairs.same),
    )


def match_pairs(
    images: Sequence[Questioned],
    content: np.ndarray,
    validation: Validation,
    space: EmbeddingSpace | None,
) -> list[WeighedPair]:
    """Every pair, in the order given. Images that show the same thing share a `content`."""
    matching, obstacles = validation.matching, [_obstacle(image) for image in images]
    similarities = ratios = np.zeros((len(images), len(images)))
    vectors = {i: image.vector for i, image in enumerate(images) if image.vector is not None}
    if matching and space and vectors:
        places = np.ix_([*vectors], [*vectors])
        similarities[places] = space.similarities(np.array([*vectors.values()]))
        ratios = log10_lr(matching.ratios, similarities)
    matches = []
    for (i, first), (j, second) in combinations(enumerate(images), 2):
        if obstacles[i] or obstacles[j]:
            reason = f"{obstacles[i]} {obstacles[j]}".strip()
        elif first.pixel_hash == second.pixel_hash:
            reason = "They are copies of one image: their pixels are identical."
        elif content[i] == content[j]:
            reason = (
                "They show the same page or scene, or one is a copy of the other. That makes "
                "images alike whichever devices made them."
            )
        elif matching is None:
            reason = validation.why_no_matching
        else:
            ratio = float(ratios[i, j])
            words = ratio_in_words(ratio, matching.ratios, ONE_DEVICE, TWO_DEVICES)
            matches.append(WeighedPair(first, second, words, ratio, float(similarities[i, j])))
            continue
        matches.append(WeighedPair(first, second, reason))
    return matches


def _obstacle(image: Questioned) -> str:
    """Why no pair with this image gets a ratio."""
    if image.refusal:
        return f"{image.path} is refused. {image.refusal}"
    if image.unlike:
        return f"{image.path} is inconclusive. {image.unlike}"
    if image.too_few:
        return f"{image.path} is too small to compare. {image.too_few}"
    if image.seen_in_training:
        return f"{image.path} is one of the training images, for which the ratios do not hold."
    return ""
