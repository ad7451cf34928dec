from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from harness.evaluation.decision import TIE, decide, fuse
from harness.evaluation.metrics import confusion, fold_metrics
from support.results import make_catalogue, make_result


def test_the_metrics_agree_with_scikit_learn():
    result = make_result("a", 0.6, catalogue=make_catalogue("abc"))
    for fold in result.folds:
        fold = replace(fold, tested=fold.tested[3:-2], scores=fold.scores[3:-2])
        truth, named = result.catalogue.labels[fold.tested], fold.scores.argmax(axis=1)
        found = fold_metrics(fold, result)
        assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, named))
        assert found["balanced_accuracy"] == pytest.approx(
            metrics.balanced_accuracy_score(truth, named)
        )
        assert (confusion(fold, result.catalogue) == metrics.confusion_matrix(truth, named)).all()


@pytest.mark.parametrize("label", [0, 1])
def test_a_tie_names_no_class_and_favours_none(label):
    result = make_result("a", 1.0)
    tested = np.flatnonzero(result.catalogue.labels == label)
    fold = replace(result.folds[0], tested=tested, scores=np.zeros((len(tested), 2)))
    assert set(decide(fold.scores)) == {TIE}
    assert fold_metrics(fold, result)["accuracy"] == 0.5


def test_the_order_of_summing_does_not_break_a_tie():
    _, fused = fuse(np.array([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]]), np.zeros(3, int))
    assert fused[0, 0] != fused[0, 1]
    assert decide(fused).tolist() == [TIE]
