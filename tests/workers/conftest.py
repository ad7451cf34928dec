import pytest

from harness.core.gpus import find_gpus
from support import gpus


@pytest.fixture
def simulate_gpus(tmp_path, monkeypatch):
    """Workers still import the real PyTorch, since they get this process's own path."""

    def simulate(*names):
        monkeypatch.setattr("torch.cuda.device_count", lambda: len(names))
        for name, value in gpus.environment(tmp_path / "simulated", *names).items():
            monkeypatch.setenv(name, value)

    find_gpus.cache_clear()
    yield simulate
    find_gpus.cache_clear()
