"""Named ways to degrade an image, such as `jpeg:quality=75`. Each keeps its size and depth."""

import io
from abc import abstractmethod
from typing import ClassVar

import numpy as np
import xxhash
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.core.digest import rng_of
from harness.core.errors import InputError, suggest
from harness.core.records import Condition
from harness.core.spelling import folded


def grey_level(image: np.ndarray) -> float:
    """One 255th of the image's range. A 16-bit file often holds only 12 or 14 bits."""
    if image.dtype == np.uint8:
        return 1.0
    return max(1.0, (2 ** int(image.max()).bit_length() - 1) / 255)


def to_depth(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Rounded and clipped, as saving them would."""
    return np.rint(values).clip(0, np.iinfo(dtype).max).astype(dtype)


def _rng_for(values: np.ndarray) -> np.random.Generator:
    return rng_of("degrade", xxhash.xxh3_128_hexdigest(np.ascontiguousarray(values).data))


class Degradation(BaseModel):
    """Call it with a `uint8` or `uint16` image, grey or of three planes. It has one parameter."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    name: ClassVar[str]
    augmenting: ClassVar[tuple[float, ...]] = ()
    """The levels of `augment=NAME`, where they are not just the default."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        level = grey_level(image)
        apply = self.apply if image.ndim == 2 else self.apply_in_colour
        values = apply(image.astype(np.float32), level)
        return to_depth(np.minimum(values, 255 * level), image.dtype)

    @abstractmethod
    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        """Degrade floating-point pixels, of which `level` is one grey level."""

    def apply_in_colour(self, planes: np.ndarray, level: float) -> np.ndarray:
        return np.stack([self.apply(plane, level) for plane in planes])

    def __str__(self) -> str:
        return f"{self.name}:" + ",".join(f"{key}={value:g}" for key, value in self)

    def condition(self) -> Condition:
        [(parameter, level)] = self
        return Condition(str(self), "degradation", f"{self.name} {parameter}", level)


class Jpeg(Degradation):
    """Save as an 8-bit JPEG, and read it back."""

    name = "jpeg"
    augmenting = (95, 85, 75)
    quality: int = Field(75, ge=1, le=100)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        stream = io.BytesIO()
        picture = Image.fromarray(np.rint(values / level).astype(np.uint8))
        picture.save(stream, "JPEG", quality=self.quality)
        return np.asarray(Image.open(stream), np.float32) * level

    def apply_in_colour(self, planes: np.ndarray, level: float) -> np.ndarray:
        return np.moveaxis(self.apply(np.moveaxis(planes, 0, -1), level), -1, 0)


class Rescale(Degradation):
    """Resize by a factor and back again, by bicubic interpolation."""

    name = "rescale"
    augmenting = (0.5, 0.9, 1.1)
    factor: float = Field(0.5, gt=0, le=4)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        picture = Image.fromarray(values)
        width, height = (max(1, round(side * self.factor)) for side in picture.size)
        resized = picture.resize((width, height), Image.Resampling.BICUBIC)
        return np.asarray(resized.resize(picture.size, Image.Resampling.BICUBIC))


class Blur(Degradation):
    """A Gaussian blur."""

    name = "blur"
    augmenting = (0.5, 1)
    sigma: float = Field(1.0, gt=0, le=100)
    """In pixels."""

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        from scipy.ndimage import gaussian_filter

        return gaussian_filter(values, self.sigma)


class Sharpen(Degradation):
    """An unsharp mask with a radius of one pixel."""

    name = "sharpen"
    amount: float = Field(1.0, gt=0, le=100)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        return values + self.amount * (values - Blur(sigma=1).apply(values, level))


class Median(Degradation):
    """A median filter, the simplest noise reduction."""

    name = "median"
    size: int = Field(3, ge=2, le=15)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        from scipy.ndimage import median_filter

        return median_filter(values, self.size)


class Noise(Degradation):
    """Add Gaussian noise, drawn anew for each image."""

    name = "noise"
    augmenting = (1, 3)
    sigma: float = Field(2.0, gt=0, le=255)
    """In grey levels of 255."""

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        noise = _rng_for(values).standard_normal(values.shape, np.float32)
        return values + noise * (self.sigma * level)


class Speckle(Degradation):
    """Turn random pixels black or white: salt-and-pepper noise."""

    name = "speckle"
    share: float = Field(0.01, gt=0, le=1)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        drawn = _rng_for(values).random(values.shape, np.float32) / self.share
        return np.where(drawn < 1, (drawn < 0.5) * np.float32(255 * level), values)


class Rotate(Degradation):
    """Turn anticlockwise about the centre, filling the corners by reflection."""

    name = "rotate"
    augmenting = (-1, 1)
    degrees: float = Field(1.0, ge=-360, le=360)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        from scipy.ndimage import rotate

        return rotate(values, self.degrees, reshape=False, order=1, mode="mirror")


class Gamma(Degradation):
    """Raise grey values, on a scale from 0 to 1, to a power. Above 1 darkens."""

    name = "gamma"
    augmenting = (0.8, 1.25)
    power: float = Field(1.2, gt=0, le=10)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        white = 255 * level
        return white * (values / white) ** self.power


class Shift(Degradation):
    """Move down and to the right, filling the gap by reflection."""

    name = "shift"
    pixels: int = Field(1, ge=1, le=10_000)

    def apply(self, values: np.ndarray, level: float) -> np.ndarray:
        return np.pad(values, (self.pixels, 0), mode="reflect")[: -self.pixels, : -self.pixels]


DEGRADATIONS: dict[str, type[Degradation]] = {
    each.name: each
    for each in (Jpeg, Rescale, Blur, Sharpen, Median, Noise, Speckle, Rotate, Gamma, Shift)
}


def degradations(text: str) -> list[Degradation]:
    """Those written as `name` or `name:key=value`, where the value may be a list: `95,75`."""
    cls, levels = _parse(text)
    return [_at(cls, level, text) for level in levels] or [cls()]


def augmentations(text: str | None) -> list[Degradation]:
    """Those of a method's `augment`: names joined by `+`, each at its usual levels or at one."""
    if text is None or folded(text) == "none":
        return []
    found = []
    for part in text.split("+"):
        cls, levels = _parse(part)
        found += [_at(cls, level, part) for level in levels or cls.augmenting] or [cls()]
    return list(dict.fromkeys(found))


def _parse(text: str) -> tuple[type[Degradation], list[str]]:
    name, _, written = folded(text).partition(":")
    if name not in DEGRADATIONS:
        raise InputError(f"There is no degradation '{name}'. {suggest(name, DEGRADATIONS)}")
    cls = DEGRADATIONS[name]
    [parameter] = cls.model_fields
    levels = [item.removeprefix(f"{parameter}=") for item in written.split(",") if item]
    if any("=" in level for level in levels):
        raise InputError(f"{text}: the one parameter is {parameter}. Write it like {cls()}.")
    return cls, levels


def _at(cls: type[Degradation], level: str | float, text: str) -> Degradation:
    [parameter] = cls.model_fields
    try:
        return cls(**{parameter: level})
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{text}: {parameter}: {cause}. Write it like {cls()}.") from None
