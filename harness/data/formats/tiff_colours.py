"""What the samples of a TIFF page mean."""

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffPage

from harness.data.colour import Colours
from harness.data.header import unsupported


def colours_of(page: TiffPage) -> Colours:
    depth = page.bitspersample
    if page.sampleformat not in (SAMPLEFORMAT.UINT, SAMPLEFORMAT.VOID):
        raise unsupported("a TIFF of signed or floating-point samples")
    if not isinstance(depth, int) or depth > 16:
        raise unsupported(f"a TIFF of {depth} bits a sample")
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

    jpeg = page.compression == COMPRESSION.JPEG and page.shaped[0] == 1
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK:
            return Colours("grey", peak, alpha, premultiplied)
        case PHOTOMETRIC.MINISWHITE if not premultiplied:
            return Colours("inverted", peak, alpha)
        case PHOTOMETRIC.RGB if first_extra >= 3:
            return Colours("RGB", peak, alpha, premultiplied)
        case PHOTOMETRIC.YCBCR if jpeg and first_extra == 3:  # The JPEG decoder gives RGB.
            return Colours("RGB", peak)
        case PHOTOMETRIC.SEPARATED if first_extra == 4 and not premultiplied:
            return Colours("CMYK", peak, alpha)
        case PHOTOMETRIC.PALETTE if alpha is None and page.colormap is not None:
            return _palette(page.colormap.T, depth)
    name = getattr(page.photometric, "name", page.photometric)
    raise unsupported(
        f"a TIFF in the colour space {name}, with {page.samplesperpixel} samples a pixel,"
    )


def _palette(entries: np.ndarray, depth: int) -> Colours:
    if depth > 8:
        return Colours("palette", 65535, palette=entries)
    # Entries should fill 16 bits, but some writers leave them at 8.
    return Colours("palette", 255, palette=entries >> 8 if entries.max() > 255 else entries)
