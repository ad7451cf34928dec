"""The ten families of printer identification: 306 features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import dwt, gabor, gaussian, glcm, haralick, lbp, log, sfta, unsharp, wiener


class Family(NamedTuple):
    extract: Callable[..., np.ndarray]
    names: list[str]


FAMILIES = {
    "glcm": Family(glcm.glcm, glcm.NAMES),
    "dwt": Family(dwt.dwt, dwt.NAMES),
    "gaussian": Family(gaussian.gaussian, gaussian.NAMES),
    "log": Family(log.log, log.NAMES),
    "unsharp": Family(unsharp.unsharp, unsharp.NAMES),
    "wiener": Family(wiener.wiener, wiener.NAMES),
    "gabor": Family(gabor.gabor, gabor.NAMES),
    "haralick": Family(haralick.haralick, haralick.NAMES),
    "sfta": Family(sfta.sfta, sfta.NAMES),
    "lbp": Family(lbp.lbp, lbp.NAMES),
}
