from harness.analysis.mistakes import mistake_rows
from support.results import make_catalogue, make_result


def test_mistakes_come_once_each_and_the_most_confident_first():
    result = make_result("a", 1, catalogue=make_catalogue("abc"), repeats=3)
    assert mistake_rows(result.folds, result.catalogue) == []
    planted = {
        0: [[0.3, 0.7, 0], [0.1, 0, 0.9], [0.4, 0.6, 0]],
        1: [[0, 1, 0], [0.95, 0.05, 0], [0, 1, 0]],
        2: [[0.5, 0, 0.5], [0.5, 0, 0.5], [0, 0, 1]],
    }
    for fold in result.folds:
        for image, scores in planted.items():
            fold.scores[fold.tested == image] = scores[fold.repeat - 1]
    assert [tuple(row.values()) for row in mistake_rows(result.folds, result.catalogue)] == [
        ("b/1.png", "b", "a", 0.9, 1, 3, "p0"),
        ("a/0.png", "a", "b", 0.466667, 3, 3, "p0"),
        ("c/2.png", "c", None, 0, 2, 3, "p0"),
    ]
