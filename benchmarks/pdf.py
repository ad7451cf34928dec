"""Reading a long scanned PDF: `python -m benchmarks.pdf jpeg|fax PAGES`.

The pages are simulated: A4 at 200 dpi, each with 300 words of invisible text.
"""

import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pikepdf
from PIL import Image

READ = """
import psutil, sys, time
from harness.data.decode import probe, read_image
start, peak = time.process_time(), 0
for page in range(len(probe(sys.argv[1]))):
    image = read_image(sys.argv[1], page=page)
    peak = max(peak, psutil.Process().memory_info().rss)
print(time.process_time() - start, peak)
"""
WORDS = b" BT 3 Tr " + b"9 0 Td (word) Tj " * 300 + b"ET"


def write(path: Path, kind: str, count: int) -> None:
    rng = np.random.default_rng(0)
    ink = (rng.random((293, 207)) < 0.1).repeat(8, 0).repeat(8, 1)[:2339, :1654]
    scan = ~ink if kind == "fax" else np.uint8(230 - 200 * ink + rng.integers(0, 9, ink.shape))
    Image.fromarray(scan).save(one_page := BytesIO(), "PDF", resolution=200)
    with pikepdf.new() as pdf:
        for _ in range(count):
            with pikepdf.open(one_page) as source:  # Opened anew, so that pages share nothing.
                source.pages[0].contents_add(WORDS)
                pdf.pages.append(source.pages[0])
        pdf.save(path)


if __name__ == "__main__":
    kind, count = sys.argv[1], int(sys.argv[2])
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "scan.pdf"), kind, count)
        seconds, peak = map(
            float, subprocess.check_output([sys.executable, "-c", READ, path]).split()
        )
        print(
            f"{count} {kind} pages, {path.stat().st_size / 1e6:.0f} MB: "
            f"{seconds:.1f} s, {peak / 1e6:.0f} MB of memory"
        )
