"""Importing timm, which is optional and brings torchvision with it."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch

import harness

INSTALL = "pip install '.[pretrained]'"
BOX_OPERATORS = ("torchvision::nms", "torchvision::qnms")


def import_timm() -> ModuleType:
    """Raises `Inapplicable` with the remedy when it is missing or does not load."""
    if find_spec("timm") is None:
        raise harness.Inapplicable(
            f"it needs timm, which is not installed. In a clone of the harness, run: {INSTALL}"
        )
    try:
        _import_torchvision()
        return import_module("timm")
    except Exception as error:
        raise harness.Inapplicable(
            f"it needs timm, which failed to load ({type(error).__name__}: {error}). Install the "
            f"torchvision that matches torch {torch.__version__}; in a clone of the harness, run: "
            f"{INSTALL}"
        ) from error


def _import_torchvision() -> None:
    """PyPI's torchvision is compiled for CUDA, so its operators do not load beside a CPU torch.

    Its import then stops at two of them, which only object detectors call. Declaring their names
    lets it finish.
    """
    try:
        import_module("torchvision")
    except RuntimeError as error:
        if BOX_OPERATORS[0] not in str(error):
            raise
        for name in BOX_OPERATORS:
            torch.library.define(
                name, "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            )
        import_module("torchvision")
