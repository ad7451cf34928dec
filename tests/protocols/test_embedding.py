"""Embeddings of both kits and of a method without one, and the space that is fitted on them."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from torch import nn

import harness
from harness.core.digest import rng_of
from harness.evaluation import embedding
from harness.evaluation.embedding import EmbeddingSpace, embed_images
from harness.evaluation.likelihood_ratio import equal_error_rate
from harness.evaluation.withheld import calibrate_pairs
from harness_plugins.baselines.controls import Brightness, Majority
from support.networks import Normed, Tiny, planted

CONTEXT = harness.Context()


class SlotsInBatch(nn.Module):
    """Its convolutions see two rows for each sample, and one layer is never called."""

    def __init__(self, classes):
        super().__init__()
        self.maps = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Conv2d(4, 4, 3))
        self.out, self.unused = nn.Linear(8, classes), nn.Linear(3, 3)

    def forward(self, x):
        halves = x.reshape(2 * len(x), 1, -1, x.shape[3])
        return self.out(self.maps(halves).mean((2, 3)).reshape(len(x), -1))


class Halves(Tiny):
    def build(self, slots, height, width, classes):
        return SlotsInBatch(classes)


@pytest.mark.parametrize(
    ("method", "width"),
    [(Tiny(), 64), (Normed(), 8 * 13 * 13), (Halves(), 8), (Brightness(), 2), (Majority(), 2)],
)
def test_an_image_is_the_mean_of_its_own_samples(method, width, monkeypatch):
    monkeypatch.setattr(embedding, "CHUNK", 4)
    train = planted(20)
    fitted, samples = method.fit(train, CONTEXT), train.samples
    before = method.score(fitted, samples, CONTEXT)
    images, vectors = embed_images(method, fitted, samples[:6], np.array([7, 3] * 3), CONTEXT)
    _, alone = embed_images(method, fitted, samples[[1, 3, 5]], np.arange(3), CONTEXT)
    assert images.tolist() == [3, 7] and vectors.shape == (2, width)
    assert vectors[0] == pytest.approx(alone.mean(axis=0), abs=1e-4)
    assert np.array_equal(before, method.score(fitted, samples, CONTEXT))


def test_what_varies_within_a_device_hardly_counts():
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    content = rng.normal(0, 10, (400, 1)) * rng.normal(size=20)
    vectors = rng.normal(size=(4, 20))[labels] + content + rng.normal(0, 0.3, (400, 20))
    vectors[:, 0] = 5.0
    space = EmbeddingSpace.fit(vectors[:200], labels[:200], np.arange(200) // 4)
    distances = EmbeddingSpace(**space.arrays()).distances(vectors[200:])
    assert (distances.argmin(axis=1) == labels[200:]).mean() > 0.95
    assert np.median(distances.min(axis=1)) == pytest.approx(1, abs=0.1)
    alike = space.similarities(vectors[200:])
    assert (alike.diagonal(4)[:190] > alike.diagonal(1)[:190]).mean() > 0.95


@pytest.mark.parametrize("classes", [2, 6, 12])
def test_the_unit_of_points_is_the_spread_within_a_class_however_many_there_are(classes):
    rng, labels = np.random.default_rng(0), np.arange(120) % classes
    vectors = rng.normal(size=(classes, 16))[labels] + rng.normal(size=(120, 16))
    points = EmbeddingSpace.fit(vectors, labels).points(vectors)
    squares = [points[labels == label].var(axis=0).sum() for label in range(classes)]
    assert np.mean(squares) == pytest.approx(1)


def test_a_similarity_is_minus_the_log_of_the_two_distances_geometric_mean():
    rng, labels = np.random.default_rng(0), np.arange(100) % 4
    vectors = rng.normal(size=(4, 20))[labels] + rng.normal(size=(100, 20))
    space = EmbeddingSpace.fit(vectors[:80], labels[:80])
    points = space.points(vectors[80:])
    wanted = -np.log(pdist(points) * np.sqrt(2 * pdist(points, "cosine"))) / 2
    found = space.similarities(vectors[80:])
    assert found[np.triu_indices(20, 1)] == pytest.approx(wanted)
    assert np.isfinite(found).all() and (found.argmax(axis=1) == np.arange(20)).all()


def test_one_threshold_suits_spaces_with_and_without_an_outlying_known_device():
    rng, labels = np.random.default_rng(0), np.arange(480) % 12
    devices, noise = rng.normal(size=(12, 40)), rng.normal(size=(480, 40))
    first, second = np.triu_indices(240, 1)
    known, new = labels < 6, labels[labels >= 6]
    scores = []
    for gain in 1, 10:
        devices[0] *= gain
        vectors = devices[labels] + noise
        space = EmbeddingSpace.fit(vectors[known], labels[known])
        scores.append(space.similarities(vectors[~known])[first, second])
    same = new[first] == new[second]
    apart = np.mean([equal_error_rate(each, same) for each in scores])
    assert equal_error_rate(np.concatenate(scores), np.tile(same, 2)) < apart + 0.05


def test_the_calibration_ignores_how_quiet_a_devices_own_feature_is_in_the_others():
    """A network learns such features. In the fold's own space, both cases are nearly the same."""
    rng, labels = np.random.default_rng(0), np.arange(240) % 6
    common = rng.normal(size=(6, 20))[labels] + rng.normal(size=(240, 20))
    own, noise = labels[:, None] == np.arange(6), rng.normal(size=(240, 6))
    found = []
    for level in 1e-2, 1e-4:
        vectors = np.hstack([common, own + level * noise])
        calibration = calibrate_pairs(vectors, labels, np.arange(240) // 6, rng_of("inner"))
        found.append(calibration.log10_lr(np.linspace(-2, 1, 30)))
    assert np.ptp(found[0]) > 1
    assert found[0] == pytest.approx(found[1], abs=0.1)


def test_a_faulty_embedding_is_named():
    class Faulty(Majority):
        def embed_samples(self, fitted, samples, context):
            return np.full((len(samples), 3), np.nan)

    with pytest.raises(ValueError, match="`embed_samples` must give a row of finite numbers"):
        embed_images(Faulty(), None, planted(4).samples, np.arange(4), CONTEXT)
