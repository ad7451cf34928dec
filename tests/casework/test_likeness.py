"""Which images are unlike the training images, on simulated scans and on real ones."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from benchmarks.casework import COPIES
from harness.analysis.casework.likeness import is_blank, survey_training
from harness.analysis.casework.measures import measure
from harness.data.decode import probe, read_image
from harness.patches.degrade import Jpeg
from harness_plugins.datasets.sim_printers import SimPrinters
from support.runs import save

SCANS = SimPrinters(printers=2, pages=13, height=128, width=128)
*TRAINING, NEW = (SCANS.render(record) for record in SCANS.records())


class Images(list):
    """Stands for a dataset's pack."""

    image = list.__getitem__
    shapes = property(lambda self: np.array([(1, *image.shape) for image in self]))


def likeness_of(paths, degradations=()):
    each = np.arange(len(paths))
    data = SimpleNamespace(
        pixels=SimpleNamespace(pack=Images(map(read_image, paths)), records=each, pages=0 * each),
        catalogue=SimpleNamespace(labels=2 * each // len(each), groups=each),
        origin=SimpleNamespace(paths=paths),
    )
    likeness, _ = survey_training(data, 0, degradations)

    def difference(path, any_device=False):
        return likeness.difference(read_image(path), probe(path)[0], any_device=any_device)

    return difference


@pytest.fixture
def saved(tmp_path):
    def file(pixels, suffix="tif", **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{suffix}"
        save(path, np.asarray(pixels), **options)
        return path

    return file


@pytest.mark.parametrize("scale", [1, 16, 257], ids=["8 bits", "12 bits", "16 bits"])
def test_altered_copies_are_told_from_their_pixels(saved, scale):
    def deep(pixels):
        return pixels if scale == 1 else np.asarray(pixels) * np.uint16(scale)

    difference = likeness_of([saved(deep(image)) for image in TRAINING])
    assert difference(saved(deep(NEW))) == difference(saved(deep(NEW[3:, 5:]))) == ""
    for name, alter in COPIES.items():
        aspect = "compression" if "JPEG" in name else "resolution"
        assert aspect in difference(saved(deep(alter(Image.fromarray(NEW))))), name
    crude = Image.fromarray(NEW).resize((140, 140), Image.Resampling.NEAREST)
    assert "repeat" in difference(saved(deep(crude)))


def test_one_stray_jpeg_among_the_training_images_admits_no_others(saved):
    difference = likeness_of([saved(image) for image in [*TRAINING[1:], Jpeg()(TRAINING[0])]])
    assert "compression" in difference(saved(Jpeg()(TRAINING[0])))


def test_a_stated_resolution_counts_only_if_all_training_files_state_one(saved):
    paths, finer = [saved(image, dpi=(300, 300)) for image in TRAINING], saved(NEW, dpi=(600, 600))
    difference = likeness_of(paths)
    assert "states 600 dpi, and they state 300" in difference(finer)
    assert difference(saved(NEW, "png", dpi=(300, 300))) == difference(saved(NEW, "png")) == ""
    assert likeness_of([*paths[1:], saved(TRAINING[0], "png")])(finer) == ""


def test_jpeg_tables_of_each_device_count_against_a_name_but_not_against_a_pair(saved):
    paths = [saved(image, "jpg", quality=90 + (i > 12)) for i, image in enumerate(TRAINING)]
    difference, other = likeness_of(paths), saved(NEW, "jpg", quality=89)
    assert difference(saved(NEW, "jpg", quality=91)) == difference(other, any_device=True) == ""
    assert "other JPEG tables" in difference(other)
    assert "weaker traces" in difference(saved(NEW))


def test_degraded_copies_are_like_degraded_training_images(saved):
    difference = likeness_of([*map(saved, TRAINING)], [Jpeg(quality=q) for q in (70, 80)])
    assert difference(saved(NEW, "jpg", quality=75)) == ""


def test_only_an_even_tone_is_blank():
    specked = np.full((500, 500), 255, np.uint8)
    specked[::200, ::200] = 0
    flat_field = np.random.default_rng(0).normal(200, 0.5, (64, 64)).astype(np.uint8)
    assert [is_blank(image) for image in (specked, flat_field, NEW)] == [True, False, False]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (15, 17)])
def test_any_size_can_be_measured(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.isfinite(measure(image, 1)).all()
