import struct
from io import BytesIO

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from harness import read_image
from harness.data.decode import probe
from support.images import check, refusal
from support.pdfs import encoded

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (96, 40, 3), np.uint8)
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(20) + RNG.bytes(3000)
TRAILERS = {
    "nothing": b"",
    "padding": bytes(5000),
    "video": VIDEO,
    "video with an end marker": VIDEO + b"\xff\xd9",
    "Samsung": b"\0\0\x01\x0a\x0e\0\0\0Image_UTC_Data1500000000000" + VIDEO,
}
OPTIONS = [{}, {"restart_marker_rows": 1}, {"optimize": True, "subsampling": 0}]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "a.jpg").write_bytes(data)
        return tmp_path / "a.jpg"

    return save


def by_pillow(data):
    return np.asarray(Image.open(BytesIO(data)).convert("L"))


def with_height(data, rows):
    return data.replace(struct.pack(">BHH", 8, 96, 40), struct.pack(">BHH", 8, rows, 40))


@pytest.mark.parametrize("options", [*OPTIONS, {"progressive": True}, {"keep_rgb": True}], ids=str)
def test_ordinary_files_have_pillows_pixels(saved, options):
    data = encoded(RGB, **options)
    check(saved(data), by_pillow(data))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("rows", [0, 65535, 160, 96, 16])
def test_a_feeders_height_is_in_its_dnl_marker(saved, rows, options):
    data = encoded(RGB, **options)
    check(saved(with_height(data, rows)[:-2] + b"\xff\xdc\0\x04\0\x60\xff\xd9"), by_pillow(data))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_rows_that_only_the_header_claims_are_never_invented(saved, options):
    data = encoded(RGB, **options)
    assert "truncated" in refusal(read_image, saved(with_height(data, 160)))
    assert "truncated" in refusal(read_image, saved(data[: len(data) // 2] + b"\xff\xd9"))
    assert "height" in refusal(read_image, saved(with_height(data, 0)))


def test_a_picture_that_really_ends_in_mid_grey(saved):
    grey = np.full((32, 32), 128, np.uint8)
    check(saved(encoded(grey)), grey)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("trailer", TRAILERS)
def test_a_panorama_with_every_row_needs_no_end_marker(saved, trailer, options):
    data = encoded(RGB, **options)
    check(saved(data[:-2] + TRAILERS[trailer]), by_pillow(data))


@pytest.mark.parametrize("options", [*OPTIONS, {"progressive": True}], ids=str)
@pytest.mark.parametrize("trailer", ["nothing", "padding", "video"])
def test_a_truncated_file_stays_refused_whatever_follows(saved, trailer, options):
    data = encoded(RGB, **options)
    at_markers = [at for at in range(4, len(data) - 2) if data[at] == 0xFF and data[at + 1]]
    for length in [*range(4, len(data) - 4, 97), *at_markers, len(data) - 5]:
        assert "copy it again" in refusal(probe, saved(data[:length] + TRAILERS[trailer]))


def test_an_mpo_file_is_its_first_picture(tmp_path):
    data = encoded(RGB, "MPO", save_all=True, append_images=[Image.fromarray(~RGB)])
    (tmp_path / "a.MPO").write_bytes(data)
    check(tmp_path / "a.MPO", by_pillow(encoded(RGB)))


def test_12_bit_samples_fill_16_bits(saved):
    ramp = np.linspace(0, 4095, 64 * 64).reshape(64, 64).astype(np.uint16)
    path = saved(imagecodecs.jpeg8_encode(ramp, 100, bitspersample=12))
    assert probe(path)[0].bits == 16
    assert np.abs(read_image(path) / 65535 * 4095 - ramp).max() < 2
    path = saved(imagecodecs.jpeg8_encode(ramp, lossless=True, bitspersample=12))
    check(path, np.round(ramp / 4095 * 65535).astype(np.uint16))


def test_a_real_feeders_scan(real_data):
    fixed = cv2.imread(real_data / "office/adf_bytes_scan_height_fixed.jpg")
    assert fixed.shape[:2] == (2322, 1654)
    check(real_data / "office/adf_bytes_scan.jpg", fixed[..., 1], channel="green")
