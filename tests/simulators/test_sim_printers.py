import numpy as np
from skimage.measure import label, regionprops

from harness_plugins.datasets.sim_printers import SimPrinters


def render(**parameters):
    dataset = SimPrinters(**parameters)
    return np.stack([dataset.render(record) for record in dataset.records()])


def test_a_page_has_the_same_content_from_every_printer():
    images = render(printers=2, pages=2)
    alike = np.corrcoef(images.reshape(4, -1))
    assert min(alike[0, 2], alike[1, 3]) > 0.85 > max(alike[0, 1], alike[2, 3])


def test_every_printers_page_holds_separate_glyphs_and_a_picture():
    for page in render(pages=1):
        shapes = [region.image.shape for region in regionprops(label(page < 190))]
        assert sum(18 <= height <= 32 and 12 <= width <= 24 for height, width in shapes) >= 15
        assert sum(height > 90 and width > 180 for height, width in shapes) == 1


def test_crops_hold_one_centred_glyph():
    crops = render(pages=1, crops=3)
    assert crops.shape == (36, 51, 51)
    assert crops.dtype == np.uint8
    for crop in crops:
        ink = np.argwhere(crop < 140)
        assert np.abs(ink.mean(0) - 25).max() < 3
        assert np.abs(ink - 25).max() < 15


def test_each_printer_has_a_screen_of_its_own():
    dots = render(pages=1).astype(float) - render(pages=1, halftone=0)
    spectra = np.abs(np.fft.fft2(dots))[:, 10:128, 1:128]
    assert len({int(spectrum.argmax()) for spectrum in spectra}) == 12
