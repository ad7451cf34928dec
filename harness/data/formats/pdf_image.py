"""The samples of an image in a PDF, as they were embedded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
import pikepdf

from harness.data.colour import MODELS, Colours
from harness.data.formats import jpeg2000
from harness.data.formats.jpeg_stream import JpegStream, tables_digest
from harness.data.formats.pdf_access import MAX_CONTENT_BYTES, exclusive
from harness.data.header import Header, truncated, unsupported

CODECS = {
    "/DCTDecode": "JPEG",
    "/JPXDecode": "JPEG 2000",
    "/JBIG2Decode": "JBIG2",
    "/CCITTFaxDecode": "fax",
}
COMPONENTS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3, "/DeviceCMYK": 4}


@dataclass(frozen=True)
class Embedded:
    header: Header
    colours: Colours
    decode: Callable[[], np.ndarray]
    """Needs no exclusive access, so that threads decode pages side by side."""
    inverts: int
    """The largest sample if /Decode reverses the samples, else 0."""

    def samples(self) -> np.ndarray:
        """(rows, columns, components)."""
        samples = np.atleast_3d(self.decode())
        return self.inverts - samples if self.inverts else samples


def embedded(stream: pikepdf.Stream) -> Embedded:
    filters = _listed(stream.get("/Filter"))
    codec = CODECS.get(str(filters[-1]), "lossless") if filters else "lossless"
    height, width, tables = int(stream.Height), int(stream.Width), ""
    Header(height, width, 8, "PDF", "")  # Applies the pixel limit before anything is expanded.
    most_bytes = height * (8 * width + 1) + MAX_CONTENT_BYTES
    decode: Callable[[], np.ndarray]
    if codec == "JPEG":
        jpeg = JpegStream.parse(_coded_bytes(stream, most_bytes), height)
        height, width, depth, tables = jpeg.height, jpeg.width, jpeg.depth, tables_digest(jpeg.data)
        colours = _colours(stream, depth, Colours(MODELS[jpeg.components], 2**depth - 1))
        decode = jpeg.samples
    elif codec == "JPEG 2000":
        data = _coded_bytes(stream, most_bytes)
        own, colours = jpeg2000.describe(data)
        height, width, depth = own.height, own.width, colours.peak.bit_length()
        colours = _colours(stream, depth, colours)
        decode = partial(imagecodecs.jpeg2k_decode, data)
    else:
        depth = int(stream.get("/BitsPerComponent", 1))
        colours = _colours(stream, depth, None)
        if codec == "fax":
            decode = partial(_fax_samples, stream, most_bytes)
        else:
            shape = height, width, _components(colours)
            decode = partial(_packed_samples, stream, shape, depth)
    header = Header(height, width, colours.bits, f"PDF ({codec})", colours.mode, None, tables)
    return Embedded(header, colours, decode, _inverts(stream, colours, depth))


def _colours(stream: pikepdf.Stream, depth: int, coded: Colours | None) -> Colours:
    """`coded` is what a JPEG or JPEG 2000 stream says of itself."""
    if depth > 16 or (coded is None and depth not in (1, 2, 4, 8, 16)):
        raise unsupported(f"an image of {depth} bits a sample")
    space = _listed(stream.get("/ColorSpace"))
    if not space:  # An image mask paints its zeros, as a bilevel image does.
        return coded or Colours("grey", 2**depth - 1)
    if space[0] == "/Indexed":
        return _palette(space, depth)
    stated = Colours(MODELS[_space_components(space)], 2**depth - 1)
    return stated if coded is None or _components(coded) == _components(stated) else coded


def _space_components(space: list[Any]) -> int:
    if space[0] == "/ICCBased":
        return int(space[1].N)
    if str(space[0]) not in COMPONENTS:
        raise unsupported(f"an image in the colour space {str(space[0])[1:]}")
    return COMPONENTS[str(space[0])]


def _palette(space: list[Any], depth: int) -> Colours:
    _, base, _, table = space
    count = _space_components(_listed(base))
    if count == 4:
        raise unsupported("an image with a CMYK palette")
    data = table.read_bytes() if isinstance(table, pikepdf.Stream) else bytes(table)
    entries = np.frombuffer(data.ljust(count << depth, b"\0"), np.uint8, count << depth)
    return Colours("palette", 255, palette=entries.reshape(-1, count).repeat(3 // count, axis=1))


def _components(colours: Colours) -> int:
    return {"RGB": 3, "CMYK": 4}.get(colours.model, 1) + (colours.alpha is not None)


def _inverts(stream: pikepdf.Stream, colours: Colours, depth: int) -> int:
    ranges = [float(limit) for limit in stream.get("/Decode", [])]
    top, pairs = 2**depth - 1 if colours.model == "palette" else 1, len(ranges) // 2
    if ranges == [0, top] * pairs:
        return 0
    if ranges == [top, 0] * pairs:
        return 2**depth - 1
    raise unsupported(f"an image whose values are rescaled by /Decode {ranges}")


def _listed(value: Any) -> list[Any]:
    """PDF allows one value in place of an array of them."""
    if value is None:
        return []
    return list(value) if isinstance(value, pikepdf.Array) else [value]


def _coded_bytes(stream: pikepdf.Stream, most_bytes: int) -> bytes:
    """What the last filter decodes. Some writers wrap it in Flate or ASCII85."""
    outer = len(_listed(stream.Filter)) - 1
    if not outer:
        return stream.read_raw_bytes()
    with exclusive(most_bytes), pikepdf.new() as scratch:
        copy = scratch.copy_foreign(stream)
        copy.Filter = _listed(copy.Filter)[:outer]
        copy.DecodeParms = _listed(copy.get("/DecodeParms"))[:outer]
        return copy.read_bytes(pikepdf.StreamDecodeLevel.specialized)


def _packed_samples(stream: pikepdf.Stream, shape: tuple[int, int, int], depth: int) -> np.ndarray:
    height, width, count = shape
    row_bytes = -(-width * count * depth // 8)
    # A predictor adds a byte to each row.
    with exclusive(height * (row_bytes + 1) + MAX_CONTENT_BYTES):
        data = stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    if len(data) < height * row_bytes:
        raise truncated()
    data = data[: height * row_bytes]
    if depth < 8:
        return imagecodecs.packints_decode(data, "u1", depth, runlen=width * count).reshape(shape)
    return np.frombuffer(data, f">u{depth // 8}").reshape(shape)


def _fax_samples(stream: pikepdf.Stream, most_bytes: int) -> np.ndarray:
    """Through PDFium: qpdf has no fax decoder, and libtiff lacks some variants that PDF allows."""
    import pypdfium2

    with exclusive(), pikepdf.new() as scratch:
        size = int(stream.Width), int(stream.Height)
        image = scratch.make_stream(_coded_bytes(stream, most_bytes))
        image.Subtype, image.Filter = pikepdf.Name.Image, pikepdf.Name.CCITTFaxDecode
        image.Width, image.Height = size
        image.ColorSpace, image.BitsPerComponent = pikepdf.Name.DeviceGray, 1
        if options := _listed(stream.get("/DecodeParms"))[-1:]:
            image.DecodeParms = pikepdf.Dictionary(dict(options[0] or {}))
        page = scratch.add_blank_page()
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=image))
        page.Contents = scratch.make_stream(b"/Scan Do")
        scratch.save(saved := BytesIO())
        with pypdfium2.PdfDocument(saved.getvalue()) as document:
            [drawn] = document[0].get_objects()
            return drawn.get_bitmap().to_numpy() & 1
