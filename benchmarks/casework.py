"""What `predict` and `match` say about real images whose source is known.

    python -m benchmarks.casework METHOD [DEVICE...]

It works in the current folder, on `scanners` in HARNESS_TEST_DATA. The model is trained with
default settings on the pages whose number is not a multiple of three, without the devices named.
"""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image

import harness

DATA = Path(os.environ.get("HARNESS_TEST_DATA", ""))
FOREIGN = ("cameras", "colour-cameras", "phones", "pages", "allsky")
VERDICTS = ["named", "wrongly", "unknown", "inconclusive", "refused"]


def jpeg(quality: int) -> Callable[[Image.Image], Image.Image]:
    def compressed(image: Image.Image) -> Image.Image:
        image.save(stream := io.BytesIO(), "JPEG", quality=quality)
        return Image.open(stream)

    return compressed


def resized(factor: float) -> Callable[[Image.Image], Image.Image]:
    def cut_to_size(image: Image.Image) -> Image.Image:
        larger = image.resize([round(side * factor) for side in image.size])
        return larger.crop((0, 0, *np.minimum(image.size, larger.size).tolist()))

    return cut_to_size


COPIES = {
    "JPEG 95": jpeg(95),
    "JPEG 75": jpeg(75),
    "JPEG 95, cropped": lambda image: jpeg(95)(image).crop((3, 5, *image.size)),
    "enlarged by 10%": resized(1.1),
    "reduced by 10%": resized(0.9),
    "reduced and enlarged": lambda image: resized(0.75)(image).resize(image.size),
}
"""All are saved as TIFF, so only their pixels give them away."""


def main(method: str, withheld: list[str]) -> None:
    table = pd.read_csv(DATA / "scanners/manifest.csv")
    table["path"] = [str(DATA / "scanners" / path) for path in table["path"]]
    unseen, known = table["group"].str[4:].astype(int) % 3 == 0, ~table["label"].isin(withheld)
    if not Path("model").exists():
        table[~unseen & known].to_csv("reference.csv", index=False)
        print(harness.train("reference.csv", method, "model").round(3).to_string(index=False))
    pages = table[unseen & known]
    counts = {"unseen pages": _count(pages["path"], pages["label"])}
    for device in withheld:
        counts[device] = _count(table["path"][unseen & (table["label"] == device)])
    for name, alter in COPIES.items():
        copies = [alter(Image.open(path)) for path in pages["path"]]
        counts[name] = _count(_saved(name, copies), pages["label"])
    counts["blank or foreign"] = _count(_foreign())
    print(pd.DataFrame(counts, ["images", *VERDICTS]).T.to_string())
    if len(withheld) > 1:
        _pairs(table[unseen & ~known])


def _count(paths: pd.Series | list[Path], labels: pd.Series | None = None) -> list[int]:
    found = harness.predict("model", list(paths))
    named = found["verdict"] == "named"
    wrong = named if labels is None else named & (found["label"] != labels.to_numpy())
    tally = found["verdict"].value_counts().to_dict() | {"wrongly": wrong.sum()}
    return [len(found), *(tally.get(verdict, 0) for verdict in VERDICTS)]


def _pairs(pages: pd.DataFrame) -> None:
    found, device = harness.match("model", list(pages["path"])), pages.set_index("path")["label"]
    same = found["first"].map(device) == found["second"].map(device)
    for name, pairs in ("one unknown device", found[same]), ("two unknown devices", found[~same]):
        ratios = pairs["log10_lr"].dropna()
        print(f"{name}: {len(ratios)} of {len(pairs)} weighed, {(ratios > 0).mean():.1%} above 1")


def _foreign() -> list[Path]:
    rng = np.random.default_rng(0)
    tones = [(255, 0), (240, 0), (0, 0), (255, 1), (250, 2), (240, 3), (128, 3), (128, 40)]
    plain = [rng.normal(*tone, (256, 256)).clip(0, 255).astype(np.uint8) for tone in tones]
    folders = [Path(skimage.data.__file__).parent, *(DATA / name for name in FOREIGN)]
    files = [path for folder in folders for path in sorted(folder.rglob("*"))]
    files = [path for path in files if path.suffix in (".png", ".jpg", ".tif")]
    files = [path for path in files if "multipage" not in path.name]
    # Also at the training images' size and depth, and as aliased as they are.
    small = [
        Image.fromarray(image if image.itemsize == 1 else (image >> 8).astype(np.uint8))
        .resize((256, 256), Image.Resampling.NEAREST)
        for image in map(harness.read_image, files)
    ]  # fmt: skip
    return [*files, *_saved("foreign", [*map(Image.fromarray, plain), *small])]


def _saved(folder: str, images: list[Image.Image]) -> list[Path]:
    Path(folder).mkdir(exist_ok=True)
    paths = [Path(folder, f"{index}.tif") for index in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        image.save(path)
    return paths


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
