import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

from harness import InputError, read_image
from harness.data.decode import probe
from harness.data.formats import tiff
from support.images import check, refusal

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (37, 50), np.uint8)
RGB = RNG.integers(0, 256, (37, 50, 3), np.uint8)
LUMA = np.asarray(Image.fromarray(RGB).convert("L"))
DEEP = np.array([[0, 256, 32768, 65535]], np.uint16)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_16_bit_tiff_keeps_its_values(tmp_path, order, compression):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, byteorder=order, compression=compression)
    check(tmp_path / "a.tif", DEEP)


@pytest.mark.parametrize("name", ["a.png", "a.pgm"])
def test_16_bit_grey_keeps_its_values(tmp_path, name):
    cv2.imwrite(tmp_path / name, DEEP)
    check(tmp_path / name, DEEP)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.ppm"])
def test_48_bit_colour_keeps_its_low_byte(tmp_path, name):
    values = np.array([[0x1200, 0x12FF, 0xFFFF]], np.uint16)
    cv2.imwrite(tmp_path / name, np.dstack([values] * 3))
    check(tmp_path / name, values)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.ppm", "a.bmp", "a.webp"])
def test_channels(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, lossless=True)
    check(tmp_path / name, LUMA)
    for index, channel in enumerate(["red", "green", "blue"]):
        check(tmp_path / name, RGB[..., index], channel=channel)


def test_a_grey_file_is_the_same_in_every_channel(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    check(tmp_path / "a.png", GREY, channel="blue")
    check(tmp_path / "a.png", GREY, channel="gray")
    with pytest.raises(InputError, match="Did you mean 'grey'"):
        read_image(tmp_path / "a.png", "grei")


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "bigtiff": True},
        {"tile": (16, 32)},
        {"tile": (16, 32), "compression": "zlib"},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 5},
        {"compression": "packbits"},
        {"planarconfig": "separate", "rowsperstrip": 5},
    ],
    ids=str,
)
def test_tiff_layouts(tmp_path, monkeypatch, options, in_pieces):
    if in_pieces:
        monkeypatch.setattr(tiff, "WHOLE_BYTES", 100)
    deep = RGB.astype(np.uint16) * 251
    stored = np.moveaxis(deep, 2, 0) if "planarconfig" in options else deep
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    check(tmp_path / "a.tif", deep[..., 1], channel="green")


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize("compression", [None, "tiff_ccitt", "group3", "group4"])
def test_bilevel_tiff(tmp_path, monkeypatch, compression, in_pieces):
    if in_pieces:
        monkeypatch.setattr(tiff, "WHOLE_BYTES", 100)
    Image.fromarray(GREY > 99).save(tmp_path / "a.tif", compression=compression)
    check(tmp_path / "a.tif", np.uint8(255) * (GREY > 99))


@pytest.mark.parametrize("fill_order", [1, 2])
def test_each_page_of_a_fax(tmp_path, fill_order):
    pages = [Image.fromarray(level < GREY) for level in (50, 200)]
    options = {"compression": "group4", "tiffinfo": {266: fill_order, 274: 3}}
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:], **options)
    check(tmp_path / "a.tif", np.uint8(255) * (GREY > 200), page=1)


def test_12_bit_samples_fill_16_bits(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint16([[0, 1, 2, 4095]]), bitspersample=12)
    check(tmp_path / "a.tif", np.uint16([[0, 16, 32, 65535]]))


def test_white_is_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, photometric="miniswhite")
    check(tmp_path / "a.tif", 65535 - DEEP)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.bmp", "a.gif"])
def test_palette(tmp_path, name):
    picture = Image.fromarray(RGB).quantize(100)
    picture.save(tmp_path / name)
    check(tmp_path / name, np.asarray(picture.convert("RGB").convert("L")))


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_cmyk(tmp_path, name):
    inks = [(0, 0, 0, 0), (0, 0, 0, 255), (255, 0, 0, 0), (0, 0, 0, 55)]
    blocks = np.array([inks], np.uint8).repeat(8, 0).repeat(8, 1)
    Image.frombytes("CMYK", (32, 8), blocks.tobytes()).save(tmp_path / name)
    assert read_image(tmp_path / name)[4, 4::8] == pytest.approx([255, 0, 179, 200], abs=1)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.webp"])
