"""YCbCr and counts in TIFF, JPEG 2000, HEIC, FITS and raw files."""

import os
import sys

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from harness import read_image
from harness.data import decode, formats
from harness.data.decode import probe
from support.images import check, refusal

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (64, 96, 3), np.uint8)
GREY = RGB[..., 0].copy()
COUNTS = RNG.integers(0, 4096, (64, 96), np.uint16)
DEEP = RNG.integers(0, 65536, (64, 96, 3), np.uint16)
DNG = [(50706, "B", 4, (1, 4, 0, 0), True), (271, "s", 0, "Maker", True), (274, "H", 1, 6, True)]
MOSAIC = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]


def on_paper(path):
    with Image.open(path) as image:
        paper = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")))[..., 1]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("old-style-jpeg-multiple-strips.tif", (2339, 1571)),
        ("ycbcr-cat.tif", (325, 250)),
        ("rdf.tif", (556, 518)),
    ],
)
def test_real_tiffs_against_pillow(real_data, name, shape):
    expected = on_paper(real_data / "office" / name)
    assert expected.shape == shape
    check(real_data / "office" / name, expected, channel="green")


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_ycbcr_tiff(tmp_path, orientation):
    stored = np.asarray(Image.fromarray(RGB).convert("YCbCr"))
    tags = [(274, "H", 1, orientation, True)]
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="ycbcr", extratags=tags)
    before = (tmp_path / "a.tif").read_bytes()
    assert np.abs(read_image(tmp_path / "a.tif", "red") - np.int16(GREY)).max() <= 3
    assert (tmp_path / "a.tif").read_bytes() == before


def test_palette_tiff_with_alpha(tmp_path):
    picture = Image.fromarray(RGB).quantize(100).convert("PA")
    picture.putalpha(Image.fromarray(GREY))
    picture.save(tmp_path / "a.tif")
    check(tmp_path / "a.tif", on_paper(tmp_path / "a.tif"), channel="green")


def write_counts(path, values):
    if path.suffix == ".tif":
        tifffile.imwrite(path, values, byteorder=">")
    else:
        fits.writeto(path, values)
    return path


@pytest.mark.parametrize("name", ["a.tif", "a.fits"])
@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4", "f4", "f8"])
def test_whole_counts_keep_their_values(tmp_path, name, dtype):
    values = DEEP[..., 0] // 2 if dtype == "i2" else DEEP[..., 0]
    check(write_counts(tmp_path / name, values.astype(dtype)), values)


@pytest.mark.parametrize("name", ["a.tif", "a.fits"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.int16([[-3, 900]]), "from -3 to 900"),
        (np.int32([[0, 65536]]), "from 0 to 65536"),
        (np.float32([[0.25, 1]]), "from 0.25 to 1 and include fractions"),
        (np.float32([[np.nan, 7]]), "NaN"),
    ],
)
def test_other_values_are_refused_with_their_range(tmp_path, name, values, cause):
    assert cause in refusal(read_image, write_counts(tmp_path / name, values))


def test_fits_extensions_cubes_and_colour(tmp_path):
    table = fits.BinTableHDU.from_columns([fits.Column("time", "E", array=[1.0])])
    cube, colour = np.stack([COUNTS, COUNTS + 1]), np.moveaxis(DEEP, 2, 0)
    units = [fits.ImageHDU(GREY), table, fits.ImageHDU(cube), fits.CompImageHDU(COUNTS)]
    fits.HDUList([fits.PrimaryHDU(), *units, fits.ImageHDU(colour)]).writeto(tmp_path / "a.fts")
    expected = [GREY, *cube, COUNTS, colour[2]]
    assert len(probe(tmp_path / "a.fts")) == len(expected)
    for page, plane in enumerate(expected):
        check(tmp_path / "a.fts", plane, page=page, channel="blue")
    table.writeto(tmp_path / "table.fit")
    assert "no image" in refusal(probe, tmp_path / "table.fit")


def test_a_real_fits_file_by_the_standard(real_data):
    path = real_data / "office/m13.fits"
    stored = np.frombuffer(path.read_bytes(), ">i2", 300 * 300, offset=2880)
    check(path, stored.reshape(300, 300).astype(np.uint16))


@pytest.mark.parametrize("name", ["a.jp2", "a.j2k"])
def test_jpeg_2000(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    check(tmp_path / name, RGB[..., 2], channel="blue")
    Image.fromarray(np.dstack([RGB, GREY])).save(tmp_path / name)
    check(tmp_path / name, on_paper(tmp_path / name), channel="green")


def test_deep_jpeg_2000(tmp_path):
    cv2.imwrite(tmp_path / "a.jp2", DEEP, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])
    check(tmp_path / "a.jp2", cv2.imread(tmp_path / "a.jp2", -1)[..., 0], channel="blue")
    (tmp_path / "b.jp2").write_bytes(imagecodecs.jpeg2k_encode(COUNTS, 0, bitspersample=12))
    check(tmp_path / "b.jp2", np.round(COUNTS / 4095 * 65535).astype(np.uint16))


