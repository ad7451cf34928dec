"""What `--channel colour` hands to methods, and how its results stand beside grey ones."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import harness
from harness.analysis.comparison import comparison_row, comparisons, paired_rankings
from harness.analysis.summary import interval
from harness.data.simulate import write_simulation
from harness.evaluation.fold import Trial
from harness.patches.layout import samples_of
from harness.planning.colour import colour_note
from harness.report.methods import paragraph
from harness.store.results import Store
from harness.tracking.layout import params
from harness.workers.task import Place
from support.colour import finished, planned, two_classes, write_colour

pytestmark = pytest.mark.usefixtures("workdir")


class Spread(harness.FeatureBaseline):
    name = "spread"
    uses_colour = True

    def extract(self, patches):
        return np.diff(patches.astype(float)).std(axis=(1, 2))[:, None]


class GreyOnly(Spread):
    name = "grey-only"
    uses_colour = False


class Joint(harness.Method):
    name = "joint"
    uses_colour = True

    def reads(self):
        return "slots"

    def fit(self, train, context):
        return {}

    def score(self, fitted, samples, context):
        return np.zeros((len(samples), 2))


class TwoSlots(harness.Patcher):
    name = "two-slots"

    def locate(self, image, rng):
        assert image.ndim == 2
        return harness.Layout(rng.integers(20, size=(4, 2, 2)), (5, 7), mirrored=[1])


class Rendered(harness.Dataset):
    name = "rendered"
    simulated = True

    def records(self):
        return [harness.Record(f"{c}{n}", c, f"{c}{n}") for c in "ab" for n in range(3)]

    def render(self, record):
        rng = np.random.default_rng(list(record.name.encode()))
        return rng.integers(1 << 16, size=(3, 30, 40), dtype=np.uint16)


def samples(configuration):
    return Trial(configuration.job(configuration.splits[0]), Place(Store().cache)).samples


@pytest.mark.parametrize("mode", ["RGB", "P", "L"])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.gif"])
def test_a_file_is_read_as_pillow_reads_it(name, mode):
    rgb = np.random.default_rng(0).integers(256, size=(21, 34, 3), dtype=np.uint8)
    Image.fromarray(rgb).convert(mode).save(name)
    with Image.open(name) as picture:
        expected = np.moveaxis(np.asarray(picture.convert("RGB")), -1, 0)
    assert_array_equal(harness.read_image(name, "color"), expected, strict=True)


def test_sixteen_bit_planes_in_tiles_are_kept():
    planes = np.random.default_rng(0).integers(1 << 16, size=(3, 21, 34), dtype=np.uint16)
    tifffile.imwrite("a.tif", np.moveaxis(planes, 0, -1), photometric="rgb", tile=(16, 16))
    assert_array_equal(harness.read_image("a.tif", "colour"), planes, strict=True)


def test_colour_is_cut_beside_the_slots_where_grey_is_cut():
    classes = two_classes()
    data = write_colour(classes)
    grey, colour = (planned(data, Joint, TwoSlots, channel=c) for c in ("grey", "colour"))
    in_grey, in_colour = samples(grey), samples(colour)
    assert in_grey.shape == in_colour.shape == in_grey.pixels().shape == (48, 2, 5, 7)
    assert (in_grey.channels, in_colour.channels, colour.workload.channels) == (1, 3, 3)
    assert_array_equal(in_grey.positions, in_colour.positions)
    image, pixels = classes["a"][0], np.concatenate(list(in_colour.batches()))
    for sample, corners in zip(pixels[:4], in_colour.positions, strict=False):
        first, second = (image[:, top : top + 5, left : left + 7] for top, left in corners)
        assert_array_equal(sample, [first, second[..., ::-1]])
    in_memory = samples_of(image, colour.patches.layouts.of(0), jointly=True)
    assert_array_equal(in_memory.pixels(), pixels[:4])
    assert (in_memory.shape, in_memory.channels) == ((4, 2, 5, 7), 3)


def test_a_method_without_colour_has_its_grey_result():
    data = write_colour(two_classes())
    grey, colour = (planned(data, GreyOnly, channel=c).setup for c in ("grey", "Color"))
    assert (colour.key, colour.identity, colour.channel) == (grey.key, grey.identity, "grey")


def test_grey_and_colour_are_ranked_and_paired_together():
    data = write_colour(two_classes(12))
    grey, colour = (finished(planned(data, Spread, channel=c)) for c in ("grey", "colour"))
    [ranking] = paired_rankings([grey, colour])
    assert [entry.name for entry in ranking.entries] == ["spread (colour)", "spread (grey)"]
    [row] = map(comparison_row, comparisons(ranking))
    assert (row["first_channel"], row["second_channel"], row["folds"]) == ("colour", "grey", 3)
    assert [params(each)["channel"] for each in (grey, colour)] == ["grey", "colour"]
    assert "in colour or in grey" in paragraph(ranking)
    assert grey.setup.title != colour.setup.title


def test_a_change_of_colour_that_grey_does_not_show_is_another_result():
    classes = two_classes()
    classes["a"][0][:, 0, 0] = 100
    before = planned(write_colour(classes), Spread, channel="colour")
    features = samples(before).features(lambda batch: batch[:, 0, 2, 0, :1], "corner")
    classes["a"][0][2, 0, 0] = 101
    after = planned(write_colour(classes), Spread, channel="colour")
    assert before.setup.dataset_digest == after.setup.dataset_digest
    assert before.setup.key != after.setup.key
    again = samples(after).features(lambda batch: batch[:, 0, 2, 0, :1], "corner")
    assert (features[0, 0], again[0, 0]) == (100, 101)


def test_wholly_grey_data_gives_the_grey_result():
    classes = {name: [image[0] for image in images] for name, images in two_classes().items()}
    classes["a"] = [np.stack([image] * 3) for image in classes["a"]]
    data = write_colour(classes)
    grey, colour = (planned(data, Spread, channel=c) for c in ("grey", "colour"))
    assert (colour.setup.key, colour.setup.channel) == (grey.setup.key, "grey")
    assert "No image has colour" in colour_note(colour.data.colour_pixels.coloured)


def test_grey_images_are_refused_where_they_tell_the_class():
    classes = two_classes()
    classes["b"][:3] = [np.stack([image[1]] * 3) for image in classes["b"][:3]]
    with pytest.raises(harness.InputError, match=r"(?s)--channel grey.*b: 3 of 6 .*b0\.png"):
        planned(write_colour(classes), Spread, channel="colour")
    classes["a"][:3] = [image[1] for image in classes["a"][:3]]
    mixed = planned(write_colour(classes), Spread, channel="colour")
    assert "three equal planes: 6 images" in colour_note(mixed.data.colour_pixels.coloured)
    assert_array_equal(samples(mixed)[:1].pixels()[0, 0], [classes["a"][0][:24, :24]] * 3)


def test_a_dataset_may_render_colour():
    dataset = Rendered()
    image = dataset.render(dataset.records()[0])
    luma = np.tensordot([0.299, 0.587, 0.114], image, 1)
    for channel, expected in ("colour", image), ("blue", image[2]), ("grey", luma):
        pixels = samples(planned(Rendered, Spread, "whole", channel=channel))[:1].pixels()
        assert np.abs(pixels[0, 0] - expected.astype(float)).max() <= 1
    write_simulation(dataset, "rendered", Path("out"))
    assert_array_equal(imagecodecs.imread("out/a0.png"), np.moveaxis(image, 0, -1))
    for check in harness.checks(Rendered):
        check.run()


def test_the_checks_try_a_colour_method_in_colour():
    class Unready(Joint):
        def score(self, fitted, samples, context):
            return samples.pixels().mean(axis=(2, 3))[:, [0, 0, 1]]

    checks = {str(check): check for check in harness.checks(Unready)}
    checks["joint scores"].run()
    with pytest.raises(AssertionError, match="a row a sample"):
        checks["joint scores in colour"].run()
    assert not any(check.in_colour for check in harness.checks(GreyOnly))


def test_degraded_and_augmented_copies_are_in_colour():
    data = write_colour(two_classes(12))
    method = Spread(tune=False, augment="noise:sigma=1")
    result = finished(planned(data, method, channel="colour", degrade=["jpeg:quality=50"]))
    [compressed] = result.conditions()
    assert interval(result).mean > 0.9 > 0.7 > interval(compressed).mean
