"""`printer-cnn` beside the same layers in plain PyTorch."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from torch import nn

from benchmarks.plain_networks import Work, for_plain_flatten, ours, plain, warmed
from benchmarks.rows import Row
from harness_plugins.models.printer_cnn import PrinterCnn

EPOCHS, BATCHES = 12, 3


def rewrite(network: Any) -> nn.Module:
    for_plain_flatten(network[-1], network[-5].out_channels)
    network[-2] = nn.Flatten()
    return network


def rows() -> Iterator[Row]:
    for side, depth in product((51, 90), (1, 2, 3)):
        work = Work(PrinterCnn(depth=depth, epochs=EPOCHS), 1, side, 12, BATCHES)
        rounds = [(warmed(ours, work), warmed(plain, work, rewrite)) for _ in range(2)]
        mine, theirs = map(min, zip(*rounds, strict=True))
        title = f"printer-cnn fit, depth {depth}, {side} px, batch 100"
        usual = "nn.Sequential and torch.optim.SGD"
        yield Row(title, usual, theirs.seconds, mine.seconds, 2.5, mine.agrees(theirs))
