"""PDFs in the forms that scanners and OCR programs write."""

import zlib
from io import BytesIO

import numpy as np
import pikepdf
from PIL import Image

FULL_PAGE = "q 72 0 0 72 0 0 cm /Im0 Do Q"


def encoded(pixels, format="JPEG", **options):
    Image.fromarray(pixels).save(stream := BytesIO(), format, **options)
    return stream.getvalue()


def image(pixels, data=None, **entries):
    """An image's data and dictionary. Entries are in PDF syntax; None removes one."""
    stored = np.packbits(pixels, axis=1) if pixels.dtype == bool else pixels
    defaults = {
        "Subtype": "/Image",
        "Height": pixels.shape[0],
        "Width": pixels.shape[1],
        "ColorSpace": "/DeviceRGB" if pixels.ndim == 3 else "/DeviceGray",
        "BitsPerComponent": 1 if pixels.dtype == bool else 8 * pixels.itemsize,
        "Filter": "/FlateDecode",
    }
    if data is None:
        data = zlib.compress(stored.astype(stored.dtype.newbyteorder(">")).tobytes())
    return data, defaults | entries


def jpeg(pixels, **options):
    return image(pixels, encoded(pixels, **options), Filter="/DCTDecode")


def form(content, **entries):
    return content.encode(), {"Subtype": "/Form", "BBox": "[0 0 72 72]"} | entries


def page(*objects, content=FULL_PAGE, **entries):
    """One inch square. Its images and forms are named /Im0, /Im1 and so on."""
    return objects, content, entries


def write_pdf(path, pages, **options):
    with pikepdf.new() as pdf:
        for objects, content, entries in pages:
            added = pdf.add_blank_page(page_size=(72, 72))
            named = {
                f"/Im{number}": pdf.make_stream(data, _dictionary(described))
                for number, (data, described) in enumerate(objects)
            }
            added.Resources = _dictionary({"ExtGState": "<< /Clear << /ca 0 >> >>"})
            added.Resources.XObject = pikepdf.Dictionary(named)
            added.Contents = pdf.make_stream(
                zlib.compress(content.encode()), Filter=pikepdf.Name.FlateDecode
            )
            for key, value in _dictionary(entries).items():
                added[key] = value
        pdf.save(path, **{"compress_streams": False} | options)
    return path


def _dictionary(entries):
    text = " ".join(f"/{key} {value}" for key, value in entries.items() if value is not None)
    return pikepdf.Object.parse(f"<< {text} >>".encode())
