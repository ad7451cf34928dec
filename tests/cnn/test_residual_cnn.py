from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import nn

import harness
from harness import Context, Samples, Training, Workload
from harness_plugins.models import discriminant, muon
from harness_plugins.models.residual_cnn import ResidualCnn
from harness_plugins.models.residual_network import GlobalPooling
from support.networks import DEVICES


def faint_lines(count, shape, seed, dtype=np.uint8):
    """Lines of one grey level, along rows or columns by class, beside black marks."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    paper = rng.integers(180, 250, (count, 1, 1)) + 40_000 * (dtype == np.uint16)
    rows = rng.integers(2, size=(count, shape[0], 1))
    columns = rng.integers(2, size=(count, 1, shape[1]))
    pixels = paper + np.where(labels[:, None, None], rows, columns)
    pixels = pixels + rng.integers(2, size=(count, *shape))
    return np.where(rng.random(pixels.shape) < 0.03, 0, pixels).astype(dtype), labels


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("dtype", "parameters"),
    [
        (np.uint8, {}),
        (np.uint8, {"precision": "float32", "intensity": False}),
        (np.uint16, {}),
    ],
)
def test_one_grey_level_is_learned_beside_black_marks(dtype, parameters, device):
    model, context = ResidualCnn(epochs=3, **parameters), Context(device=device)
    fitted = model.fit(Training.of(*faint_lines(200, (24, 24), 0, dtype)), context)
    pixels, labels = faint_lines(100, (24, 24), 1, dtype)
    assert (model.score(fitted, Samples.of(pixels), context).argmax(1) == labels).mean() > 0.95


def test_a_few_large_images_are_learned_through_crops_and_scored_whole():
    model, context = ResidualCnn(epochs=4, crop=16, intensity=False), Context()
    pixels, labels = faint_lines(10, (60, 45), 1)
    train = Training.of(*faint_lines(6, (60, 45), 0))
    fitted = model.fit(replace(train, validation=Training.of(pixels, labels)), context)
    assert (model.score(fitted, Samples.of(pixels), context).argmax(1) == labels).all()
    assert len(context.log.curves["val_accuracy"]) == 4


def test_scores_follow_from_the_seed_and_the_sample_and_survive_saving():
    model = ResidualCnn(epochs=1, crop=8)
    pixels, labels = faint_lines(12, (20, 20), 0)
    samples, train = Samples.of(pixels), Training.of(pixels, labels)
    watched = replace(train, validation=Training.of(*faint_lines(4, (20, 20), 1)))
    first, again, other = (
        model.fit(side, Context(seed=seed)) for side, seed in [(train, 0), (watched, 0), (train, 1)]
    )
    scores = model.score(first, samples, Context())
    restored = model.restore(model.dump(first), Context())
    np.testing.assert_array_equal(model.score(again, samples, Context()), scores)
    np.testing.assert_array_equal(model.score(restored, samples, Context()), scores)
    np.testing.assert_allclose(model.score(first, samples[3:4], Context()), scores[3:4], atol=1e-5)
    assert not np.allclose(model.score(other, samples, Context()), scores)


def test_blank_patches_of_the_smallest_size_score_alike():
    model, pixels = ResidualCnn(epochs=1), np.full((2, 8, 8), 255, np.uint8)
    fitted = model.fit(Training.of(pixels, [0, 1]), Context())
    np.testing.assert_allclose(model.score(fitted, Samples.of(pixels), Context()), 0.5, atol=0.1)


def test_crops_are_never_turned_and_reach_every_border():
    patch = torch.arange(32 * 32.0).view(32, 32)
    crops = ResidualCnn(crop=16).augment(patch.expand(400, 1, 32, 32))
    assert (crops - crops[:, :, :1, :1] == patch[:16, :16]).all()
    for corner in (0, 31, 31 * 32, 32 * 32 - 1):
        assert (crops == corner).sum() >= 10


def test_cost_refuses_tiny_patches_and_bounds_the_work_on_large_ones():
    with pytest.raises(harness.Inapplicable, match="8 px or more"):
        ResidualCnn().cost(Workload(100, 20, 100, 1, 7, 7, 2))
    large, larger = (ResidualCnn().cost(Workload(48, 12, 48, 1, n, n, 2)) for n in (768, 1536))
    assert large.seconds < larger.seconds < 1.2 * large.seconds


def test_the_discriminant_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(discriminant, "SHRINKAGE", 0)
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    features = (rng.normal(size=(300, 6)) + np.eye(6)[labels] * 5) @ rng.normal(size=(6, 6))
    weights, biases = discriminant.discriminant(
        torch.tensor(features), torch.tensor(labels), torch.arange(300)
    )
    ours = features @ weights.numpy().T + biases.numpy()
    theirs = LinearDiscriminantAnalysis().fit(features, labels).decision_function(features)
    theirs -= theirs.mean(1, keepdims=True)
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=1e-2)


def test_the_discriminant_discounts_what_cancels_within_an_image():
    """Two features are equally noisy by patch, but only the second's noise survives averaging."""
    rng, images = np.random.default_rng(0), np.arange(2000).repeat(2)
    labels = images % 2
    noise = rng.normal(size=(2000, 2)).repeat(2, axis=0)
    noise[::2, 0] *= -1
    features, labels = torch.tensor(noise + labels[:, None]), torch.tensor(labels)
    apart, _ = discriminant.discriminant(features, labels, torch.arange(4000))
    together, _ = discriminant.discriminant(features, labels, torch.tensor(images))
    assert float(apart[1, 0] / apart[1, 1]) == pytest.approx(1, rel=0.2)
    assert float(together[1, 0] / together[1, 1]) == pytest.approx(4, rel=0.2)


def test_pooling_tells_a_strong_local_trace_from_a_weak_even_one():
    maps = torch.zeros(2, 1, 4, 4)
    maps[0], maps[1, 0, 2, 1] = 1, 16
    torch.testing.assert_close(GlobalPooling(rms=True)(maps), torch.tensor([[1.0, 1], [1, 4]]))


@pytest.mark.parametrize("shape", [(32, 72), (160, 64)])
def test_orthogonalising_keeps_the_directions_and_levels_their_strengths(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ muon.orthogonalise(1000 * matrix) @ right.T
    torch.testing.assert_close(core, torch.diag(core.diagonal()), atol=1e-3, rtol=0)
    assert 0.6 < core.diagonal().min() < core.diagonal().max() < 1.25


def test_parameters_outside_convolutions_move_as_with_adamw():
    ours, theirs = nn.Linear(5, 3), nn.Linear(5, 3)
    theirs.load_state_dict(ours.state_dict())
    rate, betas = 0.1 * muon.ADAM_RATE, (0.9, muon.ADAM_BETA2)
    plain = torch.optim.AdamW(theirs.parameters(), rate, betas, weight_decay=0.05)
    for layer, optimiser in [(ours, muon.Muon(ours, 0.1, 0.9, 0.05)), (theirs, plain)]:
        for _ in range(20):
            optimiser.zero_grad()
            (layer(torch.eye(5)) - 2).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
