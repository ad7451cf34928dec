"""Compare CNNs with handcrafted baselines in image forensics.

Every public name is imported from here. Each loads on first use, so that a command pays only
for the libraries that it needs.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.commands.api import FoldsFailed as FoldsFailed
    from harness.commands.api import results as results
    from harness.commands.api import run as run
    from harness.commands.authoring.checks import checks as checks
    from harness.core.dataset import Dataset as Dataset
    from harness.core.dataset import Record as Record
    from harness.core.errors import Inapplicable as Inapplicable
    from harness.core.errors import InputError as InputError
    from harness.core.method import Context as Context
    from harness.core.method import Cost as Cost
    from harness.core.method import Method as Method
    from harness.core.method import Reads as Reads
    from harness.core.method import Training as Training
    from harness.core.method import Workload as Workload
    from harness.core.patcher import Layout as Layout
    from harness.core.patcher import Patcher as Patcher
    from harness.core.samples import Samples as Samples
    from harness.data.decode import read_image as read_image
    from harness.kits.cnn.blocks import FusedSequential as FusedSequential
    from harness.kits.cnn.model import Model as Model
    from harness.kits.cnn.wide import WideLinear as WideLinear
    from harness.kits.features.baseline import FeatureBaseline as FeatureBaseline
    from harness.registry.hooks import hookimpl as hookimpl

_HOMES = {
    "commands.api": ["FoldsFailed", "results", "run"],
    "commands.authoring.checks": ["checks"],
    "core.dataset": ["Dataset", "Record"],
    "core.method": ["Context", "Cost", "Method", "Reads", "Training", "Workload"],
    "core.patcher": ["Layout", "Patcher"],
    "core.samples": ["Samples"],
    "data.decode": ["read_image"],
    "core.errors": ["Inapplicable", "InputError"],
    "kits.cnn.blocks": ["FusedSequential"],
    "kits.cnn.model": ["Model"],
    "kits.cnn.wide": ["WideLinear"],
    "kits.features.baseline": ["FeatureBaseline"],
    "registry.hooks": ["hookimpl"],
}
__all__ = [name for names in _HOMES.values() for name in names]

# Through the environment, since importing numba is slow, and workers need the setting too.
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = (
    "harness.registry.numba_cache.UserProvided,harness.registry.numba_cache.InTree,"
    "harness.registry.numba_cache.UserWide,IPythonCacheLocator,ZipCacheLocator"
)
if "numba" in sys.modules:
    import_module("numba.core.config").reload_config()


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"harness.{home}"), name))
    raise AttributeError(f"module 'harness' has no attribute '{name}'")
