"""Compare CNNs with handcrafted baselines in image forensics.

Every public name is imported from here, and listed in `__init__.pyi`. Each loads on first use, so
that a command pays only for the libraries that it needs.
"""

import os
import sys
from importlib import import_module

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Through the environment, since importing numba is slow, and workers need the setting too.
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = (
    "harness.registry.numba_cache.UserProvided,harness.registry.numba_cache.InTree,"
    "harness.registry.numba_cache.UserWide,IPythonCacheLocator,ZipCacheLocator"
)
if "numba" in sys.modules:
    import_module("numba.core.config").reload_config()
