"""The limits of containers and batch jobs, in simulated cgroup folders."""

import os

import psutil
import pytest

from harness.core import machine

GB = 10**9
V1 = "4:memory:/slurm/job/step\n3:cpu,cpuacct:/slurm/job/step\n2:cpuset:/other\n0::/\n"
V2 = "0::/slurm/job/step\n"


def v1(group, quota, memory):
    return {
        f"cpu/{group}/cpu.cfs_quota_us": quota,
        f"cpu/{group}/cpu.cfs_period_us": 100000,
        f"memory/{group}/memory.limit_in_bytes": memory,
    }


def v2(group, quota, memory):
    return {f"{group}/cpu.max": f"{quota} 100000", f"{group}/memory.max": memory}


UNLIMITED_V1, UNLIMITED_V2 = (
    v1("slurm/job/step", -1, 2**63 - 4096),
    v2("slurm/job/step", "max", "max"),
)
CASES = {
    "v1 on a parent group": (V1, UNLIMITED_V1 | v1("slurm/job", 250000, 8 * GB), 3, 8),
    "v1 in a container that sees only its own group": (V1, v1(".", 50000, 8 * GB), 1, 8),
    "v1 without limits": (V1, UNLIMITED_V1, 64, 100),
    "v2 on a parent group": (V2, UNLIMITED_V2 | v2("slurm", 400000, 8 * GB), 4, 8),
    "v2 in a container": ("0::/\n", v2(".", 200000, 8 * GB), 2, 8),
    "v2 without limits": (V2, UNLIMITED_V2, 64, 100),
}


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has control groups")
@pytest.mark.parametrize(("membership", "files", "cores", "memory"), CASES.values(), ids=CASES)
def test_limits_count(tmp_path, monkeypatch, membership, files, cores, memory):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}".strip() + "\n")
    host = psutil.virtual_memory()._replace(available=100 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(machine, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "CGROUP_ROOT", tmp_path)
    held = psutil.Process().memory_info().rss if memory < 100 else 0
    assert machine.cores() == cores
    assert machine.free_memory() == pytest.approx(memory * GB - held, rel=0.01)
