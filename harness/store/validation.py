"""What a model's validation found: its thresholds, its error rates and its likelihood ratios."""

from pydantic import BaseModel, ConfigDict


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Rate(_Record):
    """A share with its 95% interval."""

    value: float
    low: float
    high: float


class Basis(_Record):
    """The data behind a set of rates."""

    protocol: str
    images: int
    groups: int


class Ratios(_Record):
    """From a score to a log10 likelihood ratio, as `likelihood_ratio.Calibration` has it."""

    slope: float
    intercept: float
    lowest: float
    highest: float
    first: list[float]
    second: list[float]
    """Evenly spaced quantiles of the validation scores under each hypothesis."""


class Thresholds(_Record):
    margin: float | None
    """A name needs a larger lead over the runner-up. None: no lead made names reliable."""
    distance: float | None
    """A name needs at most this distance from its class. None: distances were not measured."""
    unknown: float | None
    """Beyond this distance, an image is from none of the classes."""


class Naming(_Record):
    basis: Basis
    thresholds: Thresholds
    wrong: Rate
    """Images of known classes that got another class's name."""
    missed: Rate
    """Images of known classes that got no name."""
    unknown_named: Rate | None
    """Images of withheld devices that got a name. None when no device could be withheld."""
    twin_named: Rate | None = None
    """The same among the withheld devices that shared their model with a known one."""
    ratios: Ratios
    """Of minus the distance where devices were withheld, and else of the lead."""


class Dating(_Record):
    coverage: float
    """The least share of images whose range holds their period."""
    slack: float | None
    """A range spans the periods that score within this of the best. None: all periods."""
    covered: Rate
    width: float
    """The mean number of periods in a range."""


class Matching(_Record):
    basis: Basis
    devices: int
    ratios: Ratios
    false_match: Rate
    """Pairs from two devices whose ratio was above 1."""
    missed_match: Rate
    """Pairs from one device whose ratio was not."""


class Validation(BaseModel):
    own_test: bool = False
    """True when the method names by an `own_threshold`, and needs nothing else here."""
    naming: Naming | None = None
    degraded: Naming | None = None
    """For a method with `augment`: the same on copies that were degraded as in its training."""
    dating: Dating | None = None
    matching: Matching | None = None
    why_no_naming: str = ""
    why_no_matching: str = ""
    audit: tuple[str, str] | None = None
    """The verdict of this configuration's audit as a word, and its reason."""
