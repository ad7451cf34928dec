"""Each feature family for one patch, written with the fastest library calls that do the work.

The benchmarks time these, and the tests hold the product to them.
"""

from functools import cache

import cv2
import mahotas
import numpy as np
import pywt
from skimage.feature import graycomatrix, local_binary_pattern

MIRROR = cv2.BORDER_REFLECT


def entropy(p: np.ndarray) -> float:
    return -p[p > 0] @ np.log2(p[p > 0])


def shape(values: np.ndarray) -> list[float]:
    """Standard deviation, skewness and kurtosis."""
    away = values.ravel() - values.mean()
    square = away * away
    variance = square.mean()
    if variance < 1e-16:
        return [0, 0, 0]
    third, fourth = square @ away / len(away), square @ square / len(away)
    return [variance**0.5, third / variance**1.5, fourth / variance**2]


def residual_statistics(r: np.ndarray) -> list[float]:
    mean, moments = r.mean(), shape(r)
    if not moments[0]:
        return [0] * 8
    pairs = [(r[:, 1:] * r[:, :-1]).mean() - mean**2, (r[1:] * r[:-1]).mean() - mean**2]
    bands = [r.mean(axis=1).var(), r.mean(axis=0).var()]
    return [*moments, *(np.array(pairs + bands) / moments[0] ** 2), abs(r).mean()]


def grey(patch: np.ndarray) -> np.ndarray:
    scaled = patch / (np.iinfo(patch.dtype).max / 255)
    return scaled - scaled.mean()


def glcm_of_matrix(counts: np.ndarray) -> list[float]:
    i, j = np.divmod(np.flatnonzero(counts > 0), len(counts))
    p = counts[i, j] / counts.sum()
    rows, columns = np.bincount(i, p), np.bincount(j, p)
    differences, sums = np.bincount(abs(i - j), p), np.bincount(i + j, p)
    di, dj = i - p @ i, j - p @ j
    spread = np.sqrt((p @ di**2) * (p @ dj**2))
    both = di + dj
    return [
        *(p @ i, p @ j, p @ di**2, p @ dj**2, p @ p),
        *(
            -p @ np.log2(rows[i] * columns[j]),
            entropy(rows) + entropy(columns),
            entropy(p),
            p.max(),
        ),
        *(p @ (di * dj) / spread if spread > 1e-12 else 1, p @ (abs(i - j) * both)),
        *(differences @ differences, entropy(differences), p @ (i - j) ** 2),
        *(p @ (1 / (1 + (i - j) ** 2)), sums @ sums, entropy(sums)),
        *(p @ both**2, p @ (both**2 * both), p @ (both**2) ** 2),
    ]


def glcm(levels: np.ndarray) -> np.ndarray:
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, levels=256)[:, :, 0]
    of_matrix = np.mean([glcm_of_matrix(counts[:, :, k].copy()) for k in range(4)], axis=0)
    return np.r_[of_matrix, levels.var(), entropy(np.bincount(levels.ravel()) / levels.size)]


