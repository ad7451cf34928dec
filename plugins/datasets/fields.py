"""Random fields and rounding, shared by the simulators."""

from functools import cache
from statistics import NormalDist

import numpy as np
from PIL import Image


def stream(seed: int, purpose: int, *coordinates: int) -> np.random.Generator:
    """An independent generator for each use, so that switching one cause moves no other."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *coordinates)))


@cache
def _quantiles() -> np.ndarray:
    normal = NormalDist()
    return np.array([normal.inv_cdf((i + 0.5) / 2**16) for i in range(2**16)], np.float32)


def white_noise(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Standard normal noise, looked up from 16 random bits a pixel: faster than drawing it."""
    count = shape[0] * shape[1]
    bits = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
    return _quantiles().take(bits[:count], mode="wrap").reshape(shape)


def clouds(rng: np.random.Generator, shape: tuple[int, int], grain: float) -> np.ndarray:
    """Smooth noise of about unit variance, with features some `grain` pixels across."""
    height, width = shape
    knots = white_noise(rng, (int(height / grain) + 2, int(width / grain) + 2))
    box = (0.5, 0.5, 0.5 + width / grain, 0.5 + height / grain)
    smooth = Image.fromarray(knots).resize((width, height), Image.Resampling.BICUBIC, box)
    return np.asarray(smooth) * 1.2


def distance_to_strokes(x: np.ndarray, y: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far each (x, y) lies from the line that joins `points`, given as x + iy."""
    offset = (x + 1j * y)[..., None] - points[:-1]
    step = np.diff(points)
    along = np.clip((offset / step).real, 0, 1)
    return np.abs(offset - along * step).min(axis=-1).astype(np.float32)


def digitise(grey: np.ndarray, bits: int = 8) -> np.ndarray:
    """Round levels on the scale 0 to 255 to integers of that many bits."""
    top = 2**bits - 1
    levels = grey * np.float32(top / 255)
    np.rint(levels.clip(0, top, out=levels), out=levels)
    return levels.astype(np.uint8 if bits == 8 else np.uint16)
