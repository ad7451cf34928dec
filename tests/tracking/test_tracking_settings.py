import os
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.tracking.settings import Tracking, load_tracking
from harness.tracking.text import clip, safe_key

ROOT = Path(__file__).parents[2]


def test_the_example_file_holds_the_defaults(workdir):
    defaults = load_tracking()
    assert (defaults.database, defaults.experiment) == (workdir / "mlflow.db", "harness")
    shutil.copy(ROOT / "mlflow.yaml", workdir)
    assert load_tracking() == defaults


@pytest.mark.parametrize("setting", Tracking.model_fields)
def test_every_setting_is_documented(setting):
    assert f"{setting}:" in (ROOT / "mlflow.yaml").read_text()
    assert f"`{setting}`" in (ROOT / "docs/mlflow.md").read_text()


def test_the_variable_wins_over_the_file(workdir, monkeypatch):
    Path("mlflow.yaml").write_text("tracking_uri: sqlite:///a.db\nexperiment: 007\ntags: {a: no}")
    assert load_tracking().database == workdir / "a.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///b.db")
    found = load_tracking()
    assert (found.database, found.experiment, found.tags) == (workdir / "b.db", "007", {"a": "no"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tracking_uri: ./mlruns", "file store"),
        ("tracking_uri: file:///data/mlruns", "file store"),
        ("tracking_uri: 'sqlite:///:memory:'", "no SQLite file"),
        ("tracking_uri: http://ann:hunter2/x@127.0.0.1", "Percent-encode"),
        ("tracking_uri: [http://ann:hunter2@127.0.0.1", "mlflow.yaml"),
        ("tracking_url: http://ann:hunter2@127.0.0.1", "Did you mean 'tracking_uri'"),
        ("tags: {'a(b)': c}", "cannot take the tag"),
    ],
)
def test_bad_settings_are_refused_without_credentials(workdir, text, message):
    Path("mlflow.yaml").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        load_tracking()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://ann:hunter2@127.0.0.1:8/ml", "https://127.0.0.1:8/ml"),
        ("https://hunter2@127.0.0.1", "https://127.0.0.1"),
        ("postgresql+psycopg://ann:a@hunter2@127.0.0.1/db", "postgresql+psycopg://127.0.0.1/db"),
        ("mysql://127.0.0.1/db?user=ann&password=hunter2", "mysql://127.0.0.1/db"),
    ],
)
def test_credentials_are_not_shown(address, shown):
    tracking = Tracking(tracking_uri=address)
    assert tracking.shown == shown
    assert "hunter2" not in repr(tracking) + tracking.redact(f"Request to {address}/api failed")


@given(st.text() | st.text("./ é", max_size=300) | st.just("é" * 300))
def test_any_text_gives_a_key_that_mlflow_takes(text):
    from mlflow.utils.validation import _validate_metric

    _validate_metric(safe_key(text), 0.0, 0, 0)
    assert len(safe_key(text).encode()) <= 200
    assert safe_key(text) != safe_key(f"{text}?") != safe_key(f"{text}!")
    assert len(clip(text, 20)) <= 20


def test_telemetry_is_off(workdir):
    code = (
        "import os, sys; from support.tracking import deliver; "
        "print(deliver(), 'mlflow' in sys.modules, os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
    environment["PYTHONPATH"] = str(ROOT / "tests")
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.split() == ["None", "True", "true"]
    assert Path("mlflow.db").stat().st_size
