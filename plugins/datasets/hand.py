"""The scene of `sim-ageing`: a hand on the glass of an open scanner."""

import numpy as np

from .fields import clouds, distance_to_strokes

SHAPE = (192, 144)
"""The scene is drawn this small and enlarged, so that it holds no detail at the pixel level."""

# Start, end and half-width of the wrist, palm, thumb and fingers, in widths from the centre.
_LIMBS = [
    (0.00 + 0.80j, 0.00 + 0.25j, 0.12),
    (0.00 + 0.16j, 0.00 + 0.04j, 0.19),
    (-0.12 + 0.22j, -0.33 + 0.00j, 0.048),
    (-0.12 - 0.03j, -0.19 - 0.38j, 0.040),
    (-0.03 - 0.05j, -0.04 - 0.46j, 0.041),
    (0.06 - 0.05j, 0.10 - 0.42j, 0.039),
    (0.14 + 0.00j, 0.24 - 0.28j, 0.034),
]


def draw_hand(person: np.random.Generator, scan: np.random.Generator) -> np.ndarray:
    """Grey levels. Build and skin come from `person`; pose, folds and stray light from `scan`."""
    rows, columns = np.indices(SHAPE)
    place = (columns - SHAPE[1] / 2 + 1j * (rows - SHAPE[0] / 2)) / SHAPE[1]
    place -= complex(*scan.uniform(-0.03, 0.03, 2))
    place *= np.exp(1j * scan.uniform(-0.12, 0.12)) / person.uniform(0.88, 1.05)
    depth = np.full(SHAPE, -np.inf)
    for start, end, radius in _LIMBS:
        tip = end + complex(*person.normal(0, 0.012, 2)) + scan.normal(0, 0.008)
        reach = distance_to_strokes(place.real, place.imag, np.array([start, tip]))
        depth = np.maximum(depth, radius - reach)
    cover = 0.5 + 0.5 * np.tanh(depth / 0.012)
    skin = person.uniform(105, 140) + 7 * clouds(scan, SHAPE, 14) + 4 * clouds(scan, SHAPE, 3)
    room = scan.uniform(20, 24) + scan.uniform(0.3, 1.2) * clouds(scan, SHAPE, 30)
    return (room + cover * (skin * scan.uniform(0.92, 1.08) - room)).astype(np.float32)
