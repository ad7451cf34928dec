"""What the command line and `make bench` offer is whole."""

from importlib import import_module

import pytest

from benchmarks.__main__ import TOPICS
from support.runs import command


def test_no_commands_summary_is_cut_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = command("--help").out.partition("Commands:")[2]
    assert "predict" in summaries
    assert "..." not in summaries


@pytest.mark.parametrize("topic", TOPICS)
def test_every_benchmark_topic_has_rows(topic):
    assert callable(import_module(f"benchmarks.{topic}").rows)
