"""`age-cnn` at 128 px beside `nn.Linear` and `torch.optim.SGD`. The plain side needs 8 GB."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.plain_networks import Run, Work, ours, plain, warmed
from benchmarks.rows import Row
from harness_plugins.models.age_cnn import AgeCnn, branches

EPOCHS, BATCHES = 5, 6
"""A tenth of the dating study's 285 steps, so the set-up weighs ten times more than there."""
DRIFT = 0.02
"""Plain torch's own loss moves by 0.5% in these steps when one layer starts 2e-7 larger."""
SHORT_FIT_DRIFT = 0.05
"""In the short fit's 60 steps, the same change moves plain torch's loss by 3.3%."""


class Plain(nn.Module):
    """A module for each branch, concatenated."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        slots = network.branches[0].groups
        self.branches = nn.ModuleList(
            nn.Sequential(*branches(1), nn.Flatten()) for _ in range(slots)
        )
        for slot, branch in enumerate(self.branches):
            state = network.branches.state_dict()
            branch.load_state_dict(
                {name: value.chunk(slots)[slot] for name, value in state.items()}
            )
        self.dense = network.dense

    def forward(self, inputs: Tensor) -> Tensor:
        pairs = zip(self.branches, inputs.split(1, dim=1), strict=True)
        return self.dense(torch.cat([branch(patch) for branch, patch in pairs], 1))


def alone(side: Callable[..., Run], *args: Any) -> Run:
    """In a process of its own, whose peak memory is then that side's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(warmed, side, *args).result()


def rows() -> Iterator[Row]:
    usual = "nn.Linear and torch.optim.SGD"
    for slots, name in [(1, "1 branch"), (5, "5 branches")]:
        work = Work(AgeCnn(epochs=EPOCHS), slots, 128, 2, BATCHES)
        mine, theirs, fused = (
            alone(ours, work),
            *(alone(plain, work, Plain, f) for f in (False, True)),
        )
        title = f"age-cnn fit, 128 px, batch 11, {name}"
        yield Row(title, usual, theirs.seconds, mine.seconds, 5, mine.agrees(theirs, DRIFT))
        yield Row(
            title,
            "the same with fused=True",
            fused.seconds,
            mine.seconds,
            3,
            mine.agrees(fused, DRIFT),
        )
    title = "age-cnn peak memory, 5 branches"
    yield Row(title, usual, theirs.peak, mine.peak, 1 / 0.6, mine.agrees(theirs, DRIFT), "GB")

    work = Work(AgeCnn(epochs=10), 1, 128, 2, BATCHES, missing=10)
    mine, theirs = alone(ours, work), alone(plain, work, Plain)
    title = "age-cnn short fit, 128 px, 56 samples, 10 epochs"
    yield Row(title, usual, theirs.seconds, mine.seconds, 6, mine.agrees(theirs, SHORT_FIT_DRIFT))

    work = Work(AgeCnn(epochs=EPOCHS, branches="single"), 1, 128, 2, BATCHES, patches_per_cut=5)
    mine, theirs = alone(ours, work), alone(plain, work, Plain)
    title = "age-cnn:branches=single fit, 128 px, batch 55"
    yield Row(title, usual, theirs.seconds, mine.seconds, 3, mine.agrees(theirs, DRIFT))
