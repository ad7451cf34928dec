"""Files that other programs wrote, against decoders that the product does not use for them."""

import cv2
import imagecodecs
import numpy as np
from PIL import Image, TiffImagePlugin

from harness import read_image
from harness.data.decode import probe
from harness.data.files import walk

WEIGHTS = [0.299, 0.587, 0.114]

# Each gives RGB on white paper, from 0 to 1.


def by_opencv(path):
    stored = np.atleast_3d(cv2.imread(path, cv2.IMREAD_UNCHANGED))
    unit = stored / np.iinfo(stored.dtype).max
    alpha = unit[..., 3:] if unit.shape[2] == 4 and path.suffix == ".png" else 1
    return unit[..., 2::-1] * np.ones(3) * alpha + 1 - alpha


def by_pillow(path, page):
    with Image.open(path) as image:
        image.seek(page)
        if image.mode == "1":
            return np.atleast_3d(image.convert("L")) // 255
        unit = np.asarray(image.convert("RGBA")) / 255
    return unit[..., :3] * unit[..., 3:] + 1 - unit[..., 3:]


def by_the_standard(path):
    """For a TIFF that no other library shows: Pillow gives the tags, and libtiff decompresses."""
    with path.open("rb") as file:
        tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
    content, size, count = path.read_bytes(), (tags[257], tags[256]), tags.get(277, 1)
    if tags[259] == 1:
        strips = b"".join(content[at : at + n] for at, n in zip(tags[273], tags[279], strict=True))
        stored = np.frombuffer(strips, ">u2" if content[:2] == b"MM" else "<u2")
    else:
        stored = imagecodecs.tiff_decode(content)
    planar = tags.get(284) == 2
    stored = (
        np.moveaxis(stored.reshape(count, *size), 0, 2) if planar else stored.reshape(*size, count)
    )
    if tags[262] == 3:
        return np.reshape(tags[320], (3, -1)).T[stored[..., 0]] / 65535
    unit = stored / np.iinfo(stored.dtype).max
    if tags[262] == 5:
        return (1 - unit[..., :3]) * (1 - unit[..., 3:])
    return unit[..., :1] + 1 - unit[..., 1:] if tags.get(338) == (1,) else unit


def reference(path, page, header):
    if header.format == "TIFF":
        beyond_pillow = header.bits == 16 or header.mode == "grey+alpha"
        return by_the_standard(path) if beyond_pillow else by_pillow(path, page)
    return by_pillow(path, page) if (header.format, header.bits) == ("PNG", 8) else by_opencv(path)


def test_every_file_matches_an_independent_decoder(real_data, caplog):
    paths, wrong = [item.path for item in walk(real_data / "formats") if item.kind != "other"], []
    for path in paths:
        for page, header in enumerate(probe(path)):
            rgb = reference(path, page, header)
            views = {"grey": rgb[..., 0]}
            if rgb.shape[2] == 3:
                views = {"grey": rgb @ WEIGHTS, "blue": rgb[..., 2]}
            # Rounding, and OpenCV's way of widening 5 bits by a shift.
            allowed = 7.5 if path.name == "rgb16.bmp" else 1.01
            for channel, expected in views.items():
                image = read_image(path, channel, page)
                assert image.shape == expected.shape == (header.height, header.width)
                if header.mode == "bilevel":
                    agrees = np.array_equal(image == 255, expected > 0.5)
                else:
                    agrees = np.abs(image - expected * (2**header.bits - 1)).max() <= allowed
                wrong += [] if agrees else [(path.name, page, channel)]
    assert len(paths) > 200 and not wrong
    assert not caplog.records


def test_every_page_of_a_fax_is_found(real_data):
    assert len(probe(real_data / "formats/twelvemonkeys/multipage.tif")) == 3
