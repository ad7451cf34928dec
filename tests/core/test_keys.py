"""A result's key changes with what decides its scores, and with nothing else."""

import json
from pathlib import Path

import pytest

import harness
from harness.commands.resources import Resources
from harness.planning.grid.request import Request
from harness.planning.planner import Planner
from harness.registry.shipping import Code
from harness.store.results import Store
from support.runs import DEBUG, write_images
from support.source_copy import SourceCopy

pytestmark = pytest.mark.usefixtures("workdir")

DIGESTS = """
import json, sys
from pathlib import Path
from harness.evaluation.fold import core_digest
from harness.registry.shipping import Code
from harness_plugins.baselines.controls import Brightness

def digests():
    core_digest.cache_clear()
    return core_digest(), Code.of(Brightness).digest

before, changed = digests(), []
for file, added in json.loads(sys.argv[1]):
    path = Path("copy/harness", file)
    text = path.read_text()
    path.write_text(text + added)
    changed.append(digests() != before)
    path.write_text(text)
print(json.dumps(changed))
"""
EDITS = {
    ("data/decode.py", "LIMIT = 1"): False,
    ("data/pixels.py", "LIMIT = 1"): False,
    ("report/page.py", "LIMIT = 1"): False,
    ("core/errors.py", "LIMIT = 1"): False,
    ("workers/task.py", "LIMIT = 1"): False,
    ("evaluation/fold.py", "# A comment\n"): False,
    ("evaluation/fold.py", '"""A docstring."""'): False,
    ("kits/features/baseline.py", "\n\n# A comment\n"): False,
    ("evaluation/fold.py", "LIMIT = 1"): True,
    ("evaluation/decision.py", "ROUNDING = 1"): True,
    ("core/digest.py", "def seed_of(*coordinates): return 0"): True,
    ("core/samples.py", "BATCH_PIXELS = 1"): True,
    ("data/pack.py", "def widen(pixels): return pixels"): True,
    ("patches/layout.py", "LIMIT = 1"): True,
    ("kits/features/inner.py", "FOLDS = 4"): True,
}


def key(**options):
    store = Store()
    asked = {"data": ["scans"], "method": ["debug"], "plugin": [DEBUG]} | options
    with Resources().local_pool(store) as pool:
        return Planner(Request(**asked), store, pool).one().setup.key


def test_only_edits_to_the_code_that_computes_a_score_count():
    changed = json.loads(SourceCopy("copy").python("-c", DIGESTS, json.dumps(list(EDITS))))
    assert dict(zip(EDITS, changed, strict=True)) == EDITS


def test_a_plugins_comments_and_messages_do_not_count():
    write_images("scans")
    first = key()
    for old, new, same in [
        ("Nearest class mean", "The nearest mean", True),
        ("        time.sleep(self", "        # Wait.\n        time.sleep(self", True),
        ('"on demand"', 'f"as asked by {self.name}"', True),
        ("normal(0, 0.01", "normal(0, 0.02", False),
        ('fault == "raise"', 'fault == "throw"', False),
    ]:
        Path("mine.py").write_text(DEBUG.read_text().replace(old, new))
        assert (key(plugin=["mine.py"]) == first) == same, new


def test_a_notebook_classs_docstring_does_not_count():
    def plain():
        class Local(harness.FeatureBaseline):
            def extract(self, patches):
                return patches.mean(axis=1)

        Local.__qualname__ = "Local"
        return Local

    def documented():
        class Local(harness.FeatureBaseline):
            """The means."""

            def extract(self, patches):
                """Of the columns."""
                return patches.mean(axis=1)

        Local.__qualname__ = "Local"
        return Local

    assert Code.of(plain()).digest == Code.of(documented()).digest


def test_names_do_not_count_but_labels_groups_and_splits_do():
    write_images("scans")
    first = key()
    Path("scans/a/page0/scan.png").rename("scans/a/page0/renamed.png")
    assert key() == key(repeats=2) == first
    others = [key(seed=1), key(folds=3), key(group_by="image")]
    Path("scans/a/page0").rename("scans/b/page6")
    assert len({first, *others, key()}) == 5
