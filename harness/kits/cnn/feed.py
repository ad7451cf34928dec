"""What a network is fed: which samples, in which batches, on what scale."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from harness.core.method import Training
from harness.core.samples import Samples

RESIDENT_PIXELS = 1 << 28
"""A training side up to this size is kept on the device; a larger one is read step by step."""
STATISTICS_PIXELS = 1 << 22


def draw(samples: Samples, most: int) -> Samples:
    """A random subset, always the same: evenly spaced ones could all come from one position."""
    return samples[np.sort(np.random.default_rng(0).permutation(len(samples))[:most])]


def planes(pixels: np.ndarray) -> np.ndarray:
    """As a network takes them: (samples, slots x channels, height, width)."""
    return pixels.reshape(len(pixels), -1, *pixels.shape[-2:])


def calibration_samples(samples: Samples, device: str) -> Tensor:
    """Up to 64 samples, as far as they fit in a few megapixels."""
    size = samples.channels * int(np.prod(samples.shape[1:]))
    most = min(max(STATISTICS_PIXELS // size, 1), 64)
    return torch.from_numpy(planes(draw(samples, most).pixels())).to(device)


def mean_and_spread(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each plane's mean and standard deviation, from a fixed draw when there are many samples.

    A slot's channels share one deviation, so that what is grey cancels in their differences.
    """
    _, slots, height, width = samples.shape
    drawn = draw(samples, max(256, STATISTICS_PIXELS // (slots * height * width)))
    sums = np.zeros((2, slots * samples.channels))
    for pixels in map(planes, drawn.batches()):
        sums[0] += pixels.sum((0, 2, 3), dtype=np.uint64)
        sums[1] += np.square(pixels, dtype=np.uint32).sum((0, 2, 3), dtype=np.uint64)
    mean, square = sums / (len(drawn) * height * width)
    variance = (square - mean**2).reshape(slots, -1).mean(axis=1).repeat(samples.channels)
    # A flat slot gets a unit of half a grey level, not of zero.
    return mean, np.sqrt(np.maximum(variance, 0.25))


class Scaling(NamedTuple):
    """A network sees (pixel - offset) / unit. Both have the shape (planes or 1, 1, 1)."""

    offset: Tensor
    unit: Tensor

    @classmethod
    def of(cls, offset: ArrayLike, unit: ArrayLike, device: str) -> "Scaling":
        columns = (np.array(values, np.float32).reshape(-1, 1, 1) for values in (offset, unit))
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def lossless(self) -> "Scaling":
        """The nearest scaling under which bfloat16 holds every 8-bit grey level exactly."""
        return Scaling(self.offset.round(), self.unit.log2().round().exp2())

    def __call__(self, pixels: Tensor) -> Tensor:
        # Torch takes some strides of a single slot for channels-last, on which `view` can fail.
        inputs = pixels.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        return inputs.sub_(self.offset).div_(self.unit)


class TrainingPixels:
    """The integer pixels of a training side."""

    def __init__(self, samples: Samples, device: str) -> None:
        self.samples, self.device = samples, device
        self.resident = None
        if samples.channels * np.prod(samples.shape) <= RESIDENT_PIXELS:
            self.resident = torch.from_numpy(planes(samples.pixels())).to(device)

    def batches(self, rows: np.ndarray, count: int) -> Iterator[Tensor]:
        """Those rows in order, in so many near-equal parts."""
        if self.resident is None:
            for part in np.array_split(rows, count):
                yield torch.from_numpy(planes(self.samples[part].pixels())).to(self.device)
            return
        # As bytes, since not every device can index unsigned 16-bit integers.
        stored = self.resident.contiguous().view(torch.uint8)
        for index in torch.from_numpy(rows).to(self.device).tensor_split(count):
            yield stored.index_select(0, index).view(self.resident.dtype)


def epochs(train: Training, in_order: bool, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The shuffled rows of each epoch, without end: all of them, or one strip of each image."""
    cuts, cut_of_row = np.unique(
        np.column_stack([train.images, train.cuts]), axis=0, return_inverse=True
    )
    _, first, strips = np.unique(cuts[:, 0], return_index=True, return_counts=True)
    epoch = 0
    while True:
        rows = np.arange(len(train.labels))
        if train.strips:
            chosen = first + (epoch % strips if in_order else rng.integers(strips))
            rows = rows[np.isin(cut_of_row, chosen)]
        yield rng.permutation(rows)
        epoch += 1


def targets(labels: np.ndarray, device: str) -> tuple[Tensor, Tensor]:
    """The labels, and weights that make their classes count alike and average 1."""
    counts = np.bincount(labels)
    weights = len(labels) / np.count_nonzero(counts) / counts[labels]
    return torch.tensor(labels, device=device).long(), torch.from_numpy(weights).float().to(device)
