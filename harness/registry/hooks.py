"""The four hooks. A plugin is a module that implements any of them."""

from collections.abc import Iterable

import pluggy

from harness.core.dataset import Dataset
from harness.core.method import Method
from harness.core.patcher import Patcher

hookspec = pluggy.HookspecMarker("harness")
hookimpl = pluggy.HookimplMarker("harness")


@hookspec
def harness_datasets() -> Iterable[type[Dataset]] | None:
    """Return dataset classes."""


@hookspec
def harness_patchers() -> Iterable[type[Patcher]] | None:
    """Return patcher classes."""


@hookspec
def harness_models() -> Iterable[type[Method]] | None:
    """Return network classes."""


@hookspec
def harness_baselines() -> Iterable[type[Method]] | None:
    """Return handcrafted methods and controls."""
