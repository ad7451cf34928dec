import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from harness.analysis.comparison import comparison_row, comparisons
from harness.analysis.inference import balanced_accuracy_difference, balanced_accuracy_interval
from harness.analysis.ranking import rankings
from harness.analysis.scores import Scores
from harness.analysis.summary import chance, comparable, interval, ranked, summarise
from harness.protocols.hold_out import HoldOut
from support.results import make_catalogue, make_result
from support.study import changed, failed, ungrouped


def above_chance(result):
    return bool(result.folds) and interval(result).low > chance(result)


def by_fold(result, metric):
    labels = result.catalogue.labels
    return np.array([metric(labels[f.tested], f.scores.argmax(axis=1)) for f in result.folds])


def test_a_row_matches_scikit_learn_on_unequal_classes():
    catalogue = replace(make_catalogue(), labels=np.tile([0, 0, 0, 1], 20))
    result = make_result("a", 0.7, catalogue=catalogue)
    row = json.loads(json.dumps(summarise(result), allow_nan=False))
    plain = by_fold(result, accuracy_score)
    assert (row["accuracy"], row["accuracy_std"]) == pytest.approx(
        (plain.mean(), plain.std(ddof=1))
    )
    assert row["balanced_accuracy"] == pytest.approx(
        by_fold(result, balanced_accuracy_score).mean()
    )
    assert (row["chance"], row["groups"], row["period_error"]) == (0.5, 20, None)


def test_ordered_classes_have_errors_in_time():
    row = summarise(make_result("a", 1.0, catalogue=make_catalogue("abc", ordered=True)))
    assert (row["period_error"], row["pair_order"]) == (0, 1)


def test_a_result_without_folds_has_every_key_and_ranks_last():
    empty, poor = failed(make_result("a", 0.9)), make_result("b", 0.1)
    row = summarise(empty)
    assert row.keys() == summarise(poor).keys()
    assert (row["accuracy"], row["folds_failed"], row["complete"]) == (None, 1, False)
    assert [r.setup.method.label for r in ranked([empty, poor])] == ["b", "a"]
    assert not above_chance(empty)


def test_one_hold_out_rests_on_the_groups_that_it_tested():
    result = changed(make_result("a", 1.0), protocol=HoldOut(repeats=1).record())
    result = replace(result, folds=(replace(result.folds[0], train_images=32),))
    assert interval(result) == pytest.approx(balanced_accuracy_interval([1] * 4, [0] * 4, range(4)))
    assert not above_chance(result)


def test_above_chance():
    assert above_chance(make_result("a", 0.9))
    assert not above_chance(make_result("a", 0.5))
    assert not above_chance(make_result("a", 0.05))


def test_only_repeats_may_differ_within_a_set():
    a = make_result("a", 0.8)
    others = [
        make_result("a", 0.8, seed=1),
        make_result("a", 0.8, catalogue=make_catalogue(groups=25)),
        changed(a, channel="red"),
        ungrouped(a),
    ]
    same_groups = changed(a, grouping="folders")
    sets = comparable([a, *others, same_groups, make_result("b", 0.8, repeats=3)])
    assert sorted(map(len, sets)) == [1, 1, 1, 1, 3]


def test_pairing_uses_the_common_folds():
    a, b = make_result("a", 0.9, repeats=4), make_result("b", 0.7, repeats=2)
    b = replace(b, folds=b.folds[1:])
    lead = by_fold(a, balanced_accuracy_score)[1:10] - by_fold(b, balanced_accuracy_score)
    (row,) = map(comparison_row, comparisons(*rankings([a, b])))
    assert (row["folds"], row["difference"]) == pytest.approx((9, lead.mean()))

    tested = np.concatenate([fold.tested for fold in b.folds])
    labels, groups = b.catalogue.labels[tested], b.catalogue.groups[tested]
    correct = [
        np.concatenate([fold.scores.argmax(axis=1) for fold in folds]) == labels
        for folds in (a.folds[1:10], b.folds)
    ]
    plain = balanced_accuracy_difference(*correct, labels, groups, np.arange(len(tested)) // 16)
    assert row["p"] == pytest.approx(plain.p)


def test_hold_outs_that_drew_other_test_images_are_still_paired():
    a, b = (failed(make_result(m, 0.8, catalogue=make_catalogue(groups=50)), keep=1) for m in "ab")
    fold = replace(b.folds[0], tested=b.folds[0].tested[6:], scores=b.folds[0].scores[6:])
    b = replace(b, folds=(fold,))
    mean, low, high = Scores(a).minus(Scores(b)).interval()
    lead = by_fold(a, balanced_accuracy_score) - by_fold(b, balanced_accuracy_score)
    assert low < 0 < high and mean == pytest.approx(lead[0])


def test_one_different_split_refuses_the_pair():
    a, b = make_result("a", 0.9), make_result("b", 0.7)
    b = replace(b, folds=(*b.folds[:-1], replace(b.folds[-1], split="other")))
    found = comparisons(*rankings([a, b, make_result("c", 0.5)]))
    assert [(each.first.name, each.second.name) for each in found] == [("a", "c")]


def test_every_verdict_agrees_with_its_interval():
    results = [make_result(f"m{i}", 0.5 + i / 24) for i in range(12)]
    rows = [comparison_row(each) for each in comparisons(*rankings(results))]
    assert len(rows) == 66
    assert any(row["p"] < 0.05 <= row["p_holm"] for row in rows)
    assert any(row["significant"] for row in rows)
    for row in rows:
        assert (row["verdict"] == "better") == (row["difference_low"] > 0) == (row["p_holm"] < 0.05)


def test_pairs_grow_linearly_beyond_the_best():
    (ranking,) = rankings([make_result(f"m{i}", 0.8, repeats=1) for i in range(30)])
    assert len(comparisons(ranking, most=10)) == 45 + 20


@pytest.mark.parametrize(("folds", "first"), [(1, "whole"), (4, "whole"), (5, "lucky")])
def test_less_than_a_repeat_does_not_outrank_a_whole_one(folds, first):
    lucky = make_result("lucky", 1.0)
    (ranking,) = rankings([replace(lucky, folds=lucky.folds[:folds]), make_result("whole", 0.7)])
    assert ranking.entries[0].name == ranking.best.name == first


def test_one_of_many_hold_outs_does_not_outrank_whole_ones():
    protocol = HoldOut(repeats=10).record()
    lucky, whole = (changed(make_result(m, 1.0), protocol=protocol) for m in ("lucky", "whole"))
    assert Scores(replace(lucky, folds=lucky.folds[:1])).provisional
    assert not Scores(replace(whole, folds=whole.folds[:5])).provisional


def test_the_jackknife_for_other_metrics_agrees_with_the_direct_way():
    result = make_result("a", 0.8, catalogue=make_catalogue(groups=50))
    scores = Scores(result)
    scores.metric = replace(scores.metric, name="a copy")
    assert scores.interval() == pytest.approx(interval(result))


def test_the_commands_import_nothing_heavy():
    code = (
        "import sys, harness.cli.results, harness.cli.compare, harness.cli.report\n"
        "assert 'numpy' not in sys.modules\n"
        "import harness.report.terminal\n"
        "assert not {'scipy.stats', 'pandas', 'matplotlib', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
