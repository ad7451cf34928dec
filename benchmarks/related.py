"""CPU time of the search for related images: python -m benchmarks.related crops|pages COUNT...

The images are simulated, and one in a hundred is a turned JPEG copy of another.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
from PIL import Image

from harness.data.pack import Pack, write_pack
from harness.data.related.content import find_links
from harness.store.cache import Cache
from harness_plugins.datasets.sim_printers import SimPrinters


def images(kind: str, count: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    printers = SimPrinters(crops=count // 120 + 1)
    for index, record in enumerate(printers.records()[: count - count // 100]):
        if kind == "crops":
            image = printers.render(record)
        else:
            scene = Image.fromarray(rng.integers(0, 256, (48, 48), np.uint8))
            image = np.asarray(scene.resize((256, 256), Image.Resampling.BILINEAR))
        yield image
        if index < count // 100:
            turned = np.ascontiguousarray(np.rot90(image))
            yield imagecodecs.jpeg_decode(imagecodecs.jpeg_encode(turned, level=95))


if __name__ == "__main__":
    kind = sys.argv[1]
    for count in map(int, sys.argv[2:]):
        with TemporaryDirectory() as folder:
            build = partial(write_pack, arrays=images(kind, count))
            pack = Pack.of(Cache(Path(folder)).get("pixels", kind, build))
            start = time.process_time()
            pairs, _ = find_links(pack, np.arange(count))
            seconds = time.process_time() - start
        true = np.count_nonzero(
            (pairs[:, 0] // 2 == pairs[:, 1] // 2) & (pairs[:, 1] < count // 50)
        )
        print(
            f"{count:,} {kind}: {seconds:.1f} s, {true:,} of {count // 100:,} copies found, "
            f"{len(pairs) - true:,} false links"
        )
