import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from harness import Inapplicable, InputError, read_image
from harness_plugins.datasets.sim_ageing import SimAgeing
from harness_plugins.datasets.sim_printers import SimPrinters
from harness_plugins.patchers.characters import Characters

TEXT = ["eacosne", "Rhe.kue", "bedgBep"]


def centres(image, seed=0, **parameters):
    patcher = Characters(**parameters)
    layout = patcher.locate(image, np.random.default_rng(seed))
    return np.array(layout.corners)[:, 0] + patcher.size // 2


def letters(found):
    return "".join(sorted(TEXT[row // 60 - 1][column // 40 - 1] for row, column in found))


@pytest.fixture(scope="module")
def sheet():
    """A letter to each cell of 60 x 40 px, with a rule and sensor noise."""
    picture = Image.new("L", (400, 300), 225)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(40)
    for row, line in enumerate(TEXT):
        for column, letter in enumerate(line):
            draw.text((60 + 40 * column, 90 + 60 * row), letter, 40, font, "mm")
    draw.line((20, 270, 380, 270), 40, 3)
    return (picture + np.random.default_rng(0).normal(0, 3, (300, 400))).astype(np.uint8)


@pytest.fixture
def template(sheet, tmp_path):
    Image.fromarray(sheet[65:120, 35:100]).save(tmp_path / "e.png")
    return tmp_path / "e.png"


def test_every_letter_is_found_and_centred(sheet):
    found = centres(sheet)
    assert letters(found) == "".join(sorted("".join(TEXT).replace(".", "")))
    for row, column in found:
        ink = np.argwhere(sheet[row - 25 : row + 26, column - 20 : column + 21] < 130)
        assert (ink.min(axis=0) + ink.max(axis=0)) / 2 == pytest.approx((25, 20), abs=1.5)


@pytest.mark.parametrize("gain", [257, 16])
def test_depth_does_not_matter(sheet, template, gain):
    deep = sheet.astype(np.uint16) * gain
    assert np.abs(centres(deep) - centres(sheet)).max() <= 1
    assert letters(centres(deep, template=template)) == "e" * 6


def test_the_cap_is_seeded(sheet):
    first, again, other = (centres(sheet, seed, cap=5).tolist() for seed in (1, 1, 2))
    assert len(first) == 5 and first == again != other


def test_bad_templates(sheet, template):
    Image.open(template).resize((130, 110)).save(template)
    with pytest.raises(Inapplicable, match="same resolution"):
        centres(sheet, template=template)
    Image.new("L", (51, 51), 255).save(template)
    with pytest.raises(InputError, match=r"e\.png: the template shows no dark glyph"):
        centres(sheet, template=template)


def test_simulated_pages_have_text():
    printers = SimPrinters(pages=1)
    assert all(len(centres(printers.render(r), size=32)) > 10 for r in printers.records())


def test_images_without_text_are_refused():
    noise, scans = np.random.default_rng(0).normal(size=(300, 300)), SimAgeing()
    clouds = ndimage.gaussian_filter(noise, 3) * 400
    images = [np.uint8(np.clip(128 + field, 0, 255)) for field in (0 * noise, 30 * noise, clouds)]
    for image in [*images, scans.render(scans.records()[0])]:
        with pytest.raises(Inapplicable, match="no text"):
            centres(image)


def test_real_pages(real_data, tmp_path):
    pages = [read_image(path) for path in sorted((real_data / "pages").glob("*.jpg"))]
    Image.fromarray(pages[0][918:969, 402:453]).save(tmp_path / "e.png")
    assert len(pages) == 3
    for page in pages:
        assert 1100 < len(centres(page, cap=0)) < 1400
        found = centres(page, template=tmp_path / "e.png")
        assert 70 < len(found) < 110
        # Unlike those of o, c and a, the eye of an e is closed and lies above its middle.
        eyes = 0
        for row, column in found:
            ink = page[row - 14 : row + 15, column - 13 : column + 14] < 150
            eye = np.argwhere(ndimage.binary_fill_holes(ink) & ~ink)
            eyes += bool(len(eye)) and eye[:, 0].mean() < 12.5
        assert eyes > 0.9 * len(found)


def test_real_flat_fields_have_no_text(real_data):
    for path in sorted((real_data / "cameras").glob("*/*.png"))[::10]:
        with pytest.raises(Inapplicable):
            centres(read_image(path))
