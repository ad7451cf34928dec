import base64
import hashlib
import json
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import cv2
import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image

from harness import InputError, read_image
from harness.data import header
from harness.data.decode import probe, probe_pages
from harness.store.results import Store
from support.images import check, refusal
from support.pdfs import FULL_PAGE, encoded, form, image, jpeg, page, write_pdf
from support.runs import command

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (48, 50), np.uint8)
RGB = RNG.integers(0, 256, (48, 50, 3), np.uint8)
WHITE = GREY > 99
PAPER = np.uint8(255) * WHITE
TEXT = "BT /F1 9 Tf (word) Tj ET"


@pytest.fixture
def pdf(tmp_path):
    return lambda *pages, **options: write_pdf(tmp_path / "scan.PDF", pages, **options)


def by_opencv(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def fax(compression, options=None):
    """The coded rows of WHITE. Pillow codes a 1 as a black run."""
    data = encoded(~WHITE, "TIFF", compression=compression, tiffinfo=options or {})
    tags = Image.open(BytesIO(data)).tag_v2
    return data[tags[273][0] :][: tags[279][0]]


def test_a_jpeg_page_has_the_pixels_and_tables_of_the_jpeg(pdf, tmp_path):
    path = pdf(page(jpeg(RGB)))
    check(path, by_opencv(encoded(RGB))[..., 0], channel="blue")
    (tmp_path / "a.jpg").write_bytes(encoded(RGB))
    check(path, read_image(tmp_path / "a.jpg"))
    [found] = probe(path)
    assert (found.format, found.mode, found.dpi) == ("PDF (JPEG)", "RGB", (50, 48))
    assert found.jpeg_tables == probe(tmp_path / "a.jpg")[0].jpeg_tables != ""


def test_a_jpeg_inside_other_filters(pdf):
    data = base64.a85encode(zlib.compress(encoded(GREY))) + b"~>"
    wrapped = image(GREY, data, Filter="[/ASCII85Decode /FlateDecode /DCTDecode]")
    check(pdf(page(wrapped)), by_opencv(encoded(GREY)))


@pytest.mark.parametrize("rows", [0, 65535])
def test_a_feeders_jpeg_takes_its_height_from_the_pdf(pdf, rows):
    data = encoded(GREY).replace(struct.pack(">BHH", 8, 48, 50), struct.pack(">BHH", 8, rows, 50))
    check(pdf(page(image(GREY, data, Filter="/DCTDecode"))), by_opencv(encoded(GREY)))


def test_a_cmyk_jpeg_is_inverted_only_by_its_decode_array(pdf):
    Image.new("CMYK", (8, 8), (0, 0, 0, 55)).save(stream := BytesIO(), "JPEG")
    entries = {"Filter": "/DCTDecode", "ColorSpace": "/DeviceCMYK", "Decode": "[1 0 1 0 1 0 1 0]"}
    path = pdf(page(image(GREY[:8, :8], stream.getvalue(), **entries)))
    check(path, np.full((8, 8), 200, np.uint8))


@pytest.mark.parametrize(
    ("embedded", "green"),
    [
        (image(GREY), GREY),
        (image(RGB), RGB[..., 1]),
        (image(RGB.astype(np.uint16) * 251), RGB[..., 1].astype(np.uint16) * 251),
        (image(GREY, GREY.tobytes(), Filter=None), GREY),
        (image(GREY, Decode="[1 0]"), 255 - GREY),
        (image(WHITE), PAPER),
        (image(WHITE, ImageMask="true", ColorSpace=None, BitsPerComponent=None), PAPER),
        (image(WHITE, ImageMask="true", ColorSpace=None, Decode="[1 0]"), 255 - PAPER),
        (
            image(WHITE, ColorSpace="[/Indexed /DeviceRGB 1 <010203 040506>]"),
            np.uint8(2 + 3 * WHITE),
        ),
        (
            image(GREY[:1, :3], b"\x01\xf0", BitsPerComponent=4, Filter=None),
            np.uint8([[0, 17, 255]]),
        ),
        (
            image(
                GREY,
                zlib.compress(
                    np.insert(np.diff(GREY, axis=0, prepend=np.uint8(0)), 0, 2, 1).tobytes()
                ),
                DecodeParms="<< /Predictor 12 /Columns 50 >>",
            ),
            GREY,
        ),
        (image(RGB, encoded(RGB, "JPEG2000"), Filter="/JPXDecode", ColorSpace=None), RGB[..., 1]),
        (image(GREY, encoded(GREY, "JPEG2000"), Filter="/JPXDecode"), GREY),
    ],
)
def test_lossless_images_keep_their_values(pdf, embedded, green):
    check(pdf(page(embedded)), green, channel="green")


@pytest.mark.parametrize(
    ("data", "options", "decode", "expected"),
    [
        (fax("group4"), "/K -1", None, PAPER),
        (fax("group4"), "/K -1 /BlackIs1 true", None, 255 - PAPER),
        (fax("group4"), "/K -1 /BlackIs1 true", "[1 0]", PAPER),
        (fax("group3"), "/K 0 /EndOfLine true", None, PAPER),
        (fax("group3", {292: 1}), "/K 4 /EndOfLine true", None, PAPER),
        (fax("tiff_ccitt"), "/EncodedByteAlign true", None, PAPER),
    ],
    ids=["4", "black is 1", "inverted twice", "3", "3 in 2-D", "byte-aligned"],
)
def test_fax(pdf, caplog, data, options, decode, expected):
    options = f"<< /Columns 50 {options} >>"
    embedded = image(WHITE, data, Filter="/CCITTFaxDecode", DecodeParms=options, Decode=decode)
    check(pdf(page(embedded)), expected)
    assert not caplog.records


@pytest.mark.parametrize("mode", ["1", "P", "RGBA"])
def test_pdfs_that_pillow_writes(tmp_path, mode):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.pdf")
    check(
        tmp_path / "a.pdf", np.moveaxis(np.asarray(picture.convert("RGB")), 2, 0), channel="colour"
    )


def test_jbig2(pdf):
    information = struct.pack(">4IBH", 50, 48, 0, 0, 0, 0)
    region = struct.pack(">4IBB", 50, 48, 0, 0, 0, 1) + fax("group4")
    data = b"".join(
        struct.pack(">IBBBI", number, kind, 0, 1, len(segment)) + segment
        for number, (kind, segment) in enumerate([(48, information), (38, region)])
    )
    check(pdf(page(image(WHITE, data, Filter="/JBIG2Decode"))), PAPER)


@pytest.mark.parametrize(
    "content",
    [
        f"{FULL_PAGE} 3 Tr {TEXT}",
        f"q 3 Tr {TEXT} Q {FULL_PAGE}",
        f"{FULL_PAGE} /Clear gs {TEXT}",
        f"{TEXT} {FULL_PAGE}",
        "1 g 0 0 72 72 re f 50 0 0 50 9 9 cm /Im0 Do",
        f"0 0 72 72 re W n {FULL_PAGE}",
        "0 72 -72 0 72 0 cm /Im0 Do",
        "72 0 0 -72 0 72 cm /Im0 Do",
        "/Im1 Do",
    ],
)
def test_recognised_text_turning_and_forms_change_nothing(pdf, content):
    check(pdf(page(image(GREY), form(FULL_PAGE), content=content, Rotate=90)), GREY)


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 72 0 cm"])
def test_strips_are_joined_by_their_place(pdf, turn):
    strips = [image(GREY[40:]), image(GREY[:20]), image(GREY[20:40])]
    places = ["72 0 0 12 0 0", "72 0 0 30 0 42", "72 0 0 30.01 0 11.99"]
    content = turn + "".join(f" q {place} cm /Im{n} Do Q" for n, place in enumerate(places))
    path = pdf(page(*strips, content=content))
    check(path, GREY)
    assert probe(path)[0].dpi == (50, 48)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT, "born-digital"),
        ("", "blank"),
        (f"{FULL_PAGE} {TEXT}", "born-digital"),
        (f"q 3 Tr Q {FULL_PAGE} {TEXT}", "born-digital"),
        (f"{FULL_PAGE} 1 g 0 0 9 9 re f", "drawings"),
        (f"{TEXT} 40 0 0 40 0 0 cm /Im0 Do", "born-digital"),
        ("72 0 0 72 0 0 cm /Im0 Do /Im1 Do", "layered"),
        ("72 0 0 30 0 0 cm /Im0 Do 1 0 0 1 0 1.1 cm /Im0 Do", "layered"),
        ("72 0 0 30 0 0 cm /Im0 Do 1 0 0 1 0 1 cm /Im1 Do", "strips differ"),
        ("/Im2 Do", "layered"),
        ("/Im3 Do", "Decode"),
        ("/Im4 Do", "colour space Lab"),
        ("/Im5 Do", "far more drawing"),
        ("/Im6 Do", "limit of 1,000,000,000 pixels"),
        ("/Im9 Do", "missing"),
        ("0 0 0 0 0 0 cm /Im0 Do", "no area"),
        ("BI /W 1 /H 1 /CS /G /BPC 8 ID x EI", "inline"),
        pytest.param(" " * 9_000_000, "expands past the limit", id="content bomb"),
    ],
)
def test_a_page_that_is_no_plain_scan_is_refused_by_number(pdf, content, cause):
    objects = [image(GREY), image(WHITE, ImageMask="true", ColorSpace=None)]
    objects += [image(GREY, Mask="[0 9]"), image(GREY, Decode="[0 0.5]")]
    objects += [image(RGB, ColorSpace="[/Lab << >>]"), form("/Im5 Do")]
    objects += [image(GREY, Width=40_000, Height=40_000)]
    path = pdf(page(image(GREY)), page(*objects, content=content), page(image(~GREY)))
    for call in (probe, lambda path: read_image(path, page=1)):
        assert refusal(call, path).startswith(": page 2: ") and cause in refusal(call, path)
    assert [isinstance(found, InputError) for found in probe_pages(path)] == [False, True, False]
    np.testing.assert_array_equal(read_image(path, page=2), ~GREY)


