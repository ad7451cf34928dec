"""`python -m benchmarks.prnu_null`: the scores of real images against devices not their own.

If the threshold holds, their signed square roots are standard normal, or narrower.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats

import harness
from benchmarks.rows import real_data
from harness.core.channel import Channel
from harness_plugins.baselines.prnu import Prnu

METHOD, CONTEXT = Prnu(), harness.Context()
CROP = np.s_[..., 32:432, 64:496]
"""On the JPEG grid, where chance correlations are largest."""


def read(folder: Path, channel: Channel = "grey") -> tuple[np.ndarray, np.ndarray]:
    paths = sorted(folder.glob("*/*"))
    images = np.stack([harness.read_image(path, channel) for path in paths])
    return images[:, None], np.unique([path.parent.name for path in paths], return_inverse=True)[1]


def scores_of(enrolled: np.ndarray, labels: np.ndarray, *questioned: np.ndarray) -> np.ndarray:
    fitted = METHOD.fit(harness.Training.of(enrolled, labels), CONTEXT)
    return np.array([METHOD.score(fitted, harness.Samples.of(q), CONTEXT) for q in questioned])


def print_row(what: str, scores: np.ndarray) -> None:
    roots = np.sign(scores) * np.sqrt(np.abs(scores))
    above = " | ".join(f"{(roots > stats.norm.isf(p)).mean():.1%}" for p in (0.1, 0.01))
    print(f"| {what} | {len(scores)} | {above} | {scores.max():.1f} |", flush=True)


def main(data: Path) -> None:
    print("| Scores | Number | Above the 10% point | Above the 1% point | Highest |")
    print("|---" * 5 + "|")
    images, labels = read(data / "cameras")
    whole, cropped = scores_of(images, labels, images, images[CROP])
    others = labels[:, None] != np.arange(6)
    twins = others & (labels[:, None] // 2 == np.arange(6) // 2)
    print_row("`cameras`, the twin of the same model", whole[twins])
    print_row("The same, cropped", cropped[twins])
    print_row("`cameras`, other models", whole[others & ~twins])
    print_row("The same, cropped", cropped[others & ~twins])

    flats, photographs = read(data / "phones/flats"), read(data / "phones/photos")
    images, labels = map(np.concatenate, zip(flats, photographs, strict=True))
    whole, cropped = scores_of(*flats, images, images[CROP])
    print_row("`phones`", whole[labels[:, None] != np.arange(3)])
    print_row("The same, cropped", cropped[labels[:, None] != np.arange(3)])

    for channel in ("grey", "colour"):
        images, labels = read(data / "colour-cameras", channel)
        [whole] = scores_of(images, labels, images)
        print_row(f"`colour-cameras`, {channel}", whole[labels[:, None] != np.arange(5)])


if __name__ == "__main__":
    main(real_data() or sys.exit("Set HARNESS_TEST_DATA to the folder of real images."))
