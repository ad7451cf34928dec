"""What a network is fed: which samples, in which batches, on what scale."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from harness.contracts.method import Training
from harness.contracts.samples import Samples

RESIDENT_PIXELS = 1 << 28
"""A training side up to this size is kept on the device; a larger one is read step by step."""
STATISTICS_PIXELS = 1 << 24


def mean_and_spread(samples: Samples) -> tuple[float, float]:
    """The pixels' mean and standard deviation, from evenly spaced samples when there are many."""
    count, *shape = samples.shape
    kept = min(count, max(64, STATISTICS_PIXELS // int(np.prod(shape))))
    counts = torch.zeros(1 << 16, dtype=torch.int64)
    for pixels in samples[np.linspace(0, count - 1, kept).astype(int)].batches():
        counts += torch.bincount(torch.from_numpy(pixels.astype(np.int32).ravel()), None, 1 << 16)
    levels, share = np.arange(1 << 16), counts.numpy() / int(counts.sum())
    mean = float((levels * share).sum())
    return mean, float(np.sqrt(((levels - mean) ** 2 * share).sum())) or 1.0


def scaled(pixels: Tensor, offset: float, unit: float) -> Tensor:
    return pixels.float().sub_(offset).div_(unit)


class Pixels:
    """The integer pixels of a training side, by row."""

    def __init__(self, samples: Samples, device: torch.device) -> None:
        self.samples, self.device = samples, device
        self.resident = None
        if np.prod(samples.shape) <= RESIDENT_PIXELS:
            self.resident = torch.from_numpy(samples.pixels()).to(device)

    def __getitem__(self, rows: np.ndarray) -> Tensor:
        if self.resident is None:
            return torch.from_numpy(self.samples[rows].pixels()).to(self.device)
        # Torch indexes only signed 16-bit integers on every device.
        stored = self.resident.dtype
        signed = self.resident.view(torch.int16) if stored == torch.uint16 else self.resident
        return signed.index_select(0, torch.from_numpy(rows).to(self.device)).view(stored)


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


def class_weights(labels: np.ndarray, classes: int) -> np.ndarray:
    """A weight for each class, which makes the classes count alike and averages 1 a sample."""
    counts = np.bincount(labels, minlength=classes)
    return (len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)).astype(np.float32)