def test_transparency_shows_white_paper(tmp_path, name):
    pixels = np.array([[(9, 9, 9, 255), (9, 9, 9, 0), (0, 0, 0, 51)]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / name, lossless=True)
    check(tmp_path / name, np.array([[9, 255, 204]], np.uint8))


def test_an_infrared_sample_is_not_opacity(tmp_path):
    samples = np.dstack([RGB, GREY])
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    check(tmp_path / "a.tif", LUMA)


@pytest.mark.parametrize("mode", ["RGB", "YCbCr", "L"])
def test_jpeg_inside_tiff(tmp_path, mode):
    picture = Image.fromarray(RGB[:4, :4]).resize((64, 64), Image.Resampling.BICUBIC)
    picture.convert(mode).save(tmp_path / "a.tif", compression="jpeg", quality=98)
    assert np.abs(read_image(tmp_path / "a.tif") - np.int16(picture.convert("L"))).max() <= 4
    assert probe(tmp_path / "a.tif")[0].jpeg_tables


@pytest.mark.parametrize("name", ["a.tif", "a.jpg", "a.png"])
def test_orientation_is_ignored(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(GREY).save(tmp_path / name, exif=exif)
    Image.fromarray(GREY).save(tmp_path / f"plain-{name}")
    check(tmp_path / name, read_image(tmp_path / f"plain-{name}"))
    assert read_image(tmp_path / name).shape == GREY.shape


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P1\n# a comment\n3 1\n101", np.uint8([[0, 255, 0]])),
        (b"P2 3 1 15\n0 1\n15\n", np.uint8([[0, 17, 255]])),
        (b"P3 1 1 65535 300 300 300", np.uint16([[300]])),
        (b"P4 3 2\n\xa0\x40", np.uint8([[0, 255, 0], [255, 0, 255]])),
        (b"P5 2 1 255\n\n#", np.uint8([[10, 35]])),
        (b"P5 3 1 4095\n\x00\x00\x00\x01\x0f\xff", np.uint16([[0, 16, 65535]])),
    ],
)
def test_pnm(tmp_path, content, expected):
    (tmp_path / "a.pnm").write_bytes(content)
    check(tmp_path / "a.pnm", expected)


