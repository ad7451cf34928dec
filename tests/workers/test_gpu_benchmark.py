import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.acceptance
def test_its_cpu_mode_times_every_side_without_mlflow(tmp_path):
    (tmp_path / "mlflow.py").write_text("raise SystemExit('MLflow was imported')")
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.gpu", "--cpu"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0
    assert re.search(r"GPU tests: \d+ (passed|skipped)", done.stdout)
    for work in "age-cnn", "printer-cnn", "residual-cnn", "grid":
        assert re.search(rf"^\| {work} [^|]*(\| [\d.,]+ m?s[^|]*){{3}}\|$", done.stdout, re.M)
