from dataclasses import replace

from harness.analysis.race import clearly_behind
from support.results import make_catalogue, make_result

MANY = make_catalogue(groups=100)


def behind(*results):
    keys = clearly_behind(results)
    return {result.setup.method.label for result in results if result.setup.key in keys}


def after(folds, method, accuracy, **options):
    result = make_result(method, accuracy, **({"catalogue": MANY} | options))
    return replace(result, folds=result.folds[:folds])


def test_only_those_clearly_behind_are_stopped_however_few_their_folds():
    field = [after(10, "a", 0.95), after(6, "b", 0.94), after(1, "c", 0.4), after(0, "d", 0.1)]
    assert behind(*field) == {"c"}
    assert behind(after(2, "a", 0.95), after(1, "c", 0.4)) == {"c"}


def test_a_few_lucky_folds_stop_nothing():
    assert behind(after(1, "lucky", 1.0), after(10, "whole", 0.6)) == set()


def test_few_groups_stop_nothing():
    few = make_catalogue(groups=10)
    assert behind(after(1, "a", 1.0, catalogue=few), after(1, "b", 0.3, catalogue=few)) == set()


def test_a_control_stops_nothing():
    controls = [after(5, "x", 1.0, family="control"), after(5, "y", 0.5, family="control")]
    assert behind(*controls) == set()
    assert behind(controls[0], after(5, "a", 0.6)) == set()


def test_each_set_has_its_own_race():
    assert behind(after(5, "a", 1.0), after(5, "b", 0.5, seed=1)) == set()
    assert behind() == set()