def test_pages_leave_out_thumbnails(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(GREY[:4, :4], subfiletype=1)
        writer.write(GREY)
        writer.write(GREY[:4, :4], subfiletype=1)
        writer.write(DEEP)
    assert len(probe(tmp_path / "a.tif")) == 2
    check(tmp_path / "a.tif", DEEP, page=1)
    check(tmp_path / "a.tif", GREY)
    assert "no page 2" in refusal(lambda path: read_image(path, page=2), tmp_path / "a.tif")


def test_no_cut_of_a_multi_page_file_loses_a_page_in_silence(tmp_path):
    pages = [Image.fromarray(GREY[:8, i : i + 8]) for i in range(3)]
    pages[0].save(
        tmp_path / "a.tif", save_all=True, append_images=pages[1:], compression="tiff_lzw"
    )
    content, refused = (tmp_path / "a.tif").read_bytes(), 0
    for length in range(1, len(content), 3):
        (tmp_path / "b.tif").write_bytes(content[:length])
        try:
            found = [
                read_image(tmp_path / "b.tif", page=i)
                for i, _ in enumerate(probe(tmp_path / "b.tif"))
            ]
        except InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(found, pages)
    assert refused > len(content) / 4


@pytest.mark.parametrize("call", [probe, read_image])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.bmp", "a.ppm", "a.webp"])
def test_truncated_and_empty_files(tmp_path, monkeypatch, caplog, name, call):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    path = tmp_path / name
    Image.fromarray(RGB).save(path)
    for length in [path.stat().st_size * 9 // 10, 30]:
        os.truncate(path, length)
        assert "truncated" in refusal(call, path)
    os.truncate(path, 0)
    assert "empty" in refusal(call, path)
    assert not caplog.records


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_padding_after_the_end_is_harmless(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    (tmp_path / "padded").write_bytes((tmp_path / name).read_bytes() + bytes(99))
    check(tmp_path / "padded", read_image(tmp_path / name))


def test_a_flipped_bit_in_a_png_is_refused(tmp_path):
    content = bytearray(imagecodecs.png_encode(GREY))
    content[500] ^= 1
    (tmp_path / "a.png").write_bytes(content)
    assert "damaged" in refusal(read_image, tmp_path / "a.png")


@pytest.mark.parametrize("fault", [AttributeError, TypeError, ValueError, KeyError, RuntimeError])
def test_a_fault_in_a_reader_is_not_blamed_on_the_file(tmp_path, monkeypatch, fault):
    def broken(page):
        raise fault("a bug")

    tifffile.imwrite(tmp_path / "a.tif", GREY)
    monkeypatch.setattr(tiff, "colours_of", broken)
    message = refusal(read_image, tmp_path / "a.tif")
    assert "damaged" not in message
    assert fault.__name__ in message and f"tifffile {tifffile.__version__}" in message


def test_a_library_that_lacks_a_function_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", GREY)
    monkeypatch.delattr(tifffile.TiffPage, "aspage")
    assert "reinstall" in refusal(read_image, tmp_path / "a.tif")


@pytest.mark.parametrize("call", [probe, read_image])
def test_unsupported_files_are_refused_with_their_cause(tmp_path, call):
    tifffile.imwrite(tmp_path / "complex.tif", GREY.astype(np.complex64))
    tifffile.imwrite(tmp_path / "lab.tif", RGB, photometric="cielab")
    tifffile.imwrite(tmp_path / "raw.NEF", RGB)
    Image.fromarray(GREY).save(
        tmp_path / "film.png", save_all=True, append_images=[Image.fromarray(~GREY)]
    )
    (tmp_path / "text.png").write_text("<html>")
    causes = {"complex.tif": "complex", "lab.tif": "CIELAB"}
    causes |= {"raw.NEF": "raw", "film.png": "animated", "text.png": "not TIFF"}
    for name, cause in (causes | {"absent.png": "No such file"}).items():
        assert cause in refusal(call, tmp_path / name)


@pytest.mark.parametrize("call", [probe, read_image])
def test_the_pixel_limit_needs_only_the_header(tmp_path, call):
    content = bytearray(imagecodecs.png_encode(GREY))
    content[16:24] = struct.pack(">II", 40_000, 40_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    assert "limit of 1,000,000,000 pixels" in refusal(call, tmp_path / "a.png")


def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch):
    Image.new("L", (1000, 1000), 7).save(tmp_path / "a.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 200_000)
    check(tmp_path / "a.jpg", np.full((1000, 1000), 7, np.uint8))
    assert Image.MAX_IMAGE_PIXELS == 200_000


def test_headers_hold_what_could_give_a_label_away(tmp_path):
    for name in ["a.tif", "a.png", "a.bmp", "a.jpg"]:
        Image.fromarray(RGB).save(tmp_path / name, dpi=(300, 600))
        [header] = probe(tmp_path / name)
        assert (header.dpi, header.mode) == ((300, 600), "RGB")
    Image.fromarray(~RGB).save(tmp_path / "b.jpg")
    Image.fromarray(RGB).save(tmp_path / "c.jpg", quality=95)
    a, b, c = (probe(tmp_path / f"{name}.jpg")[0].jpeg_tables for name in "abc")
    assert a == b != c


def test_threads_read_the_same(tmp_path):
    paths = [tmp_path / name for name in ["a.tif", "a.png", "a.bmp", "a.ppm"]]
    for path in paths:
        Image.fromarray(RGB).save(path)
    with ThreadPoolExecutor(4) as pool:
        assert all((image == LUMA).all() for image in pool.map(read_image, paths * 20))


@pytest.mark.acceptance
@pytest.mark.parametrize("form", ["48-bit.tif", "grey.png", "grey.jpg"])
def test_a4_at_2400_dpi_is_read_frugally(tmp_path, form):
    height, width, path = 28063, 19843, tmp_path / form
    if form == "48-bit.tif":
        strips = (zlib.compress(np.full((133, width, 3), 200, np.uint16).tobytes()),) * 211
        options = {"compression": "zlib", "rowsperstrip": 133, "photometric": "rgb"}
        tifffile.imwrite(path, iter(strips), shape=(height, width, 3), dtype="u2", **options)
    else:
        Image.new("L", (width, height), 200).save(path, compress_level=1)
    script = (
        "import harness, resource, sys; a = harness.read_image(sys.argv[1]); "
        "print(*a.shape, a.min(), a.max(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-W", "error", "-c", script, path])
    *found, peak = map(int, output.split())
    assert found == [height, width, 200, 200]
    assert peak * (1 if sys.platform == "darwin" else 1024) < 1.5e9
