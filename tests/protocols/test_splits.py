"""What the protocols that withhold devices keep apart, and what they refuse."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulated_devices import Devices
from harness.core.errors import InputError
from harness.evaluation import pairs
from harness.evaluation.twins import device_models, has_twins
from harness.planning.grid.request import Request
from harness.protocols.open_set import OpenSet
from harness.protocols.verification import Verification


@settings(max_examples=15)
@given(st.integers(4, 12), st.booleans(), st.integers(2, 4), st.integers(0, 99))
def test_no_withheld_device_and_no_tested_group_reaches_training(devices, shared, folds, seed):
    data = Devices(devices, pages=12, shared=shared).catalogue()
    for cls in OpenSet, Verification:
        withheld = set()
        for split in cls(folds=folds, repeats=1, validation=0.2).splits(data, seed):
            seen = np.r_[split.train, split.validation]
            assert not np.isin(data.groups[split.test], data.groups[seen]).any()
            unknown = ~np.isin(data.labels[split.test], data.labels[seen])
            assert unknown.all() if cls is Verification else 0 < unknown.mean() < 1
            assert len(set(data.labels[split.train])) >= 2
            withheld.update(data.labels[split.test][unknown])
        assert len(withheld) == devices


def test_repeats_and_seeds_withhold_other_devices_together():
    data = Devices().catalogue()
    splits = [s for seed in (0, 1) for s in Verification(repeats=2).splits(data, seed)]
    assert len({tuple(np.unique(data.labels[split.test])) for split in splits}) > 12


def test_groups_of_one_device_are_all_used():
    data = Devices(6, shared=False).catalogue()
    for split in Verification(repeats=1).splits(data, 0):
        assert len(split.train) + len(split.test) == len(data.labels)


@pytest.mark.parametrize(("protocol", "devices"), [(OpenSet(), 2), (Verification(), 3)])
def test_too_few_devices_are_refused(protocol, devices):
    with pytest.raises(InputError, match=f"needs {devices + 1} classes.*the data has {devices}"):
        protocol.splits(Devices(devices).catalogue(), 0)


def test_one_page_a_fold_gives_no_same_source_pair_and_is_refused():
    with pytest.raises(InputError, match=r"one device from different groups.*fewer --folds"):
        Verification().splits(Devices(pages=5).catalogue(), 0)


@pytest.mark.parametrize("images", [30, 3000])
def test_pairs_join_two_groups_and_stay_few(images):
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(3, size=images) * 2, rng.integers(4, size=images)
    partners = pairs.draw_partners(labels, groups, rng)
    first, column = np.nonzero(partners != pairs.NO_PARTNER)
    second = partners[first, column]
    assert (groups[first] != groups[second]).all() and len(first) <= pairs.MOST_PAIRS
    assert 0.25 < (labels[first] == labels[second]).mean() < 0.55
    if images == 30:
        assert len(first) == (groups != groups[:, None]).sum() // 2


def test_twins_come_from_a_column_or_else_from_names():
    names = ("Canon9000-1", "EpsonV39-1", "epsonv39_2", "EpsonV55", "EpsonV57")
    data = replace(Devices(5, pages=1).catalogue(), classes=names)
    assert device_models(data).indices.tolist() == [0, 1, 1, 2, 3]
    stated = replace(data, columns={"Model": ["x", "", "", "X ", "y"]})
    models, basis = device_models(stated)
    assert models[0] == models[3] and len(set(models)) == 4 and "'Model'" in basis
    assert not has_twins(replace(data, classes=tuple(f"printer-{i}" for i in range(5))))


def test_the_option_replaces_a_grids_protocol_and_keeps_what_applies(workdir):
    def chosen(written, **options):
        Path("grid.yaml").write_text(f"protocol: {written}\nblocks: [{{methods: majority}}]")
        return Request("grid.yaml", **options).amended_grid()[0].chosen_protocol()

    assert chosen("Open_Set") == OpenSet()
    written = "{kind: hold-out, train: 7, repeats: 2}"
    assert chosen(written, protocol="verification", folds=3) == Verification(repeats=2, folds=3)
    for wrong in {"written": "openset!"}, {"written": "k-fold", "protocol": "opn-set"}:
        with pytest.raises(InputError, match="open-set"):
            chosen(**wrong)
