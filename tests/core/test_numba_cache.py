"""Cached machine code follows an edit in any file that went into it."""

import subprocess
import sys

import pytest

CALLER = """
from numba import njit
from callee import scaled

@njit(cache=True)
def feature(x):
    return scaled(x) + 1
"""
CALLEE = """
from numba import njit
from constants import FACTOR

@njit(cache=True)
def scaled(x):
    return FACTOR * x
"""


@pytest.mark.parametrize(
    "imports", ["harness", pytest.param("numba, harness", marks=pytest.mark.acceptance)]
)
def test_an_edit_two_imports_away_is_compiled_and_unedited_code_is_not(imports, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE)
    script = f"""
import {imports}
from caller import feature
print(feature(10), len(feature.stats.cache_hits))
"""

    def result_and_cache_hits(factor):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert result_and_cache_hits(2) == ["21", "0"]
    assert result_and_cache_hits(3) == ["31", "0"]
    assert result_and_cache_hits(3) == ["31", "1"]
