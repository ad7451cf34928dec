"""The one contract of models and baselines: fit on training samples, then score others."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from harness.core.component import Component, Kind
from harness.core.samples import Samples

Reads = Literal["patches", "slots", "images"]


@dataclass(frozen=True)
class Training:
    """The training side of a fold. Each array has one integer a sample."""

    samples: Samples
    labels: np.ndarray
    """From 0 to `classes` - 1, and each occurs."""
    groups: np.ndarray
    """Any split inside the training side must keep these together."""
    images: np.ndarray
    """Which image the sample was cut from. A degraded copy counts as an image of its own."""
    cuts: np.ndarray
    """Which of the patcher's samples it came from: patches that were slots of one share this."""
    classes: int
    ordered: bool = False
    """True when a higher label is a later period."""
    strips: bool = False
    """True when each cut is a strip of its image."""
    validation: "Training | None" = None
    """Samples withheld from every method alike, for curves only."""
    versions: np.ndarray | None = None
    """With `augment`: 0 for a sample of an original, and from 1 for each kind of degraded copy."""

    @classmethod
    def of(cls, pixels: np.ndarray, labels: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Wrap arrays in memory, with each sample an image of its own."""
        each, y = np.arange(len(pixels)), np.asarray(labels)
        together = each if groups is None else np.asarray(groups)
        return cls(Samples.of(pixels), y, together, each, each, int(y.max()) + 1)


@dataclass(frozen=True)
class Log:
    """What a method reports about one fit. It is stored with the fold and sent to MLflow."""

    curves: dict[str, list[float]] = field(default_factory=dict)
    notes: dict[str, str | float] = field(default_factory=dict)
    tables: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    tallies: dict[str, list[str]] = field(default_factory=dict)

    def epoch(self, **values: float) -> None:
        """Extend curves by a point: `loss`, `accuracy`, `val_loss`, `val_accuracy`."""
        for name, value in values.items():
            self.curves.setdefault(name, []).append(float(value))

    def note(self, **values: str | float) -> None:
        """Record choices that the fit made, such as a tuned parameter."""
        for name, value in values.items():
            self.notes[name] = value if isinstance(value, str) else float(value)

    def table(self, name: str, **columns: ArrayLike) -> None:
        """Record a small table. The report draws `defects` (`row`, `column`, `onset`) as a map."""
        self.tables[name] = {key: np.asarray(values).tolist() for key, values in columns.items()}

    def tally(self, name: str, items: Iterable[str]) -> None:
        """Record items to be counted over the folds, such as `selected_features`."""
        self.tallies[name] = [str(item) for item in items]


@dataclass(frozen=True)
class Context:
    """The circumstances of one job."""

    seed: int = 0
    """The only source of randomness that a method may use."""
    device: str = "cpu"
    threads: int = 1
    """Torch, numba and BLAS are already limited to this."""
    log: Log = field(default_factory=Log)


@dataclass(frozen=True)
class Workload:
    """The size of one fold, as the method will see it. Known before anything is trained."""

    train_samples: int
    test_samples: int
    train_images: int
    slots: int
    height: int
    width: int
    classes: int
    patcher_slots: int = 1
    """The slots that the patcher cuts, also where they are handed over one by one."""
    strips: bool = False
    uniform: bool = True
    """False when samples differ in size; `height` and `width` are then the largest."""
    shortest_side: int | None = None
    """Of any sample, where they differ in size."""
    bits: int = 8
    device: str = "cpu"
    channels: int = 1
    """3 when the method gets colour."""
    versions: int = 1
    """Of each training image, with the copies of `augment`. The counts above include them."""

    @property
    def sample_pixels(self) -> int:
        """The values in a sample, which are three a pixel in colour."""
        return self.slots * self.channels * self.height * self.width


@dataclass(frozen=True)
class Cost:
    """A rough estimate for one fold, by which jobs are planned and admitted."""

    seconds: float
    """On one core."""
    memory: int
    """Peak bytes, beyond an idle worker's."""
    threads: int = 1
    """How many threads the fold can keep busy. One a job is fastest for small ones."""
    once_seconds: float = 0.0
    """Work that all folds share, such as extracting cached features."""
    disk: int = 0
    """Bytes of cached features."""


Augment = Annotated[
    str | None,
    Field(
        alias="augment",
        description="Also train on degraded copies of the training images: `jpeg`, `jpeg+blur`, "
        "or one level, as in `jpeg:quality=75`.",
    ),
]
"""The parameter `augment`. Its field has another name, since networks have a hook `augment`."""


class Method(Component):
    """Tells classes apart. Subclass it directly when neither kit fits."""

    kind: ClassVar[Kind] = "baseline"
    control: ClassVar[bool] = False
    """True for a method that should fail, and is there to expose a shortcut."""
    uses_gpu: ClassVar[bool] = False
    least_classes: ClassVar[int] = 2
    """The fewest that `harness train` may fit it on. One is enough with an `own_threshold`."""
    uses_colour: ClassVar[bool] = False
    """True for a method that takes colour samples under `--channel colour`, and grey otherwise."""
    score_meaning: ClassVar[str] = "the method's own score; higher is more like the class"

    def reads(self) -> Reads:
        """Single `patches`, all `slots` of a sample jointly, or whole `images`."""
        return "patches"

    def position_bound(self) -> bool:
        """Whether a pixel's place in the image matters, so that all images need one size."""
        return self.reads() != "patches"

    def augmented_with(self) -> str | None:
        """The degraded copies to add to the training side, written as for `augment`."""
        return None

    def precision_on(self, workload: Workload) -> str:
        """The arithmetic that a fit will use, where it depends on the hardware."""
        return "full"

    def cost(self, workload: Workload) -> Cost:
        """Estimate a fold, or raise `Inapplicable` with the reason why it cannot run."""
        pixels = (workload.train_samples + workload.test_samples) * workload.sample_pixels
        return Cost(seconds=pixels * 1e-8, memory=pixels * 10)

    def canonical(self, workload: Workload) -> Self:
        """One set of parameters for all that give the same scores here, so that one is trained."""
        return self

    @abstractmethod
    def fit(self, train: Training, context: Context) -> Any:
        """Learn, and return all that `score` needs: best a dict of arrays."""

    @abstractmethod
    def score(self, fitted: Any, samples: Samples, context: Context) -> np.ndarray:
        """Finite scores of shape (samples, classes); a row depends on its own sample alone."""

    def own_threshold(self, fitted: Any, samples: Samples) -> float | None:
        """For a method with a calibrated test of its own: the score above which it names a class.

        `samples` are those of one image. If that comes from none of the classes, its highest score
        exceeds the threshold with a small false-alarm probability, which the method documents
        (for a sensor's fingerprint, 1 in 100,000). None leaves the decision to the core.
        """
        return None

    def embed_samples(self, fitted: Any, samples: Samples, context: Context) -> np.ndarray | None:
        """Finite numbers of shape (samples, dimensions), alike for samples of one device.

        They need no scaling. With None, the scores stand in for them.
        """
        return None

    def dump(self, fitted: Any) -> Any:
        """What to save. A dict of arrays, numbers and strings is saved without pickle."""
        return fitted

    def restore(self, saved: Any, context: Context) -> Any:
        """Undo `dump`. Numbers and strings come back as they went."""
        return saved
