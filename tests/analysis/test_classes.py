"""Macro F1, AUROC, each class's recall and precision, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support, roc_auc_score

from harness.analysis.classes import class_rows
from harness.analysis.summary import summarise
from harness.evaluation.decision import fuse
from harness.evaluation.metrics.classes import area_under_roc
from support.results import make_catalogue, make_result


def with_scores(result, scores_of):
    return replace(result, folds=tuple(replace(f, scores=scores_of(f)) for f in result.folds))


def coarse(seed, classes, levels):
    """Unequal classes, and scores of so few levels that they tie."""
    rng = np.random.default_rng(seed)
    catalogue = make_catalogue("abcde"[:classes], groups=10)
    labels = catalogue.labels.copy()
    labels[:classes] = 0
    result = make_result("a", 1, catalogue=replace(catalogue, labels=labels))
    return with_scores(result, lambda f: rng.integers(levels, size=f.scores.shape) + f.scores - 1)


def answers(result, folds):
    """Labels, answers and weights, in which a tie is an answer for each of its classes."""
    labels = result.catalogue.labels[np.concatenate([fold.tested for fold in folds])]
    scores = np.concatenate([fold.scores for fold in folds])
    rows, named = np.nonzero(scores == scores.max(axis=1, keepdims=True))
    return {"y_true": labels[rows], "y_pred": named, "sample_weight": 1 / np.bincount(rows)[rows]}


@pytest.mark.parametrize(("classes", "levels"), [(2, 3), (3, 2), (5, 4), (4, 1000)])
def test_the_metrics_match_scikit_learn(classes, levels):
    result = coarse(0, classes, levels)
    row, labels = summarise(result), result.catalogue.labels
    f1 = [f1_score(**answers(result, [fold]), average="macro") for fold in result.folds]
    areas = [roc_auc_score(np.eye(classes)[labels[f.tested]], f.scores) for f in result.folds]
    assert (row["macro_f1"], row["auroc"]) == pytest.approx((np.mean(f1), np.mean(areas)))

    precision, recall, *_ = precision_recall_fscore_support(**answers(result, result.folds))
    rows = class_rows(result)
    assert [each["recall"] for each in rows] == pytest.approx(recall)
    assert [each["precision"] for each in rows] == pytest.approx(precision)
    assert [each["images"] for each in rows] == np.bincount(labels).tolist()
    assert all(each["recall_low"] < each["recall"] <= each["recall_high"] for each in rows)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), max_size=30))
def test_the_area_matches_scikit_learn_with_ties(pairs):
    scores, positive = map(np.array, zip(*pairs, (0, True), (1, False), strict=True))
    assert area_under_roc(scores / 7, positive) == pytest.approx(roc_auc_score(positive, scores))


def test_a_constant_score_is_at_chance_whatever_the_size_of_the_images():
    _, scores = fuse(np.full((26, 1), 0.1), np.repeat(np.arange(4), [3, 3, 10, 10]))
    assert len(np.unique(scores)) == 2
    assert area_under_roc(scores[:, 0], np.array([True, True, False, False])) == 0.5


def test_what_is_never_tested_or_named_has_no_value():
    result = with_scores(make_result("a", 1), lambda f: np.tile([1.0, 0], (len(f.tested), 1)))
    found = [(row["recall"], row["precision"]) for row in class_rows(result)]
    assert found == [(1, pytest.approx(0.5)), (0, None)]
    one_class = [replace(f, tested=f.tested[::2], scores=f.scores[::2]) for f in result.folds]
    result = replace(result, folds=tuple(one_class))
    assert (summarise(result)["auroc"], summarise(result)["macro_f1"]) == (None, 1)
    assert class_rows(result)[1]["recall"] is None
