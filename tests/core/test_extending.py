"""A new protocol is one file, and a new metric one file and one line."""

import json
from pathlib import Path

from support.runs import write_images
from support.source_copy import SourceCopy
from support.tracking import runs

PROTOCOL = """
from harness.protocols.base import Protocol

class Thirds(Protocol):
    kind = "thirds"
    tested: int = 1
    repeats: int = 2

    def describe(self):
        return f"{self.tested} of 3 parts tested"

    def divide(self, catalogue, images, deal):
        sides = deal([self.tested, 3 - self.tested])
        return [(images[sides == 1], images[sides == 0])]
"""
METRIC = """
from harness.evaluation.decision import decide
from harness.evaluation.metrics.base import Metric

FIRST = Metric("first_share", "named first", lambda fold, _: (decide(fold.scores) == 0).mean())
"""


def test_a_new_protocol_and_a_new_metric_show_everywhere(workdir):
    copy = SourceCopy("copy")
    Path("copy/harness/protocols/thirds.py").write_text(PROTOCOL)
    Path("copy/harness/evaluation/metrics/first.py").write_text(METRIC)
    copy.edit("protocols/base.py", '"pair_order",', '"pair_order", "first_share",')
    write_images("scans")
    Path("grid.yaml").write_text(
        "protocol: {kind: thirds, tested: 2}\nblocks: [{data: scans, methods: majority}]"
    )
    table = copy.python("-m", "harness", "run", "--grid", "grid.yaml")
    [row] = json.loads(copy.python("-m", "harness", "results", "--format", "json"))
    assert (row["protocol"], row["first_share"]) == ("2 x 2 of 3 parts tested", 1)
    report = Path("harness-report.html").read_text().lower()
    assert "2 of 3 parts tested" in table and "2 of 3 parts tested" in report
    assert "first" in table and "named first" in report.replace("<br>", " ")
    [run] = runs()
    assert run.data.params["protocol"] == "2 of 3 parts tested"
    assert run.data.metrics["first_share"] == 1
