"""`printer-cnn` beside the same layers in plain PyTorch."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from torch import nn

from benchmarks.plain_networks import Work, for_plain_flatten, ours, plain
from benchmarks.rows import Row
from harness_plugins.models.printer_cnn import PrinterCnn

STEPS = 10


def rewrite(network: Any) -> nn.Module:
    for_plain_flatten(network[-1], network[-5].out_channels)
    network[-2] = nn.Flatten()
    return network


def rows() -> Iterator[Row]:
    for side, depth in product((51, 90), (1, 2, 3)):
        work = Work(PrinterCnn(depth=depth, epochs=STEPS), 1, side, 12)
        mine, theirs = ours(work), plain(work, rewrite)
        title = f"printer-cnn step, depth {depth}, {side} px, batch 100"
        usual = "nn.Sequential and torch.optim.SGD"
        yield Row(title, usual, theirs.step, mine.step, 2.5, mine.agrees(theirs))