def write_heif(path, mode, pixels, **options):
    lossless = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    pillow_heif.from_bytes(mode, (96, 64), pixels.tobytes()).save(path, **lossless, **options)
    return path


@pytest.mark.parametrize("orientation", [1, 2, 4, 5, 6])
def test_heic_stays_on_the_sensors_grid(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = write_heif(tmp_path / "a.HEIC", "RGB", RGB, exif=exif.tobytes())
    assert np.array_equal(pillow_heif.open_heif(path), RGB) == (orientation == 1)
    check(path, GREY, channel="red")


def test_a_cameras_10_bit_hif(tmp_path):
    path = write_heif(tmp_path / "a.HIF", "RGB;16", DEEP)
    check(path, np.round((DEEP[..., 0] >> 6) / 1023 * 65535).astype(np.uint16), channel="red")


def write_dng(path, samples, tags=(), preview=True, **options):
    mosaic = samples.ndim == 2
    options |= {"photometric": "cfa" if mosaic else "linear_raw", "metadata": None}
    tags = [*tags, *MOSAIC] if mosaic else list(tags)
    with tifffile.TiffWriter(path) as writer:
        if preview:
            writer.write(RGB[:8, :8], subfiletype=1, subifds=1, extratags=DNG, metadata=None)
        writer.write(samples, extratags=tags if preview else tags + DNG, **options)
    return path


@pytest.mark.parametrize("preview", [False, True])
def test_a_scanners_linear_dng(tmp_path, preview):
    path = write_dng(tmp_path / "a.dng", DEEP, preview=preview, planarconfig="contig")
    check(path, DEEP[..., 1], channel="green")
    assert [(page.format, page.mode) for page in probe(path)] == [("DNG", "linear")]


@pytest.mark.parametrize("name", ["through tifffile.dng", "through LibRaw.nef"])
@pytest.mark.parametrize("options", [{}, {"bitspersample": 12}], ids=str)
def test_a_mosaic_is_neither_developed_nor_scaled_nor_turned(tmp_path, name, options):
    tags = [(50829, "I", 4, (2, 4, 62, 96), True), (50714, "H", 1, 256, True)]
    check(write_dng(tmp_path / name, COUNTS, tags, **options), COUNTS[2:62, 4:])


@pytest.mark.parametrize("name", ["through tifffile.dng", "through LibRaw.nef"])
def test_a_mosaic_in_lossless_jpeg_tiles(tmp_path, name):
    """Converters code each tile as two components of half its width."""
    tiles = COUNTS.reshape(2, 32, 3, 32).swapaxes(1, 2).reshape(6, 32, 16, 2)
    coded = (imagecodecs.jpeg8_encode(tile, lossless=True, bitspersample=16) for tile in tiles)
    layout = {"shape": COUNTS.shape, "dtype": "u2", "tile": (32, 32), "compression": "lzw"}
    tifffile.imwrite(tmp_path / name, coded, photometric="cfa", extratags=DNG + MOSAIC, **layout)
    with tifffile.TiffFile(tmp_path / name, mode="r+") as written:
        written.pages.first.tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
    check(tmp_path / name, COUNTS)


@pytest.mark.filterwarnings("ignore:File may have been truncated", "ignore:Error validating")
@pytest.mark.parametrize("name", ["a.jp2", "a.heic", "a.fits", "a.dng", "a.nef"])
def test_truncated_files(tmp_path, name):
    path = tmp_path / name
    writers = {
        ".jp2": lambda: Image.fromarray(RGB).save(path),
        ".heic": lambda: write_heif(path, "RGB", RGB),
        ".fits": lambda: fits.writeto(path, COUNTS),
    }
    writers.get(path.suffix, lambda: write_dng(path, COUNTS))()
    for length in (path.stat().st_size * 3 // 4, 40):
        os.truncate(path, length)
        assert "truncated" in refusal(read_image, path)


@pytest.mark.parametrize(
    ("start", "library", "reader", "extra"),
    [
        (b"SIMPLE  =", "astropy.io", "fits", "fits"),
        (b"\0\0\0\x18ftypheic", "pillow_heif", "heif", "heic"),
        (b"II*\0\x10\0\0\0CR\x02\0", "rawpy", "raw", "raw"),
    ],
)
def test_a_missing_extra_gives_its_command(tmp_path, monkeypatch, start, library, reader, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"{formats.__name__}.{reader}", raising=False)
    monkeypatch.delattr(formats, reader, raising=False)
    decode._reader.cache_clear()
    (tmp_path / "a").write_bytes(start)
    assert f"pip install '.[{extra}]'" in refusal(probe, tmp_path / "a")
