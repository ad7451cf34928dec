"""What the runner learns about a network before it trains."""

import subprocess
import sys

import pytest
from torch import nn

import harness
from harness_plugins.models.age_cnn import AgeCnn
from harness_plugins.models.printer_cnn import PrinterCnn
from support.networks import Normed, Tiny, workload


def test_memory_is_the_weights_and_their_momentum():
    cost = AgeCnn().cost(workload(128, slots=10))
    assert 8 * 852e6 < cost.memory < 10 * 852e6
    assert cost.threads > 1
    assert AgeCnn().cost(workload(40, slots=10, train_samples=48)).threads == 1


def test_a_short_fit_stores_no_momentum_and_runs_beside_others():
    cost = AgeCnn().cost(workload(128, slots=5, train_samples=30))
    assert 4 * 426e6 * (1 + 450 / 1024) < cost.memory < 8 * 426e6
    assert cost.threads == 1


def test_a_network_that_fits_no_machine_is_sized_without_being_made():
    assert AgeCnn().cost(workload(4000)).memory > 1e12


def test_more_strips_do_not_lengthen_an_epoch():
    few, many = (workload(40, 5, strips=True, train_samples=n) for n in (200, 9000))
    assert AgeCnn().cost(few).seconds == AgeCnn().cost(many).seconds


@pytest.mark.parametrize(
    ("model", "work", "reason"),
    [
        (AgeCnn(), workload(27), "28 px"),
        (PrinterCnn(depth=3), workload(7), "8 px"),
        (Normed(), workload(2), "cannot take 1 patch.* of 2x2"),
        (Tiny(), workload(uniform=False), "differ in size"),
    ],
)
def test_what_cannot_run_says_why(model, work, reason):
    with pytest.raises(harness.Inapplicable, match=reason):
        model.cost(work)


def test_the_wrong_number_of_logits_is_refused():
    class Fixed(Tiny):
        def build(self, slots, height, width, classes):
            return super().build(slots, height, width, 10)

    with pytest.raises(harness.Inapplicable, match="2 classes"):
        Fixed().cost(workload())


def test_a_network_that_branches_on_values_is_not_refused():
    class Curious(nn.Flatten):
        def forward(self, x):
            return super().forward(x if x.sum() > 0 else -x)

    class Branching(Tiny):
        def build(self, slots, height, width, classes):
            return nn.Sequential(Curious(), nn.Linear(height * width, classes))

    assert Branching().cost(workload()).seconds > 0


def test_neither_sizing_nor_fitting_imports_torchs_compiler():
    script = """
import sys, numpy as np, harness
from harness_plugins.models.age_cnn import AgeCnn
from harness_plugins.models.printer_cnn import PrinterCnn
for model in AgeCnn(epochs=1), PrinterCnn(epochs=1):
    model.cost(harness.Workload(2, 2, 2, 1, 128, 128, 2))
    model.fit(harness.Training.of(np.zeros((2, 40, 40), np.uint8), [0, 1]), harness.Context())
print(sorted({"sympy", "torch._dynamo"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