def dwt(patch: np.ndarray) -> np.ndarray:
    even = grey(patch)[: len(patch) // 2 * 2, : patch.shape[1] // 2 * 2]
    approximation, details = pywt.dwt2(even, "haar")
    return np.ravel([shape(band) for band in (approximation, *details)])


def gaussian(patch: np.ndarray) -> np.ndarray:
    x = grey(patch)
    blurs = [cv2.GaussianBlur(x, (k, k), (k - 1) / 8, borderType=MIRROR) for k in (5, 9, 17)]
    return np.ravel([residual_statistics(x - blur)[:7] for blur in blurs])


def log(patch: np.ndarray) -> np.ndarray:
    x, out = grey(patch), []
    for reach in (2, 4, 8):
        sigma = reach / 4
        blur = cv2.getGaussianKernel(2 * reach + 1, sigma).ravel()
        curve = blur * (np.arange(-reach, reach + 1) ** 2 - sigma**2) / sigma**4
        curve -= curve.sum() * blur
        across = cv2.sepFilter2D(x, -1, curve, blur, borderType=MIRROR)
        down = cv2.sepFilter2D(x, -1, blur, curve, borderType=MIRROR)
        out += residual_statistics(across + down)[:7]
    return np.array(out)


def unsharp(patch: np.ndarray) -> np.ndarray:
    x, out = grey(patch), []
    for a in (0, 0.5, 1):
        kernel = np.array([[-a, a - 1, -a], [a - 1, a + 5, a - 1], [-a, a - 1, -a]]) / (a + 1)
        out += residual_statistics(cv2.filter2D(x, -1, kernel, borderType=MIRROR) - x)[:7]
    return np.array(out)


def wiener(patch: np.ndarray) -> np.ndarray:
    x, out = grey(patch), []
    for window in ((3, 3), (5, 5), (7, 7), (9, 9), (3, 1), (1, 3), (7, 1), (1, 7)):
        mean = cv2.blur(x, window, borderType=MIRROR)
        variance = cv2.blur(x * x, window, borderType=MIRROR) - mean**2
        noise = max(variance.mean(), 1e-30)
        out += residual_statistics((x - mean) * noise / np.maximum(variance, noise))
    return np.array(out)


@cache
def gabor_kernels() -> list[list[np.ndarray]]:
    y, x = np.mgrid[-36:37, -36:37]
    kernels = []
    for angle in np.arange(4) * np.pi / 4:
        cos, sin = np.cos(angle), np.sin(angle)
        inside = (abs(x * cos + y * sin) < 12.001) & (abs(y * cos - x * sin) < 36.001)
        used = np.ix_(inside.any(axis=1), inside.any(axis=0))
        for wave in (4, 12, 24, 48):
            pair = [
                cv2.getGaborKernel((73, 73), 4, angle, wave, 1 / 3, k * np.pi / 2) for k in (0, 1)
            ]
            kernels.append([(k * inside / (2 * np.pi * 48))[used].astype(np.float32) for k in pair])
    return kernels


def gabor(patch: np.ndarray) -> np.ndarray:
    x, out = grey(patch).astype(np.float32), []
    for pair in gabor_kernels():
        parts = [cv2.filter2D(x, -1, kernel, borderType=MIRROR) for kernel in pair]
        magnitude = cv2.magnitude(*parts).astype(float)
        out += [magnitude.mean(), *shape(magnitude)[:2]]
    return np.array(out)


def haralick(levels: np.ndarray) -> np.ndarray:
    """mahotas for the first 13. Its 14th is not Haralick's, so numpy does that one."""
    matrices = np.zeros((4, *[int(levels.max()) + 1] * 2), np.int32)
    for angle, counts in enumerate(matrices):
        mahotas.features.texture.cooccurence(levels, angle, output=counts)
    first = mahotas.features.texture.haralick_features(matrices, use_x_minus_y_variance=True)
    last = []
    for counts in matrices:
        totals = counts.sum(axis=1)
        used = np.flatnonzero(totals)
        roots = np.sqrt(totals[used])
        values = np.linalg.eigvalsh(counts[np.ix_(used, used)] / np.outer(roots, roots))
        last.append(np.sort(abs(values))[-2] if len(used) > 1 else 0)
    return np.r_[first.mean(axis=0), np.mean(last)]


def sfta(levels: np.ndarray) -> np.ndarray:
    def split(mask: np.ndarray) -> list[np.ndarray]:
        values = levels[mask]
        if not values.size or values.min() == values.max():
            return [mask, np.zeros_like(mask)]
        threshold = cv2.threshold(values, 0, 1, cv2.THRESH_OTSU)[0]
        return [mask & (levels <= threshold), mask & (levels > threshold)]

    bands = [np.ones(levels.shape, bool)]
    for _ in range(3):
        bands = [part for band in bands for part in split(band)]
    side = 1 << (max(levels.shape) - 1).bit_length()
    out = []
    for band in bands:
        boxes = np.zeros((side, side), bool)
        boxes[: len(band), : band.shape[1]] = band > cv2.erode(band.view(np.uint8), None)
        counts = [np.count_nonzero(boxes)]
        while len(boxes) > 1:
            boxes = boxes[::2] | boxes[1::2]
            boxes = boxes[:, ::2] | boxes[:, 1::2]
            counts.append(np.count_nonzero(boxes))
        slope = np.polyfit(-np.arange(len(counts)), np.log2(counts), 1)[0] if counts[0] else 0
        out += [slope, levels[band].mean() if band.any() else 0, band.mean()]
    return np.array(out)


def lbp(patch: np.ndarray) -> np.ndarray:
    codes = local_binary_pattern(patch, 8, 1, "nri_uniform")[1:-1, 1:-1]
    return np.bincount(codes.astype(int).ravel(), minlength=59) / codes.size


FAMILIES = {
    family.__name__: family
    for family in (glcm, dwt, gaussian, log, unsharp, wiener, gabor, haralick, sfta, lbp)
}
