from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.protocols.hold_out import HoldOut
from harness.protocols.k_fold import KFold
from support.results import make_catalogue


def catalogue(labels, groups):
    labels, groups = np.asarray(labels), np.asarray(groups)
    classes = tuple(f"c{i}" for i in range(labels.max() + 1))
    return replace(make_catalogue(), labels=labels, groups=groups, classes=classes)


@st.composite
def catalogues(draw):
    """Groups of unequal size that hold one class each, or all of them."""
    classes, nested = draw(st.integers(2, 5)), draw(st.booleans())
    groups = draw(st.integers(10, 20))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    cells = [(c, g + nested * c * groups) for c in range(classes) for g in range(groups)]
    return catalogue(*np.repeat(cells, rng.integers(1, 9, len(cells)), axis=0).T)


@given(catalogues(), st.integers(0, 100), st.sampled_from([0, 0.2]))
def test_groups_stay_apart_and_every_class_is_on_every_side(data, seed, validation):
    for split in KFold(validation=validation).splits(data, seed):
        sides = [split.train, split.test, *[split.validation] * bool(validation)]
        groups = [set(data.groups[side]) for side in sides]
        assert sum(map(len, groups)) == len(set(data.groups))
        assert sum(map(len, sides)) == len(data.labels)
        assert all(set(data.labels[side]) == set(data.labels) for side in sides)


@given(catalogues(), st.integers(0, 100))
def test_every_image_is_tested_once_a_repeat_and_repeats_differ(data, seed):
    splits, divisions = KFold().splits(data, seed), set()
    for repeat in range(1, 6):
        tests = [split.test for split in splits if split.repeat == repeat]
        assert sorted(np.concatenate(tests)) == list(range(len(data.labels)))
        divisions.add(frozenset(test.tobytes() for test in tests))
    assert len(divisions) == 5


@given(catalogues())
def test_more_repeats_leave_the_first_ones_as_they_were(data):
    few, many = (KFold(repeats=n).splits(data, 3) for n in (2, 4))
    assert [s.digest for s in few] == [s.digest for s in many[:10]]


def test_twenty_unequal_pages_give_varied_and_even_folds():
    groups = np.repeat(np.arange(20), 2 * np.arange(5, 25))
    splits = KFold().splits(catalogue(np.arange(len(groups)) % 2, groups), 0)
    assert len({split.test.tobytes() for split in splits}) == 25
    assert all(0.16 < len(split.test) / len(groups) < 0.24 for split in splits)


def test_balancing_and_validation_give_the_dating_studys_counts():
    labels = np.repeat([0, 1], [443, 164])
    protocol = KFold(balance=True, validation=0.2, repeats=2)
    splits = protocol.splits(catalogue(labels, np.arange(607)), 0)
    tested = np.concatenate([split.test for split in splits[:5]])
    assert np.bincount(labels[tested]).tolist() == [164, 164]
    for split in splits:
        shares = [len(side) / 328 for side in (split.train, split.validation, split.test)]
        assert shares == pytest.approx([0.64, 0.16, 0.20], abs=0.01)


def test_a_hold_out_keeps_groups_apart_and_varies():
    data = catalogue(np.arange(320) % 2, np.arange(320) // 20)
    splits = HoldOut(repeats=10).splits(data, 0)
    assert len({split.test.tobytes() for split in splits}) == 10
    for split in splits:
        assert not set(data.groups[split.train]) & set(data.groups[split.test])
        assert (len(split.train), len(split.test), split.quota) == (200, 120, (500, 300))


def test_too_few_groups_are_refused_with_the_class_and_a_remedy():
    with pytest.raises(InputError, match=r"(?s)--folds 3.*c1: 3"):
        KFold().splits(catalogue([0] * 6 + [1] * 3, range(9)), 0)
