"""Each family against an independent implementation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, signal, stats
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import gabor_kernel, threshold_otsu

from benchmarks import plain_features as plain
from harness_plugins.baselines.features import glcm, haralick, lbp
from harness_plugins.baselines.features.levels import to_levels
from harness_plugins.baselines.features.texture import FAMILIES

ANGLES = np.arange(4) * np.pi / 4
NOISE = np.random.default_rng(1).normal(120, 30, (90, 83)).clip(0, 255).astype(np.uint8)


def named(family, patch):
    return dict(zip(FAMILIES[family].names, FAMILIES[family].extract(patch[None])[0], strict=True))


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "lbp"])
def test_family_agrees_with_libraries(family, patch):
    ours = FAMILIES[family].extract(patch[None])[0]
    seen = to_levels(patch[None])[0] if family in ("glcm", "haralick", "sfta") else patch
    assert np.isfinite(ours).all()
    # Both sides filter Gabor in float32, which shows in the skewness of an almost even magnitude.
    atol = 2e-4 if family == "gabor" else 2e-5
    assert_allclose(ours, plain.FAMILIES[family](seen), rtol=2e-5, atol=atol)


def test_lbp_agrees_with_scikit_image_except_where_rounding_breaks_a_tie(patch):
    x = patch.astype(int)
    bins = local_binary_pattern(patch, 8, 1, "nri_uniform").astype(int)
    codes = local_binary_pattern(patch, 8, 1).astype(int)
    exact = codes.copy()
    for bit, (down, right) in {2: (-1, 1), 8: (-1, -1), 32: (1, -1), 128: (1, 1)}.items():
        sides = np.roll(x, -down, 0) + np.roll(x, -right, 1)
        exact |= bit * ((np.roll(x, (-down, -right), (0, 1)) == x) & (sides == 2 * x))
    uniform = [int(name, 2) for name in lbp.NAMES[:58]]
    bin_of = np.array([uniform.index(code) if code in uniform else 58 for code in range(256)])
    assert (bin_of[codes] == bins).all()
    inner = bin_of[exact[1:-1, 1:-1]].ravel()
    assert_allclose(lbp.lbp(patch[None])[0], np.bincount(inner, minlength=59) / len(inner))


def test_glcm_by_angle_agrees_with_graycoprops(patch):
    ours = dict(zip(glcm.NAMES_BY_ANGLE, glcm.glcm(patch[None], by_angle=True)[0], strict=True))
    counts = graycomatrix(to_levels(patch[None])[0], [1], ANGLES, levels=256)
    renamed = {
        "inertia": "contrast",
        "energy": "ASM",
        "row_mean": "mean",
        "row_variance": "variance",
    }
    for name in [*renamed, "homogeneity"]:
        expected = graycoprops(counts, renamed.get(name, name))[0]
        assert_allclose([ours[f"{name}_{a}"] for a in (0, 45, 90, 135)], expected, atol=1e-9)


def test_hxy2_is_the_entropy_of_the_independent_matrix():
    counts = graycomatrix(NOISE, [1], ANGLES, normed=True)[:, :, 0].T
    expected = [stats.entropy(np.outer(p.sum(0), p.sum(1)).ravel(), base=2) for p in counts]
    assert named("glcm", NOISE)["hxy2"] == pytest.approx(np.mean(expected))


def test_ink_mask_counts_only_pairs_of_ink(patch):
    levels = to_levels(patch[None])[0]
    darkest = int(threshold_otsu(levels))
    counts = graycomatrix(levels, [1], ANGLES, levels=256)[: darkest + 1, : darkest + 1, 0]
    by_angle = [plain.glcm_of_matrix(c) if c.any() else None for c in np.moveaxis(counts, 2, 0)]
    ours = glcm.glcm(patch[None], ink=True, by_angle=True)[0]
    assert np.isfinite(ours).all()
    assert ours[-2] == pytest.approx(levels[levels <= darkest].var())
    no_pairs = [name == "correlation" for name in glcm.NAMES[:20]]
    assert_allclose(ours[:-2].reshape(20, 4).T, [of or no_pairs for of in by_angle], atol=1e-6)


@pytest.mark.parametrize("blur", [0, 0.6, 3])
@pytest.mark.parametrize("size", [8, 24, 90])
def test_maximal_correlation_is_the_root_of_the_second_eigenvalue_of_q(size, blur):
    patch = ndimage.gaussian_filter(NOISE, blur)[:size, :size].copy()
    expected = []
    for p in graycomatrix(patch, [1], ANGLES, symmetric=True, normed=True)[:, :, 0].T:
        p = p[p.any(axis=1)][:, p.any(axis=0)]
        q = (p / p.sum(axis=1)[:, None]) @ (p / p.sum(axis=0)).T
        expected.append(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))
    assert haralick.haralick(patch[None])[0, -1] == pytest.approx(np.mean(expected), abs=1e-6)


@pytest.mark.parametrize("sigma", [0.5, 1, 2])
def test_gaussian_and_log_agree_with_scipy(sigma):
    x = NOISE.astype(float)
    blurred = ndimage.gaussian_filter(x, sigma)
    flat = ndimage.gaussian_laplace(np.ones_like(x), sigma)
    laplacian = ndimage.gaussian_laplace(x, sigma) - flat * blurred
    for family, r in (("gaussian", x - blurred), ("log", laplacian)):
        ours = [named(family, NOISE)[f"{sigma}_{name}"] for name in ("std", "skewness", "kurtosis")]
        expected = [r.std(), stats.skew(r, None), stats.kurtosis(r, None, fisher=False)]
        assert_allclose(ours, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("window", [(3, 3), (9, 9), (1, 7), (3, 1)])
def test_wiener_agrees_with_scipy(window):
    x = NOISE.astype(float)
    noise = (ndimage.uniform_filter(x * x, window) - ndimage.uniform_filter(x, window) ** 2).mean()
    with np.errstate(all="ignore"):
        r = x - signal.wiener(np.pad(x, 4, "symmetric"), window, noise)[4:-4, 4:-4]
    ours = named("wiener", NOISE)["{}x{}_mean_magnitude".format(*window)]
    assert ours == pytest.approx(abs(r).mean(), rel=1e-5)


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_gabor_is_near_scikit_images_which_cuts_the_envelope_elsewhere(angle):
    kernel = gabor_kernel(1 / 12, np.radians(angle), sigma_x=4, sigma_y=12, n_stds=4)
    x = np.pad(NOISE - NOISE.mean(), [(n // 2,) for n in kernel.shape], "symmetric")
    expected = abs(signal.fftconvolve(x, kernel, "valid")).mean()
    assert named("gabor", NOISE)[f"{angle}_12_mean"] == pytest.approx(expected, rel=0.01)


def test_lbp_of_a_plane_is_one_pattern_at_any_brightness():
    # Two diagonal neighbours tie with the centre, which rounding must not decide.
    y, x = np.mgrid[:20, :20]
    shares = lbp.lbp(np.stack([x - y + base for base in range(19, 237)]).astype(np.uint8))
    assert (shares[:, lbp.NAMES.index("10001111")] == 1).all()


def test_sfta_finds_a_line_and_a_filled_plane():
    line = np.zeros((64, 64), np.uint8)
    line[20] = 200
    assert named("sfta", line)["4_dimension"] == pytest.approx(1)
    assert named("sfta", line)["4_mean"] == 200
    board = (np.indices((64, 64)).sum(axis=0) % 2).astype(np.uint8)
    assert named("sfta", board)["0_dimension"] == pytest.approx(2, abs=0.11)
