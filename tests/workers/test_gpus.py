"""Finding usable GPUs. Most tests simulate the hardware, with a stand-in for PyTorch."""

import warnings

import pytest
import torch

from harness.core.errors import InputError
from harness.core.gpus import find_gpus
from harness.store.cache import Cache
from harness.workers.local import LocalPool
from harness.workers.task import Task
from support import gpus, tasks


@pytest.mark.parametrize(
    ("card", "cause", "remedy"),
    [
        ("old-driver", "driver on your system is too old (found version 11040)", "update the"),
        ("old-card", "no kernel image is available", "install a PyTorch build"),
        ("crashing", "crashed", "update the"),
        ("full", "out of memory", "wait until"),
    ],
)
def test_an_unusable_gpu_gives_one_sentence(simulate_gpus, card, cause, remedy):
    simulate_gpus(card)
    found = find_gpus()
    assert found.free == {}
    with pytest.warns(UserWarning, match="Networks run on the CPU") as caught:
        found.check("auto")
    with pytest.raises(InputError, match="--device cuda") as refusal:
        found.check("cuda")
    [sentence] = [str(each.message) for each in caught]
    assert "\n" not in sentence and ". " not in sentence
    for message in sentence, str(refusal.value):
        assert cause in message and remedy in message


def test_the_usable_gpus_are_kept_beside_an_unusable_one(simulate_gpus):
    simulate_gpus("8", "old-card", "40")
    assert find_gpus().free == {"8": 8 * 10**9, "40": 40 * 10**9}
    with pytest.warns(UserWarning, match="the other GPUs.*GPU old-card"):
        find_gpus().check("cuda")


@pytest.mark.parametrize(
    ("message", "reported"),
    [(f"CUDA initialization: {gpus.OLD_DRIVER}", True), ("Can't initialize NVML", False)],
)
def test_a_warning_while_counting_gpus(simulate_gpus, monkeypatch, message, reported):
    """The second comes from a CUDA build on a machine without a GPU, which is no problem."""
    monkeypatch.setattr(
        torch.cuda, "device_count", lambda: warnings.warn(message, stacklevel=1) or 0
    )
    assert find_gpus().free == {}
    assert bool(find_gpus().problem) == reported


@pytest.mark.gpu
def test_a_real_gpu_works_again_after_a_device_side_assert(tmp_path):
    assert find_gpus().free
    with LocalPool(Cache(tmp_path), jobs=1) as pool:
        work = [Task(tasks.index_on_gpu, index, gpu=True) for index in (1, 99, 2)]
        first, fault, last = (answer for _, answer in pool.run(work))
    assert (first, last) == (1, 2)
    assert "CUDA" in fault.error
