"""Labelling new images with a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.core import machine
from harness.core.errors import Inapplicable, InputError
from harness.core.gpus import find_gpus
from harness.core.method import Context, Method
from harness.core.records import Part
from harness.data.colour import channel_of, has_colour
from harness.data.decode import probe_pages, read_image
from harness.data.files import image_files
from harness.data.pack import widen
from harness.data.pixels import pixel_hash
from harness.evaluation.decision import TIE, answer_shares, decide, fuse
from harness.evaluation.fold import score_samples
from harness.patches.layout import place, samples_of
from harness.planning.grid.spec import component_specs
from harness.registry.registry import Axis, Registry
from harness.store.models import load_card, load_seen, load_state, plugin_digest


class Predictor:
    """Only installed plugins and those given here are run, never code from the model's folder."""

    def __init__(self, folder: Path, plugins: Sequence[Path] = (), device: str = "auto") -> None:
        self.folder, self.card = folder, load_card(folder)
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
        state = load_state(folder, self.card.state, type(self.method))
        self.fitted = self.method.restore(state, self.context)
        self._seen = load_seen(folder)

    def predict(self, paths: Sequence[Path]) -> tuple[list[dict[str, Any]], list[str]]:
        """A row an image, earliest first if classes are ordered; and why the rest were refused."""
        answers, refusals = [], []
        for path in image_files(paths):
            try:
                pages = len(probe_pages(path))
            except InputError as error:
                refusals.append(str(error))
                continue
            for page in range(pages):
                name = f"{path}#{page + 1}" if pages > 1 else str(path)
                try:
                    answers.append((name, *self._scores(read_image(path, self.card.channel, page))))
                except InputError as error:
                    refusals.append(
                        f"{name}: {error}" if isinstance(error, Inapplicable) else str(error)
                    )
        if self.card.ordered:
            answers.sort(key=lambda answer: _time(answer[1]))
        return [self._row(*answer) for answer in answers], refusals

    def explanation(self) -> str:
        card = self.card
        lines = [
            f"Each label is only the nearest of the {len(card.classes)} classes that the model "
            "knows: an image from any other source still gets one of them.",
            f"The score is {self.method.score_meaning}.",
        ]
        if found := card.validation:
            lines.append(
                f"Cross-validated error rate on {card.dataset}: {found.error:.1%} (95% interval "
                f"{found.low:.1%} to {found.high:.1%}; classes weighted equally; {found.protocol}; "
                f"groups: {found.grouping})."
            )
        else:
            lines.append(
                "The error rate is unknown: cross-validate this configuration with `harness run` "
                "before training it."
            )
        if card.ordered:
            lines.append("Images are in estimated chronological order, earliest first.")
        if card.simulated:
            lines.append("The model was trained on simulated data.")
        return "\n".join(lines)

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
        if plugin_digest(spec.cls) != part.code:
            raise InputError(f"The model was trained with another version of {part.name}. {remedy}")
        return spec.build()

    def _scores(self, image: np.ndarray) -> tuple[np.ndarray, bool]:
        card = self.card
        if card.channel == "colour" and not has_colour(image):
            raise Inapplicable("it is grey, and the model reads colour; train one in grey for it")
        hashed = pixel_hash(channel_of(image, "grey"))
        if card.image_size and image.shape[-2:] != card.image_size:
            raise Inapplicable(
                f"its size is {_size(image.shape)}, and {card.method.name} compares fixed "
                f"positions on images of {_size(card.image_size)}"
            )
        if image.itemsize * 8 > card.bits:
            raise Inapplicable("it has 16 bits a pixel, and the model has only seen 8-bit images")
        image = widen(image) if card.bits == 16 else image
        placed = place(self.patcher, channel_of(image, "grey"), card.seed, hashed)
        if card.patch_size and (placed.height, placed.width) != card.patch_size:
            raise Inapplicable(
                f"its size is {_size(image.shape)}, and the network takes {_size(card.patch_size)}"
            )
        samples = samples_of(image, placed, jointly=self.method.reads() == "slots")
        scores = score_samples(self.method, self.fitted, samples, self.context, len(card.classes))
        _, fused = fuse(scores, np.zeros(len(scores), np.int64))
        if decide(fused)[0] == TIE:
            names = ", ".join(card.classes[index] for index in np.flatnonzero(answer_shares(fused)))
            raise Inapplicable(f"the model finds nothing in it that tells apart {names}")
        return fused[0], hashed in self._seen

    def _row(self, name: str, scores: np.ndarray, seen: bool) -> dict[str, Any]:
        best, second = np.argsort(-scores, kind="stable")[:2]
        return {
            "path": name,
            "label": self.card.classes[best],
            "score": float(scores[best]),
            "runner_up": self.card.classes[second],
            "runner_up_score": float(scores[second]),
            "seen_in_training": seen,
        }


def _size(shape: Sequence[int]) -> str:
    return f"{shape[-1]}x{shape[-2]} px"


def _time(scores: np.ndarray) -> tuple[int, float]:
    """The period, and within it how much better the later periods do than the earlier ones."""
    best = int(scores.argmax())
    later = scores[best + 1 :].max() if best + 1 < len(scores) else scores[best]
    earlier = scores[:best].max() if best else scores[best]
    return best, float(later - earlier)
