import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
DATA = os.environ.get("HARNESS_TEST_DATA")
DATA_PATH = Path(DATA).resolve() if DATA else None


def pytest_configure():
    if DATA_PATH and not DATA_PATH.is_dir():
        raise pytest.UsageError(f"HARNESS_TEST_DATA is set to {DATA}, which is not a folder")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def real_data():
    if DATA_PATH is None:
        pytest.skip("set HARNESS_TEST_DATA to the folder of real images")
    return DATA_PATH


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def page():
    """A page in a real Chromium."""
    import shutil

    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield browser.new_page(viewport={"width": 1600, "height": 1000})
        browser.close()
