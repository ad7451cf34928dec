"""The one trainer, through models as a user would write them."""

import dataclasses
from functools import reduce

import numpy as np
import pytest
import torch

import harness
from harness.kits.cnn import feed, precision
from support.networks import DEVICES, Normed, Tiny, accuracy, planted, workload

on_devices = pytest.mark.parametrize("device", DEVICES)
both_models = pytest.mark.parametrize("model", [Tiny(), Normed()], ids=lambda model: model.name)


def scores(model, train, **context):
    context = harness.Context(**context)
    return model.score(model.fit(train, context), planted(8, seed=1).samples, context)


@on_devices
@both_models
def test_it_learns_and_logs_every_epoch(model, device):
    context, test = harness.Context(device=device), planted(40, seed=1)
    fitted = model.fit(dataclasses.replace(planted(96), validation=test), context)
    curves = context.log.curves
    assert {name: len(curve) for name, curve in curves.items()} == dict.fromkeys(
        ["loss", "accuracy", "val_loss", "val_accuracy"], model.epochs
    )
    assert curves["loss"][-1] < curves["loss"][0]
    assert accuracy(model, fitted, test, context) == pytest.approx(curves["val_accuracy"][-1])
    assert curves["val_accuracy"][-1] > 0.9
    assert context.log.notes["precision"] == model.precision_on(workload(device=device))


@on_devices
@both_models
def test_only_the_seed_matters(model, device):
    train = planted(32, strength=0)
    first = scores(model, train, seed=1, device=device)
    torch.manual_seed(123)
    state = torch.get_rng_state()
    watched = dataclasses.replace(train, validation=planted(10, seed=5, level=30))
    np.testing.assert_array_equal(scores(model, watched, seed=1, device=device), first)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.allclose(scores(model, train, seed=2, device=device), first)


@on_devices
@both_models
def test_saved_arrays_score_identically_and_one_sample_at_a_time(model, device, tmp_path):
    context, test = harness.Context(device=device), planted(20, seed=1).samples
    fitted = model.fit(planted(32, strength=0), context)
    np.savez(tmp_path / "model.npz", **model.dump(fitted))
    restored = model.restore(dict(np.load(tmp_path / "model.npz", allow_pickle=False)), context)
    together = model.score(restored, test, context)
    np.testing.assert_array_equal(together, model.score(fitted, test, context))
    np.testing.assert_allclose(
        model.score(restored, test[17:18], context), together[17:18], atol=1e-6
    )
    with pytest.raises(harness.Inapplicable, match=r"trained on .* \(1, 16, 16\)"):
        model.score(restored, planted(2, side=20).samples, context)


@on_devices
@both_models
def test_one_level_in_sixteen_bits_is_learned(model, device):
    deep = {"level": 60_000, "strength": 1, "noise": 0.5, "dtype": np.uint16}
    context = harness.Context(device=device)
    fitted = model.fit(planted(96, **deep), context)
    assert context.log.notes["precision"] == "float32"
    assert accuracy(model, fitted, planted(40, seed=1, **deep), context) > 0.9


@on_devices
def test_one_grey_level_is_learned_as_well_in_bfloat16(device, monkeypatch):
    """A band of black makes the signal a hundredth of the spread."""

    def faint(count, seed):
        pixels = planted(count, seed=seed, level=240, strength=1, noise=0.5).samples.pixels()
        pixels[..., :4] = 0
        return harness.Training.of(pixels, np.arange(count) % 2)

    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)
    results = {}
    for asked in ("auto", "float32"):
        model = Normed(precision=asked, epochs=10)
        context = harness.Context(device=device)
        fitted = model.fit(faint(128, 0), context)
        results[context.log.notes["precision"]] = accuracy(model, fitted, faint(200, 1), context)
    assert results["float32"] > 0.95
    assert results["bfloat16"] > results["float32"] - 0.02


def test_only_a_network_that_declares_it_safe_trains_in_bfloat16(monkeypatch):
    class Raw(harness.Model):
        build = Normed.build

    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)
    assert Raw().precision_on(workload()) == "float32"
    assert Normed().precision_on(workload()) == "bfloat16"
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: False)
    assert Normed().precision_on(workload()) == "float32"


@pytest.mark.parametrize(
    "setting", ["", "cudnn", "cudnn.conv", "cuda.matmul", "mkldnn", "mkldnn.conv", "mkldnn.matmul"]
)
def test_an_earlier_plugins_precision_setting_changes_nothing(setting):
    def backend(path):
        return reduce(getattr, filter(None, path.split(".")), torch.backends)

    train, seen = planted(16), set()

    class Watched(Tiny):
        def augment(self, inputs):
            paths = ("cudnn.conv", "cudnn.rnn", "cuda.matmul", "mkldnn.conv", "mkldnn.matmul")
            seen.update(backend(path).fp32_precision for path in paths)
            return inputs

    before = scores(Watched(), train)
    backend(setting).fp32_precision = "bf16" if "mkldnn" in setting else "tf32"
    np.testing.assert_array_equal(scores(Watched(), train), before)
    assert seen == {"ieee"}
    assert not torch.backends.cudnn.allow_tf32


