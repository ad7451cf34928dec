"""The choice of a device, with simulated GPUs."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.core.errors import InputError
from harness.core.gpus import find_gpus
from harness.planning.estimates import Estimates
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.store.results import Store
from harness.workers.local import LocalPool
from support import gpus
from support.runs import command, write_images

GB = 10**9
WORDS = ("--plugin", "network.py", "--data", "scans", "--patcher", "tiles:size=64")


@pytest.fixture(autouse=True)
def files(workdir):
    write_images("scans")
    Path("network.py").write_text(gpus.PLUGIN)


def plan(*methods, device="auto"):
    axes = {"data": ["scans"], "patcher": ["tiles:size=64"], "method": methods}
    request = Request(**axes, plugin=["network.py"], folds=2, repeats=1, device=device)
    store = Store()
    with LocalPool(store.cache, memory=100 * GB) as pool:
        return Planner(request, store, pool).plan().configurations


def test_auto_takes_the_largest_gpu_and_then_the_cpu(simulate_gpus):
    simulate_gpus("8", "40")
    on_gpu, on_cpu = plan("network:gigabytes=30", "network:gigabytes=60")
    task = on_gpu.task(on_gpu.splits[0])
    assert (on_gpu.setup.device, task.gpu, task.gpu_memory) == ("cuda", True, 30 * GB)
    assert (on_cpu.setup.device, on_cpu.task(on_cpu.splits[0]).gpu) == ("cpu", False)
    with pytest.raises(InputError, match=r"60.0 GB of GPU memory, and 39.2 GB .* --device auto"):
        plan("network:gigabytes=60", device="cuda")
    with pytest.raises(InputError, match=r"200.0 GB of CPU memory"):
        plan("network:gigabytes=200")


def test_the_time_estimate_counts_gpus_beside_the_cores(simulate_gpus):
    simulate_gpus("10", "20")
    on_gpu, on_cpu = plan("network:gigabytes=4", "network:gigabytes=60")
    with LocalPool(Store().cache, jobs=16) as pool:
        estimates = Estimates(pool)
        assert estimates.fold(on_gpu) < estimates.fold(on_cpu)
        assert estimates.run([(on_gpu, 60)]) == pytest.approx(30 * estimates.fold(on_gpu))
        for each in on_gpu, on_cpu:
            estimates.learn(
                each, [SimpleNamespace(fit_seconds=99, score_seconds=1, finished=0, further=())] * 2
            )
        # Two folds fit on one GPU and four on the other, and each of them also takes a core.
        assert estimates.run([(on_gpu, 60), (on_cpu, 20)]) == pytest.approx(1000, rel=0.01)
        assert estimates.run([(on_gpu, 60), (on_cpu, 260)]) == pytest.approx(2000, rel=0.01)


def test_an_old_driver_means_the_cpu_in_run_and_predict(simulate_gpus):
    simulate_gpus("old-driver")
    run = ("run", *WORDS, "--method", "network", "--folds", 2, "--repeats", 1)
    train = ("train", *WORDS, "--method", "network", "--out", "model")
    predict = ("predict", "model", "scans/a/page0", "--plugin", "network.py")
    for words in run, train, predict:
        refused = command(*words, "--device", "cuda")
        assert refused.code == 2
        assert "too old" in refused.err and "--device cpu" in refused.err
        with pytest.warns(UserWarning, match="Networks run on the CPU.*too old") as caught:
            done = command(*words)
        assert done.code == 0, done.err
        assert sum("too old" in str(each.message) for each in caught) == 1

    simulate_gpus("40")
    find_gpus.cache_clear()
    assert [each.setup.device for each in plan("network", "network:gigabytes=1")] == ["cpu", "cuda"]
    assert plan("network", device="cuda")[0].setup.device == "cuda"
