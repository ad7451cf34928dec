import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from harness.analysis.paired import Unpaired, all_pairs, compare_pair
from harness.analysis.stats import binomial_interval, paired_test
from harness.analysis.summary import above_chance, comparable, design, interval, ranked, summarise
from harness.protocols.hold_out import HoldOut
from support.results import make_catalogue, make_result
from support.study import changed, failed, ungrouped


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
    assert design(result.folds, result.catalogue)[:2] == (0.5, 4)
    assert interval(result) == binomial_interval(1.0, 4)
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
        changed(a, grouping="folders"),
        ungrouped(a),
    ]
    sets = comparable([a, *others, make_result("b", 0.8, repeats=3)])
    assert sorted(map(len, sets)) == [1, 1, 1, 1, 1, 2]


def test_pairing_uses_the_common_folds():
    a, b = make_result("a", 0.9, repeats=4), make_result("b", 0.7, repeats=2)
    b = replace(b, folds=b.folds[1:])
    lead = by_fold(a, balanced_accuracy_score)[1:10] - by_fold(b, balanced_accuracy_score)
    found, expected = compare_pair(a, b), paired_test(lead, 1 / 4)
    assert (found.folds, found.mean, found.p) == pytest.approx((9, expected.mean, expected.p))


def test_a_perfect_method_beats_the_majority_by_a_sign_test_over_groups():
    perfect = make_result("a", 1.0)
    folds = [replace(f, scores=np.tile([1.0, 0.0], (len(f.tested), 1))) for f in perfect.folds]
    found = compare_pair(perfect, replace(perfect, folds=tuple(folds)))
    assert (found.mean, found.p) == pytest.approx((0.5, 2 * 0.5**20))
    assert (found.low, found.high) == pytest.approx(binomial_interval(0.5, 20)[1:])


def test_a_single_fold_of_unequal_classes_is_compared_by_balanced_accuracy():
    catalogue = replace(make_catalogue(), labels=np.tile([0, 0, 0, 1], 20))
    a, b = (failed(make_result(m, 0.6, catalogue=catalogue), keep=1) for m in "ab")
    lead = by_fold(a, balanced_accuracy_score) - by_fold(b, balanced_accuracy_score)
    found = compare_pair(a, b)
    assert found.low < found.mean == pytest.approx(lead[0])
    assert found.p >= 2 * 0.5**4


def test_one_different_split_refuses_the_pair():
    a, b = make_result("a", 0.9), make_result("b", 0.7)
    b = replace(b, folds=(*b.folds[:-1], replace(b.folds[-1], split="other")))
    with pytest.raises(Unpaired, match="not tested on the same folds"):
        compare_pair(a, b)
    assert list(all_pairs([a, b, make_result("c", 0.5)])) == [(0, 2)]


def test_a_reversed_pair_is_the_opposite_comparison():
    a, b = make_result("a", 0.9), make_result("b", 0.8)
    assert vars(all_pairs([a, b])[0, 1].reversed().difference) == pytest.approx(
        vars(compare_pair(b, a))
    )


def test_the_commands_import_nothing_heavy():
    code = (
        "import sys, harness.cli.results, harness.cli.compare, harness.cli.report\n"
        "assert 'numpy' not in sys.modules\n"
        "import harness.analysis.ranking\n"
        "assert not {'scipy.stats', 'pandas', 'matplotlib', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