def test_the_scaling_for_bfloat16_keeps_every_grey_level():
    scaled = feed.Scaling.of(3.4, 47.3, "cpu").lossless()(torch.arange(256).view(1, 1, 1, -1))
    assert torch.equal(scaled.bfloat16().float(), scaled)


def test_each_slot_is_standardised_by_its_own_statistics():
    pixels = np.random.default_rng(0).integers(0, [[[9]], [[65_535]]], (30, 2, 8, 8), np.uint16)
    mean, spread = feed.mean_and_spread(harness.Samples.of(pixels))
    np.testing.assert_allclose([mean, spread], [pixels.mean((0, 2, 3)), pixels.std((0, 2, 3))])


def test_classes_count_alike_however_rare():
    blank = planted(100, strength=0, noise=0, labels=(np.arange(100) < 10).astype(int))
    model, context = Tiny(epochs=40, batch=100, rate=0.05), harness.Context()
    fitted = model.fit(blank, context)
    np.testing.assert_allclose(model.score(fitted, blank.samples[:1], context), 0.5, atol=0.05)


def test_data_too_large_to_keep_trains_the_same(monkeypatch):
    kept = scores(Tiny(), planted(37, dtype=np.uint16))
    monkeypatch.setattr(feed, "RESIDENT_PIXELS", 0)
    np.testing.assert_array_equal(scores(Tiny(), planted(37, dtype=np.uint16)), kept)


@on_devices
@both_models
def test_divergence_is_an_error(model, device):
    wild = model.model_copy(update={"rate": 1e12, "epochs": 10})
    with pytest.raises(FloatingPointError, match=r"diverged.*rate"):
        wild.fit(planted(32), harness.Context(device=device))


@pytest.mark.parametrize("order", ["random", "in-order"])
def test_an_epoch_takes_every_patch_of_one_strip_of_each_image(order):
    image, strip, slot = np.indices((6, 4, 3)).reshape(3, -1)
    row = np.arange(len(slot), dtype=np.uint8)
    samples = harness.Samples.of(np.tile(row[:, None, None], (1, 16, 16)))
    train = harness.Training(samples, image % 2, image, image, image * 4 + strip, 2, strips=True)
    seen = []

    class Spy(Tiny):
        def scaling(self, train):
            return 0, 256

        def batch_size(self, patches_per_cut):
            return 6 * patches_per_cut

        def augment(self, inputs):
            seen.append(np.sort((inputs[:, 0, 0, 0] * 256).int().numpy()).reshape(6, 3))
            return inputs

    Spy(epochs=12, strip_order=order).fit(train, harness.Context())
    rows = np.array(seen)
    assert (image[rows] == np.arange(6)[:, None]).all()
    assert (slot[rows] == np.arange(3)).all()
    assert (strip[rows] == strip[rows][..., :1]).all()
    assert (strip[rows[:, 0, 0]] == np.arange(12) % 4).all() == (order == "in-order")
    assert set(strip[rows].ravel()) == {0, 1, 2, 3}


def test_a_torch_optimiser_follows_the_schedule():
    rates = []

    class Adaptive(Tiny):
        def optimiser(self, network):
            optimiser = torch.optim.AdamW(network.parameters(), self.rate)
            optimiser.register_step_pre_hook(lambda it, *_: rates.append(it.param_groups[0]["lr"]))
            return optimiser

        def schedule(self, epoch):
            return 1 - epoch / self.epochs

    model, context = Adaptive(epochs=2, rate=0.004), harness.Context()
    fitted = model.fit(planted(64), context)
    np.testing.assert_allclose(rates, np.arange(8, 0, -1) * 0.0005)
    assert accuracy(model, fitted, planted(40, seed=1), context) > 0.9


def test_wide_weights_are_drawn_from_torchs_own_distribution():
    def draw(seed):
        torch.manual_seed(seed)
        return harness.WideLinear(1600, 200).weight.detach().numpy() * 40

    weights = draw(0)
    counts, _ = np.histogram(weights, 20, (-1, 1))
    np.testing.assert_allclose(counts, weights.size / 20, rtol=0.04)
    for other in (draw(1), np.roll(weights, 1, 0), np.roll(weights, 1, 1)):
        assert abs(np.corrcoef(weights.ravel(), other.ravel())[0, 1]) < 0.01
    np.testing.assert_array_equal(draw(0), weights)
