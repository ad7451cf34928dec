"""A database that MLflow 3.10 made is its owner's to migrate."""

import gzip
from pathlib import Path

import mlflow.db
import pytest

from harness.store.results import Store
from support.results import make_result, put_result
from support.runs import command
from support.tracking import assert_mirrored, client, deliver

OLDER = gzip.decompress(Path(__file__).with_name("mlflow-3.10.db.gz").read_bytes())


@pytest.fixture(autouse=True)
def result(workdir):
    Path("mlflow.db").write_bytes(OLDER)
    put_result(Store(), made := make_result("a", 0.8, repeats=1))
    return made


@pytest.mark.parametrize("address", ["sqlite:///mlflow.db", "sqlite+pysqlite:///mlflow.db"])
def test_it_is_left_unchanged_with_the_remedy(address, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    assert f"`mlflow db upgrade {address}`" in deliver()
    refused = command("ui", "--port", 0)
    assert refused.code == 1 and "mlflow db upgrade" in refused.err
    assert Path("mlflow.db").read_bytes() == OLDER


def test_the_remedy_works(result, workdir):
    assert deliver() is not None
    mlflow.db.commands(["upgrade", f"sqlite:///{workdir}/mlflow.db"], standalone_mode=False)
    assert deliver() is None
    assert_mirrored(result)
    assert [run.info.run_name for run in client().search_runs(["0"])] == ["theirs"]