def test_all_bad_pages_are_named_at_once(pdf):
    message = refusal(probe, pdf(page(content=TEXT), page(image(GREY)), page(content=TEXT)))
    assert "2 of its 3 pages" in message and "page 1: " in message and "page 3: " in message


@pytest.mark.parametrize(
    ("embedded", "cause"),
    [
        (image(GREY, encoded(GREY)[:900], Filter="/DCTDecode"), "truncated"),
        (image(GREY, zlib.compress(GREY[:40].tobytes())), "truncated"),
        (image(GREY, b"not Flate"), "damaged"),
        (image(WHITE, b"not JBIG2", Filter="/JBIG2Decode"), "damaged"),
        (image(GREY, zlib.compress(bytes(20_000_000))), "expands past the limit"),
    ],
    ids=["JPEG", "short", "Flate", "JBIG2", "bomb"],
)
def test_a_damaged_image_is_named_by_its_page(pdf, embedded, cause):
    limits = pikepdf.settings.get_qpdf_limits()
    message = refusal(lambda path: read_image(path, page=1), pdf(page(image(GREY)), page(embedded)))
    assert "page 2: " in message and cause in message
    assert pikepdf.settings.get_qpdf_limits() == limits


@pytest.mark.parametrize("linearize", [False, True])
def test_no_cut_of_a_pdf_loses_a_page_in_silence(pdf, linearize):
    path = pdf(*[page(image(GREY[:8, :8]))] * 3, linearize=linearize)
    for length in range(path.stat().st_size - 3, 8, -13):
        os.truncate(path, length)
        assert "copy it again" in refusal(probe, path)


