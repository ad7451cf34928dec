"""The functions beside `harness.run` give what their commands print."""

import pytest
from sklearn.metrics import balanced_accuracy_score

import harness
from harness.store.results import Store
from support.results import make_catalogue, make_result, put_result
from support.runs import DEBUG, rows, write_images


@pytest.fixture
def store(workdir):
    for method, accuracy in [("glcm-svm", 0.6), ("lbp-svm:tune=false", 0.97), ("spam-svm", 0.6)]:
        put_result(Store(), make_result(method, accuracy))
    return Store()


def test_an_empty_folder_gives_empty_tables(workdir):
    assert harness.compare().empty and harness.predictions().empty


def test_compare_gives_the_commands_rows(store, monkeypatch):
    assert harness.compare().to_dict("records") == rows("compare")
    pair = harness.compare(data="toy", method=["lbp-svm", "spam-svm"])
    assert pair["second_method"].tolist() == ["spam-svm"]
    with pytest.raises(harness.InputError, match="Did you mean 'glcm-svm'"):
        harness.compare(method="glcm")
    monkeypatch.setattr("harness.analysis.comparison.MOST_PAIRED", 2)
    with pytest.warns(UserWarning, match="all_pairs=True"):
        assert len(harness.compare()) == 2
    assert len(harness.compare(all_pairs=True)) == 3


def test_the_results_follow_from_the_predictions(store):
    put_result(store, make_result("other", 0.8, catalogue=make_catalogue("xyz"), repeats=1))
    table = harness.predictions()
    assert len(table) == 3 * 2 * 80 + 120
    for row in harness.results().itertuples():
        folds = table[table["key"] == row.key].groupby(["repeat", "fold"])
        scores = [balanced_accuracy_score(fold["label"], fold["predicted"]) for _, fold in folds]
        assert sum(scores) / len(scores) == pytest.approx(row.balanced_accuracy)
    other = harness.predictions(method="other")
    best = other.filter(like="score ").idxmax(axis=1)
    assert best.tolist() == ("score " + other["predicted"]).tolist()


@pytest.mark.acceptance
def test_audit_gives_the_commands_rows(workdir):
    data = write_images("images")
    table = harness.audit(data=data, method="brightness", folds=2, jobs=1, quiet=True)
    printed = rows("audit", "--data", data, "--method", "brightness", "--folds", 2, "--jobs", 1)
    assert table.to_dict("records") == printed and "overall" in set(table["check"])
    with pytest.raises(harness.FoldsFailed, match="on demand"):
        harness.audit(data=data, method="debug:fault=raise", plugin=DEBUG, folds=2, quiet=True)
