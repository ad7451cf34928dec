"""The built-in methods on a simulated trace that lies only between the channels."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import harness
from harness.analysis.summary import interval
from harness.data.colour import channel_of
from harness_plugins.baselines.rich_svm import RichSvm
from harness_plugins.models.printer_cnn import PrinterCnn
from harness_plugins.models.residual_cnn import ResidualCnn
from support.colour import between_channels, finished, planned, two_classes, write_colour
from support.runs import command, rows, save

TESTED = 100
METHODS = [RichSvm(tune=False), ResidualCnn(epochs=1), PrinterCnn(depth=1, batch=16, epochs=10)]


def patches(seed, count, channel):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    images = [channel_of(between_channels(rng, label, 24), channel) for label in labels]
    return np.stack(images)[:, None], labels


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
@pytest.mark.parametrize("channel", ["colour", "grey"])
def test_the_trace_is_found_in_colour_and_not_in_grey(method, channel):
    context = harness.Context()
    fitted = method.fit(harness.Training.of(*patches(0, 400, channel)), context)
    restored = method.restore(method.dump(fitted), context)
    pixels, labels = patches(1, TESTED, channel)
    scores = method.score(restored, harness.Samples.of(pixels), context)
    hits = (scores.argmax(axis=1) == labels).sum()
    if channel == "colour":
        assert hits >= 0.9 * TESTED
    else:
        assert hits <= binom.ppf(0.995, TESTED, 0.5)


@pytest.mark.acceptance
@pytest.mark.parametrize("method", ["rich-svm", "residual-cnn:epochs=2,crop=16"])
def test_a_colour_model_names_colour_images_and_no_grey_one(workdir, method):
    classes = two_classes(10, side=128)
    write_colour({name: images[:8] for name, images in classes.items()})
    # Partly transparent, so that its grey is not quite the mix of its planes.
    save(Path("data/a/page0/a0.png"), np.dstack([*classes["a"][0], np.full((128, 128), 250, "u1")]))
    write_colour({"a": classes["a"][8:], "b": classes["b"][8:], "z": [classes["a"][9][1]]}, "new")
    options = ["--patcher", "tiles:size=64", "--method", method, "--channel", "color"]
    done = command("train", "--data", "data", *options, "--out", "model")
    assert done.code == 0, done.err
    found = rows("predict", "model", "new/a", "new/b")
    assert [row["nearest"] for row in found] == list("aabb")
    [row] = json.loads(command("predict", "model", "new/z", "--format", "json").out)
    assert (row["verdict"], row["reason"][:10]) == ("refused", "It is grey")
    assert all(row["seen_in_training"] for row in rows("predict", "model", "data/a"))


@pytest.mark.acceptance
def test_colour_tells_real_cameras_apart(workdir, real_data):
    data = real_data / "colour-cameras"
    result = finished(planned(data, "rich-svm", "tiles:size=128", channel="colour"))
    assert interval(result).mean >= 0.75
