"""`age-cnn` and `printer-cnn` against their definitions."""

import math
from functools import cache

import numpy as np
import pytest
import torch
from torch import nn

import harness
from harness_plugins.datasets.sim_ageing import SimAgeing
from harness_plugins.models.age_cnn import AgeCnn
from harness_plugins.models.printer_cnn import PrinterCnn
from support.networks import DEVICES, accuracy, planted, workload

slow = pytest.mark.acceptance


def test_a_branch_gives_32x51x51_at_128_px():
    branch = AgeCnn().build(1, 28, 28, 2).branches
    assert branch(torch.zeros(1, 1, 128, 128)).shape == (1, 32, 51, 51)
    with torch.device("meta"):
        network = AgeCnn(recipe="published").build(10, 128, 128, 2)
    dense = [tuple(layer.weight.shape) for layer in network.dense[::2]]
    assert dense == [(1024, 10 * 32 * 51 * 51), (256, 1024), (2, 256)]


def test_each_branch_sees_its_own_slot_alone():
    branches = AgeCnn().build(3, 32, 32, 2).branches
    inputs = torch.randn(1, 3, 32, 32)
    changed = inputs * torch.tensor([1, -1, 1]).view(3, 1, 1)
    differs = (branches(inputs) != branches(changed)).reshape(3, -1).any(1)
    assert differs.tolist() == [False, True, False]


def test_one_branch_reads_patches_in_a_larger_batch():
    assert (AgeCnn().reads(), AgeCnn().batch_size(1)) == ("slots", 11)
    single = AgeCnn(branches="single")
    assert (single.reads(), single.batch_size(5)) == ("patches", 55)


def test_with_one_slot_both_kinds_of_branches_are_one_method():
    multi, single, context = (
        AgeCnn(epochs=2),
        AgeCnn(epochs=2, branches="single"),
        harness.Context(),
    )
    assert single.canonical(workload(28)) == multi.canonical(workload(28))
    assert single.canonical(workload(28, patcher_slots=5)) == single
    first, second = (m.dump(m.fit(planted(24, side=28), context)) for m in (multi, single))
    np.testing.assert_equal(first, second)


def test_the_published_recipe():
    model = AgeCnn(recipe="published")
    assert model.build(1, 32, 32, 2).dense[0].weight.std().item() == pytest.approx(0.08, rel=0.01)
    assert model.scaling(planted(2)) == (0, 255)
    assert model.scaling(planted(2, dtype=np.uint16)) == (0, 65535)
    floor = model.loss(torch.tensor([[50.0, -50.0]]), torch.tensor([0]))
    assert floor.item() == pytest.approx(math.log(1 + 1 / math.e))


@pytest.mark.parametrize(
    ("recipe", "factors"), [("default", [1, 1, 0.5, 0.02]), ("published", [1, 1, 1, 1])]
)
def test_only_the_default_recipes_rate_falls(recipe, factors):
    model = AgeCnn(recipe=recipe, epochs=10)
    assert [model.schedule(epoch) for epoch in (0, 5, 7.5, 9.9)] == pytest.approx(factors)


@cache
def corners_and_centre(side):
    """Simulated scans that differ between periods in nothing but a fixed pattern."""
    data = SimAgeing(defects=0, stripes=0)
    records = data.records()
    scans = np.array([data.render(record) for record in records])
    bottom, right = scans.shape[1] - side, scans.shape[2] - side
    places = [(0, 0), (0, right), (bottom, right), (bottom, 0), (bottom // 2, right // 2)]
    pixels = np.stack([scans[:, y : y + side, x : x + side] for y, x in places], 1)
    _, labels = np.unique([record.label for record in records], return_inverse=True)
    _, people = np.unique([record.group for record in records], return_inverse=True)
    return pixels, labels, people


def fixed_pattern_accuracies(branches, slots, side, folds, device):
    pixels, labels, people = corners_and_centre(side)
    pixels, image = pixels[:, slots], np.arange(len(labels))
    if branches == "single":
        pixels, image = pixels.reshape(-1, side, side), image.repeat(len(slots))

    def side_of(chosen):
        of = image[chosen]
        return harness.Training(
            harness.Samples.of(pixels[chosen]), labels[of], people[of], of, of, 2
        )

    found = []
    for fold in range(folds):
        model, context = AgeCnn(branches=branches), harness.Context(seed=fold, device=device)
        tested = people[image] % 5 == fold
        fitted = model.fit(side_of(~tested), context)
        found.append(accuracy(model, fitted, side_of(tested), context))
    return found


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("branches", "slots", "side", "folds"),
    [
        ("multi", [0], 32, 5),
        ("multi", [0, 1, 2, 3, 4], 40, 1),
        ("single", [0, 1, 2, 3, 4], 40, 1),
        pytest.param("multi", [0, 1, 2, 3, 4], 40, 5, marks=slow),
        pytest.param("single", [0, 1, 2, 3, 4], 40, 5, marks=slow),
        pytest.param("multi", [0], 128, 1, marks=slow),
    ],
)
def test_a_fixed_pattern_is_learned_in_every_fold(branches, slots, side, folds, device):
    assert min(fixed_pattern_accuracies(branches, slots, side, folds, device)) > 0.9


@pytest.mark.parametrize("device", DEVICES)
def test_a_fixed_pattern_is_learned_under_the_hands_texture(device):
    """The hardest case: one small patch and 75 steps. Each of twelve test images counts 8%."""
    found = fixed_pattern_accuracies("multi", [4], 32, 5, device)
    assert min(found) > 0.8
    assert np.mean(found) > 0.9


def test_a_short_fit_scores_alike_before_and_after_saving():
    model, context, test = AgeCnn(epochs=4), harness.Context(), planted(6, side=40, seed=1).samples
    fitted = model.fit(planted(20, side=40), context)
    assert fitted.network.dense[0].held
    before = model.score(fitted, test, context)
    restored = model.restore(model.dump(fitted), context)
    np.testing.assert_allclose(model.score(restored, test, context), before, atol=1e-5)


def test_blank_patches_give_finite_scores():
    blank, context = planted(4, side=28, strength=0, noise=0), harness.Context()
    model = AgeCnn(epochs=2)
    np.testing.assert_allclose(model.score(model.fit(blank, context), blank.samples, context), 0.5)


@pytest.mark.parametrize(
    ("depth", "features", "last_pool"),
    [
        (1, 32 * 25 * 25, nn.MaxPool2d),
        (2, 32 * 12 * 12, nn.MaxPool2d),
        (3, 64 * 6 * 6, nn.AvgPool2d),
    ],
)
def test_the_printer_networks_layers(depth, features, last_pool):
    network = PrinterCnn(depth=str(depth)).build(1, 51, 51, 12)
    assert network[-1].weight.shape == (12, features)
    assert type(network[-3]) is last_pool
    assert network(torch.zeros(2, 1, 51, 51)).shape == (2, 12)


def test_the_printer_rate_falls_every_ten_epochs():
    factors = [PrinterCnn().schedule(epoch) for epoch in (0, 9.9, 10, 29.9)]
    assert factors == pytest.approx([1, 1, 0.1, 0.01])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_printer_networks_learn(depth, device):
    model, context = PrinterCnn(depth=depth, epochs=10, batch=20), harness.Context(device=device)
    fitted = model.fit(planted(200), context)
    assert accuracy(model, fitted, planted(60, seed=1), context) > 0.9
