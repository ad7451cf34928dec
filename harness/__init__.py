"""Compare CNNs with handcrafted baselines in image forensics.

Every public name is imported from here. Each loads on first use, so that a command pays only
for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import FoldsFailed as FoldsFailed
    from harness.api import results as results
    from harness.api import run as run
    from harness.authoring.checks import checks as checks
    from harness.contracts.dataset import Dataset as Dataset
    from harness.contracts.dataset import Record as Record
    from harness.contracts.method import Context as Context
    from harness.contracts.method import Cost as Cost
    from harness.contracts.method import Method as Method
    from harness.contracts.method import Reads as Reads
    from harness.contracts.method import Training as Training
    from harness.contracts.method import Workload as Workload
    from harness.contracts.patcher import Layout as Layout
    from harness.contracts.patcher import Patcher as Patcher
    from harness.contracts.samples import Samples as Samples
    from harness.data.decode import read_image as read_image
    from harness.errors import Inapplicable as Inapplicable
    from harness.errors import InputError as InputError
    from harness.kits.cnn.model import Model as Model
    from harness.kits.features.baseline import FeatureBaseline as FeatureBaseline
    from harness.registry.hooks import hookimpl as hookimpl

_HOMES = {
    "api": ["FoldsFailed", "results", "run"],
    "authoring.checks": ["checks"],
    "contracts.dataset": ["Dataset", "Record"],
    "contracts.method": ["Context", "Cost", "Method", "Reads", "Training", "Workload"],
    "contracts.patcher": ["Layout", "Patcher"],
    "contracts.samples": ["Samples"],
    "data.decode": ["read_image"],
    "errors": ["Inapplicable", "InputError"],
    "kits.cnn.model": ["Model"],
    "kits.features.baseline": ["FeatureBaseline"],
    "registry.hooks": ["hookimpl"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"harness.{home}"), name))
    raise AttributeError(f"module 'harness' has no attribute '{name}'")
