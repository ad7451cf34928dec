"""Feature extraction on 51 px patches, one thread against one thread."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops
from threadpoolctl import threadpool_limits

import harness
from benchmarks import plain_features
from benchmarks.rows import Row, real_data, timed
from harness_plugins.baselines.glcm_svm import GlcmSvm
from harness_plugins.baselines.lbp_svm import LbpSvm
from harness_plugins.baselines.texture_svm import TextureSvm
from harness_plugins.datasets.sim_printers import SimPrinters

SIZE = 51
PROPERTIES = {
    "contrast": "inertia",
    "homogeneity": "homogeneity",
    "ASM": "energy",
    "correlation": "correlation",
    "mean": "row_mean",
    "variance": "row_variance",
}
"""scikit-image's names, and ours."""


def plain_glcm(patch: np.ndarray) -> np.ndarray:
    counts = graycomatrix(patch, [1], np.arange(4) * np.pi / 4, levels=256)
    return np.arcsinh([graycoprops(counts, name) for name in PROPERTIES]).ravel()


def plain_lbp(patch: np.ndarray) -> np.ndarray:
    return np.sqrt(plain_features.lbp(patch))


def plain_texture(patch: np.ndarray) -> np.ndarray:
    others = [family(patch) for name, family in plain_features.FAMILIES.items() if name != "lbp"]
    return np.r_[np.arcsinh(np.concatenate(others)), plain_lbp(patch)]


def same_lbp(plain: np.ndarray, ours: np.ndarray) -> bool:
    """scikit-image lets rounding decide a few exact ties."""
    return bool(abs(plain**2 - ours**2).sum(axis=1).max() < 0.02)


def race(
    plain: Callable[[np.ndarray], np.ndarray], method: harness.FeatureBaseline, patches: np.ndarray
) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Milliseconds a patch on both sides, and both answers."""
    plain(patches[0]), method.extract(patches[:1])
    with threadpool_limits(1):
        slow, expected = timed(lambda: np.array([plain(patch) for patch in patches]), rounds=2)
        fast, found = timed(lambda: method.extract(patches), rounds=10)
    return 1000 * slow / len(patches), 1000 * fast / len(patches), expected, found


def images() -> tuple[str, list[np.ndarray]]:
    if folder := real_data():
        paths = sorted(folder.glob("scanners/*/page03[89].tif"))[:12]
        return "real", [harness.read_image(path) for path in paths]
    printers = SimPrinters(pages=1)
    return "simulated", [printers.render(record) for record in printers.records()]


def rows() -> Iterator[Row]:
    kind, pages = images()
    corners = range(0, 4 * SIZE, SIZE)
    patches = np.array(
        [p[y : y + SIZE, x : x + SIZE] for p in pages for y in corners for x in corners]
    )
    on = f"a {kind} {SIZE} px patch, one thread"
    cv2.setNumThreads(1)

    slow, fast, expected, found = race(plain_glcm, GlcmSvm(), patches)
    names = GlcmSvm().feature_names()
    shared = [
        names.index(f"glcm_{name}_{a}") for name in PROPERTIES.values() for a in (0, 45, 90, 135)
    ]
    agrees = np.allclose(expected, found[:, shared], atol=1e-6)
    yield Row(f"GLCM features of {on}", "scikit-image, 24 of our 82", slow, fast, 200, agrees, "ms")

    slow, fast, expected, found = race(plain_lbp, LbpSvm(), patches)
    agrees = same_lbp(expected, found)
    yield Row(f"LBP features of {on}", "scikit-image", slow, fast, 10, agrees, "ms")

    slow, fast, expected, found = race(plain_texture, TextureSvm(), patches)
    agrees = np.allclose(expected[:, :-59], found[:, :-59], atol=1e-4)
    agrees &= same_lbp(expected[:, -59:], found[:, -59:])
    libraries = "OpenCV, mahotas, scikit-image, PyWavelets and numpy, the fastest for each family"
    yield Row(f"All 306 features of {on}", libraries, slow, fast, 20, agrees, "ms")