def test_bytes_around_a_pdf_are_harmless(pdf):
    path = pdf(page(image(GREY)))
    path.write_bytes(b"\r\n" + path.read_bytes() + bytes(5000))
    check(path, GREY)


def test_only_a_password_to_open_refuses_an_encrypted_file(pdf):
    for user in ("", "secret"):
        encryption = pikepdf.Encryption(owner="office", user=user)
        path = pdf(page(jpeg(GREY)), encryption=encryption)
        if user:
            assert "qpdf --decrypt" in refusal(probe, path)
        else:
            check(path, by_opencv(encoded(GREY)))


def test_the_page_limit(pdf, monkeypatch):
    monkeypatch.setattr(header, "MAX_PAGES", 2)
    assert "3 pages are past the limit" in refusal(probe, pdf(*[page(image(GREY))] * 3))


def test_threads_share_one_parse_and_a_changed_file_gets_another(pdf, monkeypatch):
    opened, original = [], pikepdf.open
    monkeypatch.setattr(pikepdf, "open", lambda *a, **k: opened.append(a) or original(*a, **k))
    options = {"Filter": "/CCITTFaxDecode", "DecodeParms": "<< /K -1 /Columns 50 >>"}
    pages = [page(image(GREY)), page(image(WHITE, fax("group4"), **options)), page(jpeg(GREY))]
    path = pdf(*pages * 20)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda number: read_image(path, page=number), range(60)))
    np.testing.assert_array_equal(found, [GREY, PAPER, by_opencv(encoded(GREY))] * 20)
    assert len(opened) == 1
    check(pdf(page(image(~GREY))), ~GREY)


