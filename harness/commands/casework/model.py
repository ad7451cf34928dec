"""A saved model, opened and applied to one image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.analysis.casework.likeness import BLANK, Likeness, is_blank
from harness.analysis.casework.records import Questioned
from harness.core import machine
from harness.core.errors import Inapplicable, InputError
from harness.core.gpus import find_gpus
from harness.core.method import Context, Method
from harness.core.records import Part
from harness.core.samples import Samples
from harness.core.text import counted
from harness.data.colour import has_colour
from harness.data.pack import widen
from harness.data.pixels import pixel_hash
from harness.evaluation.decision import fuse
from harness.evaluation.embedding import EmbeddingSpace, embed_images
from harness.evaluation.fold import score_samples
from harness.patches.layout import place, samples_of
from harness.planning.grid.spec import component_specs
from harness.registry.registry import Axis, Registry
from harness.report.case import ModelFacts
from harness.store import models

ENOUGH_SAMPLES = 0.75
"""As a share of what a training image gives at the least."""


class SavedModel:
    """Only installed plugins and those given here are run, never code from the model's folder."""

    def __init__(self, folder: Path, plugins: Sequence[Path] = (), device: str = "auto") -> None:
        self.folder, self.card = folder, models.load_card(folder)
        registry = Registry(plugins)
        self.method: Method = self._component("method", self.card.method, registry)
        cutter = self.card.patcher
        self.patcher = self._component("patcher", cutter, registry) if cutter else None
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"There is no --device '{device}'. Use auto, cpu or cuda.")
        if device == "cuda" or (device == "auto" and self.method.uses_gpu):
            find_gpus().check(device)
        gpu = self.method.uses_gpu and device != "cpu" and bool(find_gpus().free)
        self.context = Context(self.card.seed, "cuda" if gpu else "cpu", machine.cores())
        state = models.load_state(folder, self.card.state, type(self.method))
        self.fitted = self.method.restore(state, self.context)
        self._seen = models.load_seen(folder)
        self.space: EmbeddingSpace | None = None
        self._likeness: Likeness | None = None
        self._degraded: Likeness | None = None
        if self.card.validation.naming or self.card.validation.matching:
            self.space = models.load_arrays(folder, models.SPACE, EmbeddingSpace)
            self._likeness = models.load_arrays(folder, models.LIKENESS, Likeness)
        if self.card.validation.degraded:
            self._degraded = models.load_arrays(folder, models.DEGRADED, Likeness)

    def description(self) -> ModelFacts:
        digest = models.model_digest(self.folder, self.card)
        versions = machine.environment(self.context.device)
        return ModelFacts(str(self.folder), digest, self.card, self.method.score_meaning, versions)

    def examine(
        self, image: Questioned, pixels: np.ndarray, grey: np.ndarray, *, for_pairs: bool
    ) -> None:
        """Fill in what the model finds in the pixels. Raises `Inapplicable` to refuse them.

        Pairs may come from any device, and were validated on undegraded images only.
        """
        card, method = self.card, self.method
        image.pixel_hash = pixel_hash(grey)
        image.seen_in_training = image.pixel_hash in self._seen
        if is_blank(grey):
            image.unlike = BLANK
            return
        self._require_format(pixels)
        if card.bits == 16:
            pixels, grey = widen(pixels), widen(grey)
        placed = place(self.patcher, grey, card.seed, image.pixel_hash)
        if card.patch_size and (placed.height, placed.width) != card.patch_size:
            raise Inapplicable(
                f"its size is {_size(grey.shape)}, and the network takes {_size(card.patch_size)}"
            )
        samples = samples_of(pixels, placed, jointly=method.reads() == "slots")
        owners = np.zeros(len(samples), np.int64)
        try:
            scores = score_samples(method, self.fitted, samples, self.context, len(card.classes))
        except ValueError as error:
            raise Inapplicable(f"the method failed on it: {error}") from error
        image.patches, image.scores = len(samples), fuse(scores, owners)[1][0]
        if card.validation.own_test:
            image.threshold = method.own_threshold(self.fitted, samples)
        if self._likeness and image.header:
            image.unlike = self._likeness.difference(grey, image.header, any_device=for_pairs)
            if image.unlike and self._degraded and not for_pairs:
                image.degraded = not self._degraded.difference(grey, image.header, any_device=False)
            if image.degraded:
                image.unlike = ""
            if not image.unlike:
                self._embed(image, samples)

    def _embed(self, image: Questioned, samples: Samples) -> None:
        """A mean over more samples lies nearer to everything, and one over fewer further."""
        fewest, most = self.card.samples or (1, len(samples))
        if len(samples) < ENOUGH_SAMPLES * fewest:
            image.too_few = (
                f"It gives only {counted(len(samples), 'sample')}, and the training images gave "
                f"{fewest} or more."
            )
        rows = np.linspace(0, len(samples) - 1, min(len(samples), most)).astype(int)
        owners = np.zeros(len(rows), np.int64)
        _, [image.vector] = embed_images(
            self.method, self.fitted, samples[rows], owners, self.context
        )

    def _require_format(self, pixels: np.ndarray) -> None:
        card = self.card
        if card.channel == "colour" and not has_colour(pixels):
            raise Inapplicable("it is grey, and the model reads colour; train one in grey for it")
        if card.image_size and pixels.shape[-2:] != card.image_size:
            raise Inapplicable(
                f"its size is {_size(pixels.shape)}, and {card.method.name} compares fixed "
                f"positions on images of {_size(card.image_size)}"
            )
        if pixels.itemsize * 8 > card.bits:
            raise Inapplicable("it has 16 bits a pixel, and the model has only seen 8-bit images")

    def _component(self, axis: Axis, part: Part, registry: Registry) -> Any:
        copies = "".join(f" --plugin {self.folder / file}" for file in self.card.plugin_files)
        remedy = (
            f"If you trust the model's own copy, give{copies}"
            if copies
            else "Install the version that trained it."
        )
        try:
            written = {"name": part.name} | {key: [value] for key, value in part.params.items()}
            [spec] = component_specs(written, axis, registry, self.folder)
        except InputError as error:
            raise InputError(f"The model needs the plugin {part.name}. {error}\n{remedy}") from None
        if models.plugin_digest(spec.cls) != part.code:
            code = models.plugin_code_digest(spec.cls)
            if not code or code not in self.card.plugin_code:
                raise InputError(
                    f"The model was trained with another version of {part.name}. {remedy}"
                )
        return spec.build()


def _size(shape: Sequence[int]) -> str:
    return f"{shape[-1]}x{shape[-2]} px"
