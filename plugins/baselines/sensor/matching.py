"""The search for a fingerprint in an image's noise, over quarter turns and crop offsets."""

from dataclasses import dataclass, field

import numpy as np

from .pce import discounted, pce

Size = tuple[int, int]


@dataclass(frozen=True)
class Pattern:
    """An array of (planes, height, width) that keeps its turned copies and its latest spectra."""

    values: np.ndarray
    _turned: dict[int, np.ndarray] = field(default_factory=dict)
    _spectra: dict[int, tuple[Size, np.ndarray]] = field(default_factory=dict)

    def size(self, turns: int = 0) -> Size:
        _, height, width = self.values.shape
        return (width, height) if turns % 2 else (height, width)

    def turned(self, turns: int) -> np.ndarray:
        """By quarter turns, anticlockwise."""
        if turns not in self._turned:
            # A half turn reads memory in order, and is several times faster than a quarter turn.
            source, rest = (self.turned(1), 2) if turns == 3 else (self.values, turns)
            self._turned[turns] = np.ascontiguousarray(np.rot90(source, rest, (1, 2)))
        return self._turned[turns]

    def spectrum(self, turns: int, padded: Size) -> np.ndarray:
        from scipy import fft

        if turns not in self._spectra or self._spectra[turns][0] != padded:
            self._spectra[turns] = padded, fft.rfft2(self.turned(turns), padded)
        return self._spectra[turns][1]


@dataclass(frozen=True)
class Placement:
    """Where the corner of the turned image lies on the fingerprint; negative when outside it."""

    turns: int
    top: int
    left: int

    def overlap(self, fingerprint: np.ndarray, turned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the part that the two have in common."""
        height, width = np.minimum(fingerprint.shape[1:], turned.shape[1:])
        return (
            fingerprint[:, max(self.top, 0) :, max(self.left, 0) :][:, :height, :width],
            turned[:, max(-self.top, 0) :, max(-self.left, 0) :][:, :height, :width],
        )


@dataclass(frozen=True)
class Match:
    placement: Placement
    pce: float
    tried: int
    """How many placements this was the best of."""

    @property
    def score(self) -> float:
        return discounted(self.pce, self.tried)


def best_match(image: Pattern, fingerprint: Pattern, *, search_offsets: bool = True) -> Match:
    """Try each turn, at every offset that keeps the smaller within the larger or else centred."""
    peaks, tried = {}, 0
    for turns in _possible_turns(image, fingerprint):
        spare = np.subtract(fingerprint.size(), image.size(turns))
        if search_offsets and spare.any():
            placement, peak = _highest_peak(image, fingerprint, turns)
            tried += int(np.prod(np.abs(spare) + 1))
        else:
            placement = Placement(turns, *(spare // 2).tolist())
            parts = placement.overlap(fingerprint.values, image.turned(turns))
            peak = float(np.vecdot(*parts).sum(dtype=np.float64))
            tried += 1
        peaks[placement] = peak
    best = max(peaks, key=peaks.__getitem__)
    parts = best.overlap(fingerprint.values, image.turned(best.turns))
    return Match(best, pce(*parts, corner=(max(best.top, 0), max(best.left, 0))), tried)


def _possible_turns(image: Pattern, fingerprint: Pattern) -> list[int]:
    """Those after which one is a crop of the other. With none, both may have been cropped."""
    spare = [np.subtract(fingerprint.size(), image.size(turns)) for turns in range(4)]
    return [turns for turns in range(4) if spare[turns].prod() >= 0] or [0, 1, 2, 3]


def _highest_peak(image: Pattern, fingerprint: Pattern, turns: int) -> tuple[Placement, float]:
    """The cross-correlation is circular, but none of the offsets that count wraps around."""
    from scipy import fft

    size, spare = image.size(turns), np.subtract(fingerprint.size(), image.size(turns))
    height, width = np.maximum(size, fingerprint.size()).tolist()
    padded = fft.next_fast_len(height), fft.next_fast_len(width, real=True)
    tops, lefts = (np.arange(min(each, 0), max(each, 0) + 1) for each in spare)
    spectrum = image.spectrum(turns % 2, padded)
    if turns < 2:
        spectrum, rows, columns = spectrum.conj(), tops, lefts
    else:
        # Correlating with the image after a half turn is convolving with it before.
        rows, columns = tops + size[0] - 1, lefts + size[1] - 1
    product = np.einsum("pyx,pyx->yx", fingerprint.spectrum(0, padded), spectrum)
    # One axis at a time, so that the second transforms only the rows that count.
    wanted = fft.ifft(product, axis=0, overwrite_x=True)[rows]
    surface = fft.irfft(wanted, padded[1], axis=1, overwrite_x=True).take(columns, axis=1)
    row, column = np.unravel_index(surface.argmax(), surface.shape)
    return Placement(turns, int(tops[row]), int(lefts[column])), float(surface[row, column])
