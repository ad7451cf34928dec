import numpy as np
import pytest

import harness


def _made_up():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:51, :51]
    page = np.where(np.hypot(y - 25, x - 20) % 14 < 4, 40, 235) + rng.normal(0, 9, y.shape)
    hot = rng.normal(900, 6, y.shape)
    hot[7, 9] = 65535
    speck = np.full(y.shape, 255)
    speck[30, 11] = 0
    narrow = {
        "glyph": page.clip(0, 255),
        "noise": rng.integers(0, 256, (24, 37)),
        "tall": rng.normal(120, 20, (259, 26)),
        "tiny": rng.integers(0, 256, (5, 4)),
        "black": 0 * y,
        "blank": 0 * y + 173,
        "saturated": 0 * y + 255,
        "clipped": (page + 30).clip(0, 255),
        "speck": speck,
        "stripes": y % 3 * 70,
        "checkerboard": (x + y) % 2 * 255,
    }
    wide = {
        "16-bit": rng.integers(0, 65536, (45, 45)),
        "12-bit": (page * 16).clip(0, 4095),
        "16-bit dark": hot,
        "16-bit bright": rng.normal(65000, 2, y.shape),
        "16-bit blank": 0 * y + 4095,
        "16-bit saturated": 0 * y + 65535,
    }
    return {
        **{name: pixels.astype(np.uint8) for name, pixels in narrow.items()},
        **{name: pixels.astype(np.uint16) for name, pixels in wide.items()},
    }


MADE_UP = _made_up()
REAL = {
    "scan": ("scanners/**/page001.tif", np.s_[:128, :128]),
    "print": ("pages/**/*.*g", np.s_[800:890, 600:690]),
    "camera": ("cameras/*/*", np.s_[:51, :51]),
    "sky": ("allsky/*.png", np.s_[300:364, 300:364]),
}


@pytest.fixture(scope="session", params=[*MADE_UP, *REAL])
def patch(request):
    """Each awkward or real patch in turn."""
    if request.param in MADE_UP:
        return MADE_UP[request.param]
    pattern, window = REAL[request.param]
    return harness.read_image(min(request.getfixturevalue("real_data").glob(pattern)))[
        window
    ].copy()
