"""The contract of a dataset plugin."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from harness.core.component import Component, Kind


@dataclass(frozen=True, slots=True)
class Record:
    """One image, with what is known about it."""

    name: str
    """Unique in its dataset, and shown in results. For a file, its relative path."""
    label: str
    group: str | None = None
    """Images of one group never span training and test. None: the image is its own group."""
    time: datetime | None = None
    path: Path | None = None
    """The file to read, with every page of it. None: `Dataset.render` makes the pixels."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Further metadata, which `--group-by` and `--label-by` can name."""


class Dataset(Component):
    """Labelled images: files on disk, or pixels made on demand."""

    kind: ClassVar[Kind] = "dataset"
    simulated: ClassVar[bool] = False

    @abstractmethod
    def records(self) -> Sequence[Record]:
        """List the images, without reading them."""

    def render(self, record: Record) -> np.ndarray:
        """The `uint8` or `uint16` pixels of a record without a path.

        They are (height, width), or (3, height, width) for red, green and blue. They must depend
        on the parameters and the record alone. Threads call this at once.
        """
        raise NotImplementedError(f"'{record.name}' has no path, so {self.name} must define render")

    def patcher_defaults(self) -> Mapping[str, Any]:
        """Values that suit these images, for any patcher with such a parameter left unset."""
        return {}
