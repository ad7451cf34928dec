"""Folds that carry less evidence than their number suggests."""

from dataclasses import replace

import numpy as np
import pytest

from harness.analysis.paired import compare_pair
from harness.analysis.summary import interval
from support.results import make_catalogue, make_result


def test_repeats_of_one_division_count_once():
    catalogue = make_catalogue(groups=5)
    once = [make_result(name, 0.6, catalogue=catalogue, repeats=1) for name in "ab"]
    copied = [
        replace(r, folds=tuple(replace(f, repeat=n) for n in range(1, 6) for f in r.folds))
        for r in once
    ]
    assert interval(copied[0]) == pytest.approx(interval(once[0]))
    assert compare_pair(*copied).p == pytest.approx(compare_pair(*once).p)


def test_one_odd_image_does_not_prove_two_methods_equal():
    perfect = make_result("a", 1.0, repeats=5)
    scores = perfect.folds[0].scores.copy()
    scores[0] = np.roll(scores[0], 1)
    nearly = replace(perfect, folds=(replace(perfect.folds[0], scores=scores), *perfect.folds[1:]))
    same, odd = compare_pair(perfect, perfect), compare_pair(perfect, nearly)
    assert odd.high - odd.low > 0.95 * (same.high - same.low)
    assert odd.equal is None