@pytest.mark.parametrize(
    ("name", "shape"), [("Brother.pdf", (2291, 1606)), ("Xerox_Versalink.PDF", (2340, 1654))]
)
def test_real_scanners_against_pdfium(real_data, name, shape):
    with pypdfium2.PdfDocument(real_data / "office" / name) as document:
        [drawn] = document[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        expected = np.asarray(drawn.get_bitmap().to_pil().convert("L"))
    assert expected.shape == shape and expected.mean() > 128
    check(real_data / "office" / name, expected)


@pytest.mark.acceptance
def test_500_pages_need_no_more_memory_than_50(tmp_path):
    scan = page(jpeg(RNG.integers(0, 256, (900, 700), np.uint8), quality=90))
    script = (
        "import psutil, sys; from harness.data.decode import probe, read_image\n"
        "path = sys.argv[1]\n"
        "for page in range(len(probe(path))): read_image(path, page=page)\n"
        "print(page + 1, psutil.Process().memory_info().rss)"
    )
    memory = {}
    for count in (50, 500):
        path = write_pdf(tmp_path / f"{count}.pdf", [scan] * count)
        pages, memory[count] = map(
            int, subprocess.check_output([sys.executable, "-c", script, path]).split()
        )
        assert pages == count
    assert memory[500] - memory[50] < path.stat().st_size / 10


def test_the_pages_of_a_file_are_one_group(workdir):
    def write(*names):
        for name in names:
            (workdir / name).parent.mkdir(parents=True, exist_ok=True)
            scans = RNG.integers(0, 256, (2, 232, 240), np.uint8)
            write_pdf(name, [page(jpeg(scan)) for scan in scans])

    plan = "run", "--data", "scans", "--method", "majority", "--folds", 2, "--dry-run"
    write("scans/a/deed.pdf", "scans/b/will.PDF")
    assert "save each document as its own file" in " ".join(command(*plan).err.split())
    write("scans/a/memo.pdf", "scans/b/letter.pdf")
    shown = " ".join(command(*plan).out.split())
    assert "8 images" in shown and "4 groups" in shown and "pages of a file stay" in shown


@pytest.mark.acceptance
def test_a_folder_of_scanned_pdfs_from_inspect_to_a_case_report(workdir):
    rng = np.random.default_rng(1)

    def scan(noise):
        pixels = rng.normal(128, noise, (232, 240)).astype(np.uint8)
        return page(jpeg(pixels, quality=80 + noise), content=f"{FULL_PAGE} 3 Tr {TEXT}")

    for label, noise in {"a": 3, "b": 9}.items():
        (workdir / "scans" / label).mkdir(parents=True)
        for name in ["deed.pdf", "letter.PDF", "memo.pdf", "will.pdf", "bill.pdf", "note.pdf"]:
            write_pdf(workdir / "scans" / label / f"{label}{name}", [scan(noise), scan(noise)])
    data = "--data", "scans", "--patcher", "tiles:size=64"
    configuration = *data, "--method", "lbp-svm"
    for words in [("inspect", *data), ("run", *configuration, "--folds", 2, "--repeats", 1)]:
        done = command(*words)
        assert done.code == 0, done.err
    [result] = Store(workdir / ".harness").current()
    assert "a/aletter.PDF#2" in result.catalogue.names
    assert np.bincount(result.catalogue.groups).tolist() == [2] * 12

    audit = json.loads(command("audit", *configuration, "--folds", 2, "--format", "json").out)
    [metadata] = [row for row in audit if row["check"] == "metadata"]
    assert "JPEG tables alone sorts 100%" in metadata["detail"]

    done = command("train", "--out", "model", *configuration)
    assert done.code == 0, done.err
    write_pdf("case.pdf", [scan(9), page(content=TEXT), scan(3)])
    done = command("predict", "model", "case.pdf", "--report", "case.html", "--format", "json")
    first, typed, last = json.loads(done.out)
    assert [row["path"] for row in (first, typed, last)] == [f"case.pdf#{n}" for n in (1, 2, 3)]
    assert (first["nearest"], typed["verdict"], last["nearest"]) == ("b", "refused", "a")
    assert typed["reason"].startswith("Page 2: it is born-digital") and done.code == 2
    assert first["sha256"] == hashlib.sha256((workdir / "case.pdf").read_bytes()).hexdigest()
    report = (workdir / "case.html").read_text()
    assert "case.pdf#3" in report and "born-digital" in report and first["sha256"] in report
