"""A small typeface of strokes, held as distances so that ink can spread by part of a pixel."""

from functools import cache

import numpy as np

from .fields import distance_to_strokes

CELL = 51
"""The side of a glyph's square, in whose centre an "e" lies."""


def _arc(start: float, stop: float, centre: complex = 0, tall: float = 9) -> list[complex]:
    """Part of an ellipse, between degrees that run anticlockwise from the right."""
    angles = np.radians(np.linspace(start, stop, 17))
    return list(centre + 7 * np.cos(angles) - 1j * tall * np.sin(angles))


# Points are x + iy in pixels, with y downwards.
_STROKES: dict[str, list[list[complex]]] = {
    "e": [[-7, *_arc(0, 320)]],
    "a": [_arc(0, 360), [7 - 9j, 7 + 9j]],
    "b": [_arc(0, 360), [-7 - 16j, -7 + 9j]],
    "d": [_arc(0, 360), [7 - 16j, 7 + 9j]],
    "h": [[*_arc(180, 0, -2j, 7), 7 + 9j], [-7 - 16j, -7 + 9j]],
    "k": [[-6 - 16j, -6 + 9j], [6 - 9j, -5 + 1j, 7 + 9j]],
    "n": [[*_arc(180, 0, -2j, 7), 7 + 9j], [-7 - 9j, -7 + 9j]],
    "o": [_arc(0, 360)],
    "s": [_arc(25, 270, -4.5j, 4.5), _arc(90, -155, 4.5j, 4.5)],
    "t": [[-2 - 14j, -2 + 6j, 1 + 9j, 6 + 9j], [-7 - 8j, 6 - 8j]],
    "u": [[-7 - 9j, *_arc(180, 360, 2j, 7)], [7 - 9j, 7 + 9j]],
    "v": [[-7 - 9j, 9j, 7 - 9j]],
}
LETTERS = "eee" + "".join(_STROKES)
"""To draw text from: about one letter in four is an "e"."""


@cache
def glyph(letter: str) -> np.ndarray:
    """Each pixel's distance from the middle of the letter's nearest stroke."""
    y, x = np.indices((CELL, CELL)) - CELL // 2
    return np.min([distance_to_strokes(x, y, np.array(line)) for line in _STROKES[letter]], axis=0)
