"""What the samples of a TIFF page mean."""

from dataclasses import replace

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffPage

from harness.data.colour import Colours
from harness.data.header import unsupported

RAW_MODES: dict[int, str] = {PHOTOMETRIC.CFA: "mosaic", PHOTOMETRIC.LINEAR_RAW: "linear"}


def holds_counts(page: TiffPage) -> bool:
    """Whether the samples' type says nothing of their range."""
    signed = page.sampleformat in (SAMPLEFORMAT.INT, SAMPLEFORMAT.IEEEFP)
    return signed or page.bitspersample in (32, 64)


def needs_rgb_decoder(page: TiffPage) -> bool:
    """Old-style JPEG, and YCbCr that no JPEG decoder converts, are left to libtiff."""
    jpeg = page.compression == COMPRESSION.JPEG and page.shaped[0] == 1
    ycbcr = page.photometric == PHOTOMETRIC.YCBCR
    return page.compression == COMPRESSION.OJPEG or (ycbcr and not jpeg)


def colours_of(page: TiffPage) -> Colours:
    depth = 16 if holds_counts(page) else page.bitspersample
    if page.sampleformat in (SAMPLEFORMAT.COMPLEXINT, SAMPLEFORMAT.COMPLEXIEEEFP):
        raise unsupported("a TIFF of complex samples")
    if not isinstance(depth, int) or depth > 16 or (depth != 8 and needs_rgb_decoder(page)):
        raise unsupported(f"a TIFF of {page.bitspersample} bits a sample, in this colour space,")
    if page.imagedepth > 1:
        raise unsupported("a TIFF volume")
    if depth > 1 and "PhotometricInterpretation" not in page.tags:
        raise unsupported("a TIFF that does not say whether 0 is black or white")

    peak, alpha, premultiplied = 2**depth - 1, None, False
    first_extra = page.samplesperpixel - len(page.extrasamples)
    # Other extra samples, such as a film scanner's infrared, are not part of the picture.
    for index, kind in enumerate(page.extrasamples, first_extra):
        if alpha is None and kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            alpha, premultiplied = index, kind == EXTRASAMPLE.ASSOCALPHA

    if needs_rgb_decoder(page):
        return Colours("RGB" if page.samplesperpixel > 1 else "grey", peak)
    match page.photometric:
        case PHOTOMETRIC.CFA | PHOTOMETRIC.LINEAR_RAW:  # A sensor's counts are never scaled.
            return Colours("RGB" if first_extra >= 3 else "grey", 65535 if depth > 8 else 255)
        case PHOTOMETRIC.MINISBLACK:
            return Colours("grey", peak, alpha, premultiplied)
        case PHOTOMETRIC.MINISWHITE if not premultiplied and not holds_counts(page):
            return Colours("inverted", peak, alpha)
        case PHOTOMETRIC.RGB if first_extra >= 3:
            return Colours("RGB", peak, alpha, premultiplied)
        case PHOTOMETRIC.YCBCR if first_extra == 3:  # The JPEG decoder gives RGB.
            return Colours("RGB", peak)
        case PHOTOMETRIC.SEPARATED if first_extra == 4 and not premultiplied:
            return Colours("CMYK", peak, alpha)
        case PHOTOMETRIC.PALETTE if page.colormap is not None and (
            alpha is None or depth in (8, 16)
        ):
            return replace(_palette(page.colormap.T, depth), alpha=alpha)
    name = getattr(page.photometric, "name", page.photometric)
    raise unsupported(
        f"a TIFF in the colour space {name}, with {page.samplesperpixel} samples a pixel,"
    )


def _palette(entries: np.ndarray, depth: int) -> Colours:
    if depth > 8:
        return Colours("palette", 65535, palette=entries)
    # Entries should fill 16 bits, but some writers leave them at 8.
    return Colours("palette", 255, palette=entries >> 8 if entries.max() > 255 else entries)
