"""The stated rates hold in simulated studies, with classifiers that are really fitted."""

import pytest

from benchmarks import inference, race
from benchmarks.simulated_studies import nearest_mean


def test_equal_methods_on_ten_groups_are_seldom_called_different():
    case = inference.Case(10, "spanning", "k-fold", nearest_mean, 1.5)
    for row in inference.measure(case, 500):
        assert row["false"] <= 0.06
        assert min(row["coverage"], row["coverage of a lead"]) >= 0.93
    assert row["repeats"] == 30 and row["false, by folds"] > 0.06


@pytest.mark.acceptance
def test_the_worst_cases_keep_the_stated_rates():
    rows = inference.screen()
    worst = inference.confirm(rows)
    assert worst[["coverage", "coverage of a lead"]].min(axis=None) >= 0.93
    assert worst["false"].max() <= 0.06
    many_groups = rows.query("groups == 100 and separation > 0 and protocol == 'k-fold'")
    assert many_groups["power"].mean() > 0.55


@pytest.mark.acceptance
def test_races_keep_the_best_and_do_not_overstate():
    found = race.table()
    assert found["best dropped"].max() <= 0.05
    assert found["any false claim"].max() <= 0.06
    assert found["coverage"].min() >= 0.93
    assert found["share stopped"]["one far ahead", 100] > 0.7
